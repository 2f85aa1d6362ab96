"""Writes a corpus, or enhanced audio of it, as lhotse's recordings, supervisions and cuts."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from steps_py.core.audio import Recording
from steps_py.core.utterances import Utterance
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


@contextmanager
def _writers(folder: Path, pattern: str) -> Iterator[list[Any]]:
    """For recordings, supervisions and cuts."""
    from lhotse.serialization import SequentialJsonlWriter

    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{pattern.format(kind)}.jsonl.gz" for kind in ("recordings", "supervisions", "cuts")]
    with ExitStack() as stack:
        yield [stack.enter_context(SequentialJsonlWriter(path)) for path in paths]


def _as_dict(supervision: Any) -> dict[str, Any]:
    """lhotse's to_dict copies deeply, which takes a minute for all of CHiME-5's supervisions."""
    return {name: value for name, value in vars(supervision).items() if value is not None}


def write_manifests(corpus: Corpus, folder: Path) -> None:
    """Each set's arrays (`mdm`) and worn microphones (`ihm`).

    Devices share no clock, so each is a recording of its own, with supervisions at its own times.
    """
    for name, sessions in corpus.sets.items():
        for role, worn in (("mdm", False), ("ihm", True)):
            if not any(session.worn if worn else session.arrays for session in sessions):
                continue
            with _writers(folder, f"corpus-{role}_{{}}_{name}") as (recordings, supervisions, cuts):
                for cut in (cut for session in sessions for cut in _lhotse_cuts(session, worn)):
                    recordings.write(cut.recording)
                    dicts = list(map(_as_dict, cut.supervisions))
                    cuts.write(replace(cut, supervisions=[]).to_dict() | {"supervisions": dicts})
                    for supervision in dicts:
                        supervisions.write(supervision)


def write_utterance_manifests(utterances: Iterable[Utterance], folder: Path) -> None:
    """A cut for each utterance, as a recogniser trains on them, with the ids of its data dir."""
    import lhotse

    known: dict[str, dict[str, Any]] = {}
    with _writers(folder, "{}") as (recordings, supervisions, cuts):
        for utterance in utterances:
            said, name, channel = utterance.segment, utterance.recording, utterance.channel
            assert said
            if name not in known:
                known[name] = _recording(name, Recording.open([Path(utterance.path)])).to_dict()
                recordings.write(known[name])
            seconds = utterance.end - utterance.start
            place = name, utterance.start, seconds, channel
            custom = {"party": said.session, "entry": said.id, "words": said.words}
            whole = lhotse.SupervisionSegment(
                utterance.id, *place, utterance.text, None, said.speaker, None, custom
            )
            supervisions.write(supervision := _as_dict(whole))
            cut = lhotse.MonoCut(utterance.id, utterance.start, seconds, channel).to_dict()
            cuts.write(cut | {"recording": known[name], "supervisions": [supervision | {"start": 0}]})
