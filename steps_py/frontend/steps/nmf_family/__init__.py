"""NMF, C-NMF and R-NMF, and the bases that they learn."""
