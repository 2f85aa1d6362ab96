"""The diariser's error rates, speed and memory. docs/diarisation.md has the commands."""
