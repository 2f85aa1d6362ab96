"""Corpora in the layout of CHiME-5, 6 and 7: `audio/<set>/` and `transcriptions/<set>/`."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from steps_py.corpus.devices import audio_files, by_device
from steps_py.corpus.model import SUPPLIED, Corpus, Party
from steps_py.corpus.parties import Devices, assemble
from steps_py.corpus.transcripts import read_json, read_rows
from steps_py.errors import UserError
from steps_py.files import stamp

MARKER = "simulation.json"
"""Left in the root of a simulated corpus, to say what it is."""
MARKER_FORMAT = 1
BAD_WORN = {("S03", "P11"), ("S19", "P52"), ("S24", "P53"), ("S24", "P54")}
"""Faulty recordings of the real training set, which Kaldi's recipe leaves out."""
KINECT_CHANNELS = 4
_DEVICE = re.compile(r"(.+)_([UP]\d+)")


def _devices(folder: Path) -> dict[str, Devices]:
    """The audio files in a set's folder, by party and device."""
    parties: dict[str, Devices] = defaultdict(dict)
    for name, paths in by_device(audio_files(folder)).items():
        if match := _DEVICE.fullmatch(name):
            parties[match[1]][match[2]] = paths
    return parties


def _party(transcript: Path, devices: Devices, audio: Path, test: bool, corpus: Corpus) -> Party:
    name = transcript.stem
    arrays = {device: paths for device, paths in devices.items() if device[0] == "U"}
    worn = {device: paths for device, paths in devices.items() if device[0] == "P"}
    for talker in sorted(worn):
        if (name, talker) in BAD_WORN and not test and not corpus.simulated:
            corpus.notes.append(f"{name}: {talker}'s worn recording is left out, as in Kaldi's recipe")
            del worn[talker]
    party = assemble(name, read_rows(transcript), arrays, worn, test, corpus)

    timed = {array for entry in party.entries for array in entry.array_times}
    for array in (timed or set(arrays) or {"U01"}) - set(arrays):
        party.missing[array] = [audio / f"{name}_{array}.CH{n + 1}.wav" for n in range(KINECT_CHANNELS)]
    for talker in {entry.speaker for entry in party.entries} - set(devices):
        party.missing[talker] = [audio / f"{name}_{talker}.wav"]
    for array, recording in party.arrays.items():
        if recording.channels < KINECT_CHANNELS:
            corpus.notes.append(f"{name}: {array} has only {recording.channels} of its channels")
    return party


def _note_absent_devices(parties: list[Party], notes: list[str]) -> None:
    everywhere = {array for party in parties for array in party.arrays}
    for party in parties:
        if absent := sorted((everywhere - set(party.arrays)) | set(party.missing)):
            notes.append(f"{party.name} has no audio from {', '.join(absent)}")


def _description(marker: Path) -> str:
    if (marker.parent / ".started").exists() and stamp(marker.parent) is None:
        raise UserError(f"{marker.parent}: its simulation did not finish; run stage 0 again")
    content = read_json(marker)
    if not isinstance(content, dict) or content.get("format") != MARKER_FORMAT:
        raise UserError(f"{marker}: not written by this version of the simulator; simulate the corpus again")
    return str(content["description"])


def read_chime(root: Path, sets: Collection[str]) -> Corpus:
    simulated = (root / MARKER).exists()
    corpus = Corpus(_description(root / MARKER) if simulated else SUPPLIED, simulated, {})
    for name in sets:
        audio, texts = root / "audio" / name, root / "transcriptions" / name
        transcripts = sorted(path for path in texts.glob("*.json") if not path.name.startswith("."))
        devices = _devices(audio)
        if transcripts and not devices:
            corpus.notes.append(f"{texts} is not used: {audio} holds no audio named like S02_U01.CH1.wav")
            continue
        if untranscribed := sorted(set(devices) - {path.stem for path in transcripts}):
            corpus.notes.append(f"not used, for want of a transcript in {texts}: {', '.join(untranscribed)}")
        if transcripts:
            test = name != "train"
            corpus.sets[name] = [_party(t, devices.get(t.stem, {}), audio, test, corpus) for t in transcripts]
            _note_absent_devices(corpus.sets[name], corpus.notes)
    return corpus
