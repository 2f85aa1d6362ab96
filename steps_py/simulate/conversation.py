"""Who speaks when, and what they say."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from steps_py.core.audio import Samples, to_samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE
from steps_py.segments.transcripts import read_rows, to_segments

TALKERS = 4
"""Turn-taking is drawn, or copied, for as many talkers as a CHiME-5 party has."""
MEDIAN_TURN, TURN_SPREAD = 1.9, 0.55
"""Turns are log-normal in length, with the median in seconds of CHiME-5's dev set."""
SILENCE = 0.12
"""The share of the time during which nobody talks."""
BREATH = 0.1
"""The least number of seconds between two utterances of one talker."""
SAME_RUN = 2.0
"""A turn that starts within this many seconds of its talker's last one continues it."""
_WINDOWS = 16


class Opening(NamedTuple):
    """A chance to speak. What the talker finds to say may be shorter or longer."""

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


def _typical(candidates: list[list[Opening]], talk: float) -> list[Opening]:
    """The one with nearest to `talk` seconds of turns: a minute picked blindly can be nearly silent."""
    return min(candidates, key=lambda turns: abs(sum(turn.seconds for turn in turns) - talk))


def synthetic_turns(rng: np.random.Generator, seconds: float, overlap: float) -> list[Opening]:
    """A birth-and-death process, whose rates make two or more talk for the share `overlap` of the time."""
    shares = np.array([SILENCE, 1 - SILENCE - overlap, *(overlap * np.array([0.8, 0.18, 0.02]))])
    mean_turn = MEDIAN_TURN * np.exp(TURN_SPREAD**2 / 2)
    rates = [(n + 1) * shares[n + 1] / shares[n] / mean_turn if shares[n] else 0 for n in range(TALKERS)]

    def draw() -> list[Opening]:
        turns, now, ends = [], 0.0, np.zeros(TALKERS)
        while (now := now + rng.exponential(1 / max(rates))) < seconds:
            silent = np.flatnonzero(ends <= now)
            if len(silent) and rng.uniform(0, max(rates)) < rates[TALKERS - len(silent)]:
                turn = Opening(now, rng.lognormal(np.log(MEDIAN_TURN), TURN_SPREAD), int(rng.choice(silent)))
                ends[turn.talker] = now + turn.seconds
                turns.append(turn)
        return turns

    return _typical([draw() for _ in range(_WINDOWS)], seconds * float(shares @ np.arange(TALKERS + 1)))


def read_turns(path: Path) -> list[Opening]:
    """The turns of a transcript's four busiest talkers, in its first recording."""
    rows = read_rows(path)
    rows = [row for row in rows if row.get("session_id") == rows[0].get("session_id")]
    segments = [segment for segment in to_segments(rows, (), False, Counter()) if segment.end > segment.start]
    if not segments:
        raise UserError(f"{path}: holds no turns to copy")
    talkers = sorted(name for name, _ in Counter(s.speaker for s in segments).most_common(TALKERS))
    kept = [segment for segment in segments if segment.speaker in talkers]
    return sorted(Opening(s.start, s.end - s.start, talkers.index(s.speaker)) for s in kept)


def copied_turns(rng: np.random.Generator, seconds: float, turns: list[Opening], part: int) -> list[Opening]:
    """A stretch from the first, second or last third of a transcript, as busy as the whole is on average."""
    first, last = turns[0].start, max(turn.start + turn.seconds for turn in turns)
    starts = first + max(last - first - seconds, 0) * (part + rng.uniform(size=_WINDOWS)) / 3
    windows = []
    for start in starts:
        inside = (turn for turn in turns if start <= turn.start < start + seconds)
        windows.append([Opening(t - start, min(s, start + seconds - t), who) for t, s, who in inside])
    return _typical(windows, sum(turn.seconds for turn in turns) * seconds / (last - first))


def dealt_out(rng: np.random.Generator, turns: list[Opening], talkers: int) -> list[Opening]:
    """The same times for another number of talkers. A turn is dropped if all of them are already talking."""
    if talkers == TALKERS:
        return turns
    dealt, ends = [], np.full(talkers, -np.inf)
    last_turn: dict[int, Opening] = {}
    for turn in turns:
        silent = np.flatnonzero(ends <= turn.start)
        if not len(silent):
            continue
        last = last_turn.get(turn.talker)
        if last and last.talker in silent and turn.start < last.start + last.seconds + SAME_RUN:
            talker = last.talker
        else:
            talker = int(rng.choice(silent))
        dealt.append(turn._replace(talker=talker))
        last_turn[turn.talker], ends[talker] = dealt[-1], turn.start + turn.seconds
    return dealt


def converse(
    rng: np.random.Generator,
    turns: list[Opening],
    voices: Sequence[Voice],
    levels: Sequence[float],
    length: int,
) -> list[Speech]:
    """Have the voices take the turns within `length` samples. `levels` are the talkers' gains in dB."""
    speeches = []
    free, excess = [0] * len(voices), [0.0] * len(voices)
    for turn in turns:
        talker = turn.talker
        if excess[talker] > max(turn.seconds, 1):  # this talker has run over their time, and skips a turn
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
