"""Who speaks when, from an RTTM file."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from steps_py.corpus.times import parse_time
from steps_py.corpus.transcripts import nist_lines
from steps_py.errors import UserError

_OTHER_TYPES = "SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P"
_FORM = "SPEAKER RECORDING CHANNEL START DURATION <NA> <NA> NAME <NA> <NA>"


class RttmTurn(NamedTuple):
    speaker: str
    start: float
    end: float


def read_rttm(path: Path) -> dict[str, list[RttmTurn]]:
    """Each recording's turns in order of time, without those that repeat another or last no time."""
    turns: dict[str, set[RttmTurn]] = defaultdict(set)
    for where, fields in nist_lines(path):
        if fields[0].upper() in _OTHER_TYPES.split():
            continue
        if fields[0].upper() != "SPEAKER" or not 8 <= len(fields) <= 10 or fields[7] == "<NA>":
            raise UserError(f"{where}: expected {_FORM}")
        try:
            start, duration = parse_time(fields[3]), parse_time(fields[4])
        except ValueError as error:
            raise UserError(f"{where}: {error}") from None
        if duration:
            turns[fields[1]].add(RttmTurn(fields[7], start, round(start + duration, 9)))
    if not turns:
        raise UserError(f"{path}: holds no turns; expected lines of the form {_FORM}")
    return {name: sorted(found, key=lambda t: (t.start, t.end, t.speaker)) for name, found in turns.items()}
