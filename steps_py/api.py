"""Enhance NumPy arrays. With `steps_py.dsp`, this is the supported Python interface."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from steps_py.core.audio import ArraySource, Samples, Span, check_limits
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.frontend.chain import Chain, FrontendOptions, split_options
from steps_py.frontend.engine import Engine, Request
from steps_py.segments.guide import to_guide

__all__ = ["UserError", "enhance", "separate"]


def enhance(
    samples: ArrayLike, rate: int, frontend: str, settings: Mapping[str, Any] | None = None
) -> Samples:
    """Run a chain such as `wpe+beamformit` on float samples (channels, N), or (N,) for one channel.

    `settings` is laid out like a config file: `{"wpe": {"taps": 12}, "device": "cuda"}`.
    The result is float32 (channels, N), with one channel after a beamformer.
    """
    chain, engine = _prepare(frontend, settings)
    source = _source(samples, rate)
    if chain.separates:
        raise UserError(f"{frontend} needs to know who speaks when: call separate()")
    with engine.run(chain, [Request({"samples": source})]) as result:
        return result.outputs[0]["samples"].read(Span(0, source.length))


def separate(
    samples: ArrayLike,
    rate: int,
    turns: Sequence[tuple[str, float, float]],
    frontend: str = "gss",
    settings: Mapping[str, Any] | None = None,
) -> list[Samples]:
    """One float32 signal (N,) for each turn (speaker, start, end), with times in seconds."""
    chain, engine = _prepare(frontend, settings)
    source = _source(samples, rate)
    if not chain.separates:
        raise UserError(f"{frontend} does not separate talkers: call enhance()")
    arrays, whole = {"samples": source}, Span(0, source.length)
    segments = [Segment(str(speaker), start, end, id=str(n)) for n, (speaker, start, end) in enumerate(turns)]
    for segment in segments:
        if segment.start < 0 or Span.of_seconds(*segment.time, rate).clip(whole).size == 0:
            times, seconds = f"{segment.start} to {segment.end} s", source.length / rate
            raise UserError(f"turn {segment.id} ({times}) is not within the {seconds:g} s of audio")
    with engine.run(chain, [Request(arrays, to_guide(segments, arrays))]) as result:
        signals = (result.outputs[0][segment.id] for segment in segments)
        return [signal.read(Span(0, signal.length))[0] for signal in signals]


def _prepare(frontend: str, settings: Mapping[str, Any] | None) -> tuple[Chain, Engine]:
    options, catalogue = split_options(FrontendOptions, {}, settings or {})
    chain = catalogue.chain(frontend)
    catalogue.warn_of_unused([chain])
    return chain, Engine(device=options.device)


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
