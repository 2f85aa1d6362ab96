"""Data sets: the utterances that a model trains on or decodes, and the Kaldi data dir that lists them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from steps_py.asr.kaldi.datadir import write_tables
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.errors import unknown
from steps_py.core.files import frontend_label
from steps_py.core.keys import digest
from steps_py.core.utterances import Utterance
from steps_py.corpus.cuts import Cut, array_cuts, reference_cuts, worn_cuts
from steps_py.corpus.manifests import write_utterance_manifests
from steps_py.corpus.model import Session
from steps_py.recipe.audio_set import AudioSet
from steps_py.recipe.enhanced import EnhancedSet
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.frontends import supplied_folder
from steps_py.recipe.settings import MixPart, Moment
from steps_py.recipe.supplied import SuppliedSet
from steps_py.recipe.target import Target
from steps_py.scoring.results import WORN

DATA_DIR_VERSION = 1
DRAWN_SECONDS = 30
"""A separator's work is by the block, however few of a block's utterances are wanted, so blocks are drawn."""
Picks = Callable[[], list[tuple[Cut, int]]]
"""Gives cuts, each with a channel. It is a function because most stages have no need to list them."""


@dataclass(frozen=True)
class DataSet:
    """A test set through one front end, or a training mix."""

    run: Experiment
    stage: str
    name: str
    set: str
    parts: Sequence[tuple[Picks, AudioSet | None]]
    """Each is used as it was recorded, or through a front end."""
    settings: object = None
    """The settings that decide what is picked."""

    @property
    def audio(self) -> list[AudioSet]:
        return [audio for _, audio in self.parts if audio]

    @property
    def inputs(self) -> list[Target]:
        """What `utterances` needs."""
        return [audio.target for audio in self.audio]

    @property
    def cuts(self) -> list[Cut]:
        return [cut for picks, _ in self.parts for cut, _ in picks()]

    @property
    def seconds(self) -> float:
        return sum(cut.seconds for cut in self.cuts)

    def utterances(self) -> list[Utterance]:
        found: dict[str, Utterance] = {}
        for n, (picks, audio) in enumerate(self.parts, 1):
            own = audio.utterances() if audio else [cut.recorded(d) for cut, d in picks() if cut.span.size]
            if len(self.audio) > 1:  # they may hold the same stretch of the same array, so ids must differ
                own = [replace(u, id=_numbered(u.id, n), recording=_numbered(u.recording, n)) for u in own]
            found |= {utterance.id: utterance for utterance in own}
        return list(found.values())

    @property
    def data_dir(self) -> Target:
        return self._listing(self.run.space.data / self.name, self._write)

    @property
    def manifests(self) -> Target:
        def write(folder: Path) -> None:
            write_utterance_manifests(self.utterances(), folder)

        return self._listing(self.run.space.enhanced_manifests / self.name, write)

    def _listing(self, folder: Path, write: Callable[[Path], None]) -> Target:
        """No later stage reads it. It holds absolute paths, so it is rewritten after a move."""

        def declare() -> FolderArtefact:
            audio = [(target.path, target.artefact.key) for target in self.inputs]
            key = digest(DATA_DIR_VERSION, self.run.listing_key(self.set), self.settings, audio)
            return FolderArtefact(folder, partial(write, folder), key, keep=False)

        return Target(self.stage, folder, declare, self.inputs)

    def _write(self, folder: Path) -> None:
        write_tables(folder, self.utterances())
        sizes = list({cut.segment.id: cut.span.size for cut in self.cuts if cut.is_trimmed}.values())
        if sizes and self.stage == "prepare":  # it is the same for every front end, so it is said once
            past, fate = sizes.count(0), "dropped" if self.set == "train" else "scored as deletions"
            print(f"  {self.name}: {len(sizes) - past:,} trimmed at the end of the audio, {past:,} {fate}")


def _numbered(name: str, part: int) -> str:
    return name.replace(".ENH", f".ENH{part}")


@lru_cache(maxsize=4)
def _test_cuts(run: Experiment, set_name: str, worn: bool) -> list[tuple[Cut, int]]:
    if worn:
        return [(cut, 0) for session in run.corpus.sets[set_name] for cut in worn_cuts(session, test=True)]
    return [(cut, 0) for session in run.sessions(set_name) for cut in reference_cuts(session)]


def _through(
    frontend: str,
    run: Experiment,
    stage: str,
    name: str,
    set_name: str,
    picks: Picks,
    inputs: Sequence[Target] = (),
) -> AudioSet:
    if folder := supplied_folder(frontend):
        return SuppliedSet(run, stage, name, set_name, picks, inputs, folder)
    return EnhancedSet(run, stage, name, set_name, picks, inputs, run.catalogue.chain(frontend))


def evaluation_set(run: Experiment, set_name: str, frontend: str) -> DataSet:
    """Every segment, on its talker's own microphone or on its reference array.

    Only the reference says who wears which microphone, so the worn ones always have its segments.
    """
    name, stage = (
        f"{set_name}_{frontend_label(frontend)}",
        "prepare" if frontend in (WORN, "raw") else "enhance",
    )
    inputs = []
    if frontend != WORN and (source := run.segment_sources.get(set_name)):
        name, inputs = f"{name}_{source.kind}", source.targets
    picks = partial(_test_cuts, run, set_name, frontend == WORN)
    audio = _through(frontend, run, stage, name, set_name, picks, inputs) if frontend != WORN else None
    return DataSet(run, stage, name, set_name, [(picks, audio)])


def _seconds(moment: Moment, duration: float) -> float:
    if isinstance(moment, str):
        return duration * float(moment.rstrip("%")) / 100
    return duration + moment if moment < 0 else moment


def _candidates(part: MixPart, sessions: Sequence[Session]) -> Iterator[Cut]:
    present = {array for session in sessions for array in session.arrays}
    if part.arrays and not present.intersection(part.arrays):
        raise unknown("array in a training mix:", part.arrays[0], present)
    for session in sessions:
        if part.device == "worn":
            cuts = worn_cuts(session)
        else:
            arrays = part.arrays or sorted(session.arrays)
            cuts = [cut for array in arrays for cut in array_cuts(session, array)]
        for cut in cuts:
            duration, start = cut.audio.seconds, cut.span.start / cut.audio.rate
            if cut.span.size and _seconds(part.start, duration) <= start < _seconds(part.end, duration):
                yield cut


def _shuffled_by_block(cuts: Sequence[Cut], rng: np.random.Generator) -> list[int]:
    """The cuts' indices, with the blocks in random order and each block's cuts together."""
    blocks = defaultdict(list)
    for index, cut in enumerate(cuts):
        middle = (cut.span.start + cut.span.stop) / (2 * cut.audio.rate)
        blocks[cut.segment.session, cut.device, middle // DRAWN_SECONDS].append(index)
    members = list(blocks.values())
    return [index for block in rng.permutation(len(members)) for index in members[block]]


def draw(
    part: MixPart, sessions: Sequence[Session], every_channel: bool, seed: int, by_block: bool = False
) -> list[tuple[Cut, int]]:
    """The part's cuts, each with a channel. `by_block` is for a front end, so each cut has one channel."""
    cuts, rng = list(_candidates(part, sessions)), np.random.default_rng(seed)
    starts = np.cumsum([0, *(cut.channels if every_channel else 1 for cut in cuts)])
    transcribed = sum(len(session.transcript) for session in sessions)
    wanted = round(part.ratio * transcribed) if part.ratio else part.count or starts[-1]
    shuffled = _shuffled_by_block(cuts, rng) if by_block else rng.permutation(starts[-1])
    picks = np.sort(shuffled[:wanted])
    owners = np.searchsorted(starts, picks, side="right") - 1
    return [(cuts[owner], int(pick - starts[owner])) for owner, pick in zip(owners, picks, strict=True)]


