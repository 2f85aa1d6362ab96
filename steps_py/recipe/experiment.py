"""One run's options, resolved against its corpus."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.core.keys import digest, remember_contents_in
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SETS, Corpus, Session
from steps_py.corpus.read import keep_channels, read_corpus
from steps_py.frontend.chain import NAME, Catalogue
from steps_py.frontend.variants import is_among
from steps_py.recipe.frontends import with_variants
from steps_py.recipe.scored_regions import corpus_regions, given_regions
from steps_py.recipe.segment_source import Diarised, FromRttm, SegmentSource
from steps_py.recipe.settings import ModelSettings, Recipe, load_recipe
from steps_py.recipe.target import STAGES, Target
from steps_py.recipe.workspace import Workspace
from steps_py.report.frontends import SweepPoint
from steps_py.scoring.regions import Regions
from steps_py.scoring.results import WORN
from steps_py.simulate.build import declare_corpus

if TYPE_CHECKING:
    from steps_py.corpus.open_corpora.catalogue import NamedCorpus

WITHOUT_TRAINING = "use --asr hf:MODEL, or --stop-stage 2"
FULL_SIZE_HOURS = 5
_SEED = ".seed"


def split_repeat(model: str) -> tuple[str, int]:
    """A model's name in the config, and which of its trainings this is: `gmm.seed2` gives `gmm` and 2."""
    found = re.fullmatch(rf"({NAME}){re.escape(_SEED)}(\d+)", model)
    return (found[1], int(found[2])) if found else (model, 0)


@cache
def _read(source: Path, space: Workspace, run_pipes: bool, channels: tuple[int, ...] | None) -> Corpus:
    imports = Imports(space.exp / "imported", run_pipes)
    named = _named(source, space)
    corpus = named.read(imports) if named else read_corpus(source.absolute(), imports=imports)
    if channels:
        keep_channels(corpus, channels)
    return corpus


def _named(source: Path | None, space: Workspace) -> NamedCorpus | None:
    if not str(source).startswith("lhotse:"):
        return None
    from steps_py.corpus.open_corpora.catalogue import NamedCorpus

    return NamedCorpus.parse(str(source), space.data / "downloads")


