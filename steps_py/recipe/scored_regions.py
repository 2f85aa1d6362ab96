"""Which parts of a test set are scored: from the run's UEM file, or else from the corpus's own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from steps_py.core.errors import UserError
from steps_py.corpus.model import Session
from steps_py.recipe.recordings import find_recording
from steps_py.scoring.regions import Interval, Regions, without
from steps_py.segments.clocks import TranscriptClocks
from steps_py.segments.uem import check_coverage, read_uem


def given_regions(sessions: Sequence[Session], path: Path) -> Regions:
    regions = _regions((session, {path: session.name}) for session in sessions)
    check_coverage(path, regions, [session.name for session in sessions])
    return regions


def corpus_regions(sessions: Sequence[Session]) -> Regions:
    """Those of its UEM files, less the stretches that its transcripts mark as not to be scored."""
    regions = _regions((session, session.uem_files) for session in sessions)
    return without(regions, {session.name: session.ignored for session in sessions if session.ignored})


def _regions(sessions: Iterable[tuple[Session, Mapping[Path, str]]]) -> dict[str, list[Interval]]:
    """On the transcriber's clock, for each session that one of its files lists."""
    read = cache(read_uem)
    regions: dict[str, list[Interval]] = {}
    origins: dict[str, Path] = {}
    for session, files in sessions:
        for path, name in files.items():
            if not (named := find_recording(replace(session, name=name), read(path), path)):
                continue
            intervals = read(path)[named.recording]
            if named.array:
                clocks = TranscriptClocks(session.transcript)
                intervals = [clocks.from_array(named.array, interval) for interval in intervals]
            first = origins.setdefault(session.name, path)
            if regions.setdefault(session.name, intervals) != intervals:
                raise UserError(f"{first} and {path} differ on {session.name}; choose one with --uem")
    return regions
