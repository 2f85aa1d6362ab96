"""Who speaks when, read from a transcript or an RTTM file."""
