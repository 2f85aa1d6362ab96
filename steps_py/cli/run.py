"""`chime5 run`."""

import os
import sys
from pathlib import Path

import click


@click.command("run", add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run the recipe: the packaged run.sh."""
    from steps_py.core.config import packaged

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    environment = os.environ | {"CHIME5_PYTHON": sys.executable, "CHIME5_COMMAND": "chime5 run", "PATH": path}
    os.execvpe("bash", ["bash", str(packaged("run.sh")), *arguments], environment)
