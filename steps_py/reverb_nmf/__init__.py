"""The R-NMF paper's experiment: cepstral distance and SRMR on reverberant, noisy read speech."""
