"""Training the models that the config declares, and decoding with them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from steps_py.config import packaged
from steps_py.files import digest, read_text
from steps_py.kaldi.model import FINAL, open_model
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.mixes import Mix
from steps_py.recipe.settings import Model
from steps_py.recipe.testsets import TestSet

Hypotheses = Mapping[Any, Mapping[str, str]]
"""By LM weight and insertion penalty, or None for a pretrained recogniser; then by utterance."""


def lang_folder(experiment: Experiment) -> Path:
    return experiment.space.data / "lang"


def lang_key(experiment: Experiment) -> str:
    return digest(experiment.key("train"), experiment.recipe.kaldi.lang)


def decode_folder(experiment: Experiment, model: str) -> Path:
    return experiment.space.exp / "decode" / re.sub(r"[^\w.-]", "_", model)


@dataclass(frozen=True)
class KaldiModel:
    experiment: Experiment
    name: str

    @property
    def spec(self) -> Model:
        return self.experiment.models[self.name]

    @property
    def folder(self) -> Path:
        return self.experiment.space.exp / "models" / self.name

    @property
    def stage(self) -> int:
        return 6 if self.spec.retrains else 4 if self.spec.kind == "gmm" else 5

    @property
    def tests(self) -> list[tuple[str, str]]:
        return self.experiment.tests_of(self.spec)

    @property
    def _aligner(self) -> "KaldiModel | None":
        return KaldiModel(self.experiment, self.spec.aligner) if self.spec.aligner else None

    @cached_property
    def key(self) -> str:
        run, kaldi = self.experiment, self.experiment.recipe.kaldi
        sizes = kaldi.gmm if self.spec.kind == "gmm" else kaldi.tdnn
        mfcc = read_text(packaged("conf/mfcc.conf" if self.spec.kind == "gmm" else "conf/mfcc_hires.conf"))
        mix = Mix(run, self.spec.mix).key
        return digest(lang_key(run), mix, sizes, mfcc, self._aligner and self._aligner.key)

    def require(self) -> None:
        if not self.spec.external:
            self.experiment.space.require(self.folder / FINAL, self.key, self.stage)

    def train(self) -> None:
        run = self.experiment
        if self.spec.external or run.space.finished(self.folder / FINAL, self.key):
            return
        from steps_py.kaldi.gmm import train_gmm
        from steps_py.kaldi.tdnn import train_tdnn

        if run.shard is not None:
            Mix(run, self.spec.mix).make()
            return
        run.space.require(lang_folder(run), lang_key(run), 3)
        if self._aligner:
            self._aligner.require()
        utterances, start = Mix(run, self.spec.mix).make(), self._aligner.folder if self._aligner else None
        hours = sum(u.end - u.start for u in utterances) / 3600
        print(f"training {self.name} on {len(utterances):,} utterances, {hours:.2f} hours", flush=True)
        rest = run.recipe.kaldi, self.folder, run.space.exp / "features", run.runner
        if start and self.spec.kind == "tdnn":
            train_tdnn(utterances, start, lang_folder(run), *rest)
        else:
            train_gmm(utterances, lang_folder(run), *rest, start=start)
        run.space.finish(self.folder / FINAL, self.key)

    def decode_key(self) -> str:
        return digest(open_model(self.spec.external or self.folder).key, self.experiment.recipe.kaldi.decode)

    def decode(self, test: TestSet, folder: Path) -> Hypotheses:
        from steps_py.kaldi.decode import decode

        run, model = self.experiment, self.spec.external or self.folder
        return decode(
            model, test.utterances, run.recipe.kaldi, folder, run.space.exp / "features", run.runner
        )


@dataclass(frozen=True)
class PretrainedModel:
    experiment: Experiment

    @property
    def name(self) -> str:
        return self.experiment.recipe.asr

    @property
    def tests(self) -> list[tuple[str, str]]:
        return self.experiment.tests

    def require(self) -> None:
        """There is nothing to train."""

    def decode_key(self) -> str:
        from steps_py.scoring.decode import recogniser_key

        return recogniser_key(self.name, self.experiment.recipe.language)

    def decode(self, test: TestSet, folder: Path) -> Hypotheses:
        from steps_py.scoring.decode import decode

        run = self.experiment
        device = "cpu" if run.recipe.device == "torch" else run.recipe.device
        model = self.name.removeprefix("hf:")
        return {None: decode(model, test.utterances, folder, run.runner, device, run.recipe.language)}


@dataclass(frozen=True)
class Decoding:
    """One model on one test set."""

    model: KaldiModel | PretrainedModel
    test: TestSet

    @property
    def folder(self) -> Path:
        return decode_folder(self.test.experiment, self.model.name) / self.test.name

    @property
    def result(self) -> Path:
        """The folder that is made last."""
        return self.folder / "best" if isinstance(self.model, KaldiModel) else self.folder

    @cached_property
    def key(self) -> str:
        self.test.require()
        self.model.require()
        return digest(self.model.decode_key(), self.test.key)

    def hypotheses(self) -> Hypotheses:
        """Decode, or load what was decoded."""
        return self.model.decode(self.test, self.folder)


def decodings(experiment: Experiment) -> Iterator[Decoding]:
    """Dev before eval, and within a set model by model."""
    kaldi = [KaldiModel(experiment, name) for name in experiment.models]
    models: list[KaldiModel | PretrainedModel] = (
        [PretrainedModel(experiment)] if experiment.pretrained else [*kaldi]
    )
    tests = {test: TestSet(experiment, *test) for test in experiment.tests}
    for name in ("dev", "eval"):
        for model in models:
            yield from (Decoding(model, tests[test]) for test in model.tests if test[0] == name)
