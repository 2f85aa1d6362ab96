"""Word error rates for meetings, by meeteval (von Neumann et al. 2023).

The hypothesis may have any segments and any names for its speakers. Sessions are scored apart, and added.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.sessions import paired_sessions
from steps_py.scoring.streams import Assign, Streams, match
from steps_py.scoring.wer import Counts

log = logging.getLogger(__name__)

TCP_COLLAR = 5.0
"""In seconds, as in CHiME-8."""
MOST_SPEAKERS, MOST_ORC_STREAMS = 20, 10
"""meeteval's limits, for one session."""
MOST_ORC_BYTES = 2**30
_ORC_BYTES_PER_STATE = 16


class OrcResult(NamedTuple):
    counts: Counts
    is_exact: bool
    """False if any session needed the greedy search, which may count more errors but never fewer."""


def require_meeteval() -> None:
    if not find_spec("meeteval"):
        raise UserError(
            "cpWER, tcpWER and ORC-WER need the 'meeting' extra, which takes a C++ compiler: "
            "local/setup.sh meeting, or pip install meeteval"
        )


def meeteval_wer() -> Any:
    """The package `meeteval.wer.wer`, which has the metrics for one session."""
    require_meeteval()
    import meeteval.wer

    # It warns of every speaker whose segments overlap, and of segments longer than the collar.
    logging.getLogger("preprocess").setLevel(logging.ERROR)
    # It also gives the root logger a handler if that has none, which would print our own lines a second time.
    if log.hasHandlers():
        logging.basicConfig(handlers=[logging.NullHandler()])
    return meeteval.wer.wer


def seglst(segments: Iterable[Segment]) -> list[dict[str, Any]]:
    return [
        {"speaker": s.speaker, "start_time": float(s.start), "end_time": float(s.end), "words": s.words}
        for s in segments
    ]


def refuse_crowd(segments: Sequence[Segment], most: int = MOST_SPEAKERS) -> None:
    """`segments` are those of one session."""
    if (count := len({segment.speaker for segment in segments})) > most:
        raise UserError(f"session '{segments[0].session}' has {count} speakers; meeteval scores up to {most}")


def _counts(rate: Any) -> Counts:
    return Counts(*map(int, (rate.length, rate.substitutions, rate.deletions, rate.insertions)))


def assign_speakers(
    said: list[Segment], heard: list[Segment], collar: float | None
) -> tuple[Counts, Streams]:
    """Pair the speakers one to one: tcpWER with a collar, and cpWER without."""
    refuse_crowd(said)
    refuse_crowd(heard)
    if collar is None:
        rate = meeteval_wer().cp_word_error_rate(seglst(said), seglst(heard))
    else:
        rate = meeteval_wer().time_constrained.tcp_word_error_rate(seglst(said), seglst(heard), collar=collar)
    partners = dict(rate.assignment)
    return _counts(rate), [partners[segment.speaker] for segment in said]


def _total(reference: Sequence[Segment], hypothesis: Sequence[Segment], norm: Norm, assign: Assign) -> Counts:
    sessions = paired_sessions(reference, hypothesis)
    return sum((match(said, heard, norm, assign).counts for _, said, heard in sessions), Counts())


def cp_wer(reference: Sequence[Segment], hypothesis: Sequence[Segment], norm: Norm = "kaldi") -> Counts:
    """Concatenated minimum-permutation WER: each speaker's words are joined, and speakers are paired so that
    the errors are fewest. Times only give the order. A word of the wrong speaker is deleted and inserted.

    >>> said = [Segment("ann", 0, 2, "pass the salt"), Segment("bob", 2, 3, "here")]
    >>> cp_wer(said, [Segment("1", 60, 63, "pass the salt here")])
    Counts(words=4, substitutions=0, deletions=1, insertions=1)
    """
    return _total(reference, hypothesis, norm, partial(assign_speakers, collar=None))


def tcp_wer(
    reference: Sequence[Segment],
    hypothesis: Sequence[Segment],
    norm: Norm = "kaldi",
    collar: float = TCP_COLLAR,
) -> Counts:
    """Time-constrained cpWER: two words can only be aligned if they lie within `collar` seconds.

    A segment's time is shared among its words by their lengths.

    >>> said = [Segment("ann", 0, 2, "pass the salt")]
    >>> tcp_wer(said, [Segment("1", 3, 5, "pass the salt")]).errors
    0
    >>> tcp_wer(said, [Segment("1", 60, 62, "pass the salt")]).errors
    6
    """
    return _total(reference, hypothesis, norm, partial(assign_speakers, collar=collar))


def _exact_orc_bytes(said: Sequence[Segment], heard: Sequence[Segment]) -> int:
    """After each segment, the exact search holds every combination of places in the streams."""
    lengths = Counter(segment.speaker for segment in heard for _ in segment.words.split())
    return _ORC_BYTES_PER_STATE * (len(said) + 1) * math.prod(length + 1 for length in lengths.values())


def orc_wer(reference: Sequence[Segment], hypothesis: Sequence[Segment], norm: Norm = "kaldi") -> OrcResult:
    """Optimal reference combination WER: each segment of the reference goes to whichever speaker of the
    hypothesis makes the errors fewest, so who said it does not count.

    >>> said = [Segment("ann", 0, 2, "pass the salt"), Segment("bob", 2, 3, "here")]
    >>> orc_wer(said, [Segment("1", 0, 3, "pass the salt here")]).counts.errors
    0
    """
    too_long = set()

    def assign(said: list[Segment], heard: list[Segment]) -> tuple[Counts, Streams]:
        refuse_crowd(heard, MOST_ORC_STREAMS)
        search = meeteval_wer().orc_word_error_rate
        if _exact_orc_bytes(said, heard) > MOST_ORC_BYTES:
            refuse_crowd(said)  # the greedy search starts from cpWER's pairs
            too_long.add(said[0].session)
            search = meeteval_wer().greedy_orc_word_error_rate
        rate = search(seglst(said), seglst(heard))
        return _counts(rate), list(rate.assignment)

    counts = _total(reference, hypothesis, norm, assign)
    if too_long:
        log.warning(
            "exact ORC-WER would need over 1 GB for %d of the sessions, such as '%s': "
            "meeteval's greedy search is used there, which gives an upper bound",
            len(too_long),
            min(too_long),
        )
    return OrcResult(counts, not too_long)
