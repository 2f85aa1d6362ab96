"""How a run's figures were made."""

import platform
import shutil
import subprocess
from dataclasses import dataclass, field
from datetime import datetime
from importlib import metadata
from typing import Any

from steps_py import __version__
from steps_py.core.config import packaged

_PACKAGE = "chime5-recipe"


def _commit() -> str | None:
    """Of a checkout. It ends in `-dirty` if tracked files have been edited since."""
    root = packaged("run.sh").parent
    if not ((root / ".git").exists() and shutil.which("git")):
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None


def versions() -> dict[str, str | None]:
    """Of this package, Python, the system, and every installed library."""
    own = {_PACKAGE: __version__, "commit": _commit()}
    libraries = sorted(
        (library.name, library.version) for library in metadata.distributions() if library.name
    )
    return own | {"python": platform.python_version(), "system": platform.platform(), **dict(libraries)}


@dataclass(frozen=True)
class Provenance:
    command: str
    folder: str
    """Where the command was given. Relative paths in it and in the settings start there."""
    settings: dict[str, Any]
    """All of them, after the configs and the command line. Those of the steps are with each front end."""
    corpus: dict[str, Any]
    versions: dict[str, str | None]
    date: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds"))

    def summary(self, number: int) -> dict[str, str]:
        """For the reports, by heading."""
        named = (_PACKAGE, "commit", "kaldi", "transformers", "python")
        software = ", ".join(f"{name} {version}" for name in named if (version := self.versions.get(name)))
        return {
            "Run": f"{number}, on {self.date}. runs/{number}/run.json has all its settings and versions.",
            "Command": self.command,
            "Software": software,
        }
