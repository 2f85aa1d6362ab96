"""Signal processing: arrays in, arrays out, with no files and no config.

Shapes, everywhere: waveforms (D, N), spectra (F, D, T), masks (F, K, T), covariances (F, K, D, D),
for D channels, N samples, F bands, T frames and K classes.
"""
