"""`chime5 steps`."""

from pathlib import Path

import click

from steps_py.cli import options


@click.command("steps")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options.config
def command(names: tuple[str, ...], config: Path | None) -> None:
    """List the steps, their parameters and the presets."""
    from steps_py.frontend.listing import describe
    from steps_py.recipe.settings import load_frontends

    click.echo("\n".join(describe(load_frontends(config, ())[1], names)))
