"""The job runner that serves enhancement, features, training and decoding."""

import multiprocessing
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from multiprocessing.queues import SimpleQueue
from operator import call
from pathlib import Path
from threading import RLock, Thread
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from steps_py.core.artefacts import Artefact, Facts
from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.job_settings import JobSettings

_places: AbstractContextManager[Any] = nullcontext()
"""A running job holds one of these. They are limited only where several processes share a runner."""
_tasks: Sequence[Callable[[], object]] = ()
"""What `Runner.side_by_side` is running. Its processes inherit them, so they need not pickle."""


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _run_job[T, R](function: Callable[[T], R], item: T, label: str, log: Path | None) -> R:
    try:
        with _places:
            return function(item)
    except UserError:
        raise
    except Exception as error:
        if log is None:
            raise
        write_text(log, traceback.format_exc())
        raise UserError(f"{label} failed: {error!r}; see {log}") from None


def _run_task(index: int) -> None:
    _tasks[index]()


def progress_bar(**options: Any) -> tqdm:
    """A bar on a terminal. In a log file it is a line every half minute."""
    tqdm.monitor_interval = 0  # that would start a thread, and this process forks
    tqdm.set_lock(RLock())  # its own lock would start another Python, to keep track of a semaphore
    seconds, line = (0.2, None) if sys.stderr.isatty() else (30, "{desc}: {n_fmt} of {total_fmt} {unit}\n")
    return tqdm(mininterval=seconds, delay=seconds, miniters=1, leave=bool(line), bar_format=line, **options)


@contextmanager
def guarded_group() -> Iterator[tuple[int, int]]:
    """A process group whose members are killed when the block ends, or this process does, however it dies.

    The group's leader waits for a pipe from here to close. Yield the group's id and our end of that pipe.
    """
    command = ["/bin/sh", "-c", "read _; kill -KILL 0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as guard:
        assert guard.stdin
        yield guard.pid, guard.stdin.fileno()


def _start_worker(group: int, pipe: int, free_gpus: SimpleQueue[int]) -> None:
    os.setpgid(0, group)
    os.close(pipe)
    if not free_gpus.empty():
        import torch

        torch.cuda.set_device(free_gpus.get())


def _run_in_processes[R](
    jobs: Sequence[Callable[[], R]],
    nj: int,
    advance: Callable[[], object],
    label: str = "",
    *,
    on_gpus: bool = False,
    let_finish: bool = True,
) -> list[R]:
    """With `let_finish`, a failure waits for the jobs under way, so that they need not be redone."""
    fork = multiprocessing.get_context("fork")
    free_gpus = fork.SimpleQueue()
    for gpu in range(nj if on_gpus else 0):
        free_gpus.put(gpu)
    with guarded_group() as group:
        pool = ProcessPoolExecutor(nj, fork, _start_worker, (*group, free_gpus))
        try:
            futures = [pool.submit(job) for job in jobs]
            for future in as_completed(futures):
                future.result()
                advance()
        except Exception as error:  # Ctrl-C waits for nothing
            pool.shutdown(wait=let_finish, cancel_futures=True)
            if isinstance(error, BrokenProcessPool):
                where = f"{label}: " if label else ""
                raise UserError(f"{where}a job was killed; if memory ran out, lower --nj") from None
            raise
        pool.shutdown()
    return [future.result() for future in futures]


def _run_in_threads[R](jobs: Sequence[Callable[[], R]], nj: int, advance: Callable[[], object]) -> list[R]:
    """A failure waits for the jobs under way, but Ctrl-C does not, as it would with a ThreadPoolExecutor."""
    futures: list[Future[R]] = [Future() for _ in jobs]
    waiting = zip(jobs, futures, strict=True)

    def work() -> None:
        for job, future in waiting:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)
                    return

    threads = [Thread(target=work, daemon=True) for _ in range(nj)]
    try:
        for thread in threads:
            thread.start()
        for future in as_completed(futures):
            if future.exception():
                break
            advance()
    finally:
        started = [future for future in futures if not future.cancel()]
    for thread in threads:
        thread.join()
    return [future.result() for future in started]


