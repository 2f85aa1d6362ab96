import json

import pytest

from benchmarks.standin import write_sparse_wav


@pytest.fixture
def row():
    """Makes an segment of a CHiME-6 transcript."""

    def make(start=1.0, end=2.0, speaker="P05", words="Pass the salt.", **more):
        place = {"ref": "U02", "location": "kitchen", "session_id": "S02"}
        return {"start_time": start, "end_time": end, "speaker": speaker, "words": words, **place, **more}

    return make


@pytest.fixture
def chime(tmp_path):
    """Adds a session with silent audio to a corpus in CHiME's layout, and returns the corpus's root."""
    root = tmp_path / 'l\'été $HOME "corpus"'

    def add(
        rows, name="dev", session="S02", arrays=("U01", "U02"), worn=("P05", "P06"), seconds=10, rate=16000
    ):
        path = root / "transcriptions" / name / f"{session}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows))
        for array in arrays:
            for n in range(1, 5):
                write_sparse_wav(root / "audio" / name / f"{session}_{array}.CH{n}.wav", seconds, 1, rate)
        for talker in worn:
            write_sparse_wav(root / "audio" / name / f"{session}_{talker}.wav", seconds, 2, rate)
        return root

    return add
