"""Enhancing and recognising the turns of one recording."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from steps_py.asr.pretrained.decode import PretrainedRecogniser
from steps_py.asr.pretrained.model import kind_of
from steps_py.asr.pretrained.words import Word
from steps_py.core.audio import Source
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.frontend.chain import Chain
from steps_py.frontend.engine import Engine
from steps_py.recipe.transcription.signals import check_frontend, speaker_tracks, turn_signals
from steps_py.recipe.transcription.turns import to_turns
from steps_py.segments.alignment import align

log = logging.getLogger(__name__)


class Result(NamedTuple):
    segments: list[Segment]
    """The turns in which words were recognised, in order of time, on the first array's clock."""
    words: dict[str, list[Word]]
    """Of each segment by its id, on the same clock."""
    tracks: Mapping[str, Source]
    """For each speaker, one channel as long as the first array."""


def pretrained_recogniser(
    asr: str, device: str, language: str, quantise: bool = True
) -> PretrainedRecogniser:
    """The recogniser that `hf:MODEL` names."""
    kind, _, model = asr.partition(":")
    if kind != "hf" or not model:
        raise UserError(f"asr: expected a pretrained recogniser as hf:MODEL, not '{asr}'")
    return PretrainedRecogniser(model, device.replace("torch", "cpu"), language, quantise)


@dataclass(frozen=True)
class Transcriber:
    chain: Chain
    recogniser: PretrainedRecogniser
    engine: Engine

    def check(self, arrays: Mapping[str, Source]) -> None:
        """Refuse what would fail only after long work. This loads the recogniser."""
        check_frontend(self.chain, arrays)
        self.recogniser.load(self.engine.runner)
        name, language = self.recogniser.name, self.recogniser.language
        if language != "en" and kind_of(name, language) != "SpeechSeq2Seq":
            log.warning("hf:%s cannot be told the language: it has only one, or detects it", name)
        if self.chain.separates and sum(source.channels for source in arrays.values()) == 1:
            log.warning("there is one channel, so talkers who overlap cannot be separated")
        if len(arrays) > 1 and not self.chain.separates:
            log.warning("%s takes each turn from one device; gss would combine them", self.chain.name)

    @contextmanager
    def run(
        self, arrays: Mapping[str, Source], segments: Sequence[Segment], *, diarised: bool
    ) -> Iterator[Result]:
        """`segments` are on the first array's clock. The tracks can be read until the `with` block ends.

        If they were just `diarised`, the user has already been told how the devices align.
        """
        first, runner = next(iter(arrays.values())), self.engine.runner
        if not (turns := to_turns(segments, first)):
            yield Result([], {}, {})
            return
        alignment = align(arrays, runner, reports=not diarised)
        turns = alignment.with_array_times(turns)
        with turn_signals(self.chain, alignment.at_first_rate(arrays), turns, self.engine) as signals:
            found = self.recogniser.timed_words(signals, runner)
            spoken = [turn for turn in turns if found[turn.id]]
            yield Result(
                [replace(turn, words=" ".join(word.text for word in found[turn.id])) for turn in spoken],
                {turn.id: [word.later(turn.start) for word in found[turn.id]] for turn in spoken},
                speaker_tracks(turns, signals, first),
            )
