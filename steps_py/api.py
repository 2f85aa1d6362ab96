"""Enhance, diarise and transcribe NumPy arrays. With `steps_py.dsp`, this is the supported interface."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from steps_py.asr.pretrained.words import Word
from steps_py.core.audio import ArraySource, Samples, Span, check_limits
from steps_py.core.errors import UserError, unknown
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.frontend.chain import Chain, FrontendOptions, split_options
from steps_py.frontend.engine import Engine, Request
from steps_py.recipe.transcription import DEFAULT_ASR, DEFAULT_FRONTEND
from steps_py.recipe.transcription.settings import diarisation_settings, frontend_chain
from steps_py.recipe.transcription.transcriber import Transcriber, pretrained_recogniser
from steps_py.segments import diariser
from steps_py.segments.diariser.settings import DiarisationSettings
from steps_py.segments.guide import to_guide

__all__ = ["Segment", "Transcription", "UserError", "Word", "diarise", "enhance", "separate", "transcribe"]

Devices = ArrayLike | Mapping[str, ArrayLike]
"""One device's float samples (channels, N), or those of several devices by name."""
Rates = int | Mapping[str, int]
"""The sample rate of all devices, or that of each by name."""
Turns = Sequence[Segment | tuple[str, float, float]]
"""Who speaks when: segments, or (speaker, start, end) with times in seconds."""


class Transcription(NamedTuple):
    """Who said what. Times are in seconds on the first device's clock."""

    segments: list[Segment]
    """The turns in which words were recognised, in order of time."""
    words: list[list[Word]]
    """For each segment, its words with their times."""
    turns: list[Segment]
    """Who speaks when, as found or as given."""
    tracks: dict[str, Samples]
    """For each speaker, float32 (N,) of the first device's rate and length."""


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
    turns: Turns,
    frontend: str = "gss",
    settings: Mapping[str, Any] | None = None,
) -> list[Samples]:
    """One float32 signal (N,) for each turn (speaker, start, end), with times in seconds."""
    chain, engine = _prepare(frontend, settings)
    source = _source(samples, rate)
    if not chain.separates:
        raise UserError(f"{frontend} does not separate talkers: call enhance()")
    arrays, segments = {"samples": source}, _segments(turns, source)
    with engine.run(chain, [Request(arrays, to_guide(segments, arrays))]) as result:
        signals = (result.outputs[0][segment.id] for segment in segments)
        return [signal.read(Span(0, signal.length))[0] for signal in signals]


def diarise(
    samples: Devices, rate: Rates, speakers: int | None = None, settings: Mapping[str, Any] | None = None
) -> list[Segment]:
    """Who speaks when, in order of time, on the first device's clock. The `speakers` are counted by default.

    Several devices need not have been started together. `settings` is `{"diarisation": {...}}`.
    """
    diarisation, rest = _diarisation(speakers, settings)
    if rest:
        raise unknown("setting", str(next(iter(rest))), ["diarisation"])
    return diariser.diarise(_sources(samples, rate), diarisation, Runner())


def transcribe(
    samples: Devices,
    rate: Rates,
    turns: Turns | None = None,
    speakers: int | None = None,
    frontend: str = DEFAULT_FRONTEND,
    asr: str = DEFAULT_ASR,
    language: str = "en",
    settings: Mapping[str, Any] | None = None,
) -> Transcription:
    """Diarise unless `turns` are given, run the front end, and recognise each turn."""
    if turns is not None and speakers is not None:
        raise UserError("speakers would be ignored, as turns says who speaks")
    diarisation, rest = _diarisation(speakers, settings)
    arrays = _sources(samples, rate)
    chain, engine = _prepare(frontend, rest, len(arrays))
    given = None if turns is None else _segments(turns, next(iter(arrays.values())))
    transcriber = Transcriber(chain, pretrained_recogniser(asr, engine.device, language), engine)
    transcriber.check(arrays)

    segments = diariser.diarise(arrays, diarisation, engine.runner) if given is None else given
    with transcriber.run(arrays, segments, diarised=given is None) as result:
        words = [result.words[segment.id] for segment in result.segments]
        tracks = {name: track.read(Span(0, track.length))[0] for name, track in result.tracks.items()}
    return Transcription(result.segments, words, segments, tracks)


def _diarisation(
    speakers: int | None, settings: Mapping[str, Any] | None
) -> tuple[DiarisationSettings, dict[str, Any]]:
    """The diariser's settings, and all the others."""
    rest = dict(settings or {})
    return diarisation_settings(rest.pop("diarisation", {}), speakers), rest


def _segments(turns: Turns, source: ArraySource) -> list[Segment]:
    """On the clock of `source`, each with its index as its id."""
    segments, whole = [], Span(0, source.length)
    for n, turn in enumerate(turns):
        speaker, start, end = (turn.speaker, *turn.time) if isinstance(turn, Segment) else turn
        if not 0 <= start < end < np.inf or Span.of_seconds(start, end, source.rate).clip(whole).size == 0:
            seconds = source.length / source.rate
            raise UserError(f"turn {n} ({start} to {end} s) is not within the {seconds:g} s of audio")
        reference = turn.reference_array if isinstance(turn, Segment) else None
        segments.append(Segment(str(speaker), start, end, id=str(n), reference_array=reference))
    return segments


def _prepare(frontend: str, settings: Mapping[str, Any] | None, devices: int = 1) -> tuple[Chain, Engine]:
    options, catalogue = split_options(FrontendOptions, {}, settings or {})
    return frontend_chain(catalogue, frontend, devices), Engine(device=options.device)


def _sources(samples: Devices, rate: Rates) -> dict[str, ArraySource]:
    devices = samples if isinstance(samples, Mapping) else {"samples": samples}
    rates = rate if isinstance(rate, Mapping) else dict.fromkeys(devices, rate)
    if not devices:
        raise UserError("samples: holds no device")
    if missing := [name for name in devices if name not in rates]:
        raise UserError(f"rate: has none for '{missing[0]}'")
    return {name: _source(devices[name], rates[name], name) for name in devices}


def _source(samples: ArrayLike, rate: int, name: str = "samples") -> ArraySource:
    array = np.atleast_2d(samples)
    if array.ndim != 2 or array.size == 0 or array.shape[0] > array.shape[1]:
        raise UserError(f"{name}: expected the shape (channels, N), not {array.shape}")
    if array.dtype.kind != "f":
        raise UserError(f"{name}: expected floats with full scale at 1, not {array.dtype}")
    if rate != int(rate) or rate <= 0:
        raise UserError(f"rate: expected a whole number of samples a second, not {rate}")
    check_limits(name, array.shape[0], array.shape[1], int(rate))
    if not np.isfinite(array).all():
        raise UserError(f"{name}: holds NaN or infinite values")
    return ArraySource(array.astype(np.float32, copy=False), int(rate), key=name)
