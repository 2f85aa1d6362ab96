import os
import signal
import subprocess
import sys
import time

import pytest

from steps_py.core.config import parse
from steps_py.core.errors import UserError
from steps_py.core.job_settings import JobSettings
from steps_py.core.jobs import Runner

PARENT = """
import subprocess, sys
from steps_py.core.jobs import JobSettings, Runner

def job(path):
    subprocess.run(["sh", "-c", 'echo $$ $PPID > "$0.new"; mv "$0.new" "$0"; exec sleep 100', path])

if sys.argv[1] == "kaldi":  # its jobs run in threads
    from pathlib import Path
    from steps_py.asr.kaldi.commands import ExpDir

    Path("job.sh").write_text('echo $$ $PPID > "$1.new"; mv "$1.new" "$1"; exec sleep 100')
    ExpDir(Path(), Runner(2)).parallel("job", {n: f"sh job.sh {name}" for n, name in enumerate("abc")})
else:
    Runner(2, JobSettings(backend=sys.argv[1])).map(job, ["a", "b", "c"])
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("in_threads", [False, True])
@pytest.mark.parametrize("nj", [1, 2, 9])
def test_results_come_in_order(nj, in_threads):
    assert Runner(nj, in_threads=in_threads).map(abs, range(-5, 0)) == [5, 4, 3, 2, 1]
    assert Runner(nj, in_threads=in_threads).map(abs, []) == []


def test_a_failure_in_a_thread_waits_for_the_jobs_under_way_and_starts_no_other():
    started, finished = [], []

    def job(n):
        started.append(n)
        eventually(lambda: len(started) > 1)
        if n == 1:
            raise UserError("no lattices")
        time.sleep(0.2)
        finished.append(n)

    with pytest.raises(UserError, match="no lattices"):
        Runner(2, in_threads=True).map(job, range(5))
    assert sorted(started) == [0, 1] and finished == [0]


@pytest.mark.parametrize("nj", [1, 2])
def test_a_crash_names_its_log(nj, tmp_path):
    with pytest.raises(UserError, match=r"parsing failed: ValueError.*job\.2\.log"):
        Runner(nj).map(int, ["1", "two", "3"], "parsing", tmp_path)
    assert "Traceback" in (tmp_path / "job.2.log").read_text()


def test_a_killed_worker_fails_the_stage():
    with pytest.raises(UserError, match="a job was killed"):
        Runner(2).map(os._exit, [1, 1], "work")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("backend", ["local", "kaldi", "slurm"])
def test_nothing_outlives_the_parent(backend, stop, tmp_path, request):
    if backend == "slurm":
        request.getfixturevalue("slurm")
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{PARENT}"
    with subprocess.Popen([sys.executable, "-c", script, backend], cwd=tmp_path) as parent:
        try:
            eventually(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists())
            pids = (tmp_path / "a").read_text().split() + (tmp_path / "b").read_text().split()
            assert all(map(is_running, pids))
        finally:
            parent.send_signal(stop)
    eventually(lambda: not any(map(is_running, pids)))
    assert not (tmp_path / "c").exists()


def test_small_work_stays_on_this_machine():
    cluster = Runner(500, JobSettings(backend="slurm"))
    assert cluster.local.is_local and cluster.local.nj <= os.cpu_count()


def test_slurm_without_sbatch_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="sbatch is not on PATH"):
        Runner(2, JobSettings(backend="slurm")).map(abs, [1], logs=tmp_path)


def test_a_misspelt_setting_is_refused():
    with pytest.raises(UserError, match="did you mean 'partition'"):
        parse(JobSettings, {"partiton": "gpu"}, "jobs")


def count_company(folder):
    """Waits until two jobs run at once, which the jobs of one task never do, and then sees how many do."""
    (mark := folder / f"running.{os.getpid()}").touch()
    eventually(lambda: len(list(folder.glob("running.*"))) > 1 or (folder / "met").exists())
    (folder / "met").touch()
    time.sleep(0.1)
    running = len(list(folder.glob("running.*")))
    mark.unlink()
    return running


def test_tasks_side_by_side_share_the_runners_places(tmp_path):
    runner = Runner(2)

    def task(name):
        (tmp_path / name).write_text(str(max(runner.map(count_company, [tmp_path])[0] for _ in range(2))))

    runner.side_by_side([lambda name=name: task(name) for name in "abcd"])
    assert max(int((tmp_path / name).read_text()) for name in "abcd") == 2


def test_a_failing_task_stops_those_beside_it(tmp_path):
    def endless():
        (tmp_path / "new").write_text(str(os.getpid()))
        (tmp_path / "new").rename(tmp_path / "pid")
        time.sleep(1000)

    def failing():
        eventually((tmp_path / "pid").exists)
        raise UserError("no examples")

    with pytest.raises(UserError, match="no examples"):
        Runner(2).side_by_side([endless, failing])
    eventually(lambda: not is_running((tmp_path / "pid").read_text()))
