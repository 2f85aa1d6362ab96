"""The diariser's CPU time beside that of `gss`, and its memory and labels on a long recording."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.diarisation.parties import Party
from steps_py.core.audio import Samples, Span, write_audio
from steps_py.core.segment import Segment
from steps_py.scoring.der import der
from steps_py.segments.formats import read_segments

_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""
"""A small process starts the command, since a child's peak memory begins at that of its parent."""


def _chime5(*arguments: object) -> tuple[float, float]:
    """The command's CPU seconds, start-up included, and its peak memory in MB."""
    command = [sys.executable, "-m", "steps_py", *map(str, arguments), "--nj=1"]
    cpu, megabytes = subprocess.check_output([sys.executable, "-c", _MEASURE, *command]).split()
    return float(cpu), float(megabytes)


def beside_gss(parties: Sequence[Party], folder: Path) -> None:
    """`gss` gets the turns that the diariser found."""
    diarising = separating = 0.0
    for party in parties:
        rttm = folder / f"{party.name}.rttm"
        diarising += _chime5("diarise", *party.array.paths, "-o", rttm)[0]
        separating += _chime5(
            "enhance", *party.array.paths, "--frontend=gss", "--rttm", rttm, "-o", folder / party.name
        )[0]
    seconds = sum(party.array.seconds for party in parties)
    print(
        f"{seconds:.0f} s: diarise {diarising:.1f}, gss {separating:.1f} CPU s; {diarising / separating:.2f}x"
    )


def _joined(parties: Sequence[Party], path: Path) -> list[Segment]:
    """Write the parties one after the other, and return their turns."""

    def pieces() -> Iterator[Samples]:
        return (party.array.read(Span(0, party.array.length)) for party in parties)

    write_audio(path, pieces(), parties[0].array.rate, parties[0].array.channels)
    turns, offset = [], 0.0
    for party in parties:
        turns += [
            Segment(party.readers[s.speaker], offset + s.start, offset + s.end) for s in party.transcript
        ]
        offset += party.array.seconds
    return turns


def on_long_recording(parties: Sequence[Party], folder: Path) -> None:
    """The parties have the same talkers. One pairing of names holds for the whole of each recording."""
    for count in (len(parties) // 10, len(parties)):
        audio, rttm = folder / f"long{count}.wav", folder / f"long{count}.rttm"
        truth = _joined(parties[:count], audio)
        cpu, megabytes = _chime5("diarise", audio, "-o", rttm)
        found = [replace(segment, session="") for segment in read_segments(rttm)]
        minutes, speakers = sum(p.array.seconds for p in parties[:count]) / 60, {s.speaker for s in found}
        print(
            f"{minutes:.0f} min: {cpu:.0f} CPU s, {megabytes:.0f} MB, {len(speakers)} of "
            f"{parties[0].talkers} speakers, DER {der(truth, found).der:.1f}"
        )