def training_mix(run: Experiment, stage: str, name: str) -> DataSet:
    mix, seed, parts = run.recipe.mixes[name], run.recipe.kaldi.seed, []
    for n, part in enumerate(mix, 1):
        chain = None if supplied_folder(part.frontend) else run.catalogue.chain(part.frontend)
        is_raw, separates = bool(chain and not chain.links), bool(chain and chain.separates)
        picks = cache(partial(draw, part, run.corpus.sets.get("train", []), is_raw, seed, separates))
        audio = None if is_raw else _through(part.frontend, run, stage, f"train_{name}.{n}", "train", picks)
        parts.append((picks, audio))
    return DataSet(run, stage, f"train_mix_{name}", "train", parts, (mix, seed))


def enhanced_training_set(run: Experiment, frontend: str) -> DataSet:
    """Every training utterance on each of `train_arrays`, for other toolkits to train on."""
    name, part = f"train_{frontend_label(frontend)}", MixPart(device="array", arrays=run.recipe.train_arrays)
    picks = cache(partial(draw, part, run.corpus.sets.get("train", []), False, 0))
    return DataSet(
        run, "enhance", name, "train", [(picks, _through(frontend, run, "enhance", name, "train", picks))]
    )


def training_devices(run: Experiment) -> Iterator[DataSet]:
    """The training set as it was recorded: by the worn microphones, and by each array."""

    def every_channel(device: str) -> list[tuple[Cut, int]]:
        select = worn_cuts if device == WORN else partial(array_cuts, array=device)
        return [(cut, d) for session in sessions for cut in select(session) for d in range(cut.channels)]

    sessions = run.corpus.sets.get("train", [])
    arrays = sorted({array for session in sessions for array in session.arrays})
    for name in [WORN] * any(session.worn for session in sessions) + arrays:
        picks = partial(every_channel, name)
        yield DataSet(run, "prepare", f"train_{name.lower()}", "train", [(picks, None)])
