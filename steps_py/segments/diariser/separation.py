"""A block's local talkers are separated, so that each one's voice and place can be described alone."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, label

from steps_py.core.audio import ArraySource, Samples, Span
from steps_py.core.utterances import RATE
from steps_py.dsp.beamform import TINY, power
from steps_py.frontend.step import Context
from steps_py.frontend.steps.gss import Gss
from steps_py.segments.diariser.grid import CELL, Floats
from steps_py.segments.diariser.local_talkers import LocalTalker
from steps_py.segments.diariser.places import place_covariances

_GSS = Gss(window_ms=96, hop_ms=32, iterations=4, post_filter=False, talker_floor=0.1, noise_floor=0.3)
_VOICE_BANDS = slice(8, 400)
"""80 Hz to 4.2 kHz."""


class Separated(NamedTuple):
    speech: list[Samples]
    """Each talker's turns, one after the other."""
    purities: list[Floats]
    """For each sample of the speech, from 0 to 1: how little of other talkers is likely to be left in it."""
    places: Floats | None
    """From `place_covariances`; None on one channel."""


def _turns(talker: LocalTalker) -> list[Span]:
    is_leading = talker.leads >= talker.leads.max().clip(max=0.25)  # so that every talker has a turn
    runs = find_objects(label((talker.talks > 0.5) | is_leading)[0])
    return [Span(run.start * CELL, run.stop * CELL) for (run,) in runs]


def separate(samples: Samples, talkers: list[LocalTalker]) -> Separated:
    """`samples` is (D, cells * CELL). On one channel, a talker's speech is the cells that they lead."""
    if len(samples) == 1:
        cells = samples.reshape(-1, CELL)
        led = [talker.leads > 0.5 * talker.leads.max() for talker in talkers]
        purities = [np.repeat(t.resembles[own], CELL) for t, own in zip(talkers, led, strict=True)]
        return Separated([cells[own].ravel() for own in led], purities, None)
    turns = [_turns(talker) for talker in talkers]
    Y = _GSS.dereverberated(samples, RATE)
    guide = [(f"{n:03d}", span) for n, spans in enumerate(turns) for span in spans]
    _, activity = _GSS.activity(guide, Y.shape[-1], RATE)
    cell_of_frame = np.linspace(0, samples.shape[1] // CELL - 1, Y.shape[-1]).round().astype(int)
    resembles = np.stack([talker.resembles[cell_of_frame] for talker in talkers])
    masks = _GSS.masks(Y, activity, [len(samples)], Context(), resembles**2)
    speech = [
        np.concatenate([_GSS.utterance(Y, masks, n, span, RATE) for span in spans])
        for n, spans in enumerate(turns)
    ]
    loudness = power(Y[_VOICE_BANDS, :1]) ** 0.25 + TINY
    shares = (masks[_VOICE_BANDS, :-1] * loudness).sum(axis=0) / loudness.sum(axis=0)
    frame_of_sample = np.arange(samples.shape[1]) * Y.shape[-1] // samples.shape[1]
    purities = [
        np.concatenate([purity[frame_of_sample[slice(*span)]] for span in spans])
        for purity, spans in zip(resembles * shares, turns, strict=True)
    ]
    # WPE's filter differs from block to block, so places are measured without it.
    heard = _GSS.spectra(ArraySource(samples, RATE), Span(0, samples.shape[1]))
    return Separated(speech, purities, place_covariances(heard, masks[:, :-1]))
