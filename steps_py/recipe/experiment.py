"""One run's options, resolved against its corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from steps_py.config import packaged
from steps_py.corpus.model import Corpus, Party
from steps_py.corpus.read import read_corpus
from steps_py.errors import UserError
from steps_py.files import digest
from steps_py.frontend.chain import Catalogue
from steps_py.jobs import Runner
from steps_py.recipe.settings import Model, Recipe, load_recipe
from steps_py.recipe.workspace import Workspace

WORN = "worn"
FULL_SIZE_HOURS = 5


@cache
def _read(path: Path) -> Corpus:
    return read_corpus(path.absolute())


def _training_hours(path: Path) -> float:
    times = (entry.time for party in _read(path).sets.get("train", []) for entry in party.entries)
    return sum(end - start for start, end in times) / 3600


@dataclass(frozen=True)
class Experiment:
    recipe: Recipe
    catalogue: Catalogue
    space: Workspace
    runner: Runner
    shard: slice | None = None

    @classmethod
    def load(
        cls,
        config: Path | None,
        lines: Sequence[str],
        options: Mapping[str, Any],
        space: Workspace,
        nj: int | None,
        shard: slice | None,
    ) -> "Experiment":
        """The default config's small models would waste a large corpus, which gets Kaldi's full sizes."""
        recipe, catalogue = load_recipe(config, lines, options)
        if config is None and recipe.corpus and _training_hours(recipe.corpus) > FULL_SIZE_HOURS:
            recipe, catalogue = load_recipe(packaged("conf/full_size.yaml"), lines, options)
        return cls(recipe, catalogue, space, recipe.runner(nj), shard)

    @property
    def simulated(self) -> Path:
        return self.space.data / "corpus"

    @cached_property
    def corpus(self) -> Corpus:
        if self.recipe.corpus:
            return _read(self.recipe.corpus)
        self.space.require(self.simulated, digest(self.recipe.simulation), 0)
        return read_corpus(self.simulated)

    @property
    def training(self) -> list[Party]:
        if "train" not in self.corpus.sets:
            raise UserError("the corpus has no training set: use --asr hf:MODEL, or --stop-stage 2")
        return self.corpus.sets["train"]

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {}

    def key(self, name: str) -> str:
        """Changes with a set's audio or transcripts."""
        if name not in self._keys:
            self._keys[name] = digest(self.training if name == "train" else self.corpus.sets[name])
        return self._keys[name]

    @property
    def pretrained(self) -> str | None:
        return self.recipe.asr.removeprefix("hf:") if self.recipe.asr != "kaldi" else None

    @property
    def frontends(self) -> list[str]:
        """Without `worn`, which is a microphone and not a chain."""
        return [name for name in self.recipe.frontends if name != WORN]

    def has_worn(self, name: str) -> bool:
        return all(e.speaker in party.worn for party in self.corpus.sets[name] for e in party.entries)

    def is_complete(self, name: str) -> bool:
        """Whether every utterance of a test set has its reference array on disk."""
        return all(e.ref in party.arrays for party in self.corpus.sets[name] for e in party.entries)

    @cached_property
    def tests(self) -> list[tuple[str, str]]:
        """Each test set and front end that gets a row, dev first."""
        sets = [name for name in ("dev", "eval") if name in self.recipe.sets and name in self.corpus.sets]
        if not sets:
            has = ", ".join(self.corpus.sets)
            raise UserError(
                f"`sets` names {', '.join(self.recipe.sets) or 'nothing'}, but the corpus has {has}"
            )
        rows: list[tuple[str, str]] = []
        for name in sets:
            worn = WORN in self.recipe.frontends or (self.recipe.worn and self.has_worn(name))
            only = self.recipe.eval_frontends if name == "eval" else None
            rows += [(name, f) for f in [WORN] * worn + self.frontends if not only or f in only]
        return rows

    @cached_property
    def models(self) -> dict[str, Model]:
        """The Kaldi models that have something to decode or to align."""
        declared = {} if self.pretrained else self.recipe.declared
        used = {name for name, model in declared.items() if self.tests_of(model)}
        aligners = {declared[name].aligner for name in used}
        return {name: model for name, model in declared.items() if name in used or name in aligners}

    def tests_of(self, model: Model) -> list[tuple[str, str]]:
        return [test for test in self.tests if not model.frontends or test[1] in model.frontends]
