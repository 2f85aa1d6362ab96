"""Transcript files: CHiME's JSON, of which SegLST is a case, and STM."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from steps_py.corpus.entries import REDACTED, as_name
from steps_py.corpus.model import Entry
from steps_py.corpus.text import normalise
from steps_py.corpus.times import parse_time
from steps_py.errors import UserError
from steps_py.files import read_text

Row = dict[str, Any]
"""One utterance under the keys of CHiME's JSON, and under `where` its place in the file."""

_STM_LABEL = re.compile(r"<[^\s>]*,[^\s>]*>\s*|<[oO]?>\s*")
_STM_UNSCORED = ("ignore_time_segment_in_scoring", "inter_segment_gap", "excluded_region")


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


def _stm_rows(path: Path) -> Iterator[Row]:
    for where, fields in nist_lines(path):
        if len(fields) < 5:
            raise UserError(f"{where}: expected RECORDING CHANNEL SPEAKER START END WORDS")
        session, _, speaker, start, end, *rest = fields
        words = " ".join(rest)
        if label := _STM_LABEL.match(words):
            words = words[label.end() :]
        if speaker.lower() not in _STM_UNSCORED and words.lower() not in _STM_UNSCORED:
            row = {"session_id": session, "speaker": speaker, "start_time": start, "end_time": end}
            yield {**row, "words": words, "where": where}


def read_rows(path: Path) -> list[Row]:
    if path.suffix.lower() == ".stm":
        return list(_stm_rows(path))
    return json_rows(path, read_json(path))


def json_rows(path: Path, rows: Any) -> list[Row]:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UserError(f"{path}: expected a JSON list with an object for each utterance")
    for number, row in enumerate(rows, 1):
        row["where"] = f"{path}, entry {number}"
    return rows


def _entry(row: Row, arrays: Collection[str], test: bool) -> Entry:
    start, end = row["start_time"], row["end_time"]
    ref = (as_name(row["ref"]) if row.get("ref") else min(arrays, default=None)) if test else None
    if isinstance(start, dict) and isinstance(end, dict):
        time = parse_time(start["original"]), parse_time(end["original"])
        times = {name: (parse_time(start[name]), parse_time(end[name])) for name in start if name[:1] == "U"}
        if ref and ref not in times:
            raise ValueError(f"no times for its reference array {ref}")
    else:
        time = parse_time(start), parse_time(end)
        times = dict.fromkeys([*arrays, ref] if ref else arrays, time)
    if row["speaker"] is None or not as_name(row["speaker"]):
        raise KeyError("speaker")
    times = {name: span for name, span in times.items() if span[1] > span[0]}
    location = as_name(row.get("location") or "").lower() or None
    return Entry(
        as_name(row["speaker"]), normalise(row["words"]), time, times, ref, location, words=row["words"]
    )


def to_entries(rows: list[Row], arrays: Collection[str], test: bool, skipped: Counter[str]) -> list[Entry]:
    """A single time holds for all `arrays`, the first of which stands in for a missing reference array."""
    entries = []
    for row in rows:
        try:
            if not isinstance(row["words"], str):
                raise ValueError(f"'words' must be text, not {row['words']!r}")
            if "[redacted]" in row["words"]:
                skipped[REDACTED] += 1
            else:
                entries.append(_entry(row, arrays, test))
        except KeyError as error:
            raise UserError(f"{row['where']}: lacks {error}") from None
        except ValueError as error:
            raise UserError(f"{row['where']}: {error}") from None
    return entries
