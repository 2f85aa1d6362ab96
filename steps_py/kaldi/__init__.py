"""The recogniser: Kaldi's binaries, driven from Python."""
