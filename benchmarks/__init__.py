"""Our speed beside each peer's, on the same audio and one core: `python -m benchmarks --help`."""
