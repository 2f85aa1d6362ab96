"""Downloads that show their progress, resume, and check the server's certificate."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import requests

from steps_py.core.errors import UserError
from steps_py.core.keys import digest
from steps_py.corpus.open_corpora.archives import inside

MIRROR = "CHIME5_MIRROR"
"""If this variable is set, `https://HOST/PATH` is fetched from `$CHIME5_MIRROR/HOST/PATH`."""
TIMEOUT_SECONDS = 60
ATTEMPTS = 3
"""A download is given up after this many attempts in a row that bring no new byte."""
_CHUNK = 2**16


@dataclass(frozen=True)
class RemoteFile:
    url: str
    name: str
    """Its path within the folder that it is fetched into."""
    size: int | None = None
    version: str = ""
    """The server's tag for this content. A part of another version is never resumed."""
    optional: bool = False


class Missing(UserError):
    """The server has no such file."""


class Interrupted(UserError):
    """A failure that another attempt may get past."""


def _hub_token() -> str:
    """Where huggingface_hub looks for it."""
    saved = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"), "token")
    return os.environ.get("HF_TOKEN") or (saved.read_text().strip() if saved.exists() else "")


@cache
def _session() -> requests.Session:
    return requests.Session()


@contextmanager
def request(method: str, url: str, headers: dict[str, str] | None = None) -> Iterator[requests.Response]:
    headers = {"Accept-Encoding": "identity", **(headers or {})}
    if (mirror := os.environ.get(MIRROR, "").rstrip("/")) and not url.startswith(f"{mirror}/"):
        url = f"{mirror}/{url.partition('://')[2]}"
    is_hub = url.startswith("https://huggingface.co/")
    if is_hub and (token := _hub_token()):
        headers["Authorization"] = f"Bearer {token}"  # requests drops it if it is redirected to another host
    try:
        send = partial(_session().request, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
        with send(method, url) as response:
            hops = [hop.url for hop in (*response.history, response)]
            if url.startswith("https:") and not all(hop.startswith("https:") for hop in hops):
                raise UserError(f"{url}: the server redirects to an address without TLS")
            if response.status_code == 404:
                raise Missing(f"{url}: the server has no such file")
            if is_hub and response.status_code in (401, 403):
                raise UserError(f"{url}: accept the data set's terms on its page, and set HF_TOKEN")
            response.raise_for_status()
            yield response
    except requests.exceptions.SSLError as error:
        raise UserError(f"{url}: no trusted TLS connection to the server ({error})") from None
    except requests.RequestException as error:
        raise Interrupted(f"{url}: cannot be fetched ({error}); run again to resume") from None


def described(file: RemoteFile) -> RemoteFile | None:
    """Ask the server for the file's size and version. None if it is optional and the server lacks it."""
    if file.size is not None:
        return file
    try:
        with request("HEAD", file.url) as response:
            headers = response.headers
    except Missing:
        if file.optional:
            return None
        raise
    if not headers.get("Content-Length", "").isdecimal():
        raise UserError(f"{file.url}: the server does not say how large it is")
    version = headers.get("ETag", headers.get("Last-Modified", ""))
    return replace(file, size=int(headers["Content-Length"]), version=version)


def _begun(file: RemoteFile, folder: Path) -> Path:
    path = inside(folder, file.name)
    return path.with_name(f".{path.name}.{digest(file.size, file.version)}.part")


def bytes_held(file: RemoteFile, folder: Path) -> int:
    return next(
        (path.stat().st_size for path in (inside(folder, file.name), _begun(file, folder)) if path.exists()),
        0,
    )


def download(file: RemoteFile, folder: Path, advance: Callable[[int], object]) -> Path:
    """`advance` is told of each change in the bytes held."""
    path, part, failures = inside(folder, file.name), _begun(file, folder), 0
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    part.touch()
    most = part.stat().st_size
    while (held := part.stat().st_size) != file.size:
        if held > (file.size or 0):
            part.unlink()
            raise UserError(f"{file.url}: the server sent more than the {file.size} bytes that it announced")
        failure = Interrupted(f"{file.url}: the server keeps ending it early; run again to resume")
        try:
            _continue(file.url, part, held, advance)
        except Interrupted as error:
            failure = error
        failures, most = 0 if part.stat().st_size > most else failures + 1, max(most, part.stat().st_size)
        if failures == ATTEMPTS:
            raise failure
    return part.rename(path)


def _continue(url: str, part: Path, held: int, advance: Callable[[int], object]) -> None:
    with request("GET", url, {"Range": f"bytes={held}-"} if held else None) as response:
        resumed = response.status_code == 206  # a server may ignore the range, and send everything
        if resumed and not response.headers.get("Content-Range", "").startswith(f"bytes {held}-"):
            raise UserError(f"{url}: the server sent another part of it than was asked for")
        advance(0 if resumed else -held)
        with part.open("ab" if resumed else "wb") as output:
            for chunk in response.iter_content(_CHUNK):
                advance(output.write(chunk))
