"""`chime5 compare`."""

import json
from pathlib import Path

import click

from steps_py.cli import options


@click.command("compare")
@click.argument("first")
@click.argument("second")
@click.option("--frontend", multiple=True, metavar="NAME", help="Only this one. Twice: one for each run.")
@click.option("--model", multiple=True, metavar="NAME", help="Only this one. Twice: one for each run.")
@options.workdir
@click.option("--json", "as_json", is_flag=True, help="Print the tests as JSON.")
def command(
    first: str, second: str, frontend: tuple[str, ...], model: tuple[str, ...], workdir: Path, as_json: bool
) -> None:
    """Test the rows of run SECOND against those of run FIRST.

    A run is a number that `chime5 runs` lists, or the folder exp/runs/N of any work folder. Rows of the same
    name are paired, unless --frontend or --model say otherwise.
    """
    from steps_py.recipe.workspace import Workspace
    from steps_py.report import across_runs, history
    from steps_py.report.terminal import show

    before, after = (
        history.find_run(name, Workspace(workdir).exp / history.FOLDER) for name in (first, second)
    )
    pairs = across_runs.compare_runs(before, after, frontend, model)
    if as_json:
        click.echo(json.dumps([pair.as_dict() for pair in pairs]))
        return
    show([across_runs.comparison_table(before, after, pairs)])
    if changed := across_runs.differences(before, after, pairs):
        click.echo("\n  ".join(["\nSettings and versions that differ:", *changed]))
