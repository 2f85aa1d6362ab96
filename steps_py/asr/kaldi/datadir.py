"""Kaldi data dirs, for use with Kaldi's own scripts, lhotse and kaldiio. Needs no Kaldi."""

import logging
import shlex
from collections.abc import Container, Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import soundfile

from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.utterances import RATE, Utterance

log = logging.getLogger(__name__)

TABLES = ("wav.scp", "reco2dur", "text", "utt2dur", "utt2spk", "spk2utt", "segments")


def is_kaldi_wav(info: Any) -> bool:
    """Whether Kaldi reads, as it is, the file that `soundfile.info` describes."""
    return (info.format, info.subtype, info.samplerate) == ("WAV", "PCM_16", RATE)


def _describe(utterance: Utterance, as_it_is: bool) -> tuple[str, float]:
    """The wav.scp entry of its recording, and that recording's length."""
    path = str(Path(utterance.path).absolute())
    if "\n" in path or "\r" in path:
        raise UserError(f"{path!r}: wav.scp cannot name a path with a line break")
    info = soundfile.info(path)
    usual = is_kaldi_wav(info)
    if as_it_is or (usual and info.channels == 1 and "|" not in path):
        return path, info.duration
    convert = "" if usual else f"-r {RATE} -b 16 -e signed-integer -D "
    return f"sox {shlex.quote(path)} {convert}-t wav - remix {utterance.channel + 1} |", info.duration


def _speakers(ordered: Sequence[Utterance]) -> dict[str, list[str]]:
    """spk2utt. Kaldi wants speakers to sort as their utterances do; where they do not, they are numbered.

    That happens to speaker `1` of `1_a` and `13` of `13_a`, since `_` sorts after `3`.
    """
    runs = [(speaker, [u.id for u in run]) for speaker, run in groupby(ordered, key=lambda u: u.speaker)]
    names = [speaker for speaker, _ in runs]
    if names != sorted(set(names)):
        return {f"{n:0{len(str(len(runs)))}d}-{speaker}": ids for n, (speaker, ids) in enumerate(runs, 1)}
    return dict(runs)


def _seconds(value: float) -> str:
    return f"{value:.7f}".rstrip("0").rstrip(".")


def write_tables(folder: Path, utterances: Sequence[Utterance], as_they_are: Container[str] = ()) -> None:
    """Write a data dir's files into a folder that may hold others.

    The recordings in `as_they_are` are listed by their paths, whatever their rate and channels.
    """

    def table(name: str, rows: Iterable[tuple[str, str]]) -> None:
        write_text(folder / name, "".join(f"{key} {value}".rstrip() + "\n" for key, value in rows))

    # Python orders strings as the C locale orders their UTF-8 bytes.
    kept = sorted((u for u in utterances if u.end > u.start), key=lambda u: u.id)
    if empty := len(utterances) - len(kept):
        log.warning("%s: %d utterances of no length are not listed, since Kaldi refuses them", folder, empty)
    if len({u.id for u in kept}) < len(kept):
        raise UserError(f"{folder}: two utterances have the same id")
    for name in (name for u in kept for name in (u.id, u.speaker, u.recording)):
        if name.split() != [name]:
            raise UserError(f"{folder}: Kaldi cannot take '{name}' as an id; use one word")
    ordered = sorted({u.recording: u for u in kept}.items())
    recordings = {name: _describe(u, name in as_they_are) for name, u in ordered}
    speakers = _speakers(kept)
    table("wav.scp", ((name, entry) for name, (entry, _) in recordings.items()))
    table("reco2dur", ((name, _seconds(length)) for name, (_, length) in recordings.items()))
    if any(u.text for u in kept):
        table("text", ((u.id, " ".join(u.text.split())) for u in kept))
    table("utt2dur", ((u.id, _seconds(u.end - u.start)) for u in kept))
    table("utt2spk", ((name, speaker) for speaker, ids in speakers.items() for name in ids))
    table("spk2utt", ((speaker, " ".join(ids)) for speaker, ids in speakers.items()))
    if any(u.recording != u.id for u in kept):
        table("segments", ((u.id, f"{u.recording} {_seconds(u.start)} {_seconds(u.end)}") for u in kept))