@cache
def _count_gpus() -> int:
    """A child process asks: asking can start CUDA, after which forked workers could not use it."""
    if not find_spec("torch"):
        return 0
    import torch

    return _run_in_processes([torch.cuda.device_count], 1, tuple)[0]


@dataclass(frozen=True)
class Runner:
    """Runs independent jobs, `nj` at a time, each on one thread."""

    nj: int = 1
    settings: JobSettings = field(default_factory=JobSettings)
    on_gpus: bool = False
    """Each worker has a GPU of its own, so even a single job must run in a worker."""
    in_threads: bool = False
    """For jobs that only wait for other programs. Forking would take longer than many of Kaldi's do."""

    @property
    def is_local(self) -> bool:
        return self.settings.backend == "local"

    @property
    def local(self) -> Runner:
        """For work too small to be worth a place in a cluster's queue."""
        return self if self.is_local else Runner(min(self.nj, all_cores()))

    def on(self, device: str) -> Runner:
        """For jobs that compute on `device`. They run here if there is one GPU, or else in a worker each."""
        if not (self.is_local and device.startswith("cuda")):
            return self
        nj = min(self.nj, _count_gpus()) if device == "cuda" and self.nj > 1 else 1
        return Runner(max(1, nj), on_gpus=nj > 1)

    def build(self, artefacts: Sequence[Artefact], label: str = "", logs: Path | None = None) -> list[Facts]:
        """Make those that are not done, as jobs, and return the facts of all."""
        known = [artefact.facts() for artefact in artefacts]
        missing = [artefact for artefact, facts in zip(artefacts, known, strict=True) if facts is None]
        made = iter(self.map(call, [artefact.build for artefact in missing], label, logs))
        self.wait_for([path for artefact in missing for path in (artefact.path, artefact.receipt)])
        return [next(made) if facts is None else facts for facts in known]

    def side_by_side(self, tasks: Sequence[Callable[[], object]]) -> None:
        """Run independent tasks that each give this runner too few jobs at a time to fill it.

        Between them they never have more than `nj` jobs running. One that fails stops the others.
        """
        global _places, _tasks
        if self.nj == 1 or len(tasks) < 2 or not self.is_local:
            for task in tasks:
                task()
            return
        _places, _tasks = multiprocessing.get_context("fork").Semaphore(self.nj), tasks
        starts = [partial(_run_task, index) for index in range(len(tasks))]
        try:
            _run_in_processes(starts, min(len(tasks), 2 * self.nj), tuple, let_finish=False)
        finally:
            _places, _tasks = nullcontext(), ()

    def wait_for(self, paths: Sequence[Path]) -> None:
        """Files that jobs wrote on other machines can take a while to show on this one."""
        if paths and not self.is_local:
            from steps_py.core.slurm import wait_for_files

            wait_for_files(paths)

    def map[T, R](
        self, function: Callable[[T], R], items: Sequence[T], label: str = "", logs: Path | None = None
    ) -> list[R]:
        """`function(item)` for each item, in order. All three must pickle, and results must be small.

        A crash leaves its traceback in the folder `logs`.
        """
        jobs: list[Callable[[], R]] = [
            partial(_run_job, function, item, label, logs and logs / f"job.{n}.log")
            for n, item in enumerate(items, 1)
        ]
        nj = min(self.nj, len(jobs))
        bar = progress_bar(desc=label, total=len(jobs), unit="jobs", disable=not label)
        with bar, nullcontext() if self.in_threads else threadpool_limits(1):
            if jobs and not self.is_local:
                from steps_py.core.slurm import run_array

                return run_array(jobs, nj, self.settings, label or "jobs", logs, bar)
            if nj > 1 and self.in_threads:
                return _run_in_threads(jobs, nj, bar.update)
            if nj > 1 or (jobs and self.on_gpus):
                return _run_in_processes(jobs, nj, bar.update, label, on_gpus=self.on_gpus)
            results = []
            for job in jobs:
                results.append(job())
                bar.update()
            return results
