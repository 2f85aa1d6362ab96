"""Unpacking the archives that corpora come in."""

import gzip
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from steps_py.core.errors import UserError


class DamagedArchive(UserError):
    """It is cut short, or fails its checksum."""


def inside(folder: Path, name: str) -> Path:
    """Where a file goes whose name came from a server or an archive."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise UserError(f"'{name}' would be written outside {folder}")
    return folder / path


def is_archive(name: str) -> bool:
    return name.endswith((".tar.gz", ".tgz", ".zip"))


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Its regular files. Links are left out."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield from ((item.filename, zipped.open(item)) for item in zipped.infolist() if not item.is_dir())
        return
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, content
        try:
            while stream.read(2**16):  # gzip's checksum is at the end
                pass
        except gzip.BadGzipFile as error:
            if "Not a gzipped file" not in str(error):  # CHiME-6's transcripts have stray bytes after it
                raise


def unpack(archive: Path, folder: Path) -> None:
    try:
        for name, content in _members(archive):
            path = inside(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as output:
                shutil.copyfileobj(content, output)
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DamagedArchive(f"{archive.name} is damaged ({error})") from None
