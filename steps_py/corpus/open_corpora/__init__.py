"""Open corpora by name, as in `--corpus lhotse:ami`: fetching them, and reading what was fetched."""
