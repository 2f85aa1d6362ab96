"""Pairing a reference with a hypothesis, session by session."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from steps_py.core.errors import unknown
from steps_py.core.segment import Segment

log = logging.getLogger(__name__)


class SessionPair(NamedTuple):
    name: str
    reference: list[Segment]
    hypothesis: list[Segment]


def by_session(segments: Iterable[Segment]) -> dict[str, list[Segment]]:
    """Each session's segments in order of their start. Those that start together keep their order."""
    sessions = defaultdict(list)
    for segment in sorted(segments, key=lambda segment: segment.start):
        sessions[segment.session].append(segment)
    return dict(sorted(sessions.items()))


def paired_sessions(reference: Sequence[Segment], hypothesis: Sequence[Segment]) -> list[SessionPair]:
    """Every session of the reference. One that only the hypothesis has is refused.

    Segments that name no session are taken to be of the other side's only session.
    """
    said, heard = by_session(reference), by_session(hypothesis)
    if len(said) == len(heard) == 1 and "" in (*said, *heard):
        heard = dict(zip(said, heard.values(), strict=True))
    if strangers := heard.keys() - said.keys():
        raise unknown("session in the hypothesis:", min(strangers), said)
    return [SessionPair(name, segments, heard.get(name, [])) for name, segments in said.items()]


def warn_of_missing(sessions: Sequence[SessionPair], origin: object) -> None:
    """`origin` names the hypothesis."""
    if missing := [session.name for session in sessions if not session.hypothesis]:
        share = f"{len(missing)} of {len(sessions)} sessions, such as '{missing[0]}'"
        log.warning("%s: nothing for %s: all their speech counts as missed", origin, share)
