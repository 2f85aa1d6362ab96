"""Kaldi, flite and ffmpeg: the user's own, or conda-forge's, installed once into a cache."""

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
    "kaldi-cuda": Tool("kaldi ==5.5.1172 cuda*", ("nnet3-chain-train", "nnet3-chain-combine")),
    "flite": Tool("flite ==2.3.0", ("flite", "t2p")),
    "ffmpeg": Tool("ffmpeg", ("ffmpeg",)),
}
ON_PATH = ("kaldi", "flite", "ffmpeg")
"""The CUDA build only trains networks, and stays off PATH so that other jobs run where there is no driver."""
CUDA_VERSION = "12"
"""Assumed where no driver is found, as on the login node of a cluster."""


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CHIME5_CACHE") or base / "chime5-recipe").absolute()


def _cached_bin(name: str) -> Path:
    return cache_folder() / name / "env" / "bin"


def _search_path(name: str, folders: list[Path]) -> str:
    """`folders`, then PATH without our cached copy, which path.sh may have put before the user's own."""
    rest = [folder for folder in os.get_exec_path() if Path(folder) not in (_cached_bin(name), *folders)]
    return os.pathsep.join([*map(str, folders), *rest])


def _missing(name: str, folders: list[Path]) -> list[str]:
    path = _search_path(name, folders)
    return [program for program in TOOLS[name].programs if not shutil.which(program, path=path)]


def _find(name: str) -> list[Path] | None:
    """The folders to put before PATH for this tool, or None if it has yet to be installed."""
    if not _missing(name, []):
        return []
    if name == "kaldi" and os.environ.get("KALDI_ROOT"):
        root = Path(os.environ["KALDI_ROOT"]).absolute()
        return [*sorted(root.glob("src/*bin")), *root.glob("tools/openfst/bin"), *root.glob("bin")]
    return [_cached_bin(name)] if finished_key(cache_folder() / name) == TOOLS[name].spec else None


def is_users(name: str) -> bool:
    """Whether the copy in use is the user's own."""
    return _find(name) not in (None, [_cached_bin(name)])


def version(name: str) -> str:
    """The conda-forge package, or where the user's own copy is, since its programs state no version."""
    if not is_users(name):
        return TOOLS[name].spec.removeprefix(f"{name} ==")
    return f"at {shutil.which(TOOLS[name].programs[0], path=_search_path(name, _find(name) or []))}"


def bin_folders() -> list[Path]:
    """The folders to put before PATH to reach the tools that are there already. Installs nothing."""
    return [folder for name in ON_PATH for folder in _find(name) or []]


def require(name: str) -> None:
    """Make the programs of one of `ON_PATH` callable by name, in this process and its children."""
    folders = _find(name)
    if folders is None:
        folders = [install(name)]
    if missing := _missing(name, folders):
        if name == "kaldi" and os.environ.get("KALDI_ROOT"):
            raise UserError(f"KALDI_ROOT={os.environ['KALDI_ROOT']} has no {missing[0]}; build or unset it")
        raise UserError(f"{cache_folder() / name} has lost {missing[0]}; remove that folder and run again")
    os.environ["PATH"] = _search_path(name, folders)


def install(name: str) -> Path:
    """The folder with the programs of conda-forge's copy, which is installed if it is not there."""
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
    return _cached_bin(name)


async def _download(spec: str, prefix: Path) -> None:
    import rattler

    downloads, machine = prefix / "downloads", rattler.VirtualPackage.detect()
    if "cuda" in spec and not any(p.into_generic().name.normalized == "__cuda" for p in machine):
        assumed = rattler.VirtualPackageOverrides(cuda=rattler.Override.string(CUDA_VERSION))
        machine = rattler.VirtualPackage.detect(assumed)
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=machine,
    )
    await rattler.install(records, prefix / "env", cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)


if __name__ == "__main__":
    import asyncio

    asyncio.run(_download(sys.argv[1], Path(sys.argv[2])))
