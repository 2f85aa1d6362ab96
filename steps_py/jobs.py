"""The job runner that serves enhancement, features, training and decoding."""

import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from steps_py.errors import UserError
from steps_py.files import write_text

T = TypeVar("T")
R = TypeVar("R")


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


@dataclass(frozen=True)
class Runner:
    """Runs independent jobs, `nj` at a time, each on one thread."""

    nj: int = 1

    @property
    def is_local(self) -> bool:
        return True

    def map(
        self, function: Callable[[T], R], items: Sequence[T], label: str = "", logs: Path | None = None
    ) -> list[R]:
        """`function(item)` for each item, in order. All three must pickle, and results must be small.

        A job writes its own files atomically, and callers pass only the jobs whose files are missing, so
        a rerun redoes only what failed. A crash leaves its traceback in the folder `logs`.
        """
        jobs = [(function, item, label, logs and logs / f"job.{n}.log") for n, item in enumerate(items, 1)]
        results: list[Any] = []
        with _progress(label, len(jobs)) as advance, threadpool_limits(1):
            if min(self.nj, len(jobs)) <= 1:
                for job in jobs:
                    results.append(_run_job(*job))
                    advance()
                return results
            pool = ProcessPoolExecutor(min(self.nj, len(jobs)), multiprocessing.get_context("fork"))
            try:
                futures = [pool.submit(_run_job, *job) for job in jobs]
                for future in as_completed(futures):
                    future.result()
                    advance()
            except BrokenProcessPool:
                raise UserError(f"{label}: a job was killed; if memory ran out, lower --nj") from None
            finally:
                pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]
