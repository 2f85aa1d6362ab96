"""`chime5 cache`."""

from pathlib import Path

import click

from steps_py.cli import options


@click.command("cache")
@options.workdir
@click.option("--prune", is_flag=True, help="Empty it. Finished data dirs, models and results stay good.")
@click.option("--keep", multiple=True, metavar="CHAIN", help="With --prune: spare this line of the list.")
def command(workdir: Path, prune: bool, keep: tuple[str, ...]) -> None:
    """Show or prune a work folder's cache of enhanced audio."""
    from steps_py.errors import unknown
    from steps_py.files import gigabytes
    from steps_py.frontend import cache
    from steps_py.recipe.workspace import Workspace

    space = Workspace(workdir)
    sizes = cache.usage(space.cache)
    for chain in keep:
        if chain not in sizes:
            raise unknown("cached chain", chain, sizes)
    if prune and space.cache.is_dir():
        with space.locked():
            click.echo(f"freed {gigabytes(cache.prune(space.cache, keep))}")
        sizes = cache.usage(space.cache)
    for chain, size in [*sorted(sizes.items()), (f"in all, in {space.cache}", sizes.total())]:
        click.echo(f"{gigabytes(size):>10}  {chain}")
