"""Writes a corpus as lhotse's recordings, supervisions and cuts."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from steps_py.core.audio import Recording
from steps_py.corpus.cuts import Cut, array_cuts, worn_cuts
from steps_py.corpus.model import Corpus, Session
from steps_py.scoring.normalisers import training_text

VERSION = 2


def _recording(name: str, audio: Recording) -> Any:
    """Where only some of its files' channels are in use, `channel_ids` says which."""
    import lhotse

    sources = [
        lhotse.AudioSource("file", [n for n, place in enumerate(audio.stored) if place[0] == path], str(path))
        for path in audio.paths
    ]
    used = sorted(map(audio.stored.index, audio.places))
    return lhotse.Recording(name, sources, audio.rate, audio.length, audio.seconds, used)


def _supervision(cut: Cut, recording: Any, channel: int | list[int]) -> Any:
    import lhotse

    segment, text = cut.segment, training_text(cut.segment.words)
    custom = {"party": segment.session, "device": cut.device, "entry": segment.id, "original": segment.time}
    optional = {"ref": segment.reference_array, "location": segment.room}
    optional["words"] = segment.words if segment.words != text else None
    custom |= {key: value for key, value in optional.items() if value}
    place = recording.id, cut.span.start / cut.audio.rate, cut.seconds, channel
    name = f"{segment.id}-{cut.device}"
    return lhotse.SupervisionSegment(name, *place, text, speaker=segment.speaker, custom=custom)


def _lhotse_cuts(session: Session, worn: bool) -> Iterator[Any]:
    """One for the whole of each device's recording."""
    import lhotse

    close = worn_cuts(session) if worn else []
    for device, audio in (session.worn if worn else session.arrays).items():
        recording = _recording(f"{session.name}_{device}", audio)
        several = audio.channels > 1
        channel = recording.channel_ids if several else recording.channel_ids[0]
        own = [s for s in close if s.device == device] if worn else array_cuts(session, device)
        supervisions = [_supervision(cut, recording, channel) for cut in own if cut.span.size]
        kind = lhotse.MultiCut if several else lhotse.MonoCut
        yield kind(recording.id, 0, recording.duration, channel, supervisions, recording=recording)


def write_manifests(corpus: Corpus, folder: Path) -> None:
    """Each set's arrays (`mdm`) and worn microphones (`ihm`).

    Devices share no clock, so each is a recording of its own, with supervisions at its own times.
    """
    from lhotse.serialization import SequentialJsonlWriter

    folder.mkdir(parents=True, exist_ok=True)
    for name, sessions in corpus.sets.items():
        for role, worn in (("mdm", False), ("ihm", True)):
            if not any(session.worn if worn else session.arrays for session in sessions):
                continue
            paths = [
                folder / f"corpus-{role}_{kind}_{name}.jsonl.gz"
                for kind in ("recordings", "supervisions", "cuts")
            ]
            with ExitStack() as stack:
                recordings, supervisions, cuts = map(stack.enter_context, map(SequentialJsonlWriter, paths))
                for cut in (cut for session in sessions for cut in _lhotse_cuts(session, worn)):
                    recordings.write(cut.recording)
                    # lhotse's to_dict copies deeply, which takes a minute for all of CHiME-5's supervisions.
                    dicts = [{k: v for k, v in vars(s).items() if v is not None} for s in cut.supervisions]
                    cuts.write(replace(cut, supervisions=[]).to_dict() | {"supervisions": dicts})
                    for supervision in dicts:
                        supervisions.write(supervision)
