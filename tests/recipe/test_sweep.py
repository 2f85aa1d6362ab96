import csv
import json

import pytest

from steps_py.core.errors import UserError
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.workspace import Workspace
from tests.recipe.stages import ROOT
from tests.recipe.toy_run import run, wers


def test_a_grid_has_a_row_for_each_point_and_runs_a_shared_step_once(toy):
    printed = run("--frontends=raw,gain,gain+trim", "--sweep=gain.by=0.8, 0.4", "--sweep=trim.by=1,0.5")
    assert wers() == {
        "raw": 0,
        "gain@gain.by=0.8": 20,
        "gain@gain.by=0.4": 60,
        "gain+trim@gain.by=0.8@trim.by=1": 20,
        "gain+trim@gain.by=0.8@trim.by=0.5": 60,
        "gain+trim@gain.by=0.4@trim.by=1": 60,
        "gain+trim@gain.by=0.4@trim.by=0.5": 80,
    }
    calls = (toy / "calls.txt").read_text().splitlines()
    assert sorted(call for call in calls if "Gain" in call) == ["Gain 0.4", "Gain 0.8"] and len(calls) == 6
    assert "gain@gain.by=0.8 = gain+trim@gain.by=0.8@trim.by=1 " in printed
    with (toy / "exp/results.csv").open() as file:
        table = [(row["gain.by"], row["trim.by"], float(row["wer"])) for row in csv.DictReader(file)]
    assert table[:2] == [("", "", 0), ("0.8", "", 20)] and table[-1] == ("0.4", "0.5", 80)
    assert (toy / "exp/report.html").read_text().count('class="chart sweep"') == 2


def test_a_swept_baseline_is_its_first_variant_and_outranks_set(toy):
    run("--frontends=raw,gain", "--sweep=gain.by=0.6,0.2", "--set=gain.by=1", "--set=scoring.baseline=gain")
    test = json.loads((toy / "exp/results.json").read_text())[2]["against_frontend"]
    assert (test["baseline"], test["delta"]) == ("gain@gain.by=0.6", 40)


def test_a_model_decodes_the_variants_of_its_front_ends(tmp_path):
    lines = ["sweep={gss.iterations: [2, 3]}", "frontends=raw,gss", "eval_frontends=gss"]
    tiny = Experiment.load(ROOT / "conf/tiny.yaml", [*lines, "worn=false"], {}, Workspace(tmp_path), 1, None)
    vars(tiny)["corpus"] = type("Corpus", (), {"sets": {"dev": [], "eval": []}})
    variants = [(name, f"gss@gss.iterations={n}") for name in ("dev", "eval") for n in (2, 3)]
    assert tiny.tests_of(tiny.models["gmm_gss"]) == variants and tiny.tests == [("dev", "raw"), *variants]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sweep=wpe.taps"], "expected NAME=A,B,C"),
        (["--sweep=wpe.tap=1,2"], "did you mean 'taps'"),
        (["--sweep=wpe.taps=5,-1"], "wpe.taps: .* not -1"),
        (["--sweep=wpe.taps=5,5"], "a value is given twice"),
        (["--sweep=wpe.taps=5", "--sweep=wpe.taps=6"], "list all its values in one"),
        (["--sweep=gss.iterations=1,2"], "none of the front ends uses gss"),
        (["--sweep=kaldi.seed=1,2"], "expected a step's setting"),
        (
            [f"--sweep=wpe.{name}={','.join(map(str, range(1, 30)))}" for name in ("taps", "delay")],
            "than 500",
        ),
        (["--frontends=wpe@taps=5"], "after @ comes STEP.SETTING=VALUE"),
        (["--set=eval_frontends=wpe@wpe.tap=5"], "did you mean 'taps'"),
        (["--frontends=wpe@mvdr.loading=1"], "unknown step in wpe@mvdr.loading=1"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(toy, options, message):
    with pytest.raises(UserError, match=message):
        run("--frontends=wpe", *options, stages=["begin"])
