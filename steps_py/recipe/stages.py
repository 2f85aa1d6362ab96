"""What run.sh can ask for. Only run.sh knows the order."""

import os
from collections.abc import Callable
from functools import partial

from steps_py.asr.kaldi.model import open_model
from steps_py.core.artefacts import RECEIPT
from steps_py.core.errors import UserError
from steps_py.core.files import gigabytes, lock
from steps_py.frontend import cache
from steps_py.recipe.datasets import DataSet
from steps_py.recipe.experiment import WITHOUT_TRAINING, Experiment
from steps_py.recipe.pipeline import Pipeline, decode_folder
from steps_py.recipe.plan import describe_corpus, describe_systems, describe_work, refuse_blank_transcripts
from steps_py.recipe.target import STAGES, Target, provide_all
from steps_py.recipe.upgrade import upgrade_receipts

LOCK_DESCRIPTOR = 9
"""run.sh holds exp/.lock open here."""
ANSWER_DESCRIPTOR = 3
"""run.sh reads the recogniser here. A plugin may print anything to the standard output."""


def begin(run: Experiment) -> None:
    """Refuse bad options before any work, lock the work folder, and tell run.sh the recogniser."""
    recipe = run.recipe
    trained_on = [part.frontend for parts in recipe.mixes.values() for part in parts]
    run.catalogue.warn_of_unused([run.catalogue.chain(name) for name in (*run.frontends, *trained_on)])
    for names in (recipe.eval_frontends, *(model.frontends for model in recipe.declared.values())):
        for name in set(names or ()) - {"worn"}:
            run.catalogue.chain(name)
    recipe.scoring.read_published()
    for model in () if run.pretrained else recipe.declared.values():
        if model.external:
            open_model(model.external)
        elif recipe.language != "en":
            raise UserError(f"the recipe's lexicon is English: for '{recipe.language}', use --asr hf:MODEL")
    lock(LOCK_DESCRIPTOR, run.space.root, shared=run.shard is not None)
    upgrade_receipts(run.space)
    os.write(ANSWER_DESCRIPTOR, recipe.asr.encode())


def recogniser(run: Experiment) -> None:
    """Refuse a misspelt model now, and not after the enhancement."""
    if run.pretrained and not any(decode_folder(run, run.recipe.asr).glob(f"*/best/{RECEIPT}")):
        from steps_py.asr.pretrained.model import kind_of

        kind_of(run.pretrained, run.recipe.language)


def fetch(run: Experiment) -> None:
    """Download the sets that this run needs, if the corpus is given by name."""
    if (named := run.named) and not named.is_copy:
        if run.trains and "train" not in named.corpus.sets:
            raise UserError(f"{named.corpus.title} has no training set: {WITHOUT_TRAINING}")
        named.fetch(["train"] * run.trains + run.test_sets_of(named.corpus.sets))


def corpus(run: Experiment) -> None:
    if not run.recipe.corpus:
        run.simulation.provide("corpus")
    describe_corpus(run)
    refuse_blank_transcripts(run)
    describe_systems(pipeline := Pipeline(run))
    describe_work(pipeline)


def make(stage: str, run: Experiment) -> None:
    """Provide every target of a stage."""
    if stage in ("gmm", "tdnn", "retrain"):
        if all(model.stage != stage for model in run.recipe.declared.values()):
            return  # without reading the corpus
        if any(model.stage == stage for model in run.models.values()):
            run.require_training()
    pipeline = Pipeline(run)
    if run.shard is not None:
        for audio in pipeline.audio:
            if audio.stage == stage and not audio.target.is_reusable:
                audio.enhance_shard(run.shard)
        return
    provide_all([target for target in pipeline.targets if target.stage == stage], stage)
    if stage == "prepare":
        print(f"data dirs and lhotse manifests are in {run.space.data}")
    if stage == "enhance":
        held = cache.usage(run.space.cache).total()
        print(f"the cache holds {gigabytes(held)}; `chime5 cache --prune` frees it")


def score(run: Experiment) -> None:
    from steps_py.report.publish import publish
    from steps_py.scoring.results import Decoded, System

    pipeline = Pipeline(run)
    if not pipeline.decodings:
        raise UserError("no model decodes any of these front ends")
    provide_all([decoding.target for decoding in pipeline.decodings], "score")

    def decoded(model: str, frontend: str, test: DataSet, target: Target) -> Decoded:
        sessions = run.corpus.sets[test.set]
        reference = [segment for session in sessions for segment in session.transcript]
        hypotheses = pipeline.recogniser(model).transcribe(test.utterances(), target.path.parent, run.runner)
        cost = test.inputs[0].artefact.build()["cpu_seconds"] if test.inputs else None
        seconds = sum(max(audio.seconds for audio in session.arrays.values()) for session in sessions)
        system = System(test.set, frontend, model, cost, seconds, run.recipe.norm)
        return Decoded(system, reference, hypotheses)

    retrained = {name: model.retrains for name, model in run.models.items() if model.retrains}
    decodes = (decoded(*decoding) for decoding in pipeline.decodings)
    publish(decodes, run.space.exp, run.description, run.recipe.scoring, retrained, run.runner.local)


BEFORE_THE_CORPUS = ("begin", "recogniser")
"""These actions run before stage 0, which may have yet to fetch the corpus."""
ACTIONS: dict[str, Callable[[Experiment], None]] = {stage: partial(make, stage) for stage in STAGES}
ACTIONS |= {"begin": begin, "recogniser": recogniser, "corpus": corpus, "score": score}
