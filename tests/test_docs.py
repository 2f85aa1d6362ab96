"""The manual's examples run as written, on a small simulated corpus."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from steps_py.core.audio import Span
from steps_py.core.config import parse
from steps_py.core.jobs import Runner
from steps_py.corpus.read import read_corpus
from steps_py.scoring.normalisers import training_text
from steps_py.simulate.build import declare_corpus
from steps_py.simulate.settings import SimulationSettings
from tests.networks import save_onnx, save_recogniser

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "CHiME5"
    sets = {name: {"parties": 1, "seconds": 15} for name in ("train", "dev", "eval")}
    declare_corpus(parse(SimulationSettings, sets), folder, Runner(2)).build()
    return folder


@pytest.fixture(scope="module")
def recogniser(tmp_path_factory):
    return save_recogniser(tmp_path_factory.mktemp("docs") / "recogniser")


@pytest.fixture
def desk(corpus, recogniser, tmp_path, warm_chime5):
    """The files that the examples take for granted."""
    for path in (corpus, recogniser, ROOT / "conf"):
        (tmp_path / path.name).symlink_to(path)
    for script in ("run.sh", "egs/chime5/run.sh"):
        (tmp_path / script).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / script).write_text(f'#!/usr/bin/env bash\nexec "$CHECKOUT/{script}" "$@"\n')
        (tmp_path / script).chmod(0o755)
    (session,) = read_corpus(corpus).sets["dev"]
    samples = session.arrays["U01"].read(Span(0, 12 * 16000)).T
    turns = [
        (e.speaker, *e.array_times["U01"], training_text(e.words))
        for e in session.transcript
        if e.array_times["U01"][1] < 12
    ]
    (tmp_path / "recordings").mkdir()
    soundfile.write(tmp_path / "recordings/meeting.wav", samples, 16000)
    for channel in (1, 2):
        soundfile.write(tmp_path / f"meeting.CH{channel}.wav", samples[:, channel], 16000)
    (tmp_path / "recordings/meeting.stm").write_text(
        "".join("meeting 1 {} {} {} {}\n".format(*t) for t in turns)
    )
    lines = (
        f"SPEAKER meeting 1 {start} {end - start:.2f} <NA> <NA> {who} <NA> <NA>\n"
        for who, start, end, _ in turns
    )
    (tmp_path / "meeting.rttm").write_text("".join(lines))
    save_onnx(tmp_path / "enhancer.onnx", 0.5)
    return tmp_path


def with_a_small_recogniser(code):
    tiny = "hf:recogniser"
    code = code.replace("hf:nvidia/parakeet-ctc-0.6b", tiny)
    code = code.replace("chime5 transcribe ", f"chime5 transcribe --asr {tiny} ")
    return code.replace("transcribe(samples, rate, turns", f"transcribe(samples, rate, turns, asr='{tiny}'")


@pytest.mark.parametrize(
    "page", ["own-data", "transcribe", "adding-a-step", "configuration", "real-corpus", "comparing"]
)
def test_examples_run(page, desk):
    environment = os.environ | {"CHECKOUT": str(ROOT), "PATH": f"{ROOT}/.venv/bin:{os.environ['PATH']}"}
    ran = 0
    for language, title, code in BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text()):
        if title:
            (desk / title).write_text(with_a_small_recogniser(code))
        elif language in ("sh", "python"):
            program = ["bash", "-e"] if language == "sh" else [sys.executable]
            small = with_a_small_recogniser(code)
            result = subprocess.run(
                [*program, "-c", small], cwd=desk, env=environment, capture_output=True, text=True
            )
            assert result.returncode == 0, f"{code}\n{result.stderr}"
            ran += 1
    assert ran


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
