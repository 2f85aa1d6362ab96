"""Kaldi, flite and ffmpeg: the user's own, or conda-forge's, installed once into a cache."""

import asyncio
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from steps_py.core.artefacts import FolderArtefact, finished_key
from steps_py.core.errors import UserError

log = logging.getLogger(__name__)


class Tool(NamedTuple):
    spec: str
    """The conda-forge package."""
    programs: tuple[str, ...]
    """A copy that has these is taken to be whole."""


TOOLS = {
    "kaldi": Tool(
        "kaldi ==5.5.1172 cpu*",
        ("compute-mfcc-feats", "gmm-est", "nnet3-chain-train", "fsttablecompose", "fstcompile"),
    ),
    "flite": Tool("flite ==2.3.0", ("flite", "t2p")),
    "ffmpeg": Tool("ffmpeg", ("ffmpeg",)),
}


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CHIME5_CACHE") or base / "chime5-recipe").absolute()


def _search_path(folders: list[Path]) -> str:
    return os.pathsep.join([*map(str, folders), *os.get_exec_path()])


def _missing(name: str, folders: list[Path]) -> list[str]:
    return [p for p in TOOLS[name].programs if not shutil.which(p, path=_search_path(folders))]


def _find(name: str) -> list[Path] | None:
    """The folders that PATH lacks for this tool, or None if it has yet to be installed."""
    if not _missing(name, []):
        return []
    if name == "kaldi" and os.environ.get("KALDI_ROOT"):
        root = Path(os.environ["KALDI_ROOT"]).absolute()
        return [*sorted(root.glob("src/*bin")), *root.glob("tools/openfst/bin"), *root.glob("bin")]
    prefix = cache_folder() / name
    return [prefix / "env" / "bin"] if finished_key(prefix) == TOOLS[name].spec else None


def bin_folders() -> list[Path]:
    """The folders to put before PATH to reach the tools that are there already. Installs nothing."""
    return [folder for name in TOOLS for folder in _find(name) or []]


def require(name: str) -> None:
    """Make the programs of one of `TOOLS` callable by name, in this process and its children."""
    folders = _find(name)
    if folders is None:
        folders = [_install(name)]
    if missing := _missing(name, folders):
        if name == "kaldi" and os.environ.get("KALDI_ROOT"):
            raise UserError(f"KALDI_ROOT={os.environ['KALDI_ROOT']} has no {missing[0]}; build or unset it")
        raise UserError(f"{cache_folder() / name} has lost {missing[0]}; remove that folder and run again")
    if folders:
        os.environ["PATH"] = _search_path(folders)


def _install(name: str) -> Path:
    from filelock import FileLock

    prefix, spec = cache_folder() / name, TOOLS[name].spec

    def make() -> None:
        shutil.rmtree(prefix / "env", ignore_errors=True)  # what an interrupted installation left
        log.info("Installing %s from conda-forge into %s (once)", name, prefix)
        # In a process of its own: rattler starts threads, and ours goes on to fork.
        command = [sys.executable, "-m", "steps_py.core.tools", spec, str(prefix)]
        with (prefix / "install.log").open("wb") as output:
            if subprocess.run(command, stdout=output, stderr=output, check=False).returncode:
                raise UserError(
                    f"could not install {name} from conda-forge (see {output.name}); "
                    "check the network, or put your own copy on PATH"
                )

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        FolderArtefact(prefix, make, spec, keep=False).build()
    return prefix / "env" / "bin"


async def _download(spec: str, prefix: Path) -> None:
    import rattler

    downloads = prefix / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix / "env", cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)


if __name__ == "__main__":
    asyncio.run(_download(sys.argv[1], Path(sys.argv[2])))
