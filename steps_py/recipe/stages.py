"""What run.sh can ask for. Only run.sh knows the order."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.files import STAMP, digest, gigabytes
from steps_py.frontend import cache
from steps_py.kaldi.model import open_model
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.models import KaldiModel, decode_folder, decodings, lang_folder, lang_key
from steps_py.recipe.overview import describe_corpus, overview, refuse_blank_transcripts
from steps_py.recipe.prepare import manifests, prepare
from steps_py.recipe.testsets import TestSet

if TYPE_CHECKING:
    from steps_py.scoring.results import Decoded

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
    recipe.scoring.check()
    for model in () if run.pretrained else recipe.declared.values():
        if model.external:
            open_model(model.external)
        elif recipe.language != "en":
            raise UserError(f"the recipe's lexicon is English: for '{recipe.language}', use --asr hf:MODEL")
    run.space.lock(LOCK_DESCRIPTOR, shared=run.shard is not None)
    os.write(ANSWER_DESCRIPTOR, recipe.asr.encode())


def recogniser(run: Experiment) -> None:
    """Refuse a misspelt model now, and not after the enhancement."""
    if run.pretrained and not any(decode_folder(run, run.recipe.asr).glob(f"*/{STAMP}")):
        from steps_py.scoring.pretrained import require

        require(run.pretrained, run.recipe.language)


def fetch(run: Experiment) -> None:
    """Of a corpus that is given by name, the sets that this run needs."""
    if (named := run.named) and not named.is_copy:
        if run.trains and "train" not in named.corpus.sets:
            raise UserError(
                f"{named.corpus.title} has no training set: use --asr hf:MODEL, or --stop-stage 2"
            )
        named.fetch(["train"] * run.trains + run.test_sets_of(named.corpus.sets))


def corpus(run: Experiment) -> None:
    key = digest(run.recipe.simulation)
    if not run.recipe.corpus:
        from steps_py.corpus.simulate import simulate

        simulate(run.recipe.simulation, run.simulated, run.runner)
        run.space.finish(run.simulated, key)
    describe_corpus(run)
    refuse_blank_transcripts(run)
    overview(run)


def enhance(run: Experiment) -> None:
    run.space.require(*manifests(run), 1)
    for test in run.tests:
        TestSet(run, *test).make()
    if run.shard is None:
        held = cache.usage(run.space.cache).total()
        print(f"the cache holds {gigabytes(held)}; `chime5 cache --prune` frees it")


def lang(run: Experiment) -> None:
    if all(model.external for model in run.models.values()):
        print("nothing to train")
    elif not run.space.finished(lang_folder(run), lang_key(run)):
        from steps_py.kaldi.lang import evaluate, prepare_lang

        run.space.require(*manifests(run), 1)
        prepare_lang(
            [e.text for party in run.training for e in party.entries], run.recipe.kaldi, lang_folder(run)
        )
        run.space.finish(lang_folder(run), lang_key(run))
        if "dev" in run.corpus.sets:
            fit = evaluate(
                lang_folder(run), [e.text for party in run.corpus.sets["dev"] for e in party.entries]
            )
            print(f"dev: {fit.unknown:,} of {fit.words:,} words unknown, perplexity {fit.perplexity:.1f}")


def train(stage: int, run: Experiment) -> None:
    models = [KaldiModel(run, name) for name in run.models]
    for model in sorted((m for m in models if m.stage == stage), key=lambda m: m.spec.aligner is not None):
        model.train()


def decode(run: Experiment) -> None:
    missing = [d for d in decodings(run) if not run.space.finished(d.result, d.key)]
    for decoding in missing:
        print(f"decoding {decoding.test.name} with {decoding.model.name}", flush=True)
        decoding.hypotheses()
        run.space.finish(decoding.result, decoding.key)


def _results(run: Experiment) -> Iterator["Decoded"]:
    from steps_py.scoring.results import Decoded, Reference

    for decoding in decodings(run):
        test = decoding.test
        references = [
            Reference(
                s.entry.id, s.entry.words, s.party, s.entry.location, s.entry.overlap, test.utterance(s)
            )
            for s in test.segments
        ]
        seconds = sum(
            max(a.length / a.rate for a in party.arrays.values()) for party in run.corpus.sets[test.set]
        )
        cost = test.audio.cpu_seconds if test.audio else None
        yield Decoded(
            test.set,
            test.frontend,
            decoding.model.name,
            references,
            decoding.hypotheses(),
            cost,
            seconds,
            run.recipe.norm,
        )


def score(run: Experiment) -> None:
    from steps_py.scoring.publish import publish

    done = list(decodings(run))
    if not done:
        raise UserError("no model decodes any of these front ends")
    for decoding in done:
        run.space.require(decoding.result, decoding.key, 7)
    retrained = {name: model.retrains for name, model in run.models.items() if model.retrains}
    publish(_results(run), run.space.exp, run.description, run.recipe.scoring, retrained)


BEFORE_THE_CORPUS = ("begin", "recogniser")
"""These actions run before stage 0, which may have yet to fetch the corpus."""
ACTIONS: dict[str, Callable[[Experiment], None]] = {
    "begin": begin,
    "recogniser": recogniser,
    "corpus": corpus,
    "prepare": prepare,
    "enhance": enhance,
    "lang": lang,
    "gmm": partial(train, 4),
    "tdnn": partial(train, 5),
    "retrain": partial(train, 6),
    "decode": decode,
    "score": score,
}
