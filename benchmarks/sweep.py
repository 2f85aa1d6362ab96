"""What a user waits for: each step through the command and the API, varying one thing at a time."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.harness import samples
from steps_py import api
from steps_py.core.audio import Samples, write_audio

RATE = 16000
STEPS = ("wpe", "beamformit", "mvdr", "nmf", "rnmf", "rnmf_nmf", "gss")
CHIME5 = (sys.executable, "-m", "steps_py")
# Linux starts a child's peak memory at its parent's, so a small process stands between us and the command.
_MEASURE = (
    "import resource, subprocess, sys, time; began = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def timed(*arguments: object) -> str:
    """Wall-clock time, and the peak memory of the largest process."""
    line = [sys.executable, "-c", _MEASURE, *CHIME5, *map(str, arguments)]
    seconds, peak = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    return f"{float(seconds):.2f} s, {int(peak) / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB"


def repeated(seed: Samples, seconds: int, channels: int) -> Iterator[Samples]:
    """The seed, repeated. Channels past its own are late copies with a little noise of their own."""
    rng = np.random.default_rng(0)
    for start in range(0, seconds * RATE, seed.shape[1]):
        rows = [np.roll(seed[d % len(seed)], 7 * (d // len(seed))) for d in range(channels)]
        piece = np.stack(rows)[:, : seconds * RATE - start]
        yield piece + np.float32(1e-4) * rng.standard_normal(piece.shape, np.float32)


def turns(seconds: int) -> list[tuple[str, float, float]]:
    """Four talkers in turn, each overlapping the last for a third of the time."""
    return [(f"P{n % 4}", 2.0 * n, min(2.0 * n + 3, seconds)) for n in range(seconds // 2)]


def _through_command(
    folder: Path, seed: Samples, seconds: int, channels: int, nj: int, files: int
) -> Callable[[str], str]:
    wav, scp, rttm = folder / "in.wav", folder / "in.scp", folder / "in.rttm"
    write_audio(wav, repeated(seed, seconds, channels), RATE, channels)
    scp.write_text("".join(f"r{n} {wav}\n" for n in range(files)))
    rttm.write_text(
        "".join(
            f"SPEAKER r{n} 1 {start} {end - start} <NA> <NA> {talker} <NA> <NA>\n"
            for n in range(files)
            for talker, start, end in turns(seconds)
        )
    )

    def measure(step: str) -> str:
        with TemporaryDirectory(dir=folder) as scratch:
            guide = ["--rttm", rttm] if step == "gss" else []
            output = Path(scratch, "out" if guide or files > 1 else "out.wav")
            return timed(
                "enhance", "--frontend", step, *guide, "--nj", nj, scp if files > 1 else wav, "-o", output
            )

    return measure


def _through_api(folder: Path, seed: Samples, seconds: int) -> Callable[[str], str]:
    audio = np.concatenate(list(repeated(seed, seconds, 4)), axis=1)

    def measure(step: str) -> str:
        for length in (2, seconds):  # the first call imports the step
            began, part = time.perf_counter(), audio[:, : length * RATE]
            if step == "gss":
                api.separate(part, RATE, turns(length))
            else:
                api.enhance(part, RATE, step)
        return f"{time.perf_counter() - began:.2f} s"

    return measure


CASES: dict[str, Callable[[Path, Samples], Callable[[str], str]]] = {
    "5 s": partial(_through_command, seconds=5, channels=4, nj=1, files=1),
    "5 s, API": partial(_through_api, seconds=5),
    "10 min": partial(_through_command, seconds=600, channels=4, nj=1, files=1),
    "10 min, API": partial(_through_api, seconds=600),
    "10 min, 2 cores": partial(_through_command, seconds=600, channels=4, nj=2, files=1),
    "2.5 h": partial(_through_command, seconds=9000, channels=4, nj=1, files=1),
    "2.5 h, 2 cores": partial(_through_command, seconds=9000, channels=4, nj=2, files=1),
    "1 min, 2 channels": partial(_through_command, seconds=60, channels=2, nj=1, files=1),
    "1 min, 8 channels": partial(_through_command, seconds=60, channels=8, nj=1, files=1),
    "1 min, 24 channels": partial(_through_command, seconds=60, channels=24, nj=1, files=1),
    "60 files of 5 s, 2 cores": partial(_through_command, seconds=5, channels=4, nj=2, files=60),
}


@click.command()
@click.argument("audio", type=click.Path(exists=True, path_type=Path))
@click.option("--step", "steps", multiple=True, default=STEPS, type=click.Choice(STEPS))
@click.option("--case", "cases", multiple=True, default=list(CASES), type=click.Choice(list(CASES)))
def main(audio: Path, steps: Sequence[str], cases: Sequence[str]) -> None:
    """AUDIO is an array recording at 16 kHz. Unless a case says otherwise: 4 channels, one core."""
    click.echo(f"`chime5 --help`: {timed('--help')}\n")
    click.echo(f"| input | {' | '.join(steps)} |\n|{' --- |' * (len(steps) + 1)}")
    for case in cases:
        with TemporaryDirectory(prefix="chime5-sweep-") as folder:
            measure = CASES[case](Path(folder), samples(audio))
            click.echo(f"| {case} | {' | '.join(map(measure, steps))} |")


if __name__ == "__main__":
    main()
