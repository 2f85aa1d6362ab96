"""`chime5 cache`."""

from pathlib import Path

import click

from steps_py.cli import options


@click.command("cache")
@options.workdir
@click.option("--prune", is_flag=True, help="Empty it. Finished data dirs, models and results stay good.")
@click.option("--keep", multiple=True, metavar="CHAIN", help="With --prune: spare this line of the list.")
@click.option(
    "--unused", is_flag=True, help="With --prune: also delete the models and other work of earlier settings."
)
def command(workdir: Path, prune: bool, keep: tuple[str, ...], unused: bool) -> None:
    """Show or prune a work folder's cache of enhanced audio, and the work that it has set aside."""
    from steps_py.core.artefacts import files_in, remove, users_files
    from steps_py.core.errors import unknown
    from steps_py.core.files import gigabytes, lock
    from steps_py.frontend import cache
    from steps_py.recipe.upgrade import upgrade_receipts
    from steps_py.recipe.workspace import Workspace

    def size_of(folder: Path) -> int:
        return sum(path.stat().st_blocks * 512 for _, path in files_in(folder))

    if (keep or unused) and not prune:
        raise click.UsageError("--keep and --unused go with --prune")
    space = Workspace(workdir)
    for chain in set(keep) - set(sizes := cache.usage(space.cache)):
        raise unknown("cached chain", chain, sizes)
    if prune and space.exp.is_dir():
        with (space.exp / ".lock").open("a") as file:
            lock(file.fileno(), workdir)
            upgrade_receipts(space)
            freed = cache.prune(space.cache, keep)
            for folder in space.unused() if unused else ():
                if theirs := users_files(folder):
                    click.echo(f"{folder} is spared: you added or edited {theirs[0]}")
                else:
                    freed += size_of(folder)
                    remove(folder)
        click.echo(f"freed {gigabytes(freed)}")
        sizes = cache.usage(space.cache)
    lines = [*sorted(sizes.items()), (f"in all, in {space.cache}", sizes.total())]
    for name, size in lines + [(f"unused: {folder}", size_of(folder)) for folder in space.unused()]:
        click.echo(f"{gigabytes(size):>10}  {name}")
