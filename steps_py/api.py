"""Enhance NumPy arrays. With `steps_py.dsp`, this is the supported Python interface."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from steps_py.audio import ArraySource, Samples, Span, check_limits, to_samples
from steps_py.errors import UserError
from steps_py.frontend.options import FrontendOptions, split_options
from steps_py.frontend.plain import Enhancer
from steps_py.frontend.step import Turn

__all__ = ["UserError", "enhance", "separate"]


def enhance(
    samples: ArrayLike, rate: int, frontend: str, settings: Mapping[str, Any] | None = None
) -> Samples:
    """Run a chain such as `wpe+beamformit` on float samples (channels, N), or (N,) for one channel.

    `settings` is laid out like a config file: `{"wpe": {"taps": 12}, "device": "cuda"}`.
    The result is float32 (channels, N), with one channel after a beamformer.
    """
    enhancer, source = _enhancer(frontend, settings), _source(samples, rate)
    if enhancer.chain.separates:
        raise UserError(f"{frontend} needs to know who speaks when: call separate()")
    with enhancer.enhanced("samples", source) as output:
        return output.read(Span(0, output.length))


def separate(
    samples: ArrayLike,
    rate: int,
    turns: Sequence[tuple[str, float, float]],
    frontend: str = "gss",
    settings: Mapping[str, Any] | None = None,
) -> list[Samples]:
    """One float32 signal (N,) for each turn (speaker, start, end), with times in seconds."""
    enhancer, source = _enhancer(frontend, settings), _source(samples, rate)
    if not enhancer.chain.separates:
        raise UserError(f"{frontend} does not separate talkers: call enhance()")
    guide = []
    for n, (speaker, start, end) in enumerate(turns):
        span = Span(to_samples(start, rate), to_samples(end, rate))
        if start < 0 or span.clip(Span(0, source.length)).size == 0:
            raise UserError(
                f"turn {n} ({start} to {end} s) is not within the {source.length / rate:g} s of audio"
            )
        guide.append(Turn(str(n), str(speaker), {"samples": span}))
    return [signal for _, signal in enhancer.separated({"samples": source}, guide)]


def _enhancer(frontend: str, settings: Mapping[str, Any] | None) -> Enhancer:
    options, catalogue = split_options(FrontendOptions, {}, settings or {})
    return Enhancer(catalogue.chain(frontend), device=options.device)


def _source(samples: ArrayLike, rate: int) -> ArraySource:
    array = np.atleast_2d(samples)
    if array.ndim != 2 or array.size == 0 or array.shape[0] > array.shape[1]:
        raise UserError(f"samples: expected the shape (channels, N), not {array.shape}")
    if array.dtype.kind != "f":
        raise UserError(f"samples: expected floats with full scale at 1, not {array.dtype}")
    if rate != int(rate) or rate <= 0:
        raise UserError(f"rate: expected a whole number of samples a second, not {rate}")
    check_limits("samples", array.shape[0], array.shape[1], int(rate))
    if not np.isfinite(array).all():
        raise UserError("samples: holds NaN or infinite values")
    return ArraySource(array.astype(np.float32, copy=False), int(rate))
