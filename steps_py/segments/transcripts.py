"""Transcript files: CHiME's JSON, of which SegLST is a case, and STM."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.segment import Segment
from steps_py.segments.complete import REDACTED, as_name
from steps_py.segments.times import is_time, parse_time

Row = dict[str, Any]
"""One object of CHiME's JSON, as yet unchecked. Under `where` is its place in the file, for messages."""

_DIPCO_CLOCK = "close-talk"
_STM_FORM = "RECORDING CHANNEL SPEAKER START END WORDS"
_STM_LABEL = re.compile(r"<[^\s>]*,[^\s>]*>\s*|<[oO]?>\s*")
_STM_IGNORED = ("ignore_time_segment_in_scoring", "excluded_region")
_STM_NO_SPEECH = (*_STM_IGNORED, "inter_segment_gap")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None


def nist_lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and the fields of each line of an STM or RTTM file, comments and blank lines aside."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.split()
        if fields and not fields[0].startswith((";", "#")):
            yield f"{path}, line {number}", fields


def _stm_lines(path: Path) -> Iterator[Row]:
    lines = list(nist_lines(path))
    for where, fields in lines:
        if len(fields) < 5 or not (is_time(fields[3]) and is_time(fields[4])):
            raise UserError(f"{where}: expected {_STM_FORM}, with times in seconds and no space in a name")
    _refuse_shifted_fields(lines)
    for where, (session, _, speaker, start, end, *rest) in lines:
        words = " ".join(rest)
        if label := _STM_LABEL.match(words):
            words = words[label.end() :]
        row = {"session_id": session, "speaker": speaker, "start_time": start, "end_time": end}
        yield {**row, "words": words, "where": where}


def _is_marked(row: Row, marks: Collection[str]) -> bool:
    return row["speaker"].lower() in marks or row["words"].lower() in marks


def stm_rows(path: Path) -> list[Row]:
    return [row for row in _stm_lines(path) if not _is_marked(row, _STM_NO_SPEECH)]


def ignored_stretches(path: Path) -> dict[str, list[tuple[float, float]]]:
    """By recording, the times at which an STM file says that nothing is to be scored."""
    stretches = defaultdict(list)
    for row in _stm_lines(path):
        if _is_marked(row, _STM_IGNORED):
            stretches[row["session_id"]].append((parse_time(row["start_time"]), parse_time(row["end_time"])))
    return stretches


def _refuse_shifted_fields(lines: list[tuple[str, list[str]]]) -> None:
    """`talk 1 Speaker 1 1.4 1.9 hello` can be read as starting at 1 s, with 1.9 as its first word.

    One such line may be right. A speaker who has no other kind has a space in the name.
    """

    def may_be_shifted(fields: list[str]) -> bool:
        later = len(fields) > 5 and is_time(fields[5]) and parse_time(fields[5]) >= parse_time(fields[4])
        return fields[3].isdecimal() and later

    sound = {fields[2] for _, fields in lines if not may_be_shifted(fields)}
    for where, fields in lines:
        if fields[2] not in sound:
            raise UserError(
                f"{where}: is the speaker '{fields[2]} {fields[3]}', or the start {fields[3]} s? "
                f"Write names without spaces, or else that start as {fields[3]}.0"
            )


def read_rows(path: Path) -> list[Row]:
    if path.suffix.lower() == ".stm":
        return stm_rows(path)
    return json_rows(path, read_json(path))


def json_rows(path: Path, rows: Any) -> list[Row]:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UserError(f"{path}: expected a JSON list with an object for each utterance")
    for number, row in enumerate(rows, 1):
        row["where"] = f"{path}, entry {number}"
    return rows


def reference_array(row: Row) -> str | None:
    """DiPCo's `ref` says on whose clock it was transcribed, and is no array."""
    return as_name(row["ref"]) if row.get("ref") and row["ref"] != _DIPCO_CLOCK else None


def _words(row: Row) -> str:
    """SegLST allows a list of words."""
    words = row["words"]
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        return " ".join(words)
    if not isinstance(words, str):
        raise ValueError(f"'words' must be text, not {words!r}")
    return words


def _segment(row: Row, words: str, arrays: Collection[str], test: bool) -> Segment:
    start, end = row["start_time"], row["end_time"]
    ref = (reference_array(row) or min(arrays, default=None)) if test else None
    if isinstance(start, dict) and isinstance(end, dict):
        clock = _DIPCO_CLOCK if _DIPCO_CLOCK in start else "original"
        time = parse_time(start[clock]), parse_time(end[clock])
        times = {name: (parse_time(start[name]), parse_time(end[name])) for name in start if name[:1] == "U"}
        if ref and ref not in times:
            raise ValueError(f"no times for its reference array {ref}")
    else:
        time = parse_time(start), parse_time(end)
        times = dict.fromkeys([*arrays, ref] if ref else arrays, time)
    speaker = row.get("speaker", row.get("speaker_id"))
    if speaker is None or not as_name(speaker):
        raise KeyError("speaker")
    times = {name: span for name, span in times.items() if span[1] > span[0]}
    room = as_name(row.get("location") or "").lower() or None
    return Segment(as_name(speaker), *time, words, array_times=times, reference_array=ref, room=room)


def to_segments(rows: list[Row], arrays: Collection[str], test: bool, skipped: Counter[str]) -> list[Segment]:
    """A single time holds for all `arrays`, the first of which stands in for a missing reference array."""
    segments = []
    for row in rows:
        try:
            if "[redacted]" in (words := _words(row)):
                skipped[REDACTED] += 1
            else:
                segments.append(_segment(row, words, arrays, test))
        except KeyError as error:
            raise UserError(f"{row['where']}: lacks {error}") from None
        except ValueError as error:
            raise UserError(f"{row['where']}: {error}") from None
    return segments
