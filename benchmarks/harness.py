"""What the benchmarks share. Each is a module with `run(bench: Bench) -> list[Comparison]`."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.cli.main import group
from steps_py.core.audio import Recording, Span, to_samples, write_audio
from steps_py.core.errors import UserError


class SkippedError(Exception):
    """A benchmark lacks its data or its peer."""


@dataclass(frozen=True)
class Comparison:
    """One row of the table."""

    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    at_least: float
    """The ratio of the two times under which the benchmark fails."""
    goal: float
    agreement: str
    """How alike the outputs were, such as `62 dB`."""
    agrees: bool

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds

    @property
    def passes(self) -> bool:
        return self.agrees and self.ratio >= self.at_least


@dataclass
class Bench:
    """The command's options, and a scratch folder that is removed afterwards."""

    scratch: Path
    paths: Mapping[str, Path | None]
    audio: tuple[Path, ...] = ()
    seconds: float = 600
    repeats: int = 3
    start_up: bool = False
    notes: list[str] = field(default_factory=list)
    """Printed under the table."""

    def need(self, option: str) -> Path:
        """The path given as `--data`, `--beamformit`, `--pb-bss`, `--srmrpy` or `--utterances`."""
        path = self.paths[option]
        if path is None:
            raise SkippedError(f"needs --{option}")
        return path

    def time(self, work: Callable[[], object], repeats: int | None = None) -> float:
        """The shortest wall-clock time of several calls."""
        times = []
        for _ in range(repeats or self.repeats):
            wall, cpu = time.perf_counter(), sum(os.times()[:4])
            work()
            times.append((time.perf_counter() - wall, sum(os.times()[:4]) - cpu))
        wall, cpu = min(times)
        if wall > 1.15 * cpu + 0.03:
            self.notes.append(
                f"a run of {wall:.2f} s had the core for only {cpu:.2f} s: is the machine busy?"
            )
        return wall

    def enhance(self, chain: str, output: Path, *options: str | Path) -> None:
        """`chime5 enhance` on one core, from `array` to a file: here, or with `start_up` in a new process."""
        inputs = ["--nj", "1", "--frontend", chain, *self.array.paths]
        arguments = [str(word) for word in ("enhance", *inputs, "-o", output, *options)]
        if self.start_up:
            subprocess.run([sys.executable, "-m", "steps_py", *arguments], check=True)
        else:
            group(arguments, standalone_mode=False)

    @cached_property
    def array(self) -> Recording:
        """The test audio, repeated to `seconds`, as a 16-bit WAV file for each channel."""
        seed = Recording.open(self.audio or [self.need("data") / "beamformit" / "party.input.flac"])
        if seed.channels < 2:
            raise UserError(f"{seed.paths[0]}: has one channel, and the benchmarks need an array")
        length = to_samples(self.seconds, seed.rate)
        paths = [self.scratch / f"array.CH{d + 1}.wav" for d in range(seed.channels)]
        for path, channel in zip(paths, seed.read(Span(0, min(length, seed.length))), strict=True):
            write_audio(path, [np.resize(channel, (1, length))], seed.rate)
        return Recording.open(paths)

    @property
    def array_in_words(self) -> str:
        return f"{self.array.channels} channels, {self.seconds:g} s"


def samples(path: Path) -> NDArray[np.float32]:
    recording = Recording.open([path])
    return recording.read(Span(0, recording.length))


def agreement_db(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
    """The power of the peer's output over that of the difference."""
    signal, error = (np.sum(abs(x) ** 2, dtype=np.float64) for x in (theirs, ours - theirs))
    return 10 * math.log10(signal / error) if error else math.inf
