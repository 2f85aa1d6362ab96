"""The command that runs the benchmarks and prints their table."""

import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from threadpoolctl import threadpool_limits

from benchmarks.harness import Bench, Comparison, SkippedError
from steps_py.core.errors import UserError

NAMES = ["wpe", "beamformit", "nmf", "gss", "srmr", "recogniser"]
_EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)
_HEAD = "work", "peer", "ours (s)", "peer (s)", "ratio", "at least", "goal", "agreement", "verdict"


def _cells(row: Comparison) -> list[str]:
    verdict = "goal met" if row.ratio >= row.goal else "met"
    if not row.passes:
        verdict = "TOO SLOW" if row.agrees else "OUTPUTS DIFFER"
    figures = f"{row.our_seconds:.3g}", f"{row.peer_seconds:.3g}", f"{row.ratio:.1f}x"
    return [row.work, row.peer, *figures, f"{row.at_least:g}x", f"{row.goal:g}x", row.agreement, verdict]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--data", type=_EXISTING, help="The folder of reference data.")
@click.option("--audio", type=_EXISTING, multiple=True, help="An array's file(s) to use instead.")
@click.option("--beamformit", type=_EXISTING, help="The compiled BeamformIt program.")
@click.option("--pb-bss", type=_EXISTING, help="A checkout of pb_bss.")
@click.option("--srmrpy", type=_EXISTING, help="A checkout of SRMRpy.")
@click.option("--utterances", type=_EXISTING, help="A data dir with a file for each, such as data/dev_gss.")
@click.option("--seconds", type=click.FloatRange(min=2), default=600, help="Length of the audio.")
@click.option("--repeats", type=click.IntRange(min=1), default=3, help="Runs, of which the fastest counts.")
@click.option("--start-up", is_flag=True, help="Run WPE and delay-and-sum as commands, and time all of that.")
def main(
    names: tuple[str, ...],
    audio: tuple[Path, ...],
    seconds: float,
    repeats: int,
    start_up: bool,
    **paths: Path | None,
) -> None:
    """Time us and each peer on one core, and check that the outputs agree. By default, run all.

    By default Python's start-up is not timed. The exit status is 1 if outputs differ, a ratio is under
    its minimum, or a benchmark that was asked for by name could not run.
    """
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows: list[Comparison] = []
    skipped = False
    with TemporaryDirectory(prefix="chime5-benchmarks-") as scratch:
        options = {name.replace("_", "-"): path for name, path in paths.items()}
        bench = Bench(Path(scratch), options, audio, seconds, repeats, start_up)
        for name in names or NAMES:
            click.echo(f"{name} ...", err=True)
            module = import_module(f"benchmarks.{name}")
            try:
                with threadpool_limits(1):
                    rows += module.run(bench)
            except SkippedError as reason:
                bench.notes.append(f"{name} was skipped: it {reason}")
                skipped = True
            except UserError as error:
                raise click.ClickException(str(error)) from None
    for cells in (_HEAD, ["---"] * len(_HEAD), *map(_cells, rows)):
        click.echo(f"| {' | '.join(cells)} |")
    for note in bench.notes:
        click.echo(f"\n{note}")
    sys.exit(not rows or (skipped and bool(names)) or not all(row.passes for row in rows))


if __name__ == "__main__":
    main()
