"""The speed and memory of `gss` on 4 to 24 channels: python -m benchmarks.gss_channels --data DIR

The further arrays are copies of the first with noise of their own, so that none is left out.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.gss import ARRAY, session
from steps_py.core.audio import Recording, Span, write_audio
from steps_py.frontend.step import Context, Turn
from steps_py.frontend.steps.gss import Gss

SECONDS = 60


def _measure(arrays: dict[str, Recording], turns: list[Turn]) -> tuple[float, float, set[str]]:
    """CPU seconds, the process's peak memory in GB, and the step's notes."""
    step, context, began = Gss(arrays="all"), Context(), time.process_time()
    with threadpool_limits(1):
        for group in step.plan(arrays, "0", turns):
            step.separate(arrays, group, context)
    seconds = time.process_time() - began
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, context.notes


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True, help="Reference data.")
def main(data: Path) -> None:
    # Each part has a fresh process, so that each peak is its own.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory(prefix="chime5-benchmarks-") as folder, pool:
        audio, turns = pool.submit(session, data, 3 * SECONDS, Path(folder)).result()
        x, arrays = audio.read(Span(0, SECONDS * audio.rate)), {}
        for n in range(6):
            noise = np.random.default_rng(n).standard_normal(x.shape, np.float32) * (0.01 * x.std())
            write_audio(Path(folder) / f"{n}.wav", [x + noise], audio.rate, len(x))
            arrays[str(n)] = Recording.open([Path(folder) / f"{n}.wav"])
        turns = [Turn(t.id, t.speaker, dict.fromkeys(arrays, t.spans[ARRAY])) for t in turns]
        click.echo("| channels | times real time | peak memory (GB) |\n| --- | --- | --- |")
        for count in (1, 2, 3, 6):
            used = dict(list(arrays.items())[:count])
            seconds, gigabytes, notes = pool.submit(_measure, used, turns).result()
            if notes:
                raise click.ClickException("; ".join(sorted(notes)))
            click.echo(f"| {count * len(x)} | {SECONDS / seconds:.1f} | {gigabytes:.2f} |")


if __name__ == "__main__":
    main()
