"""Writes enhanced audio as lhotse's recordings, supervisions and cuts."""

import gzip
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from steps_py.core.audio import Recording
from steps_py.core.utterances import Utterance


def _file_recording(utterance: Utterance) -> dict[str, Any]:
    audio = Recording.open([Path(utterance.path)])
    channels = list(range(audio.channels))
    source = {"type": "file", "channels": channels, "source": str(audio.paths[0])}
    shape = {"sampling_rate": audio.rate, "num_samples": audio.length, "duration": audio.seconds}
    return {"id": utterance.recording, "sources": [source], **shape, "channel_ids": channels}


def write_utterance_manifests(utterances: Sequence[Utterance], folder: Path) -> None:
    """A cut for each utterance, as a recogniser trains on them, with the ids of its data dir.

    They are written as plain JSON, since importing lhotse would add seconds to every run of stage 2.
    """
    recordings = {name: _file_recording(u) for name, u in {u.recording: u for u in utterances}.items()}
    supervisions, cuts = [], []
    for utterance in utterances:
        said, name = utterance.segment, utterance.recording
        assert said
        place = {"id": utterance.id, "start": utterance.start, "duration": utterance.end - utterance.start}
        place |= {"channel": utterance.channel}
        custom = {"party": said.session, "entry": said.id, "words": said.words}
        labels = {"recording_id": name, "text": utterance.text, "speaker": said.speaker, "custom": custom}
        supervisions.append(place | labels)
        within = [place | labels | {"start": 0}]
        cuts.append(place | {"recording": recordings[name], "supervisions": within, "type": "MonoCut"})
    manifests = {"recordings": [*recordings.values()], "supervisions": supervisions, "cuts": cuts}
    for kind, items in manifests.items():
        with gzip.open(folder / f"{kind}.jsonl.gz", "wt") as file:
            file.writelines(f"{json.dumps(item)}\n" for item in items)
