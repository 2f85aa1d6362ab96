"""Running Kaldi's programs: without a shell, with a log, checked, and only once.

A script is lines of words, with `|` between the programs of a pipe; a line that starts with `|` or `\\`
continues the one before. It runs inside a folder, and reaches other folders through links there, so that
no path of the user's is ever part of a command. Kaldi's own `ark:command|` is not used: it starts a shell,
and only warns when the command fails.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from signal import SIGPIPE
from typing import IO, Any

from steps_py.core.artefacts import Artefact, Facts
from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.jobs import Runner, guarded_group
from steps_py.core.tools import require

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
MOST_LOST = 0.5
"""Alignment always loses some utterances. When it loses more than this share, something is wrong."""


def _pipe(line: str, folder: Path, log: IO[bytes], feed: Iterable[bytes] = ()) -> list[str]:
    """Run one pipe, and return the programs that failed, the likely culprit first."""
    commands = [command.split() for command in line.split(" | ")]
    environment = os.environ | ONE_THREAD
    processes: list[subprocess.Popen[Any]] = []
    with ExitStack() as reaper, guarded_group() as (group, _):
        start = partial(subprocess.Popen, cwd=folder, env=environment, stderr=log, process_group=group)
        for command in commands:
            source = processes[-1].stdout if processes else None
            sink = log if command is commands[-1] else subprocess.PIPE
            processes.append(start(command, stdin=source or subprocess.PIPE, stdout=sink))
            reaper.callback(processes[-1].wait)
            if source:
                source.close()
        assert processes[0].stdin
        with suppress(BrokenPipeError), processes[0].stdin as first:
            first.writelines(feed)
        codes = [process.wait() for process in processes]
    failed = [(code, command[0]) for code, command in zip(codes, commands, strict=True) if code]
    return [name for _, name in sorted(failed, key=lambda failure: failure[0] == -SIGPIPE)]


def run_script(folder: Path, name: str, script: str, feed: Callable[[], Iterable[bytes]] = tuple) -> Facts:
    """Run a script in `folder`, with its output in `log/NAME.log` and `feed` as its first line's input.

    It may write one archive as `counted:FILE`. The number of entries in that archive is returned as `count`.
    """
    require("kaldi")
    index, log_path = folder / f"{name}.scp", folder / "log" / f"{name}.log"
    script = re.sub(r"\n\s*(\\|(?=\|))", " ", script)
    script = re.sub(r"counted:(\S+)", rf"ark,scp:\1,{index.name}", script)
    log_path.parent.mkdir(exist_ok=True)
    with log_path.open("wb", buffering=0) as log:
        for n, line in enumerate(" ".join(words) for s in script.splitlines() if (words := s.split())):
            log.write(f"# {line}\n".encode())
            if failed := _pipe(line, folder, log, () if n else feed()):
                raise UserError(f"{failed[0]} failed; see {log_path}")
    count = index.read_bytes().count(b"\n") if index.exists() else 0
    index.unlink(missing_ok=True)
    return {"count": count}


@dataclass(frozen=True)
class ExpDir:
    """An experiment folder, like Kaldi's exp/tri1, in which named scripts run in order.

    Going through them again runs only the unfinished ones, so no script may overwrite its own inputs.
    """

    folder: Path
    runner: Runner = field(default_factory=Runner)
    sizes: Mapping[int, int] = field(default_factory=dict)
    """The number of utterances in each job."""

    def link(self, **targets: Path) -> None:
        """Make other files and folders reachable from this one under plain names."""
        for name, target in targets.items():
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).symlink_to(os.path.relpath(target.resolve(), self.folder.resolve()))

    def write(self, name: str, lines: Iterable[str]) -> None:
        write_text(self.folder / name, "".join(line + "\n" for line in lines))

    def remove(self, *patterns: str) -> None:
        """Delete files that only finished steps needed."""
        for pattern in patterns:
            for path in list(self.folder.glob(pattern)):
                path.unlink()

    def every(self, pattern: str) -> str:
        """The pattern's file for each job."""
        return " ".join(pattern.replace("JOB", str(job)) for job in self.sizes)

    def job(self, name: str, script: str, feed: Callable[[], Iterable[bytes]] = tuple) -> Artefact:
        """As in Kaldi, a job's log stands for the job."""
        run = partial(run_script, self.folder, name, script, feed)
        return Artefact(self.folder / "log" / f"{name}.log", run)

    def submit(
        self, name: str, jobs: Sequence[Artefact], *, heavy: bool = True, fed: bool = False
    ) -> list[Facts]:
        """Only `heavy` jobs are worth a wait in a cluster's queue, and only `fed` ones compute in Python."""
        require("kaldi")  # here, since a cluster's nodes may have no network to install it from
        label = f"{self.folder.parent.name}/{self.folder.name}: {name}"
        runner = replace(self.runner if heavy else self.runner.local, in_threads=not fed)
        return runner.build(jobs, label, self.folder / "log")

    def run(self, name: str, script: str, *, heavy: bool = False) -> None:
        self.submit(name, [self.job(name, script)], heavy=heavy)

    def parallel(self, name: str, scripts: Mapping[int, str]) -> list[Facts]:
        """Run each script, with its number in place of JOB."""
        jobs = [self.job(f"{name}.{n}", script.replace("JOB", str(n))) for n, script in scripts.items()]
        return self.submit(name, jobs)

    def each(self, name: str, script: str, *, lossy: bool = False) -> int:
        """Run the script for every job, and return how many utterances its counted archive lacks.

        Kaldi exits with 0 after dropping utterances. Only a `lossy` step may do so here.
        """
        jobs, total = self.parallel(name, dict.fromkeys(self.sizes, script)), sum(self.sizes.values())
        lost = total - sum(facts["count"] for facts in jobs) if "counted:" in script else 0
        if not 0 <= lost <= (total * MOST_LOST if lossy else 0):
            raise UserError(f"{name} lost {lost} of {total} utterances; see {self.folder}/log/{name}.*.log")
        return lost
