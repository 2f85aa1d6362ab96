"""Text normalisers, word error rate, significance tests, and signal measures."""
