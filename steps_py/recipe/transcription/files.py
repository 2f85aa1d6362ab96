"""`chime5 diarise` and `chime5 transcribe`: from the files that the user named to those that are written."""

import logging
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory

from steps_py.core.audio import Recording
from steps_py.core.devices import split_channel
from steps_py.core.errors import UserError, unknown
from steps_py.core.files import atomic, write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import content
from steps_py.core.segment import Segment
from steps_py.frontend.export import export
from steps_py.recipe.own_output import file_name, refuse_overwriting
from steps_py.recipe.transcription.folder import RTTM, TRANSCRIPTS, TranscriptFolder
from steps_py.recipe.transcription.subtitles import to_srt
from steps_py.recipe.transcription.transcriber import Result, Transcriber
from steps_py.segments import writers
from steps_py.segments.complete import as_name
from steps_py.segments.diariser import diarise
from steps_py.segments.diariser.settings import DiarisationSettings
from steps_py.segments.rttm import read_rttm, recording_named, recording_of, within

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """One session's audio."""

    files: Sequence[Path]
    arrays: Mapping[str, Recording]
    session: str | None = None
    """Its name in the output, if the user chose one."""

    @property
    def first(self) -> Recording:
        return next(iter(self.arrays.values()))

    @property
    def name(self) -> str:
        """`S02_U01.CH1.wav` is of `S02_U01`, but of `S02` where there are other devices."""
        name = split_channel(self.files[0])[0]
        if len(self.arrays) > 1:
            name = re.sub(r"(?<=.)_U\d+$", "", name)
        # An STM line that began with one of these would be a comment.
        return as_name(self.session or name).lstrip(";#") or "recording"


def diarise_files(inputs: Inputs, output: Path, settings: DiarisationSettings, runner: Runner) -> None:
    if output.is_dir() or output.suffix.lower() != ".rttm":
        raise UserError(f"{output}: must be a file whose name ends in .rttm")
    refuse_overwriting([output], inputs.files)
    with atomic(output) as new:
        new.touch()  # a folder that cannot be written shows before the work
        segments = diarise(inputs.arrays, settings, runner)
        new.write_text(writers.to_rttm(writers.in_session(segments, inputs.name)), encoding="utf-8")
        _keep_if_different(output, new)
    _report_turns(segments, output)


def _keep_if_different(earlier: Path, new: Path) -> None:
    """Copy a file that is about to be replaced: it may be a reference, or turns that were corrected."""
    if earlier.exists() and earlier.stat().st_size and earlier.read_bytes() != new.read_bytes():
        kept = shutil.copy(earlier, f"{earlier}.{content(earlier)[:8]}")
        log.warning("%s held other turns, which are kept in %s", earlier, kept)


def transcribe_files(
    inputs: Inputs, output: Path, turns: Path | DiarisationSettings, transcriber: Transcriber, subtype: str
) -> None:
    """`turns` is an RTTM file, or else says how to diarise."""
    folder, read_files, writes_rttm = TranscriptFolder(output), list(inputs.files), True
    if isinstance(turns, Path):
        inputs, segments = _read_turns(turns, inputs)
        read_files, writes_rttm = [*read_files, turns], not folder.holds_rttm(turns)
    folder.check(read_files, writes_rttm=writes_rttm)
    transcriber.check(inputs.arrays)

    with folder.locked(), TemporaryDirectory(prefix=".chime5-", dir=output) as temporary:
        scratch, engine = Path(temporary), transcriber.engine
        if isinstance(turns, DiarisationSettings):
            segments = diarise(inputs.arrays, turns, engine.runner)
        if writes_rttm:
            write_text(scratch / RTTM, writers.to_rttm(writers.in_session(segments, inputs.name)))
            folder.add(scratch / RTTM, RTTM)
            _report_turns(segments, output / RTTM)

        # One cache for all reference arrays, so that steps before a separator run once.
        transcriber = replace(transcriber, engine=replace(engine, cache=engine.cache or scratch / "cache"))
        with transcriber.run(inputs.arrays, segments, diarised=not isinstance(turns, Path)) as result:
            names = _write_result(result, inputs.name, scratch, subtype, engine.runner)
        folder.check(read_files, writes_rttm=False)  # the user may have been at work there meanwhile
        folder.remove_tracks()
        for name in names:
            folder.add(scratch / name, name)
    words = _count(sum(map(len, result.words.values())), "word")
    log.info("%s: a transcript of %s, and %s", output, words, _count(len(result.tracks), "track"))


def _report_turns(segments: Sequence[Segment], rttm: Path) -> None:
    speakers = {segment.speaker for segment in segments}
    found = f"{_count(len(segments), 'turn')} of {_count(len(speakers), 'speaker')}"
    log.info("%s: %s", rttm, found if segments else "no speech")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _read_turns(rttm: Path, inputs: Inputs) -> tuple[Inputs, list[Segment]]:
    """The inputs under the name that the RTTM file has for them, and their turns."""
    if not (recordings := read_rttm(rttm, may_be_empty=True)):
        log.warning("%s holds no turns", rttm)
        return inputs, []
    found = inputs.session and recording_named(inputs.session, recordings)
    if not (found := found or recording_of(inputs.files, recordings)):
        raise UserError(f"{rttm}: {unknown('recording', inputs.name, recordings)} Choose it with --session")
    turns = within(recordings[found], inputs.first.seconds, found)
    speakers = {turn.speaker: file_name(turn.speaker, rttm) for turn in turns}
    if len(set(speakers.values())) < len(speakers):
        raise UserError(f"{rttm}: two speakers' names differ only in a space or a _; rename one")
    named = replace(inputs, session=inputs.session or found)
    return named, [replace(turn, speaker=speakers[turn.speaker]) for turn in turns]


def _write_result(result: Result, session: str, folder: Path, subtype: str, runner: Runner) -> list[str]:
    """Return the names of the files, relative to `folder`."""
    texts = (
        writers.to_seglst(writers.in_session(result.segments, session)),
        writers.to_stm(writers.in_session(result.segments, session)),
        to_srt(result.segments, result.words),
        writers.to_plain_text(result.segments),
    )
    for name, text in zip(TRANSCRIPTS, texts, strict=True):
        write_text(folder / name, text)
    tracks = {f"tracks/{speaker}.wav": track for speaker, track in result.tracks.items()}
    jobs = [partial(export, track, folder / name, subtype) for name, track in tracks.items()]
    runner.local.map(call, jobs, "writing tracks")
    return [*tracks, *TRANSCRIPTS]
