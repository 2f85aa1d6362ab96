"""Writes a corpus, or enhanced utterances, as lhotse's recordings, supervisions and cuts.

They are plain JSON: lhotse imports PyTorch, which would add seconds to each stage that writes them.
"""

import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from steps_py.core.audio import Recording
from steps_py.core.utterances import Utterance
from steps_py.corpus.cuts import Cut, array_cuts, worn_cuts
from steps_py.corpus.model import Corpus, Session
from steps_py.scoring.normalisers import training_text

VERSION = 2

Entry = dict[str, Any]
"""A recording, a supervision or a cut: one line of a manifest."""


def _recording(name: str, audio: Recording) -> Entry:
    """Where only some of its files' channels are in use, `channel_ids` says which."""
    sources = []
    for path in audio.paths:
        channels = [n for n, place in enumerate(audio.stored) if place[0] == path]
        sources.append({"type": "file", "channels": channels, "source": str(path)})
    shape = {"sampling_rate": audio.rate, "num_samples": audio.length, "duration": audio.seconds}
    used = sorted(map(audio.stored.index, audio.places))
    return {"id": name, "sources": sources, **shape, "channel_ids": used}


def _write(cuts: Iterable[Entry], folder: Path, pattern: str) -> None:
    """The cuts, and the recordings and supervisions that they hold, in the three files of `pattern`."""
    with ExitStack() as stack:
        files = {
            kind: stack.enter_context(gzip.open(folder / pattern.format(kind), "wt", compresslevel=6))
            for kind in ("recordings", "supervisions", "cuts")
        }
        written = set()
        for cut in cuts:
            print(json.dumps(cut), file=files["cuts"])
            if cut["recording"]["id"] not in written:
                written.add(cut["recording"]["id"])
                print(json.dumps(cut["recording"]), file=files["recordings"])
            for supervision in cut["supervisions"]:  # in a cut, their times count from its start
                start = cut["start"] + supervision["start"]
                print(json.dumps(supervision | {"start": start}), file=files["supervisions"])


def _supervision(cut: Cut, recording: str, channel: int | list[int]) -> Entry:
    segment, text = cut.segment, training_text(cut.segment.words)
    custom = {"party": segment.session, "device": cut.device, "entry": segment.id, "original": segment.time}
    optional = {"ref": segment.reference_array, "location": segment.room}
    optional["words"] = segment.words if segment.words != text else None
    custom |= {key: value for key, value in optional.items() if value}
    place = {"start": cut.span.start / cut.audio.rate, "duration": cut.seconds, "channel": channel}
    labels = {"text": text, "speaker": segment.speaker, "custom": custom}
    return {"id": f"{segment.id}-{cut.device}", "recording_id": recording, **place, **labels}


def _device_cuts(session: Session, worn: bool) -> Iterator[Entry]:
    """One for the whole of each device's recording."""
    close = worn_cuts(session) if worn else []
    for device, audio in (session.worn if worn else session.arrays).items():
        name, several = f"{session.name}_{device}", audio.channels > 1
        recording = _recording(name, audio)
        channel = recording["channel_ids"] if several else recording["channel_ids"][0]
        own = [s for s in close if s.device == device] if worn else array_cuts(session, device)
        supervisions = [_supervision(cut, name, channel) for cut in own if cut.span.size]
        place = {"id": name, "start": 0, "duration": audio.seconds, "channel": channel}
        kind = "MultiCut" if several else "MonoCut"
        yield place | {"supervisions": supervisions, "recording": recording, "type": kind}


def write_manifests(corpus: Corpus, folder: Path) -> None:
    """Each set's arrays (`mdm`) and worn microphones (`ihm`).

    Devices share no clock, so each is a recording of its own, with supervisions at its own times.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name, sessions in corpus.sets.items():
        for role, worn in (("mdm", False), ("ihm", True)):
            if any(session.worn if worn else session.arrays for session in sessions):
                cuts = (cut for session in sessions for cut in _device_cuts(session, worn))
                _write(cuts, folder, f"corpus-{role}_{{}}_{name}.jsonl.gz")


def _utterance_cut(utterance: Utterance, recording: Entry) -> Entry:
    said = utterance.segment
    assert said
    place = {"id": utterance.id, "duration": utterance.end - utterance.start, "channel": utterance.channel}
    custom = {"party": said.session, "entry": said.id, "words": said.words}
    labels = {"text": utterance.text, "speaker": said.speaker, "custom": custom}
    supervision = {**place, "start": 0, "recording_id": utterance.recording, **labels}
    content = {"recording": recording, "supervisions": [supervision], "type": "MonoCut"}
    return {**place, "start": utterance.start, **content}


def write_utterance_manifests(utterances: Sequence[Utterance], folder: Path) -> None:
    """A cut for each utterance, as a recogniser trains on them, with the ids of its data dir."""
    paths = {utterance.recording: Path(utterance.path) for utterance in utterances}
    recordings = {name: _recording(name, Recording.open([path])) for name, path in paths.items()}
    _write((_utterance_cut(u, recordings[u.recording]) for u in utterances), folder, "{}.jsonl.gz")
