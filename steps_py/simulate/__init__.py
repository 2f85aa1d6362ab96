"""The built-in corpus: simulated dinner parties, written in CHiME-5's layout."""
