"""Training and decoding with Kaldi's binaries, driven from Python."""
