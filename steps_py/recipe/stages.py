"""What run.sh can ask for. Only run.sh knows the order."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from steps_py.asr.kaldi.model import open_model
from steps_py.core.artefacts import RECEIPT
from steps_py.core.errors import UserError
from steps_py.core.files import gigabytes, is_file, lock
from steps_py.frontend import cache
from steps_py.recipe import plan
from steps_py.recipe.enhanced import EnhancedSet, make_and_free_cache
from steps_py.recipe.experiment import WITHOUT_TRAINING, Experiment
from steps_py.recipe.frontends import is_chain, supplied_folder
from steps_py.recipe.pipeline import Pipeline, decode_folder
from steps_py.recipe.side_by_side import train_side_by_side
from steps_py.recipe.target import STAGES, provide_all, require_earlier_stages
from steps_py.recipe.upgrade import upgrade_receipts
from steps_py.scoring.meeting import require_meeteval
from steps_py.segments.rttm import read_rttm
from steps_py.segments.uem import read_uem

LOCK_DESCRIPTOR = 9
"""run.sh holds exp/.lock open here."""
ANSWER_DESCRIPTOR = 3
"""run.sh reads the answer of `begin` here. A plugin may print anything to the standard output."""


def begin(run: Experiment) -> None:
    """Refuse bad options before any work, lock the work folder, and tell run.sh what to install.

    The answer is two lines: the kind of segments, and the recogniser.
    """
    recipe = run.recipe
    trained_on = [part.frontend for parts in recipe.mixes.values() for part in parts]
    used = (*run.frontends, *trained_on, *(recipe.train_frontends or ()))
    run.catalogue.warn_of_unused([run.catalogue.chain(name) for name in used if is_chain(name)])
    for folder in filter(None, map(supplied_folder, used)):
        if not folder.is_dir():
            raise UserError(f"files:{folder}: no such folder")
    for names in (recipe.eval_frontends, *(model.frontends for model in recipe.declared.values())):
        for name in filter(is_chain, names or ()):
            run.catalogue.steps_of(name)
            if "@" in name:  # a misspelt variant would match no row
                run.catalogue.chain(name)
    recipe.scoring.read_published()
    if recipe.segments_kind == "rttm":
        if not is_file(recipe.segments):
            raise UserError(
                f"--segments takes reference, auto or an RTTM file; there is no '{recipe.segments}'"
            )
        read_rttm(Path(recipe.segments))
    if recipe.uem:
        read_uem(recipe.uem)
    for model in () if run.pretrained else recipe.declared.values():
        if model.external:
            open_model(model.external)
        elif recipe.language != "en":
            raise UserError(f"the recipe's lexicon is English: for '{recipe.language}', use --asr hf:MODEL")
    lock(LOCK_DESCRIPTOR, run.space.root, shared=run.shard is not None)
    upgrade_receipts(run.space)
    os.write(ANSWER_DESCRIPTOR, f"{recipe.segments_kind}\n{recipe.asr}".encode())


def recogniser(run: Experiment) -> None:
    """Refuse a misspelt model now, and not after the enhancement."""
    if run.pretrained and not any(decode_folder(run, run.recipe.asr).glob(f"*/best/{RECEIPT}")):
        from steps_py.asr.pretrained.model import kind_of

        kind_of(run.pretrained, run.recipe.language)


def scorer(run: Experiment) -> None:
    """Refuse now, and not after the decoding, if the scores cannot be computed."""
    require_meeteval()


def fetch(run: Experiment) -> None:
    """Download the sets that this run needs, if the corpus is given by name."""
    if (named := run.named) and not named.is_copy:
        if run.trains and "train" not in named.corpus.sets:
            raise UserError(f"{named.corpus.title} has no training set: {WITHOUT_TRAINING}")
        wants_training_set = run.trains or bool(run.recipe.train_frontends and "train" in named.corpus.sets)
        named.fetch(["train"] * wants_training_set + run.test_sets_of(named.corpus.sets))


def corpus(run: Experiment) -> None:
    if not run.recipe.corpus:
        run.simulation.provide("corpus")
    plan.describe_corpus(run)
    if run.recipe.train_frontends and "train" not in run.corpus.sets:
        raise UserError("train_frontends is set, but the corpus has no training set")
    for source in run.segment_sources.values():
        source.check()
    plan.refuse_blank_transcripts(run)
    plan.describe_systems(pipeline := Pipeline(run))
    plan.describe_work(pipeline)
    plan.refuse_weeks_on_a_cpu(pipeline)


def make(stage: str, run: Experiment) -> None:
    """Provide every target of a stage."""
    if stage in ("gmm", "tdnn", "retrain"):
        if all(model.stage != stage for model in run.recipe.declared.values()):
            return  # without reading the corpus
        if any(model.stage == stage for model in run.models.values()):
            run.require_training()
    pipeline = Pipeline(run)
    enhanced = [audio for audio in pipeline.audio if isinstance(audio, EnhancedSet) and audio.stage == stage]
    if run.shard is not None:
        for audio in (audio for audio in enhanced if not audio.target.is_reusable):
            audio.enhance_shard(run.shard)
        return
    targets = [target for target in pipeline.targets if target.stage == stage]
    if not run.recipe.keeps_cache:
        require_earlier_stages(targets, stage)
        make_and_free_cache(enhanced, stage)
    train_side_by_side(pipeline, stage)
    provide_all(targets, stage)
    if stage == "prepare":
        print(f"data dirs and lhotse manifests are in {run.space.data}")
    if stage == "enhance" and (held := cache.usage(run.space.cache).total()):
        print(f"the cache holds {gigabytes(held)}; `chime5 cache --prune` frees it")


def score(run: Experiment) -> None:
    from steps_py.recipe import results  # the report's libraries would slow every other stage's start

    results.score(run)


BEFORE_THE_CORPUS = ("begin", "recogniser", "scorer")
"""These actions run before stage 0, which may have yet to fetch the corpus."""
ACTIONS: dict[str, Callable[[Experiment], None]] = {stage: partial(make, stage) for stage in STAGES}
ACTIONS |= {"begin": begin, "recogniser": recogniser, "scorer": scorer, "corpus": corpus, "score": score}
