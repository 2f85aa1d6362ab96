"""The parts of each recording that are scored, from a UEM file."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from unicodedata import normalize

from steps_py.core.errors import UserError
from steps_py.scoring.regions import Interval, merged
from steps_py.segments.times import is_time, parse_time
from steps_py.segments.transcripts import nist_lines

log = logging.getLogger(__name__)

_FORM = "RECORDING CHANNEL START END"


def uem_files(files: Iterable[Path]) -> list[Path]:
    """`all.uem`, and a data dir's `uem`."""
    return [path for path in files if path.name.lower().split(".")[-1] == "uem"]


def read_uem(path: Path) -> dict[str, list[Interval]]:
    regions = defaultdict(list)
    for where, fields in nist_lines(path):
        if len(fields) < 4 or not all(map(is_time, fields[-2:])):
            raise UserError(f"{where}: expected {_FORM}, with times in seconds")
        start, end = map(parse_time, fields[-2:])
        if end <= start:
            raise UserError(f"{where}: the end, {end:g} s, is not after the start, {start:g} s")
        regions[normalize("NFC", " ".join(fields[:-3]))].append((start, end))
    if not regions:
        raise UserError(f"{path}: holds no regions; expected lines of the form {_FORM}")
    return {name: merged(intervals) for name, intervals in regions.items()}


def check_coverage(path: Path, listed: Collection[str], sessions: Collection[str]) -> None:
    """Refuse a UEM file that lists none of the sessions, and warn of those that it leaves out."""
    absent = sorted(set(sessions) - set(listed))
    if len(absent) == len(sessions):
        raise UserError(f"{path}: lists none of the sessions, such as '{absent[0]}'")
    if absent:
        log.warning(
            "%s: %d sessions, such as '%s', are not listed: scored whole", path, len(absent), absent[0]
        )
