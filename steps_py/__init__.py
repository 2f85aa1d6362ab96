"""Far-field speech front ends, and a Kaldi recipe that compares them by word error rate."""

__version__ = "0.1.0"
