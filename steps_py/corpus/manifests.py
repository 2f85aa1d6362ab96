"""Writes a corpus as lhotse's recordings, supervisions and cuts."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from steps_py.audio import PartialRecording, Recording
from steps_py.corpus import select
from steps_py.corpus.model import Corpus, Party
from steps_py.corpus.select import Segment

VERSION = 2


def _recording(name: str, audio: Recording) -> Any:
    """Where only some of its files' channels are in use, `channel_ids` says which."""
    import lhotse

    stored = audio.files if isinstance(audio, PartialRecording) else audio
    places = stored.places()
    sources = [
        lhotse.AudioSource("file", [n for n, place in enumerate(places) if place[0] == path], str(path))
        for path in stored.paths
    ]
    used = sorted(map(places.index, audio.places()))
    return lhotse.Recording(name, sources, audio.rate, audio.length, audio.length / audio.rate, used)


def _supervision(segment: Segment, recording: Any, channel: int | list[int]) -> Any:
    import lhotse

    entry, rate = segment.entry, segment.audio.rate
    custom = {"party": segment.party, "device": segment.device, "entry": entry.id, "original": entry.time}
    optional = {
        "ref": entry.ref,
        "location": entry.location,
        "words": entry.words != entry.text and entry.words,
    }
    return lhotse.SupervisionSegment(
        f"{entry.id}-{segment.device}",
        recording.id,
        segment.span.start / rate,
        segment.span.size / rate,
        channel,
        entry.text,
        speaker=entry.speaker,
        custom=custom | {key: value for key, value in optional.items() if value},
    )


def _cuts(party: Party, worn: bool) -> Iterator[Any]:
    """One for the whole of each device's recording."""
    import lhotse

    close = select.worn_segments(party, test=False) if worn else []
    for device, audio in (party.worn if worn else party.arrays).items():
        recording = _recording(f"{party.name}_{device}", audio)
        several = audio.channels > 1
        channel = recording.channel_ids if several else recording.channel_ids[0]
        segments = [s for s in close if s.device == device] if worn else select.array_segments(party, device)
        supervisions = [_supervision(segment, recording, channel) for segment in segments]
        kind = lhotse.MultiCut if several else lhotse.MonoCut
        yield kind(recording.id, 0, recording.duration, channel, supervisions, recording=recording)


def write_manifests(corpus: Corpus, folder: Path) -> list[Path]:
    """Each set's arrays (`mdm`) and worn microphones (`ihm`).

    Devices share no clock, so each is a recording of its own, with supervisions at its own times.
    """
    from lhotse.serialization import SequentialJsonlWriter

    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for name, parties in corpus.sets.items():
        for role, worn in (("mdm", False), ("ihm", True)):
            if not any(party.worn if worn else party.arrays for party in parties):
                continue
            paths = [
                folder / f"corpus-{role}_{kind}_{name}.jsonl.gz"
                for kind in ("recordings", "supervisions", "cuts")
            ]
            with ExitStack() as stack:
                recordings, supervisions, cuts = (
                    stack.enter_context(SequentialJsonlWriter(path)) for path in paths
                )
                for cut in (cut for party in parties for cut in _cuts(party, worn)):
                    recordings.write(cut.recording)
                    # lhotse's to_dict copies deeply, which takes a minute for all of CHiME-5's supervisions.
                    dicts = [{k: v for k, v in vars(s).items() if v is not None} for s in cut.supervisions]
                    cuts.write(replace(cut, supervisions=[]).to_dict() | {"supervisions": dicts})
                    for supervision in dicts:
                        supervisions.write(supervision)
            written += paths
    return written
