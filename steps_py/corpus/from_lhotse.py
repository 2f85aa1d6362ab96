"""From lhotse's recordings and supervisions to sessions, with each microphone in its role."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from steps_py.core.devices import is_array, label_after, microphone_groups, named_arrays
from steps_py.core.errors import UserError
from steps_py.corpus import lhotse_files
from steps_py.corpus.drafts import Device, Draft, Listing, kept_apart
from steps_py.corpus.lhotse_files import Manifest
from steps_py.corpus.model import SETS
from steps_py.segments.complete import UNTRANSCRIBED, as_name
from steps_py.segments.transcripts import Row

_NOTSOFAR_DEVICE = re.compile(r"(MTG_\d+)_[ms]c_.+")
_PLACEHOLDER = "this is a dummy supervisions manifest"  # chime-utils writes it where it has no transcript
_OUR_FIELDS = {"party", "device", "entry", "original"}

Heard = tuple[Any, list[Any]]
"""A recording and its supervisions."""


def _channels(supervision: Any) -> set[int]:
    return set(supervision.channel) if isinstance(supervision.channel, list) else {supervision.channel}


def _device(manifest: Manifest, recording: Any, wanted: Collection[int]) -> Device:
    """The sources that hold the `wanted` channels of a recording."""
    if recording.transforms or any(source.type not in ("file", "command") for source in recording.sources):
        raise UserError(f"{manifest.name}: '{recording.id}' is not plain files; save it as WAV or FLAC")
    sources = [source for source in recording.sources if set(source.channels) & set(wanted)]
    sources.sort(key=lambda source: source.channels)
    if not sources:
        raise UserError(f"{manifest.name}: '{recording.id}' has no channel {min(wanted, default=0)}")
    held = [channel for source in sources for channel in source.channels]
    picked = [n for n, channel in enumerate(held) if channel in wanted]
    names = [f"{s.source} |" if s.type == "command" else str(s.source) for s in sources]
    return Device(names, None if len(picked) == len(held) else picked)


def _array_channels(recording: Any) -> dict[str, set[int]]:
    """A recording is one array, unless the names of its files sort them into several."""
    used = set(recording.channel_ids)
    held = {Path(s.source): set(s.channels) & used for s in recording.sources if set(s.channels) & used}
    labels = {path: label_after(str(recording.id), path.stem) or path.stem for path in held}
    if len(set(labels.values())) < len(labels) or any(s.type != "file" for s in recording.sources):
        return {"U01": used}
    mono = {path for path, channels in held.items() if len(channels) == 1}
    groups = microphone_groups(labels, mono)
    if not all(is_array(name, paths, mono) for name, paths in groups.items()):
        return {"U01": used}
    return named_arrays({name: {n for path in paths for n in held[path]} for name, paths in groups.items()})


def _row(manifest: Manifest, supervision: Any) -> Row:
    custom, where = supervision.custom or {}, f"{manifest.name}, supervision {supervision.id}"
    if not all(isinstance(time, int | float) for time in (supervision.start, supervision.duration)):
        raise UserError(f"{where}: its start and duration must be numbers")
    return {
        "where": where,
        "start_time": supervision.start,
        "end_time": round(supervision.start + supervision.duration, 9),
        "words": custom.get("words", supervision.text) if _is_ours(supervision) else supervision.text,
        "speaker": supervision.speaker,
        "location": custom.get("location"),
    }


def _distant(manifest: Manifest, name: str, heard: list[Heard]) -> Draft:
    """A supervision that names the channels of one array alone makes that its reference."""
    recording, supervisions = heard[0]
    arrays = _array_channels(recording)
    draft = Draft(name, [], {array: _device(manifest, recording, own) for array, own in arrays.items()})
    if len(heard) > 1:  # NOTSOFAR's devices, which share a transcript
        draft.arrays = named_arrays({r.id: _device(manifest, r, r.channel_ids) for r, _ in heard})
        arrays = {}
    for supervision in supervisions:
        ref = next((array for array, own in arrays.items() if _channels(supervision) <= own), None)
        draft.rows.append(_row(manifest, supervision) | {"ref": ref})
    return draft


def _ours(manifest: Manifest, name: str, heard: list[Heard]) -> Draft:
    """From `write_manifests`, where each array repeats the session's segments at its own times."""
    draft = Draft(name)
    rows: dict[str, Row] = {}
    for recording, supervisions in heard:
        array = as_name(supervisions[0].custom["device"])
        draft.arrays[array] = _device(manifest, recording, recording.channel_ids)
        for supervision in supervisions:
            custom, own = supervision.custom, _row(manifest, supervision)
            if custom["entry"] not in rows:
                start, end = ({"original": time} for time in custom["original"])
                rows[custom["entry"]] = own | {"start_time": start, "end_time": end, "ref": custom.get("ref")}
            for key in ("start_time", "end_time"):
                rows[custom["entry"]][key][array] = own[key]
    draft.rows = list(rows.values())
    return draft


