"""Whether an audio file holds as much audio as its header says.

libsndfile reads the lesser of the two without a word. A recorder that crashed leaves a header that says too
little, and a copy that broke off leaves one that says too much.
"""

import re
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple


class Extent(NamedTuple):
    """Bytes of audio."""

    stated: int
    held: int


class _Container(NamedTuple):
    """A format that is a list of chunks, each a name and a size followed by its content."""

    first_chunk: int
    header: struct.Struct
    audio_chunk: bytes
    alignment: int = 2
    counted_header: int = 0
    """Bytes of a chunk's header that its size includes."""
    audio_offset: int = 0
    """Bytes at the start of the audio chunk that are no audio."""


_WAV = _Container(12, struct.Struct("<4sI"), b"data")
_CONTAINERS = {
    b"RIFF": _WAV,
    b"RF64": _WAV,
    b"RIFX": _Container(12, struct.Struct(">4sI"), b"data"),
    b"FORM": _Container(12, struct.Struct(">4sI"), b"SSND", audio_offset=8),  # AIFF
    b"riff": _Container(40, struct.Struct("<4s12xQ"), b"data", alignment=8, counted_header=24),  # W64
}
_OPEN_ENDED = 0x7F000000
"""A program that writes to a pipe cannot know the size, and states one of at least this."""


def audio_extent(path: Path) -> Extent | None:
    """For WAV, RF64, W64, AIFF and SPHERE files. None for other formats, and where no size is stated."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic = file.read(4)
        if magic == b"NIST":
            return _sphere_extent(file.read(1020), size)
        return _chunk_extent(file, _CONTAINERS[magic], size) if magic in _CONTAINERS else None


def _sphere_extent(header: bytes, size: int) -> Extent | None:
    fields = {name: int(value) for name, value in re.findall(rb"(\w+) -\w+ (\d+)\n", header)}
    if not fields.keys() >= {b"sample_count", b"sample_n_bytes"}:
        return None
    stated = fields[b"sample_count"] * fields[b"sample_n_bytes"] * fields.get(b"channel_count", 1)
    return Extent(stated, size - int(header.split()[1]))


def _chunk_extent(file: BinaryIO, container: _Container, size: int) -> Extent | None:
    position, large_size = container.first_chunk, None
    while chunk := _chunk_at(file, container, position):
        name, stated = chunk
        start = position + container.header.size
        if name == b"ds64":  # RF64 states the audio's size here
            large_size = int.from_bytes(file.read(16)[8:], "little")
        if name == container.audio_chunk:
            if large_size is not None:
                stated = large_size
            elif container.header.size == 8 and stated >= _OPEN_ENDED and stated > size - start:
                return None
            end = start + stated + -stated % container.alignment
            ends_there = start + stated <= size and _is_metadata(file, container, start + stated, end, size)
            held = stated if ends_there else size - start
            return Extent(max(0, stated - container.audio_offset), max(0, held - container.audio_offset))
        position = start + stated + -stated % container.alignment
    return None


def _chunk_at(file: BinaryIO, container: _Container, position: int) -> tuple[bytes, int] | None:
    """The name of the chunk that starts there, and the size of its content."""
    file.seek(position)
    header = file.read(container.header.size)
    if len(header) < container.header.size:
        return None
    name, size = container.header.unpack(header)
    return name, max(0, size - container.counted_header)


def _is_metadata(file: BinaryIO, container: _Container, unaligned: int, aligned: int, size: int) -> bool:
    """Whether what follows the stated end of the audio is a chunk, an ID3 tag or nothing, and so no audio."""
    for position in {unaligned, aligned}:
        if (chunk := _chunk_at(file, container, position)) is None:
            return True
        name, length = chunk
        fits = position + container.header.size + length <= size
        if name[:3] in (b"ID3", b"TAG") or (re.fullmatch(rb"[\w ]{4}", name) and fits):
            return True
    return False
