import json
import shutil
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest

from steps_py.core.errors import UserError
from tests.recipe.stages import chime5
from tests.recipe.toy_run import run


@pytest.fixture
def two_runs(toy):
    for by in (0.8, 0.4):
        run("--frontends=raw,gain", f"--set=gain.by={by}")
    return toy


def test_each_run_is_kept_with_how_it_was_made(two_runs):
    exp, record = two_runs / "exp", json.loads(chime5("runs", 1))
    assert record["command"] == "./run.sh --frontends=raw,gain --set=gain.by=0.8"
    assert record["frontends"]["gain"]["steps"] == [{"step": "gain", "settings": {"by": 0.8}}]
    assert record["settings"]["scoring"]["stretch_s"] == 30 and record["versions"]["numpy"] == np.__version__
    assert record["corpus"]["test_sets"]["dev"]["sessions"] == ["talk"]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(record["date"])).days == 0
    assert [json.loads((exp / f"runs/{n}/results.json").read_text())[1]["wer"] for n in (1, 2)] == [20, 60]
    for name in ("RESULTS.md", "report.html"):
        assert (exp / name).read_bytes() == (exp / "runs/2" / name).read_bytes()
        assert "--set=gain.by=0.4" in (exp / name).read_text() and "Multiplies." in (exp / name).read_text()
    with zipfile.ZipFile(exp / "runs/1/hypotheses.zip") as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("gain.txt"))
        assert archive.read(name).count(b" could you pass the\n") == 12
    listed = chime5("runs").splitlines()[-2:]
    assert [(line.split()[0], line.split()[-1][-3:]) for line in listed] == [("1", "0.8"), ("2", "0.4")]
    assert not (exp / "results").exists()


def test_the_users_additions_to_the_latest_results_survive_the_next_run(two_runs):
    (two_runs / "exp/RESULTS.md").write_text("my notes")
    (two_runs / "exp/hypotheses/dev/gain.sys").write_text("from sclite")
    run("--frontends=raw")
    assert [path.read_text() for path in two_runs.glob("exp/results/*/RESULTS.md")] == ["my notes"]
    assert [path.read_text() for path in two_runs.glob("exp/hypotheses.*/dev/gain.sys")] == ["from sclite"]
    assert [path.name for path in two_runs.glob("exp/hypotheses/dev/*/*.txt")] == ["raw.txt"]


def test_rows_are_compared_across_runs_from_the_record_alone(two_runs):
    own = json.loads((two_runs / "exp/results.json").read_text())[1]["against_frontend"]
    shutil.move(two_runs / "exp/runs", two_runs / "kept")
    shutil.rmtree(two_runs / "exp")
    raw, gain = json.loads(chime5("compare", "kept/1", "kept/2", "--json"))
    assert (raw["delta"], raw["significant"], gain["delta"], gain["significant"]) == (0, False, 40, True)
    assert (gain["first"]["wer"], gain["second"]["wer"]) == (20, 60)
    (across,) = json.loads(
        chime5("compare", "kept/1", "kept/2", "--frontend=raw", "--frontend=gain", "--json")
    )
    assert (across["delta"], across["p"]) == (own["delta"], own["p"])
    printed = chime5("compare", "kept/1", "kept/2")
    assert "+40.00* p" in printed and printed.endswith("differ:\n  gain.by: 0.8 -> 0.4\n")


def test_runs_that_cannot_be_paired_are_refused(toy):
    run("--frontends=raw")
    run("--frontends=raw", "--norm=basic")
    transcript = toy / "corpus/talk.stm"
    transcript.write_text(transcript.read_text().replace("salt", "rice", 1))
    run("--frontends=raw")
    for arguments, message in [
        ([1, 2], r"the normalisers differ \(english, basic\)"),
        ([1, 3], "scored different utterances or words"),
        ([1, 4], "no such run"),
        ([1, 1, "--frontend=row"], "did you mean 'raw'"),
    ]:
        with pytest.raises(UserError, match=message):
            chime5("compare", *arguments)
