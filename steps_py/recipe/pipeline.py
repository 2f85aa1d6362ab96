"""All the targets of a run, from the data dirs to the decodes, and what each is made from."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from steps_py.asr.kaldi.clean_up import cleaned, declare_clean_up
from steps_py.asr.kaldi.decode import KaldiRecogniser
from steps_py.asr.kaldi.gmm import declare_gmm
from steps_py.asr.kaldi.lang import declare_lang, evaluate
from steps_py.asr.kaldi.model import FINAL, open_model
from steps_py.asr.kaldi.phases import Training
from steps_py.asr.kaldi.tdnn import declare_tdnn
from steps_py.asr.pretrained.decode import PretrainedRecogniser
from steps_py.asr.recogniser import Recogniser
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.files import model_label
from steps_py.core.keys import digest
from steps_py.corpus import manifests
from steps_py.recipe import upgrade
from steps_py.recipe.datasets import (
    DataSet,
    enhanced_training_set,
    evaluation_set,
    training_devices,
    training_mix,
)
from steps_py.recipe.experiment import Experiment, split_repeat
from steps_py.recipe.settings import ModelSettings
from steps_py.recipe.target import STAGES, Target
from steps_py.scoring.normalisers import training_text
from steps_py.scoring.results import WORN


class Decoding(NamedTuple):
    """One model on one test set."""

    model: str
    frontend: str
    test: DataSet
    target: Target


def decode_folder(run: Experiment, model: str) -> Path:
    return run.space.exp / "decode" / model_label(model)


class Pipeline:
    """Nothing is read or hashed until a target is asked for."""

    def __init__(self, run: Experiment) -> None:
        self.run = run
        # Stage 1 also lists the unenhanced audio of test sets that this run leaves out.
        names = [name for name in run.corpus.sets if name != "train"]
        rows = [(name, "raw") for name in names if name in run.test_sets or run.is_complete(name)]
        rows += [(name, WORN) for name in names if run.has_worn(name)]
        self.tests = {row: evaluation_set(run, *row) for row in dict.fromkeys(rows + run.tests)}

        self.manifests = Target("prepare", run.space.data / "manifests", self._declare_manifests)
        self.lang = Target("lang", run.space.data / "lang", self._declare_lang)
        self.mixes: dict[str, DataSet] = {}
        self.models: dict[str, Target] = {}
        self.clean_ups: dict[tuple[str, str | None], Target] = {}
        trained = [(name, model) for name, model in run.models.items() if not model.external]
        for name, model in sorted(trained, key=lambda pair: (STAGES[pair[1].stage], bool(pair[1].aligner))):
            mix = self.mixes.setdefault(model.mix, training_mix(run, model.stage, model.mix))
            inputs = [self.lang, *([self.models[model.aligner]] if model.aligner else []), *mix.inputs]
            if model.clean_up:
                folder = run.space.clean_up / f"{model.mix}+{model.aligner}"
                clean_up = Target(model.stage, folder, partial(self._declare_clean_up, model, folder), inputs)
                inputs = [*inputs, self.clean_ups.setdefault((model.mix, model.aligner), clean_up)]
            final = run.space.exp / "models" / name / FINAL
            self.models[name] = Target(model.stage, final, partial(self._declare_model, model, final), inputs)

        self.decodings = [self._decoding(model, *row) for model, row in run.systems]
        handed_over = [enhanced_training_set(run, frontend) for frontend in run.recipe.train_frontends or ()]
        self.datasets = [*self.tests.values(), *handed_over, *training_devices(run), *self.mixes.values()]
        self.audio = [audio for dataset in self.datasets for audio in dataset.audio]
        self.diarisations = [target for own in run.segment_sources.values() for target in own.targets]
        self.targets = list(self.diarisations)
        self.targets += [
            target for dataset in self.datasets for target in (*dataset.inputs, dataset.data_dir)
        ]
        self.targets += [dataset.manifests for dataset in self.datasets if dataset.stage == "enhance"]
        self.targets += [self.manifests, *([self.lang] if trained else [])]
        self.targets += [*self.clean_ups.values(), *self.models.values()]
        self.targets += [decoding.target for decoding in self.decodings]

    def _declare_manifests(self) -> FolderArtefact:
        run, folder = self.run, self.manifests.path
        key = digest(manifests.VERSION, {name: run.listing_key(name) for name in run.corpus.sets})
        return FolderArtefact(folder, partial(manifests.write_manifests, run.corpus, folder), key, keep=False)

    def _declare_lang(self) -> FolderArtefact:
        self.run.require_training()
        texts = {
            name: [training_text(segment.words) for session in sessions for segment in session.transcript]
            for name, sessions in self.run.corpus.sets.items()
        }
        lang = declare_lang(texts["train"], self.run.recipe.kaldi, self.lang.path)

        def make() -> None:
            lang.make()
            if "dev" in texts:
                fit = evaluate(lang.path, texts["dev"])
                print(f"dev: {fit.unknown:,} of {fit.words:,} words unknown, perplexity {fit.perplexity:.1f}")

        return replace(lang, make=make)

    def _whole_mix(self, model: ModelSettings) -> Training:
        run, data, lang = self.run, self.mixes[model.mix].utterances(), self.lang.folder
        aligner = open_model(self.models[model.aligner].folder) if model.aligner else None
        return Training(data, lang, run.recipe.kaldi, run.space.features, run.runner, aligner)

    def _declare_clean_up(self, model: ModelSettings, folder: Path) -> FolderArtefact:
        return declare_clean_up(self._whole_mix(model), folder)

    def training(self, name: str) -> Training:
        """What a model learns from, after any clean-up."""
        model = self.run.models[name]
        training = replace(self._whole_mix(model), repeat=split_repeat(name)[1])
        if not model.clean_up:
            return training
        kept = cleaned(training.utterances, self.clean_ups[model.mix, model.aligner].folder)
        return replace(training, utterances=kept)

    def _declare_model(self, model: ModelSettings, final: Path) -> FolderArtefact:
        folder, training = final.parent, self.training(final.parent.name)
        artefact = (
            declare_tdnn(training, folder, model.kind) if model.is_network else declare_gmm(training, folder)
        )
        upgrade.adopt_model(artefact, model.kind, training)
        return artefact

    def recogniser(self, model: str) -> Recogniser:
        recipe = self.run.recipe
        if name := self.run.pretrained:
            device = recipe.device.replace("torch", "cpu")
            return PretrainedRecogniser(name, device, recipe.language, recipe.quantise)
        source = self.run.models[model].external or self.models[model].folder
        return KaldiRecogniser(open_model(source), recipe.kaldi.decode, self.run.space.features)

    def _decoding(self, model: str, set_name: str, frontend: str) -> Decoding:
        test = self.tests[set_name, frontend]
        folder = decode_folder(self.run, model) / test.name

        def declare() -> FolderArtefact:
            return self.recogniser(model).declare_decoding(test.utterances(), folder, self.run.runner)

        inputs = [*test.inputs, *([self.models[model]] if model in self.models else [])]
        return Decoding(model, frontend, test, Target("decode", folder / "best", declare, inputs))
