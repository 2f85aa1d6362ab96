"""Who speaks when, from an RTTM file."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from steps_py.core.devices import split_channel, split_number
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.segments.times import is_time, parse_time
from steps_py.segments.transcripts import nist_lines

log = logging.getLogger(__name__)

SLACK_SECONDS = 0.5
"""Diarisers round to their frames, so a turn may start this far outside the audio."""
_OTHER_TYPES = "SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P"
_FORM = "SPEAKER RECORDING CHANNEL START DURATION <NA> <NA> NAME <NA> <NA>"
_SIGNAL = re.compile(r"\.(ENH|CH\d+)$")


class _Line(NamedTuple):
    recording: str
    start: str
    duration: str
    speaker: str
    confidence: str


def _is_number(field: str) -> bool:
    return is_time(field.removeprefix("-"))


def _split(where: str, fields: list[str]) -> _Line:
    """Names may hold spaces, so times are found by the `<NA>` after them, and the speaker from the end."""
    anchor = fields.index("<NA>", 5) if "<NA>" in fields[5:] else 5
    start = anchor - 2 if all(map(_is_number, fields[anchor - 2 : anchor])) else 3
    name, confidence = fields[start + 4 :], ""
    for _ in ("look-ahead time", "confidence"):
        if len(name) > 1 and (name[-1] == "<NA>" or _is_number(name[-1])):
            confidence = name.pop()
    if fields[0].upper() != "SPEAKER" or not name or "<NA>" in name:
        raise UserError(f"{where}: expected {_FORM}")
    recording = " ".join(fields[1 : start - 1])
    return _Line(recording, fields[start], fields[start + 1], " ".join(name), confidence)


def read_rttm(path: Path, *, may_be_empty: bool = False) -> dict[str, list[Segment]]:
    """Each recording's turns in order of time, without those that repeat another or last no time."""
    turns: dict[str, set[tuple[float, float, str]]] = defaultdict(set)
    numbers: dict[str, str] = {}
    early = 0
    for where, fields in nist_lines(path):
        if fields[0].upper() in _OTHER_TYPES.split():
            continue
        line = _split(where, fields)
        number = line.confidence
        if number.isdecimal() and numbers.setdefault(line.speaker, number) != number:
            first, second = (f"'{line.speaker} {n}'" for n in (numbers[line.speaker], line.confidence))
            raise UserError(
                f"{where}: are {first} and {second} two speakers, or one with two confidences? "
                "Write names without spaces, or end each line with <NA> <NA>"
            )
        is_negative = _is_number(line.start) and line.start[0] == "-"
        rounded_down = is_negative and parse_time(line.start[1:]) <= SLACK_SECONDS
        try:
            start = -parse_time(line.start[1:]) if rounded_down else parse_time(line.start)
            end = round(start + parse_time(line.duration), 9)
        except ValueError as error:
            raise UserError(f"{where}: {error}") from None
        early += start < 0
        if end > max(0.0, start):
            turns[normalize("NFC", line.recording)].add((max(0.0, start), end, line.speaker))
    if not turns and not may_be_empty:
        raise UserError(f"{path}: holds no turns; expected lines of the form {_FORM}")
    if early:
        log.warning("%s: %d turns start just before 0 s, and are trimmed", path, early)
    return {name: [Segment(who, a, b) for a, b, who in sorted(found)] for name, found in turns.items()}


def refuse_late(turns: Sequence[Segment], seconds: float, name: str) -> None:
    """A turn well after the end of the audio means that the RTTM file is for other audio."""
    if late := [turn for turn in turns if turn.start > seconds + SLACK_SECONDS]:
        raise UserError(f"{name}: a turn at {late[0].start:g} s is after the audio's {seconds:g} s")
    if all(turn.start >= seconds for turn in turns):
        raise UserError(f"{name}: every turn is after the audio's {seconds:g} s")


def within(turns: Sequence[Segment], seconds: float, name: str) -> list[Segment]:
    """Drop the turns that start just after the audio ends, and refuse any that start well after it."""
    refuse_late(turns, seconds, name)
    kept = [turn for turn in turns if turn.start < seconds]
    skipped, trimmed = len(turns) - len(kept), sum(turn.end > seconds for turn in kept)
    if skipped or trimmed:
        log.warning("%s: at the audio's end, %d turns are trimmed and %d skipped", name, trimmed, skipped)
    return kept


def recording_named(name: str, recordings: Collection[str]) -> str | None:
    """The id that equals `name`, or else the only one that differs just by an ending such as `.ENH`."""
    name = normalize("NFC", name)
    if name in recordings:
        return name
    bare = _SIGNAL.sub("", name)
    alike = [other for other in recordings if _SIGNAL.sub("", other) == bare]
    return alike[0] if len(alike) == 1 else None


def recording_of(files: Sequence[Path], recordings: Collection[str]) -> str | None:
    """Which of an RTTM file's recordings these files hold. `S02_U01.CH1.wav` is of `S02_U01`, or of `S02`."""
    stem, device = files[0].stem, split_channel(files[0])[0]
    numbered = [split_number(path.stem) for path in files]
    if device == stem and len(files) > 1 and numbered[0] and all(numbered):  # talk_1.wav, talk_2.wav
        device = numbered[0][0]
    if found := recording_named(stem, recordings) or recording_named(device, recordings):
        return found
    if len(recordings) == 1:
        return next(iter(recordings))
    for cut in reversed(list(re.finditer("[._]", device))):
        session, rest = device[: cut.start()], device[cut.end() :]
        # interview_2 is not a device of interview, but a recording of its own; so is talk_b beside talk_a.
        has_siblings = any(other.startswith(device[: cut.end()]) for other in recordings)
        if session in recordings and not (rest[:1].isdecimal() or has_siblings):
            return session
    return None
