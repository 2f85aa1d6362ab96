"""Jobs as one Slurm job array, through submitit."""

import os
import re
import shutil
import signal
import subprocess
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from steps_py.core.errors import UserError
from steps_py.core.job_settings import JobSettings

SLOWEST_POLL = 15
"""Seconds between questions to Slurm's controller, once the array has run for a while."""
FILE_DELAY = 75
"""Seconds that a finished task's files may take to show here. NFS remembers "no such file" for up to 60."""
OUTAGE = 600
"""Seconds for which the controller may fail to answer."""
_FAILED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL"}
_FAILED |= {"OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}


def _run_task[R](jobs: Sequence[Callable[[], R]], tally: Path) -> list[R | UserError]:
    """Runs on a node. One failure does not stop the other jobs, so that the rerun redoes it alone."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, and would outlive a scancel
    threadpool_limits(1)
    outcomes: list[R | UserError] = []
    for job in jobs:
        try:
            outcomes.append(job())
        except Exception as error:
            traceback.print_exc()
            outcomes.append(error if isinstance(error, UserError) else UserError(repr(error)))
        with tally.open("a") as file:
            file.write(".")
    return outcomes


def _executor(folder: Path, name: str, tasks: int, settings: JobSettings) -> submitit.SlurmExecutor:
    executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
    executor.update_parameters(
        job_name=name,
        partition=settings.partition,
        time=settings.minutes,
        mem=f"{round(settings.memory_gb * 1024)}M" if settings.memory_gb else None,
        gres=f"gpu:{settings.gpus}" if settings.gpus else None,
        cpus_per_task=1,
        array_parallelism=tasks,
        signal_delay_s=0,
        stderr_to_stdout=True,
        use_srun=False,
        additional_parameters={key: value for key, value in settings.options.items() if value is not False},
    )
    return executor


@contextmanager
def _cancelled_if_abandoned(name: str) -> Iterator[None]:
    """A guard process cancels the array unless the block ends well, even if this process is killed."""
    command = ["/bin/sh", "-c", 'read _ || scancel --quiet --name="$0"', name]
    guard = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)
    with guard:
        yield
        guard.communicate(b"\n")


def _wait_for_tasks(name: str, results: Sequence[Path], tick: Callable[[], None]) -> set[str]:
    """Until every result is there, or every task has ended. Return the ids of those that Slurm says failed.

    submitit's own wait needs sacct, which not every cluster has.
    """
    started = answered = asked = time.monotonic()
    while not all(path.exists() for path in results):
        if (now := time.monotonic()) - asked > min(1 + (now - started) / 10, SLOWEST_POLL):
            asked = now
            command = ["squeue", "--all", "--array", "--states=all", "--noheader", f"--name={name}"]
            queue = subprocess.run([*command, "--format=%i %T"], capture_output=True, text=True)
            if queue.returncode == 0:
                answered, states = now, dict(line.partition(" ")[::2] for line in queue.stdout.splitlines())
                if set(states.values()) <= {"COMPLETED", *_FAILED}:
                    return {task for task, state in states.items() if state in _FAILED}
            elif now - answered > OUTAGE:
                raise UserError(f"Slurm does not answer: {' '.join(queue.stderr.split())}")
        tick()
        time.sleep(0.2)
    return set()


def wait_for_files(paths: Sequence[Path]) -> None:
    """Until files that other machines wrote can be seen from this one, or for `FILE_DELAY`."""
    deadline = time.monotonic() + FILE_DELAY
    while (paths := [path for path in paths if not path.exists()]) and time.monotonic() < deadline:
        for folder in {path.parent for path in paths}:
            with suppress(OSError):  # as in submitit: setting a folder's mode makes NFS forget what it cached
                folder.chmod(folder.stat().st_mode)
        time.sleep(0.2)


def _outcomes(task: submitit.Job[Any], label: str) -> list[Any]:
    which, log = f"Slurm job {task.job_id}", task.paths.stdout
    if not task.paths.result_pickle.exists():
        if not log.exists():
            log.write_text(f"{which} wrote no log: it was cancelled in the queue, or cannot write here.\n")
        raise UserError(f"{label}: {which} was cancelled, or ran out of time or memory; see {log}")
    try:
        outcomes = task.result()
    except UncompletedJobError:
        raise UserError(f"{label}: {which} failed, or ran out of time; see {log}") from None
    for outcome in outcomes:
        if isinstance(outcome, UserError):
            raise UserError(f"{outcome} ({label}, {which}: see {log})")
    return outcomes


def run_array[R](
    jobs: Sequence[Callable[[], R]],
    tasks: int,
    settings: JobSettings,
    label: str,
    logs: Path | None,
    progress: tqdm,
) -> list[R]:
    """Deal the jobs out to `tasks` array tasks, wait for them all, and return the results in order."""
    if shutil.which("sbatch") is None:
        raise UserError("the job backend is slurm, but sbatch is not on PATH")
    token = os.urandom(4).hex()
    name = f"{re.sub(r'[^A-Za-z0-9]+', '-', label)}-{token}"
    folder = (logs or Path()).absolute() / f"slurm-{token}"
    if re.search(r"[%\\]", str(folder)):
        raise UserError(f"{folder.parent}: Slurm cannot write logs to a path that holds % or a backslash")
    tallies = [folder / f"progress.{n}" for n in range(tasks)]

    def tick() -> None:
        progress.update(sum(path.stat().st_size for path in tallies if path.exists()) - progress.n)

    with _cancelled_if_abandoned(name):
        try:
            shares = [jobs[n::tasks] for n in range(tasks)]
            array = _executor(folder, name, tasks, settings).map_array(_run_task, shares, tallies)
        except (FailedJobError, FailedSubmissionError) as error:
            raise UserError(f"{label}: Slurm refused the job: {' '.join(str(error).split())}") from None
        failed = _wait_for_tasks(name, [task.paths.result_pickle for task in array], tick)
    wait_for_files([task.paths.result_pickle for task in array if task.job_id not in failed])
    results = [_outcomes(task, label) for task in array]
    if logs is None:
        shutil.rmtree(folder, ignore_errors=True)
    for path in [*folder.glob("*.pkl"), *folder.glob("progress.*")]:
        path.unlink()
    return [results[n % tasks][n // tasks] for n in range(len(jobs))]
