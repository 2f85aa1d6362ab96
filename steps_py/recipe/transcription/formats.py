"""Segments as the text of a file. Their session and speaker hold no white space."""

import json
from collections.abc import Sequence

from steps_py.core.segment import Segment
from steps_py.segments.times import format_time


def to_seglst(segments: Sequence[Segment], session: str) -> str:
    rows = [
        {
            "session_id": session,
            "speaker": segment.speaker,
            "start_time": round(segment.start, 3),
            "end_time": round(segment.end, 3),
            "words": segment.words,
        }
        for segment in segments
    ]
    return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"


def to_stm(segments: Sequence[Segment], session: str) -> str:
    return "".join(f"{session} 1 {s.speaker} {s.start:.3f} {s.end:.3f} {s.words}\n" for s in segments)


def to_rttm(segments: Sequence[Segment], session: str) -> str:
    return "".join(
        f"SPEAKER {session} 1 {s.start:.3f} {s.end - s.start:.3f} <NA> <NA> {s.speaker} <NA> <NA>\n"
        for s in segments
    )


def to_plain_text(segments: Sequence[Segment]) -> str:
    return "".join(f"[{format_time(s.start)}] {s.speaker}: {s.words}\n" for s in segments)
