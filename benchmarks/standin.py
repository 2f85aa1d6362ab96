"""Make a stand-in for CHiME-5 at full size, and time reading it and writing its manifests.

    python benchmarks/standin.py TRANSCRIPTS FOLDER

TRANSCRIPTS is a folder of real CHiME-5 transcripts, `<set>/<session>.json`. Parties that it lacks get the
transcript of another, under their own name and talkers. The audio is silent and sparse: 20 sessions of
2.5 hours or more that take no room on disk. It tests the plumbing, and no WER from it means anything.
"""

import json
import resource
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from pathlib import Path
from typing import Any

from steps_py.core.files import write_text
from steps_py.core.utterances import RATE
from steps_py.corpus.chime import KINECT_CHANNELS
from steps_py.corpus.manifests import write_manifests
from steps_py.corpus.read import read_corpus
from steps_py.segments.times import parse_time

FIRST_TALKERS = {
    "train": {3: 9, 4: 9, 5: 13, 6: 13, 7: 17, 17: 17, 8: 21, 16: 21}
    | {12: 33, 13: 33, 18: 41, 22: 41, 19: 49, 20: 49, 23: 53, 24: 53},
    "dev": {2: 5, 9: 25},
    "eval": {1: 1, 21: 45},
}
MISSING_ARRAYS = {("S05", "U03"), ("S22", "U03"), ("S09", "U05")}
ENDS_EARLY = {("S12", "U05"): 15 * 60}
SECONDS = 2.5 * 3600


def write_sparse_wav(path: Path, seconds: float, channels: int = 1, rate: int = RATE) -> None:
    """A 16-bit WAV file of silence, of which only the header is stored."""
    size = round(seconds * rate) * channels * 2
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels * 2, channels * 2, 16)
    header = b"RIFF" + struct.pack("<I", 36 + size) + b"WAVEfmt " + form + b"data" + struct.pack("<I", size)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + size)


def _renamed(rows: list[dict[str, Any]], session: str, first: int) -> list[dict[str, Any]]:
    talkers = sorted({row["speaker"] for row in rows if "speaker" in row})
    names = {talker: f"P{first + n:02d}" for n, talker in enumerate(talkers)}
    for row in rows:
        row["session_id"] = session
        if "speaker" in row:
            row["speaker"] = names[row["speaker"]]
        for key in ("start_time", "end_time"):
            row[key] = {names.get(k, k): t for k, t in row[key].items() if (session, k) not in MISSING_ARRAYS}
    return rows


def write_party(root: Path, name: str, session: str, rows: list[dict[str, Any]]) -> None:
    """The transcript, and silence for every array that it has times for and for every talker."""
    write_text(root / "transcriptions" / name / f"{session}.json", json.dumps(rows, indent=4))
    ends = {
        device: max(parse_time(row["end_time"][device]) for row in rows) for device in rows[0]["end_time"]
    }
    seconds, audio = max(SECONDS, *ends.values()) + 1, root / "audio" / name
    for array in (device for device in ends if device.startswith("U")):
        length = ends["original"] - ENDS_EARLY[session, array] if (session, array) in ENDS_EARLY else seconds
        for channel in range(1, KINECT_CHANNELS + 1):
            write_sparse_wav(audio / f"{session}_{array}.CH{channel}.wav", length)
    for talker in {row["speaker"] for row in rows if "speaker" in row}:
        write_sparse_wav(audio / f"{session}_{talker}.wav", seconds, 2)


def make_standin(transcripts: Path, root: Path) -> None:
    for name, sessions in FIRST_TALKERS.items():
        real = {path.stem: path for path in sorted((transcripts / name).glob("*.json"))}
        whole = [path for session, path in real.items() if session not in dict(MISSING_ARRAYS)]
        if not whole:
            sys.exit(f"{transcripts / name}: holds no transcript of a session with all six arrays")
        for (number, first), spare in zip(sessions.items(), cycle(whole)):
            session = f"S{number:02d}"
            rows = json.loads(real.get(session, spare).read_text(encoding="utf-8"))
            write_party(root, name, session, _renamed(rows, session, first))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    transcripts, root = Path(sys.argv[1]), Path(sys.argv[2])
    if not root.exists():
        with ProcessPoolExecutor(1) as pool:  # so that its memory is not counted below
            pool.submit(make_standin, transcripts, root).result()

    def report(what: str, since: float) -> None:
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{what}: {time.process_time() - since:.1f} CPU s, peak {megabytes:.0f} MB")

    start = time.process_time()
    corpus = read_corpus(root)
    report(
        f"read {sum(len(p.transcript) for sessions in corpus.sets.values() for p in sessions):,} segments",
        start,
    )
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        size = sum(path.stat().st_size for path in write_manifests(corpus, Path(folder)))
    report(f"wrote {size / 1e6:.0f} MB of manifests", start)
    print(*corpus.notes, f"skipped: {dict(corpus.skipped)}", sep="\n")


if __name__ == "__main__":
    main()
