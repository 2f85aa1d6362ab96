"""`chime5 runs`."""

import json
from pathlib import Path

import click

from steps_py.cli import options


@click.command("runs")
@click.argument("run", required=False)
@options.workdir
@click.option("--json", "as_json", is_flag=True, help="Print the record of every run as JSON.")
def command(run: str | None, workdir: Path, as_json: bool) -> None:
    """List the runs of a work folder. With RUN, a number, print all that was recorded of that one."""
    from steps_py.core.errors import UserError
    from steps_py.recipe.workspace import Workspace
    from steps_py.report import history
    from steps_py.report.terminal import show

    folder = Workspace(workdir).exp / history.FOLDER
    if run:
        click.echo(json.dumps(history.find_run(run, folder).record, indent=1))
    elif as_json:
        click.echo(json.dumps([{"run": int(r.folder.name), **r.record} for r in history.all_runs(folder)]))
    elif runs := history.all_runs(folder):
        show([history.history_table(runs)])
    else:
        raise UserError(f"{folder}: no run has finished here; --workdir names another work folder")
