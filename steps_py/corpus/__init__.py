"""Reading corpora, and simulating one."""
