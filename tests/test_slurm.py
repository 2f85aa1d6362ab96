"""Against a real Slurm: run these as `local/slurm.sh local/test.sh`."""

import re
import subprocess
from pathlib import Path

import pytest

from steps_py.errors import UserError
from steps_py.jobs import JobSettings, Runner


def named_log(error):
    return Path(re.search(r".*see (.*_log\.out)", str(error.value))[1])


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
    assert "out of luck" in named_log(error).read_text()
    assert (tmp_path / "b").exists() and (tmp_path / "c").exists()
