import gc
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from steps_py.asr.kaldi.commands import ONE_THREAD
from steps_py.core.segment import Segment
from steps_py.core.utterances import Hypotheses, Utterance
from steps_py.scoring import wer
from steps_py.scoring.results import Decoded, System
from tests import warm

SLOW_GROUPS = ["run", "kaldi", "docs", "upgrade", "awkward_audio", "separation", "reuse", "setup"]

gc.set_threshold(50_000)  # as `chime5` does


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole file, or all tests of Kaldi, which share their models.

    The slowest go first, so that no worker is left alone with one at the end.
    """

    def group(item):
        return "kaldi" if item.path.parent.name == "kaldi" else item.path.stem.removeprefix("test_")

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    order = {name: n for n, name in enumerate(SLOW_GROUPS)}
    items.sort(key=lambda item: order.get(group(item), len(order)))


@pytest.fixture(scope="session")
def warm_server():
    """The environment in which bash reaches the `chime5` of tests/warm.py."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        command = [sys.executable, "-P", warm.__file__, "serve", str(listener.fileno())]
        with subprocess.Popen(command, env=os.environ | ONE_THREAD, pass_fds=[listener.fileno()]) as server:
            listener.close()
            yield warm.shell_function(f"{folder}/socket")
            server.kill()


@pytest.fixture
def warm_chime5(warm_server, monkeypatch):
    for name, value in warm_server.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout, which is no part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CHIME5_REQUIRE_DATA") else pytest.skip
        stop("needs the reference data in ../shared/data")
    return folder


@pytest.fixture
def slurm():
    """Two tasks on the private Slurm of local/slurm.sh. Tests never use a real cluster's queue."""
    from steps_py.core.job_settings import JobSettings
    from steps_py.core.jobs import Runner

    if not os.environ.get("CHIME5_TEST_SLURM"):
        stop = pytest.fail if os.environ.get("CHIME5_REQUIRE_SLURM") else pytest.skip
        stop("needs Slurm: run the tests under local/slurm.sh")
    return Runner(2, JobSettings(backend="slurm"))


@pytest.fixture(scope="session")
def total_of():
    """Scores two mappings from utterance ids to words."""

    def total_of(references, hypotheses, *origin):
        sides = (
            [Segment("", 0, 0, words, name) for name, words in texts.items()]
            for texts in (references, hypotheses)
        )
        return wer.total(wer.score(*sides, *origin))

    return total_of


@pytest.fixture
def decoded(tmp_path):
    """Makes a decode of 24 utterances of one sentence. `wrong(n)` is how many of the nth's words are lost."""
    path = tmp_path / "party.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.1, 0.1, 16000 * 3), 16000)

    def make(frontend, wrong, *, set="dev", model="gmm", cpu=None, text="could you pass the salt"):
        rooms, overlaps = ("kitchen", "dining", "living"), (0, 0.2, 0.5, 1)
        reference = [
            Segment(
                "P01",
                n,
                n + 1,
                text,
                f"u{n:02}",
                ("S07", "S08")[n // 12],
                room=rooms[n % 3],
                overlap=overlaps[n % 4],
            )
            for n in range(24)
        ]
        heard = [
            Utterance(f"{frontend}-{n}", "P01", text, "party", str(path), 0, n / 24, n / 24 + 1, segment)
            for n, segment in enumerate(reference)
        ]
        words = {
            weights: [" ".join(text.split()[lost(n) :]) for n in range(24)]
            for weights, lost in (wrong if isinstance(wrong, dict) else {None: wrong}).items()
        }
        return Decoded(System(set, frontend, model, cpu, 100), reference, Hypotheses(heard, words))

    return make
