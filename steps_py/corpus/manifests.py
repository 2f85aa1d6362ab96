"""Writes a corpus as lhotse manifests. They are plain JSON lines, so lhotse and torch stay unimported."""

import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from steps_py.audio import Recording
from steps_py.corpus import select
from steps_py.corpus.devices import channel_files
from steps_py.corpus.model import Corpus, Party
from steps_py.corpus.select import Segment
from steps_py.files import atomic

Item = dict[str, Any]


def _recording(name: str, audio: Recording) -> Item:
    channels: dict[Path, list[int]] = {}
    for number, file in enumerate(channel_files(audio)):
        channels.setdefault(file.path, []).append(number)
    return {
        "id": name,
        "sources": [{"type": "file", "channels": own, "source": str(path)} for path, own in channels.items()],
        "sampling_rate": audio.rate,
        "num_samples": audio.length,
        "duration": audio.length / audio.rate,
        "channel_ids": list(range(audio.channels)),
    }


def _supervision(segment: Segment) -> Item:
    entry, audio = segment.entry, segment.audio
    custom = {"party": segment.party, "device": segment.device, "entry": entry.id, "original": entry.time}
    if entry.ref:
        custom["ref"] = entry.ref
    if entry.location:
        custom["location"] = entry.location
    return {
        "id": f"{entry.id}-{segment.device}",
        "recording_id": f"{segment.party}_{segment.device}",
        "start": segment.span.start / audio.rate,
        "duration": segment.span.size / audio.rate,
        "channel": list(range(audio.channels)) if audio.channels > 1 else 0,
        "text": entry.text,
        "speaker": entry.speaker,
        "custom": custom,
    }


def _segments(party: Party, worn: bool) -> Iterator[Segment]:
    if worn:
        yield from select.worn_segments(party, test=False)
    else:
        for array in party.arrays:
            yield from select.array_segments(party, array)


def _write(path: Path, items: Iterable[Item]) -> Path:
    # With no name or time in its header, the same corpus always gives the same bytes.
    with atomic(path) as partial, partial.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, 0) as file:
        file.writelines(f"{json.dumps(item)}\n".encode() for item in items)
    return path


def write_manifests(corpus: Corpus, folder: Path) -> list[Path]:
    """Recordings and supervisions of each set's arrays (`mdm`) and worn microphones (`ihm`).

    Devices share no clock, so each is a recording of its own, with supervisions at its own times.
    """
    written = []
    for name, parties in corpus.sets.items():
        for kind, worn in (("mdm", False), ("ihm", True)):
            recordings = [
                _recording(f"{party.name}_{device}", audio)
                for party in parties
                for device, audio in (party.worn if worn else party.arrays).items()
            ]
            supervisions = (_supervision(segment) for party in parties for segment in _segments(party, worn))
            if recordings:
                written.append(_write(folder / f"corpus-{kind}_recordings_{name}.jsonl.gz", recordings))
                written.append(_write(folder / f"corpus-{kind}_supervisions_{name}.jsonl.gz", supervisions))
    return written