@dataclass(frozen=True, eq=False)
class Experiment:
    recipe: Recipe
    catalogue: Catalogue
    space: Workspace
    runner: Runner
    shard: slice | None
    stop_stage: int
    command: str = ""
    """As the user typed it."""
    is_estimate: bool = False
    """For planning the disk alone: the transcript's segments stand in for those yet to be found."""

    @classmethod
    def load(
        cls,
        config: Path | None,
        lines: Sequence[str],
        options: Mapping[str, Any],
        space: Workspace,
        nj: int | None,
        shard: slice | None,
        *,
        stop_stage: int = STAGES["score"],
        command: str = "",
        read: bool = True,
    ) -> Experiment:
        """A corpus with over `FULL_SIZE_HOURS` of training speech gets Kaldi's model sizes by default.

        Without `read`, the corpus is left alone, as it may have yet to be fetched.
        """
        remember_contents_in(space.exp / ".hashes")
        recipe, catalogue = load_recipe(config, lines, options)
        run = cls(recipe, catalogue, space, recipe.runner(nj), shard, stop_stage, command)
        sessions = run.corpus.sets.get("train", []) if read and recipe.corpus else []
        if sum(s.end - s.start for session in sessions for s in session.transcript) > 3600 * FULL_SIZE_HOURS:
            recipe, catalogue = load_recipe(config, lines, options, full_size=True)
            return replace(run, recipe=recipe, catalogue=catalogue)
        return run

    @property
    def named(self) -> NamedCorpus | None:
        return _named(self.recipe.corpus, self.space)

    @cached_property
    def simulation(self) -> Target:
        folder, settings = self.space.data / "corpus", self.recipe.simulation
        present = [name for name in SETS if getattr(settings, name).parties]
        left_out = {"eval"}.difference(self.test_sets_of(present))
        return Target("corpus", folder, partial(declare_corpus, settings, folder, self.runner, left_out))

    @cached_property
    def corpus(self) -> Corpus:
        recipe = self.recipe
        if not recipe.corpus:
            self.simulation.provide()
        return _read(recipe.corpus or self.simulation.path, self.space, recipe.run_pipes, recipe.channels)

    @cached_property
    def segment_sources(self) -> dict[str, SegmentSource]:
        """By test set. It is empty if the segments are the reference's, as those of training always are."""
        recipe, sets = self.recipe, self.corpus.sets
        if recipe.segments == "auto":
            how = recipe.diarisation, self.space.diarisation, self.runner
            return {name: Diarised(name, sets[name], *how) for name in self.test_sets}
        if recipe.segments_kind == "rttm":
            return {name: FromRttm(name, sets[name], Path(recipe.segments)) for name in self.test_sets}
        return {}

    def sessions(self, set_name: str) -> list[Session]:
        """A set's sessions, with the segments that this run enhances and recognises on their arrays."""
        if source := self.segment_sources.get(set_name):
            return source.estimate if self.is_estimate else source.sessions
        return self.corpus.sets[set_name]

    @cached_property
    def regions(self) -> Regions:
        """What is scored.

        A corpus's own regions keep untranscribed speech from counting as errors. The reference's segments
        hold no such speech, so a run with them does not read those regions.
        """
        sessions = [session for name in self.test_sets for session in self.corpus.sets[name]]
        if self.recipe.uem:
            return given_regions(sessions, self.recipe.uem)
        return corpus_regions(sessions) if self.segment_sources else {}

    @property
    def description(self) -> str:
        """What a reader of the tables must know about the audio."""
        sentences = [self.corpus.description, *(self.corpus.caveats.get(name) for name in self.test_sets)]
        is_unnamed = any(name in self.corpus.without_reference for name in self.test_sets)
        if is_unnamed and self.recipe.segments == "reference":
            sentences.append("The corpus names no reference array, so each session's first is used.")
        if self.recipe.channels:
            sentences.append(f"Microphones used of each array: {', '.join(map(str, self.recipe.channels))}.")
        sentences += dict.fromkeys(own.description for own in self.segment_sources.values())
        if self.segment_sources and any(frontend == WORN for _, frontend in self.tests):
            sentences.append("The worn row alone keeps the reference's segments and speakers.")
        if self.regions:
            origin = self.recipe.uem.name if self.recipe.uem else "the corpus"
            sentences.append(f"Only the regions that {origin} gives are scored.")
        return " ".join(filter(None, sentences))

    @property
    def trains(self) -> bool:
        """Whether this run goes as far as training a model."""
        own = any(not model.external for model in self.recipe.declared.values())
        return own and not self.pretrained and self.stop_stage > STAGES["enhance"]

    def require_training(self) -> None:
        if "train" not in self.corpus.sets:
            if (named := self.named) and not named.is_copy and "train" in named.corpus.sets:
                raise UserError("the training set has not been fetched: run from --stage 0")
            raise UserError(f"the corpus has no training set: {WITHOUT_TRAINING}")

    @cached_property
    def listing_key(self) -> Callable[[str], str]:
        """For a set's name, a key that changes with its segments, or with the paths or sizes of its files."""

        def key(name: str) -> str:
            devices = [device for session in self.corpus.sets[name] for device in session.devices]
            sizes = [path.stat().st_size for _, audio in devices for path in audio.paths]
            return digest(devices, sizes, [session.segments for session in self.corpus.sets[name]])

        return cache(key)

    @property
    def pretrained(self) -> str | None:
        return self.recipe.asr.removeprefix("hf:") if self.recipe.asr != "kaldi" else None

    @cached_property
    def frontends(self) -> dict[str, SweepPoint | None]:
        """Those to compare, by name. `worn` is left out, since it is a microphone and not a front end."""
        names = [name for name in self.recipe.frontends if name != WORN]
        return with_variants(names, self.recipe.sweep, self.catalogue)

    def has_worn(self, name: str) -> bool:
        return all(s.speaker in session.worn for session in self.corpus.sets[name] for s in session.segments)

    def is_complete(self, name: str) -> bool:
        """Whether every utterance of a test set has its reference array on disk."""
        return all(s.reference_array in own.arrays for own in self.corpus.sets[name] for s in own.segments)

    def test_sets_of(self, present: Collection[str]) -> list[str]:
        """The test sets that the config asks for and that are `present`, with dev first."""
        wanted: set[str] = {*self.recipe.sets}
        if "auto" in wanted:
            wanted.add("dev" if "dev" in present else "eval")
        if sets := [name for name in SETS if name in wanted and name in present]:
            return sets
        asked = "dev or eval" if "auto" in wanted else ", ".join(self.recipe.sets) or "nothing"
        raise UserError(f"`sets` names {asked}, but the corpus has {', '.join(present)}")

    @property
    def test_sets(self) -> list[str]:
        return self.test_sets_of(self.corpus.sets)

    @cached_property
    def tests(self) -> list[tuple[str, str]]:
        """Each test set and front end that gets a row, dev first."""
        rows: list[tuple[str, str]] = []
        for name in self.test_sets:
            worn = WORN in self.recipe.frontends or (self.recipe.worn and self.has_worn(name))
            only = self.recipe.eval_frontends if name == "eval" else None
            rows += [(name, f) for f in [WORN] * worn + [*self.frontends] if not only or is_among(f, only)]
        return rows

    @cached_property
    def models(self) -> dict[str, ModelSettings]:
        """The Kaldi models that have something to decode or to align. Each of its `seeds` is a model here."""
        declared = {} if self.pretrained else self.recipe.declared
        used = {name for name, model in declared.items() if self.tests_of(model)}
        aligners = {declared[name].aligner for name in used}
        return {
            f"{name}{_SEED}{repeat}" if repeat else name: model
            for name, model in declared.items()
            for repeat in range(model.seeds if name in used else name in aligners)
        }

    def tests_of(self, model: ModelSettings) -> list[tuple[str, str]]:
        return [test for test in self.tests if not model.frontends or is_among(test[1], model.frontends)]

    @property
    def systems(self) -> list[tuple[str, tuple[str, str]]]:
        """Each model with each of the `tests` that it decodes. Dev is first, since eval takes its weights."""
        pairs = [(name, test) for name, model in self.models.items() for test in self.tests_of(model)]
        pairs += [(self.recipe.asr, test) for test in self.tests if self.pretrained]
        return sorted(pairs, key=lambda pair: pair[1][0] != "dev")
