"""Segments as the text of a file. Their session and speaker hold no white space."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from steps_py.core.segment import Segment
from steps_py.segments.times import format_time


def in_session(segments: Iterable[Segment], session: str) -> list[Segment]:
    return [replace(segment, session=session) for segment in segments]


def to_seglst(segments: Sequence[Segment]) -> str:
    rows = [
        {
            "session_id": segment.session,
            "speaker": segment.speaker,
            "start_time": round(segment.start, 3),
            "end_time": round(segment.end, 3),
            "words": segment.words,
        }
        for segment in segments
    ]
    return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"


def to_stm(segments: Sequence[Segment], *, channel_per_speaker: bool = False) -> str:
    """sclite cannot score overlap within a channel, so it needs `channel_per_speaker`."""
    lines = ((s, s.speaker if channel_per_speaker else 1) for s in segments)
    return "".join(f"{s.session} {own} {s.speaker} {s.start:.3f} {s.end:.3f} {s.words}\n" for s, own in lines)


def to_ctm(segments: Sequence[Segment]) -> str:
    """With a channel for each speaker. The words of a segment share its time by their lengths."""
    words = []
    for segment in segments:
        start, own = segment.start, segment.words.split()
        seconds_a_letter = (segment.end - segment.start) / max(1, sum(map(len, own)))
        for word in own:
            words.append((segment.session, segment.speaker, start, len(word) * seconds_a_letter, word))
            start += len(word) * seconds_a_letter
    return "".join("{} {} {:.3f} {:.3f} {}\n".format(*word) for word in sorted(words))


def to_kaldi_text(segments: Sequence[Segment]) -> str:
    return "".join(f"{s.id} {s.words}".rstrip() + "\n" for s in sorted(segments, key=lambda s: s.id))


def to_rttm(segments: Sequence[Segment]) -> str:
    return "".join(
        f"SPEAKER {s.session} 1 {s.start:.3f} {s.end - s.start:.3f} <NA> <NA> {s.speaker} <NA> <NA>\n"
        for s in segments
    )


def to_plain_text(segments: Sequence[Segment]) -> str:
    return "".join(f"[{format_time(s.start)}] {s.speaker}: {s.words}\n" for s in segments)
