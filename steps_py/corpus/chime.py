"""Corpora in CHiME's layout: `audio/<set>/` and `transcriptions/<set>/`.

That is CHiME-5 and 6, DiPCo, and every corpus as chime-utils writes it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from steps_py.core.artefacts import finished_key, started_key
from steps_py.core.devices import SUFFIXES, by_device, split_channel, visible_files
from steps_py.core.errors import UserError
from steps_py.corpus.assemble import assemble
from steps_py.corpus.drafts import Device, Draft, kept_apart
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SETS, SUPPLIED, Corpus, Session
from steps_py.segments.complete import as_name
from steps_py.segments.transcripts import Row, read_json, read_rows
from steps_py.segments.uem import uem_files
from steps_py.simulate.build import MARKER, MARKER_FORMAT

BAD_WORN = {("S03", "P11"), ("S19", "P52"), ("S24", "P53"), ("S24", "P54")}
"""Faulty recordings of the real training set, which Kaldi's recipe leaves out."""
KINECT_CHANNELS = 4
_DEVICE = re.compile(r"(.+)_([UP]\d+)")
_MIXER6_SESSION = re.compile(r"\d{8}_\d{6}_[A-Z]{3}_\d+")
_MIXER6_WORN_CHANNELS = (1, 2, 3)

Devices = dict[str, list[Path]]
"""The files of each array or talker, in order of channel."""


def set_folders(files: list[Path], kind: str) -> dict[Path, list[Path]]:
    """Each folder such as `transcriptions/dev` or `audio/dev`, at whatever depth, with its files."""
    folders = defaultdict(list)
    for path in files:
        if path.suffix.lower() in (SUFFIXES if kind == "audio" else [".json"]):
            above = path.parents if kind == "audio" else [path.parent]
            if folder := next((f for f in above if f.name in SETS and f.parent.name == kind), None):
                folders[folder].append(path)
    return folders


def _pairs(texts: list[Path], audio: list[Path], notes: list[str]) -> Iterator[tuple[Path, Path]]:
    """One set's folders of transcripts, each with its audio.

    They lie side by side, except in OpenSLR's CHiME-6, where each has an archive of its own.
    """
    beside = {folder: folder.parents[1] / "audio" / folder.name for folder in texts}
    yield from ((folder, own) for folder, own in beside.items() if own in audio)
    lone_texts = [folder for folder in texts if beside[folder] not in audio]
    lone_audio = [folder for folder in audio if folder not in beside.values()]
    if len(lone_texts) == len(lone_audio) == 1:
        yield lone_texts[0], lone_audio[0]
    elif lone_texts and lone_audio:
        listed = ", ".join(map(str, lone_texts + lone_audio))
        raise UserError(f"cannot tell which transcripts go with which audio: {listed}; move some away")
    else:
        notes += [f"{folder} is not used: {beside[folder]} holds no audio" for folder in lone_texts]
        notes += [f"{folder} is not used, for want of transcripts" for folder in lone_audio]


def _devices(files: list[Path], notes: list[str]) -> dict[str, Devices]:
    """The audio files of a set's folder, by session and device."""
    sessions: dict[str, Devices] = defaultdict(dict)
    for name, paths in by_device(files).items():
        if match := _DEVICE.fullmatch(name):
            sessions[match[1]][match[2]] = paths
        else:  # SESSION_CH04.flac, as in Mixer 6
            sessions[name][""] = paths
    for name, devices in sessions.items():
        unnamed = devices.pop("", None)
        if unnamed and any(device[0] == "U" for device in devices):
            notes.append(f"{unnamed[0]} is not used: the arrays are named like {name}_U01.CH1.wav")
        elif unnamed:
            devices |= _unnamed_array(name, unnamed, notes)
    return sessions


def _unnamed_array(session: str, paths: list[Path], notes: list[str]) -> Devices:
    """The channels as one array, without those that chime-utils' list of devices says are worn."""
    listed = paths[0].parents[2] / "devices" / paths[0].parent.name / f"{session}.json"
    wearers = dict.fromkeys(_MIXER6_WORN_CHANNELS if _MIXER6_SESSION.fullmatch(session) else (), "")
    try:
        for name, device in (read_json(listed) if listed.exists() else {}).items():
            if device["is_close_talk"] and (number := split_channel(Path(f"{name}.wav"))[1]) is not None:
                wearers[number] = as_name(device["speaker"])
    except AttributeError, KeyError, TypeError:
        raise UserError(f"{listed}: expected each device's name, with is_close_talk and speaker") from None
    devices: Devices = {}
    for path in paths:
        wearer = wearers.get(split_channel(path)[1] or 0)
        if wearer is None:
            devices.setdefault("U01", []).append(path)
        elif wearer and wearer not in devices:
            devices[wearer] = [path]
        else:
            notes.append(f"{path.name} is left out of the array: it is a worn microphone")
    return devices


