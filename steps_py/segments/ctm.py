"""Words with their times, from a CTM file."""

from pathlib import Path
from typing import NamedTuple

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.segments.times import is_time, parse_time
from steps_py.segments.transcripts import nist_lines

_FORM = "RECORDING CHANNEL START DURATION WORD [CONFIDENCE [TYPE SPEAKER]]"
_NOT_GIVEN = ("NA", "<NA>", "NULL", "UNKNOWN")
_NOT_WORDS = ("non-lex", "misc", "noscore")


class Ctm(NamedTuple):
    words: list[Segment]
    """A segment for each word. Where a line names no speaker, its channel stands in."""
    names_speakers: bool


def _is_confidence(field: str) -> bool:
    return field.upper() in _NOT_GIVEN or is_time(field.removeprefix("-"))


def read_ctm(path: Path) -> Ctm:
    words, names_speakers = [], False
    for where, fields in nist_lines(path):
        if not 5 <= len(fields) <= 8:
            raise UserError(f"{where}: expected {_FORM}")
        session, channel, start, duration, word, confidence, kind, speaker = fields + ["NA"] * (
            8 - len(fields)
        )
        if not (is_time(start) and is_time(duration) and _is_confidence(confidence)):
            raise UserError(f"{where}: expected {_FORM}, with times in seconds and one word a line")
        is_named = speaker.upper() not in _NOT_GIVEN
        names_speakers |= is_named
        if kind.lower() not in _NOT_WORDS:
            time = parse_time(start), round(parse_time(start) + parse_time(duration), 9)
            words.append(Segment(speaker if is_named else channel, *time, word, session=session))
    return Ctm(words, names_speakers)
