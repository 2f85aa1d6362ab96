"""Against a real Slurm: run these as `local/slurm.sh local/test.sh`."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from steps_py.core.artefacts import Artefact
from steps_py.core.errors import UserError
from steps_py.core.job_settings import JobSettings
from steps_py.core.jobs import Runner


def named_log(message):
    return Path(re.search(r".*see (.*_log\.out)", message)[1])


def shell_jobs(runner, scripts, folder):
    return runner.map(subprocess.check_output, [["sh", "-c", script] for script in scripts], "work", folder)


def test_results_equal_local_ones_from_at_most_nj_tasks(slurm, tmp_path):
    folder = tmp_path / 'it\'s "é" $HOME'
    scripts = [f"echo {n} $SLURM_ARRAY_TASK_ID" for n in range(7)]
    results = [line.split() for line in shell_jobs(slurm, scripts, folder)]
    assert [number for number, _ in results] == [
        line.strip() for line in shell_jobs(Runner(2), scripts, folder)
    ]
    assert {task for _, task in results} == {b"0", b"1"}
    assert len(list(folder.glob("slurm-*/*_log.out"))) == 2


def test_settings_reach_slurm(slurm, tmp_path):
    settings = JobSettings(
        backend="slurm", partition="main", minutes=7, memory_gb=1.5, options={"comment": "a b"}
    )
    script = "squeue --noheader --jobs $SLURM_JOB_ID --format '%P %l %m %k'"
    assert shell_jobs(Runner(4, settings), [script], tmp_path) == [b"main 7:00 1.50G a b\n"]


def test_a_refused_submission_is_one_line(slurm, tmp_path):
    with pytest.raises(UserError, match=r"Slurm refused the job: .*[Ii]nvalid partition") as error:
        Runner(2, JobSettings(backend="slurm", partition="nowhere")).map(abs, [1, 2], "work", tmp_path)
    assert "\n" not in str(error.value)


def test_a_failed_job_names_its_log_and_spares_the_others(slurm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="CalledProcessError") as error:
        shell_jobs(slurm, ["echo out of luck >&2; exit 3", "touch b", "touch c"], tmp_path / "log")
    assert "out of luck" in named_log(str(error.value)).read_text()
    assert (tmp_path / "b").exists() and (tmp_path / "c").exists()


def test_results_and_files_that_show_late_are_waited_for(slurm, tmp_path, monkeypatch):
    """As on NFS, where this machine goes on saying "no such file" after another has written it."""
    exists, paths = Path.exists, [tmp_path / name for name in "ab"]

    def cached_exists(path):
        delay = 8 if path.name.endswith("_result.pkl") else 11 if path in paths else 0
        return exists(path) and time.time() - path.stat().st_mtime >= delay

    monkeypatch.setattr(Path, "exists", cached_exists)
    facts = slurm.build([Artefact(path, path.touch) for path in paths], "work", tmp_path / "log")
    assert facts == [{"size": 0}] * 2 and all(path.exists() for path in paths)


FLAKY = """
import os, subprocess, time
from pathlib import Path
from steps_py.frontend.step import BlockStep

class Flaky(BlockStep):
    def block_seconds(self):
        return 1.0

    def process(self, source, span, analysis, context):
        block = round(span.start / source.rate)
        with open("calls", "a") as calls:
            print(block, file=calls)
        if block == 3 and Path("fail").exists():
            raise MemoryError("out of luck")
        if block == 3 and Path("cancel").exists():
            subprocess.run(["scancel", "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format_map(os.environ)])
            time.sleep(100)
        return source.read(span) / 2
"""


@pytest.mark.parametrize("trouble", ["fail", "cancel"])
def test_enhancement_redoes_the_lost_job_alone_and_equals_a_local_run(slurm, tmp_path, trouble):
    soundfile.write(tmp_path / "in.wav", np.random.default_rng(0).uniform(-0.3, 0.3, (64000, 2)), 16000)
    (tmp_path / "flaky.py").write_text(FLAKY)
    command = [sys.executable, "-m", "steps_py", "enhance", "--frontend=wpe+flaky", "--nj=2", "in.wav"]
    command += ["--set=plugins.flaky=flaky.py:Flaky"]
    on_slurm = [*command, "--set=jobs.backend=slurm", "--cache=cache", "-o", "slurm.wav"]

    (tmp_path / trouble).touch()
    failed = subprocess.run(on_slurm, cwd=tmp_path, capture_output=True, text=True)
    assert failed.returncode == 1 and not (tmp_path / "slurm.wav").exists()
    (line,) = failed.stderr.splitlines()
    assert ("out of luck" if trouble == "fail" else "CANCELLED") in named_log(line).read_text()

    (tmp_path / trouble).unlink()
    (tmp_path / "calls").unlink()
    subprocess.run(on_slurm, cwd=tmp_path, check=True)
    assert (tmp_path / "calls").read_text() == "3\n"
    subprocess.run([*command, "-o", "local.wav"], cwd=tmp_path, check=True)
    assert (tmp_path / "slurm.wav").read_bytes() == (tmp_path / "local.wav").read_bytes()
