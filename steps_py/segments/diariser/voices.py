"""A talker's voice, as sums over their separated speech that can be added up over blocks."""

from functools import cache
from pathlib import Path

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d
from scipy.special import erf

from steps_py.core.audio import Samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.stft import Stft
from steps_py.segments.diariser.grid import Floats

_MEL_FRAMES, _PITCH_FRAMES = Stft(400, 160), Stft(1024, 320)
_MEL_BANDS = 80
PITCH_BINS = 48


@cache
def _mel_filters() -> Floats:
    """(bands, F) Slaney's triangles of equal area, which Whisper was trained with."""
    top = 15 + 27 * np.log(RATE / 2000) / np.log(6.4)
    mels = np.linspace(0, top, _MEL_BANDS + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.linspace(0, RATE / 2, _MEL_FRAMES.bands)
    triangles = [np.interp(hertz, c, (0, 2 / (c[2] - c[0]), 0)) for c in sliding_window_view(corners, 3)]
    return np.array(triangles, np.float32)


@cache
def load_filters(path: Path) -> list[tuple[Floats, Floats]]:
    """The weights (inputs * 3, outputs) and biases of the two convolutions that begin Whisper's encoder."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            names = [f"model.encoder.conv{n}.{part}" for n in (1, 2) for part in ("weight", "bias")]
            first, first_bias, second, second_bias = (file.get_tensor(n).astype(np.float32) for n in names)
    except SafetensorError as error:
        raise UserError(f"{path}: not the weights of whisper-tiny ({error})") from None
    if first.shape != (384, _MEL_BANDS, 3):
        raise UserError(f"{path}: not the weights of whisper-tiny")
    return [(first.reshape(len(first), -1).T, first_bias), (second.reshape(len(second), -1).T, second_bias)]


def _convolved(frames: Floats, weights: Floats, bias: Floats, stride: int) -> Floats:
    windows = sliding_window_view(np.pad(frames, ((1, 1), (0, 0))), 3, axis=0)[::stride]
    x = windows.reshape(len(windows), -1) @ weights + bias
    return x * (1 + erf(x * np.float32(0.5**0.5))) / 2


def _stretched(values: Floats, length: int) -> Floats:
    return values[np.arange(length) * len(values) // length]


def _pitch_histogram(speech: Samples, purity: Floats) -> Floats:
    """How much of the speech has each pitch from 55 to 440 Hz, on a log scale."""
    magnitudes = abs(_PITCH_FRAMES.forward(speech[None])[:100, 0])
    magnitudes[:3] = 0
    correlation = scipy.fft.irfft(magnitudes, _PITCH_FRAMES.size, axis=0)
    periodicity = correlation[36:290] / (correlation[0] + TINY)
    weights = np.maximum(periodicity.max(axis=0) - 0.2, 0) * (correlation[0] > correlation[0].mean() / 2)
    weights *= _stretched(purity, len(weights))
    octaves = np.log2(RATE / (36 + periodicity.argmax(axis=0)) / 55)
    return np.histogram(octaves, PITCH_BINS, (0, 3), weights=weights)[0].astype(np.float32)


def voice_sums(filters: Path, speech: Samples, purity: Floats) -> Floats:
    """The seconds of sound, its pitch histogram, and the sums and sums of squares of its features.

    Each frame counts by the `purity` of its samples.
    """
    speech = np.pad(speech * (0.05 / (speech.std() + TINY)), _PITCH_FRAMES.size // 2).astype(np.float32)
    purity = np.pad(purity, _PITCH_FRAMES.size // 2, mode="edge")
    mel = (_mel_filters() @ power(_MEL_FRAMES.forward(speech[None])[:, 0])).T
    log_mel = (np.log10(mel + 1e-5) + 4) / 4
    first, second = load_filters(filters)
    features = np.hstack([_convolved(_convolved(log_mel, *first, 1), *second, 2), log_mel[::2]])
    energy = mel[::2].sum(axis=1)
    seconds = energy / (energy + 0.1 * energy.mean() + TINY) * (2 * _MEL_FRAMES.hop / RATE)
    seconds *= _stretched(purity, len(seconds))
    pitches = _pitch_histogram(speech, purity)
    return np.hstack([seconds.sum(), pitches, seconds @ features, seconds @ features**2])


def voice_statistics(sums: Floats) -> Floats:
    """From `voice_sums` (n, values): the features' means and deviations, and last the pitches' shares."""
    seconds, histogram, moments = np.split(sums, [1, 1 + PITCH_BINS], axis=1)
    means, mean_squares = np.split(moments / (seconds + TINY), 2, axis=1)
    pitch = gaussian_filter1d(histogram, 1.5, axis=1)
    pitch = np.sqrt(pitch / (pitch.sum(axis=1, keepdims=True) + TINY))
    variances = (mean_squares - means**2).clip(min=0)
    return np.hstack([means, np.sqrt(variances), pitch])
