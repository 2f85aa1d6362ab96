"""The job runner that serves enhancement, features, training and decoding."""

import multiprocessing
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field
from threadpoolctl import threadpool_limits

from steps_py.config import Settings
from steps_py.errors import UserError
from steps_py.files import write_text

T = TypeVar("T")
R = TypeVar("R")


class JobSettings(Settings):
    backend: Literal["local", "slurm"] = "local"
    """Where jobs run: as processes on this machine, or as the tasks of a Slurm job array."""
    partition: str | None = None
    """Slurm's partition; by default the cluster's own."""
    minutes: int = Field(240, ge=1)
    """Slurm's time limit for each task."""
    memory_gb: float | None = Field(None, gt=0)
    """Slurm's memory limit for each task; by default the cluster's own."""
    gpus: int = Field(0, ge=0)
    """GPUs that each task asks Slurm for."""
    options: dict[str, str | int | bool] = Field(default_factory=dict)
    """Further sbatch options, without their dashes, such as {account: speech, requeue: true}."""


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _run_job(function: Callable[[T], R], item: T, label: str, log: Path | None) -> R:
    try:
        return function(item)
    except UserError:
        raise
    except Exception as error:
        if log is None:
            raise
        write_text(log, traceback.format_exc())
        raise UserError(f"{label} failed: {error!r}; see {log}") from None


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal; in a log file, a line now and then."""
    if label and sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task(escape(label), total=total)
            bar.refresh()
            yield lambda: bar.update(task, advance=1, refresh=True)
        return
    done, shown = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, shown
        done += 1
        if label and time.monotonic() - shown > 30:
            print(f"{label}: {done} of {total} jobs", file=sys.stderr, flush=True)
            shown = time.monotonic()

    yield advance


@contextmanager
def guarded_group() -> Iterator[tuple[int, int]]:
    """A process group whose members are killed when the block ends, or this process does, however it dies.

    The group's leader waits for a pipe from here to close. Yield the group's id and our end of that pipe.
    """
    command = ["/bin/sh", "-c", "read _; kill -KILL 0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as guard:
        assert guard.stdin
        yield guard.pid, guard.stdin.fileno()


def _join_group(group: int, pipe: int) -> None:
    os.setpgid(0, group)
    os.close(pipe)


def _run_in_processes(jobs: Sequence[Callable[[], R]], nj: int, advance: Callable[[], None]) -> list[R]:
    with guarded_group() as group:
        pool = ProcessPoolExecutor(nj, multiprocessing.get_context("fork"), _join_group, group)
        try:
            futures = [pool.submit(job) for job in jobs]
            for future in as_completed(futures):
                future.result()
                advance()
        except Exception:  # jobs under way may finish, and need not be redone; Ctrl-C waits for nothing
            pool.shutdown(cancel_futures=True)
            raise
        pool.shutdown()
    return [future.result() for future in futures]


@dataclass(frozen=True)
class Runner:
    """Runs independent jobs, `nj` at a time, each on one thread."""

    nj: int = 1
    settings: JobSettings = field(default_factory=JobSettings)

    @property
    def is_local(self) -> bool:
        return self.settings.backend == "local"

    @property
    def local(self) -> "Runner":
        """For work too small to be worth a place in a cluster's queue."""
        return self if self.is_local else Runner(min(self.nj, all_cores()))

    def map(
        self, function: Callable[[T], R], items: Sequence[T], label: str = "", logs: Path | None = None
    ) -> list[R]:
        """`function(item)` for each item, in order. All three must pickle, and results must be small.

        A job writes its own files atomically, and callers pass only the jobs whose files are missing, so
        a rerun redoes only what failed. A crash leaves its traceback in the folder `logs`.
        """
        jobs: list[Callable[[], R]] = [
            partial(_run_job, function, item, label, logs and logs / f"job.{n}.log")
            for n, item in enumerate(items, 1)
        ]
        nj = min(self.nj, len(jobs))
        with _progress(label, len(jobs)) as advance, threadpool_limits(1):
            if jobs and not self.is_local:
                from steps_py.slurm import run_array

                return run_array(jobs, nj, self.settings, label or "jobs", logs, advance)
            if nj > 1:
                try:
                    return _run_in_processes(jobs, nj, advance)
                except BrokenProcessPool:
                    raise UserError(f"{label}: a job was killed; if memory ran out, lower --nj") from None
            results = []
            for job in jobs:
                results.append(job())
                advance()
            return results
