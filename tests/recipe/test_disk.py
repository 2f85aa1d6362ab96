"""What a run leaves out, or frees, to spare time and disk."""

from pathlib import Path

from tests.recipe import toy_run
from tests.recipe.stages import run_stages

STAGES = ("corpus", "prepare", "enhance")


def test_the_eval_set_is_simulated_when_it_is_first_asked_for(tmp_path):
    options = ["--set=simulation={train: {parties: 0}, dev: {seconds: 15}, eval: {seconds: 15}}"]
    options += ["--frontends=raw"]

    def files(sets):
        run_stages(tmp_path, *options, f"--set=sets={sets}", stages=["corpus"])
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("data/corpus/audio/*/*.wav")}

    dev, both = files("dev"), files("dev,eval")
    assert {path.parent.name for path in dev} == {"dev"}
    assert len(both) == 2 * len(dev) and dev.items() < both.items()
    assert files("dev") == both


def test_without_keep_cache_shared_work_is_done_once_and_only_the_runs_own_is_freed(toy):
    toy_run.run("--frontends=raw,trim", stages=STAGES)
    kept = set(Path("exp/cache").rglob("*"))
    toy_run.run("--frontends=raw,gain+trim,gain+gain", "--set=keep_cache=false", stages=STAGES)
    assert kept and set(Path("exp/cache").rglob("*")) == kept
    assert Path("calls.txt").read_text().split()[::2] == ["Trim", "Gain", "Trim", "Gain"]
