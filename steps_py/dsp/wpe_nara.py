"""nara_wpe's WPE in double precision, guarded as `dsp.wpe` is."""

from nara_wpe.wpe import wpe_v8

from steps_py.dsp.wpe import Spectra, guarded


def offline(Y: Spectra, taps: int = 10, delay: int = 3, iterations: int = 3) -> Spectra:
    """One filter for each band of Y (F, D, T)."""
    return guarded(Y, taps, lambda Z, usable: wpe_v8(Z, usable, delay, iterations))
