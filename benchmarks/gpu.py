"""Each step that can use a GPU, there and on one CPU core, through the Python API."""

import time
from pathlib import Path

import click
import numpy as np

from benchmarks.harness import agreement_db, samples
from benchmarks.sweep import RATE, repeated, turns
from steps_py import api
from steps_py.core.audio import Samples

CASES = (("wpe", 4), ("wpe", 24), ("rnmf_nmf", 4), ("gss", 4), ("gss", 24), ("pb_chime5", 4))


def _run(frontend: str, audio: Samples, device: str) -> tuple[Samples, float]:
    began, settings = time.perf_counter(), {"device": device}
    if frontend in ("gss", "pb_chime5"):
        output = np.concatenate(api.separate(audio, RATE, turns(audio.shape[1] // RATE), frontend, settings))
    else:
        output = api.enhance(audio, RATE, frontend, settings)
    return output, time.perf_counter() - began


@click.command()
@click.argument("audio", type=click.Path(exists=True, path_type=Path))
@click.option("--device", default="cuda", show_default=True)
@click.option("--seconds", type=click.IntRange(10), default=120, show_default=True)
def main(audio: Path, device: str, seconds: int) -> None:
    """AUDIO is an array recording at 16 kHz. Starting torch and the device is not timed."""
    click.echo(f"| front end | channels | one core (s) | {device} (s) | ratio | agreement |\n|{' --- |' * 6}")
    for frontend, channels in CASES:
        array = np.concatenate(list(repeated(samples(audio), seconds, channels)), axis=1)
        _run(frontend, array[:, : 10 * RATE], device)
        (expected, slow), (found, fast) = _run(frontend, array, "cpu"), _run(frontend, array, device)
        figures = f"{slow:.2f} | {fast:.2f} | {slow / fast:.1f}x | {agreement_db(found, expected):.0f} dB"
        click.echo(f"| {frontend} | {channels} | {figures} |")


if __name__ == "__main__":
    main()
