"""Who speaks when, and what they say."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from steps_py.audio import Samples, to_samples
from steps_py.corpus.simulate.build import TALKERS
from steps_py.corpus.transcripts import read_rows, to_entries
from steps_py.errors import UserError
from steps_py.utterances import RATE

MEDIAN_TURN, TURN_SPREAD = 1.9, 0.55
"""Turns are log-normal in length, with the median in seconds of CHiME-5's dev set."""
SILENCE = 0.12
"""The share of the time during which nobody talks."""
BREATH = 0.1
"""The least number of seconds between two utterances of one talker."""
_WINDOWS = 16


class Turn(NamedTuple):
    start: float
    seconds: float
    talker: int


class Speech(NamedTuple):
    start: int
    talker: int
    words: str
    samples: Samples


class Voice(Protocol):
    def say(self, seconds: float) -> tuple[str, Samples] | None:
        """Words and their audio, of about this length; None if there is nothing left to say."""


def _typical(candidates: list[list[Turn]], talk: float) -> list[Turn]:
    """The one with nearest to `talk` seconds of turns: a minute picked blindly can be nearly silent."""
    return min(candidates, key=lambda turns: abs(sum(turn.seconds for turn in turns) - talk))


def synthetic_turns(rng: np.random.Generator, seconds: float, overlap: float) -> list[Turn]:
    """A birth-and-death process, whose rates make two or more talk for the share `overlap` of the time."""
    shares = np.array([SILENCE, 1 - SILENCE - overlap, *(overlap * np.array([0.8, 0.18, 0.02]))])
    mean_turn = MEDIAN_TURN * np.exp(TURN_SPREAD**2 / 2)
    rates = [(n + 1) * shares[n + 1] / shares[n] / mean_turn if shares[n] else 0 for n in range(TALKERS)]

    def draw() -> list[Turn]:
        turns, now, ends = [], 0.0, np.zeros(TALKERS)
        while (now := now + rng.exponential(1 / max(rates))) < seconds:
            silent = np.flatnonzero(ends <= now)
            if len(silent) and rng.uniform(0, max(rates)) < rates[TALKERS - len(silent)]:
                turn = Turn(now, rng.lognormal(np.log(MEDIAN_TURN), TURN_SPREAD), int(rng.choice(silent)))
                ends[turn.talker] = now + turn.seconds
                turns.append(turn)
        return turns

    return _typical([draw() for _ in range(_WINDOWS)], seconds * float(shares @ np.arange(TALKERS + 1)))


def read_turns(path: Path) -> list[Turn]:
    """The turns of a transcript's four busiest talkers, in its first recording."""
    rows = read_rows(path)
    rows = [row for row in rows if row.get("session_id") == rows[0].get("session_id")]
    entries = [entry for entry in to_entries(rows, (), False, Counter()) if entry.time[1] > entry.time[0]]
    if not entries:
        raise UserError(f"{path}: holds no turns to copy")
    talkers = sorted(name for name, _ in Counter(entry.speaker for entry in entries).most_common(TALKERS))
    kept = [entry for entry in entries if entry.speaker in talkers]
    return sorted(Turn(e.time[0], e.time[1] - e.time[0], talkers.index(e.speaker)) for e in kept)


def copied_turns(rng: np.random.Generator, seconds: float, turns: list[Turn], part: int) -> list[Turn]:
    """A stretch from the first, second or last third of a transcript, as busy as the whole is on average."""
    first, last = turns[0].start, max(turn.start + turn.seconds for turn in turns)
    starts = first + max(last - first - seconds, 0) * (part + rng.uniform(size=_WINDOWS)) / 3
    windows = [
        [
            Turn(turn.start - start, min(turn.seconds, start + seconds - turn.start), turn.talker)
            for turn in turns
            if start <= turn.start < start + seconds
        ]
        for start in starts
    ]
    return _typical(windows, sum(turn.seconds for turn in turns) * seconds / (last - first))


def converse(
    rng: np.random.Generator, turns: list[Turn], voices: Sequence[Voice], levels: Sequence[float], length: int
) -> list[Speech]:
    """Have the voices take the turns within `length` samples. `levels` are the talkers' gains in dB."""
    speeches = []
    free, excess = [0] * TALKERS, [0.0] * TALKERS
    for turn in turns:
        talker = turn.talker
        if excess[talker] > max(turn.seconds, 1):  # has talked more than the turns allow, so sits one out
            excess[talker] -= turn.seconds
            continue
        start = max(to_samples(turn.start, RATE), free[talker])
        said = voices[talker].say(min(turn.seconds, (length - start) / RATE - 0.3))
        if said is None or start + len(said[1]) > length or not said[1].any():
            continue
        words, samples = said
        gain = 10 ** ((levels[talker] + rng.uniform(-2, 2)) / 20) / samples.std()
        speeches.append(Speech(start, talker, words, samples * np.float32(gain)))
        free[talker] = start + len(samples) + to_samples(BREATH, RATE)
        excess[talker] += len(samples) / RATE - turn.seconds
    return sorted(speeches, key=lambda speech: speech.start)
