"""Running the stages in this process, on the smallest corpus that trains a model."""

from pathlib import Path

from click.testing import CliRunner

from steps_py.cli.main import group
from steps_py.recipe import experiment
from steps_py.recipe.target import STAGES

ROOT = Path(__file__).resolve().parents[2]
TINY = f"--config={ROOT}/conf/tiny.yaml"


def chime5(*arguments):
    experiment._read.cache_clear()  # each stage is a process of its own
    return CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False).stdout


def run_stages(work, *options, stages=STAGES):
    (work / "exp").mkdir(parents=True, exist_ok=True)
    return "".join(chime5("stage", name, TINY, "--workdir", work, "--nj=1", *options) for name in stages)