def _is_ours(supervision: Any) -> bool:
    return (supervision.custom or {}).keys() >= _OUR_FIELDS


def _sessions(manifest: Manifest) -> tuple[dict[str, list[Heard]], int]:
    """The recordings of each session, and how many supervisions have no text."""
    supervisions, untranscribed = defaultdict(list), 0
    for supervision in manifest.supervisions:
        if supervision.text is None or str(supervision.text).startswith(_PLACEHOLDER):
            untranscribed += 1
        else:
            supervisions[str(supervision.recording_id)].append(supervision)
    sessions = defaultdict(list)
    for name, own in sorted(supervisions.items()):
        device = _NOTSOFAR_DEVICE.fullmatch(name)
        session = own[0].custom["party"] if _is_ours(own[0]) else device[1] if device else name
        sessions[as_name(session)].append((manifest.recordings[name], own))
    return sessions, untranscribed


def _sources(draft: Draft) -> set[str]:
    return {source for device in draft.arrays.values() for source in device.sources}


def _best_offers(manifests: Iterable[Manifest], listing: Listing) -> dict[str, Draft]:
    """AMI's mdm, sdm and ihm-mix hold the same meetings. Each is taken from the one with most channels."""
    offers, most_untranscribed = defaultdict(list), 0
    for manifest in manifests:
        sessions, untranscribed = _sessions(manifest)
        most_untranscribed = max(most_untranscribed, untranscribed)  # all hold the same transcript
        for name, heard in sessions.items():
            draft = (_ours if _is_ours(heard[0][1][0]) else _distant)(manifest, name, heard)
            channels = max(len(recording.channel_ids) for recording, _ in heard)
            rank = channels, "mdm" in manifest.role, any(row["ref"] for row in draft.rows), manifest.name
            offers[name].append((rank, manifest, draft))
    listing.skipped[UNTRANSCRIBED] += most_untranscribed
    drafts, passed_over = {}, set()
    for name, own in sorted(offers.items()):
        *others, (_, best, drafts[name]) = sorted(own, key=lambda offer: offer[0])
        for _, manifest, draft in others:
            if manifest.role == best.role and not _sources(draft) & _sources(drafts[name]):
                names = f"{manifest.name} and {best.name}"
                raise UserError(f"{names} have different audio for '{name}'; move one away")
            passed_over.add(Path(manifest.name).name)
    for name in sorted(passed_over):
        listing.notes.append(f"{name} is not used where another manifest offers more")
    return drafts


def _prefixes(name: str) -> Iterator[str]:
    """`S02-P05`, `MTG_30830_close_talk_CT_21` and `R8001_M8004_N_SPK8013` start with their session's id."""
    yield name
    yield from (name[: match.start()] for match in reversed(list(re.finditer("[._-]", name))))


def _add_worn(manifest: Manifest, drafts: dict[str, Draft], notes: list[str]) -> None:
    unused = []
    for name, heard in _sessions(manifest)[0].items():
        draft = next((drafts[prefix] for prefix in _prefixes(name) if prefix in drafts), None)
        if draft is None:
            unused.append(name)
            continue
        for recording, supervisions in heard:
            for talker, channels in {as_name(s.speaker): _channels(s) for s in supervisions}.items():
                draft.worn[talker] = _device(manifest, recording, channels)
    if unused:
        notes.append(f"not used, for want of a distant microphone: {', '.join(unused)}")


def add_set(listing: Listing, name: str, manifests: list[Manifest]) -> None:
    corpora = {}
    for corpus in dict.fromkeys(manifest.corpus for manifest in manifests):
        own = [manifest for manifest in manifests if manifest.corpus == corpus]
        drafts = _best_offers((manifest for manifest in own if not manifest.is_worn), listing)
        for manifest in own:
            if manifest.is_worn:
                _add_worn(manifest, drafts, listing.notes)
        corpora[corpus] = list(drafts.values())
    listing.sets[name] = kept_apart(corpora, name, listing.notes)


def list_manifests(root: Path, paths: list[Path]) -> Listing:
    listing = Listing()
    files = lhotse_files.by_set(paths, root, listing.notes)
    for name in SETS:
        add_set(listing, name, [lhotse_files.load(path, root) for path in files.get(name, [])])
    return listing