def _transcript(session: str, paths: list[Path], notes: list[str]) -> list[Row]:
    """CHiME-5's eval set was issued with blank words in `S01.json`, and later with `S01.withwords.json`."""
    versions = {path: read_rows(path) for path in sorted(paths, key=lambda path: path.stem != session)}
    worded = [path for path, rows in versions.items() if any(row.get("words") for row in rows)]
    chosen = worded[0] if worded else next(iter(versions))
    if len(worded) > 1 and chosen.stem != session:
        raise UserError(f"{worded[0]} and {worded[1]} both transcribe {session}; move one away")
    notes += [f"{path} is not used: {chosen.name} is" for path in versions if path != chosen]
    return versions[chosen]


def _drafts(transcripts: list[Path], devices: dict[str, Devices], corpus: Corpus) -> Iterator[Draft]:
    folder, sessions = transcripts[0].parent, defaultdict(list)
    for path in transcripts:
        sessions[path.stem if path.stem in devices else path.name.split(".")[0]].append(path)
    if untranscribed := sorted(set(devices) - set(sessions)):
        corpus.notes.append(f"not used, for want of a transcript in {folder}: {', '.join(untranscribed)}")
    for name, paths in sorted(sessions.items()):
        draft = Draft(as_name(name), _transcript(name, paths, corpus.notes))
        for device, files in sorted(devices.get(name, {}).items()):
            if (name, device) in BAD_WORN and folder.name == "train" and not corpus.simulated:
                corpus.notes.append(f"{name}: {device}'s worn recording is left out, as in Kaldi's recipe")
            else:
                (draft.arrays if re.fullmatch(r"U\d+", device) else draft.worn)[device] = Device.of(files)
        yield draft


def _note_missing(session: Session, stem: str, devices: Devices, audio: Path, notes: list[str]) -> None:
    timed = {array for segment in session.transcript for array in segment.array_times or ()}
    for array in (timed or set(session.arrays) or {"U01"}) - set(devices):
        session.missing[array] = [audio / f"{stem}_{array}.CH{n + 1}.wav" for n in range(KINECT_CHANNELS)]
    for talker in {segment.speaker for segment in session.transcript} - set(devices):
        session.missing[talker] = [audio / f"{stem}_{talker}.wav"]
    for array, recording in session.arrays.items():
        if recording.channels < KINECT_CHANNELS:
            notes.append(f"{session.name}: {array} has only {recording.channels} of its channels")


def _note_absent_devices(sessions: list[Session], notes: list[str]) -> None:
    everywhere = {array for session in sessions for array in session.arrays}
    for session in sessions:
        if absent := sorted((everywhere - set(session.arrays)) | set(session.missing)):
            notes.append(f"{session.name} has no audio from {', '.join(absent)}")


def _description(marker: Path) -> str:
    if started_key(marker.parent) != finished_key(marker.parent):
        raise UserError(f"{marker.parent}: its simulation did not finish; run stage 0 again")
    content = read_json(marker)
    if not isinstance(content, dict) or content.get("format") != MARKER_FORMAT:
        raise UserError(f"{marker}: not written by this version of the simulator; simulate the corpus again")
    return str(content["description"])


def read_chime(root: Path, files: list[Path], imports: Imports) -> Corpus:
    texts, audio = set_folders(files, "transcriptions"), set_folders(files, "audio")
    markers = [path for folder in texts if (path := folder.parents[1] / MARKER).exists()]
    corpus = Corpus(_description(markers[0]) if markers else SUPPLIED, bool(markers), {})
    for name in SETS:
        corpora, origins = {}, []
        own = [[folder for folder in found if folder.name == name] for found in (texts, audio)]
        for text_folder, audio_folder in _pairs(own[0], own[1], corpus.notes):
            devices = _devices(audio[audio_folder], corpus.notes)
            label = as_name(os.path.relpath(text_folder.parents[1], root)).strip(".")
            corpora[label] = list(_drafts(texts[text_folder], devices, corpus))
            origins += [(draft.name, devices.get(draft.name, {}), audio_folder) for draft in corpora[label]]
        drafts = kept_apart(corpora, name, corpus.notes)
        for draft, (stem, own_devices, audio_folder) in zip(drafts, origins, strict=True):
            session = assemble(draft, name, corpus, imports)
            _note_missing(session, stem, own_devices, audio_folder, corpus.notes)
            listed = uem_files(visible_files(audio_folder.parents[1] / "uem" / name))
            session.uem_files.update(dict.fromkeys(listed, stem))
        _note_absent_devices(corpus.sets.get(name, []), corpus.notes)
    return corpus
