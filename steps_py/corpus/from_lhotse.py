"""Corpora given as lhotse manifests. They are read as JSON, since importing lhotse takes seconds."""

import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steps_py.corpus.devices import as_arrays, label_after
from steps_py.corpus.entries import as_name
from steps_py.corpus.model import SUPPLIED, Corpus
from steps_py.corpus.parties import Devices, assemble
from steps_py.corpus.transcripts import Row
from steps_py.errors import UserError

_SET_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "development", "valid", "validation", "val"},
    "eval": {"eval", "evaluation", "test"},
}
Item = dict[str, Any]
Sources = dict[Path, list[int]]
"""A recording's files in order of channel, with the channels that each holds."""


@dataclass
class _Draft:
    rows: list[Row] = field(default_factory=list)
    arrays: Devices = field(default_factory=dict)
    worn: Devices = field(default_factory=dict)


def is_manifest(path: Path) -> bool:
    return bool(re.search(r"(recordings|supervisions).*\.jsonl?(\.gz)?$", path.name))


def _words(path: Path) -> set[str]:
    return set(re.findall(r"[a-z]+", path.name.lower()))


def _set_of(path: Path) -> str:
    """From the file's name, or else its folder's."""
    for words in (_words(path), {path.parent.name.lower()}):
        if names := [name for name, own in _SET_WORDS.items() if own & words]:
            if len(names) > 1:
                raise UserError(f"{path}: its name fits the sets {' and '.join(names)}; rename it")
            return names[0]
    return "dev"


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UserError(f"{path}: not a lhotse manifest of its kind: an item lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: not readable as a lhotse manifest ({error})") from None


def _items(path: Path) -> Iterator[Item]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        if ".jsonl" in path.suffixes:
            yield from (json.loads(line) for line in file if line.strip())
        else:
            yield from json.load(file)


def _sources(manifest: Path, recording: Item) -> Sources:
    if recording.get("transforms") or any(source["type"] != "file" for source in recording["sources"]):
        raise UserError(f"{manifest}: '{recording['id']}' is not plain files; save its audio as WAV or FLAC")
    sources = {}
    for source in sorted(recording["sources"], key=lambda source: source["channels"]):
        path = Path(source["source"])  # lhotse takes it from the current folder
        beside = manifest.parent / path
        sources[beside if beside.exists() and not path.exists() else path] = source["channels"]
    return sources


def _read_pair(manifest: Path) -> Iterator[tuple[str, Sources, list[Item]]]:
    """Each recording that has supervisions: its id, its files, and those."""
    partner = manifest.with_name(manifest.name.replace("supervisions", "recordings"))
    if not partner.exists():
        raise UserError(f"{partner}: no such file, but {manifest.name} needs it")
    with _refusing(partner):
        recordings = {str(item["id"]): _sources(partner, item) for item in _items(partner)}
    supervisions = defaultdict(list)
    for item in _items(manifest):
        supervisions[str(item["recording_id"])].append(item)
    for name, items in supervisions.items():
        if name not in recordings:
            raise UserError(f"{manifest}: its recording '{name}' is not in {partner.name}")
        yield name, recordings[name], items


def _row(manifest: Path, item: Item) -> Row:
    custom = item.get("custom") or {}
    return {
        "where": f"{manifest}, supervision {item['id']}",
        "start_time": item["start"],
        "end_time": round(item["start"] + item["duration"], 9),
        "words": item["text"],
        "speaker": item.get("speaker"),
        "location": custom.get("location"),
    }


def _channels(item: Item) -> set[int]:
    channel = item.get("channel", 0)
    return set(channel) if isinstance(channel, list) else {channel}


def _add_distant(draft: _Draft, manifest: Path, name: str, sources: Sources, items: list[Item]) -> None:
    """A supervision that names the channels of one array alone makes that its reference."""
    labels = {path: label_after(name, path.stem) or path.stem for path in sources}
    alike = len(set(labels.values())) < len(labels)
    draft.arrays = {"U01": list(sources)} if alike else as_arrays(labels)
    channels = {array: {n for path in paths for n in sources[path]} for array, paths in draft.arrays.items()}
    draft.rows = []
    for item in items:
        ref = next((array for array, own in channels.items() if _channels(item) <= own), None)
        draft.rows.append(_row(manifest, item) | {"ref": ref})


def _add_worn(draft: _Draft, sources: Sources, items: list[Item]) -> None:
    for item in items:
        if paths := [path for path, channels in sources.items() if set(channels) <= _channels(item)]:
            draft.worn[as_name(item.get("speaker"))] = paths


def _add_device(
    draft: _Draft, manifest: Path, sources: Sources, items: list[Item], rows: dict[str, Row]
) -> None:
    """One array of `write_manifests`, whose supervisions repeat the party's entries at its own times."""
    array = as_name(items[0]["custom"]["device"])
    draft.arrays[array] = list(sources)
    for item in items:
        custom, own = item["custom"], _row(manifest, item)
        if custom["entry"] not in rows:
            start, end = ({"original": time} for time in custom["original"])
            rows[custom["entry"]] = own | {"start_time": start, "end_time": end, "ref": custom.get("ref")}
            draft.rows.append(rows[custom["entry"]])
        for key in ("start_time", "end_time"):
            rows[custom["entry"]][key][array] = own[key]


def _drafts(manifests: list[Path], notes: list[str]) -> dict[str, _Draft]:
    drafts: dict[str, _Draft] = defaultdict(_Draft)
    rows: dict[str, Row] = {}
    chosen: dict[str, tuple[int, Path]] = {}
    passed_over = set()
    for manifest in manifests:
        close_talk = "ihm" in _words(manifest) and "mix" not in _words(manifest)
        with _refusing(manifest):
            for name, sources, items in _read_pair(manifest):
                custom = items[0].get("custom") or {}
                ours = {"party", "device", "entry", "original"} <= set(custom)
                draft = drafts[as_name(custom["party"] if ours else name)]
                if close_talk:
                    _add_worn(draft, sources, items)
                elif ours:
                    _add_device(draft, manifest, sources, items, rows)
                else:  # AMI's mdm, sdm and ihm-mix hold the same meetings
                    offer = sum(len(channels) for channels in sources.values()), manifest
                    worse, chosen[name] = sorted([offer, chosen.get(name, offer)])
                    if worse != chosen[name]:
                        passed_over.add(worse[1].name)
                    if chosen[name] == offer:
                        _add_distant(draft, manifest, name, sources, items)
    notes += [f"{name} is not used where another manifest has more channels" for name in sorted(passed_over)]
    if unused := sorted(name for name, draft in drafts.items() if not draft.arrays):
        notes.append(f"not used, for want of a distant microphone: {', '.join(unused)}")
    return {name: draft for name, draft in sorted(drafts.items()) if draft.arrays}


def read_lhotse(paths: list[Path], sets: Collection[str]) -> Corpus:
    """`paths` are manifests of both kinds; each pair's names differ in that word alone."""
    corpus = Corpus(SUPPLIED, False, {})
    manifests = sorted({path.with_name(path.name.replace("recordings", "supervisions")) for path in paths})
    for name in sets:
        own = [path for path in manifests if _set_of(path) == name]
        for path in own:
            if not path.exists():
                raise UserError(f"{path}: no such file, but the recordings beside it need their supervisions")
        for party, draft in _drafts(own, corpus.notes).items():
            made = assemble(party, draft.rows, draft.arrays, draft.worn, name != "train", corpus)
            corpus.notes.extend(f"{party} has no audio from {d}: {p[0]}" for d, p in made.missing.items())
            corpus.sets.setdefault(name, []).append(made)
    return corpus
