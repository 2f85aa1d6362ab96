"""Text normalisers, word and diarisation error rates, significance tests, and signal measures."""
