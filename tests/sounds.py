"""Array audio that tests make for themselves."""

import numpy as np
from scipy.signal import fftconvolve


def room(seconds=3.0, channels=4, rate=16000):
    """Bursts of a buzz from one place, with an echo tail and some noise."""
    rng, time = np.random.default_rng(0), np.arange(round(seconds * rate)) / rate
    phase = np.cumsum(140 + 40 * np.sin(2 * np.pi * 1.3 * time)) / rate
    voice = (phase % 1 - 0.5 + 0.1 * rng.standard_normal(len(time))) * (np.sin(2 * np.pi * 1.7 * time) > -0.3)
    responses = rng.standard_normal((channels, rate // 4)) * np.exp(-np.arange(rate // 4) / rate * 25)
    responses *= 0.5 / np.linalg.norm(responses, axis=1, keepdims=True)
    responses[np.arange(channels), np.arange(channels) % 5] += 1
    heard = fftconvolve(voice[None], responses)[:, : len(time)]
    return (0.1 * heard + 0.001 * rng.standard_normal(heard.shape)).astype(np.float32)


def babble(seconds, channels=5, rate=16000, seed=0):
    """Syllables of noise, of irregular length and level, from one place in a reverberant room."""
    rng, length = np.random.default_rng(seed), round(seconds * rate)
    count = round(seconds * 12) + 8
    loudness = np.exp(0.7 * rng.standard_normal(count)) * (rng.random(count) < 0.6)
    envelope = np.repeat(loudness, rng.integers(rate // 12, rate // 3, count))[:length]
    responses = rng.standard_normal((channels, rate // 3)) * np.exp(-np.arange(rate // 3) / rate * 17)
    responses *= 0.6 / np.linalg.norm(responses, axis=1, keepdims=True)
    responses[np.arange(channels), np.arange(channels) % 5] += 1
    heard = fftconvolve((envelope * rng.standard_normal(length))[None], responses)[:, :length]
    return (0.02 * heard + 0.0005 * rng.standard_normal(heard.shape)).astype(np.float32)
