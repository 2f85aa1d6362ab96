"""One way to read a reference or a hypothesis that has speakers and times, whatever its format."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.segment import Segment
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.phrases import into_phrases
from steps_py.segments.complete import BACKWARDS, as_name
from steps_py.segments.ctm import read_ctm
from steps_py.segments.rttm import read_rttm
from steps_py.segments.transcripts import Row, read_rows, stm_rows, to_segments

log = logging.getLogger(__name__)

Format = Literal["STM", "SegLST", "CTM", "RTTM"]
Need = Literal["speakers", "times", "words"]
_ENDINGS: dict[str, Format] = {
    "stm": "STM",
    "json": "SegLST",
    "seglst": "SegLST",
    "ctm": "CTM",
    "rttm": "RTTM",
}
_STAND_INS: dict[Need, Row] = {
    "speakers": {"speaker": "speaker"},
    "times": {"start_time": 0, "end_time": 0},
    "words": {"words": ""},
}


def format_of(path: Path) -> Format | None:
    """By the end of its name: `dev.rttm`, and Kaldi's `rttm` and `ref_rttm` too."""
    return _ENDINGS.get(re.split("[._]", path.name)[-1].lower())


def session_name(label: object) -> str:
    """The same for a name with spaces, as RTTM and SegLST allow, and with underscores, as STM needs."""
    return as_name(normalize("NFC", str(label)))


def _seglst_rows(path: Path, needs: Collection[Need]) -> list[Row]:
    """SegLST may leave out the keys that a metric has no need of."""
    rows = read_rows(path) if read_text(path).strip() else []
    for need, stand_in in _STAND_INS.items():
        if need not in needs and not any(stand_in.keys() & row.keys() for row in rows):
            rows = [row | stand_in for row in rows]
    return rows


def _from_rows(path: Path, rows: Iterable[Row]) -> list[Segment]:
    skipped: Counter[str] = Counter()
    segments = []
    for row in rows:
        session = str(row.get("session_id", row.get("session", "")))
        for segment in to_segments([row], (), False, skipped):
            if segment.end < segment.start:
                skipped[BACKWARDS] += 1
            else:
                segments.append(replace(segment, session=session))
    for reason, count in skipped.items():
        log.warning("%s: %d segments are skipped: %s", path, count, reason)
    return segments


def read_segments(path: Path, needs: Collection[Need] = (), norm: Norm = "kaldi") -> list[Segment]:
    """The segments of all its sessions, which may be none. A file that lacks what is needed is refused.

    `norm` decides which words of a CTM file are joined into one segment.
    """
    match format_of(path):
        case "STM":
            segments = _from_rows(path, stm_rows(path))
        case "SegLST":
            segments = _from_rows(path, _seglst_rows(path, needs))
        case "CTM":
            words, names_speakers = read_ctm(path)
            if words and "speakers" in needs and not names_speakers:
                log.warning("%s names no speakers, so each of its channels counts as one", path)
            segments = into_phrases(words, norm) if "words" in needs else words
        case "RTTM":
            if "words" in needs:
                raise UserError(f"{path}: an RTTM file has no words; use --metric der")
            recordings = read_rttm(path, may_be_empty=True)
            segments = [replace(turn, session=name) for name, turns in recordings.items() for turn in turns]
        case None:
            endings = ", ".join(f".{ending}" for ending in _ENDINGS)
            raise UserError(f"{path}: expected a file with speakers and times, whose name ends in {endings}")
    return [replace(segment, session=session_name(segment.session)) for segment in segments]
