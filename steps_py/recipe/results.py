"""The last stage: each decode beside its reference, on one clock and within the scored regions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from steps_py.core import tools
from steps_py.core.errors import UserError
from steps_py.core.keys import digest
from steps_py.core.segment import Segment
from steps_py.core.utterances import Hypotheses
from steps_py.frontend.variants import is_among
from steps_py.recipe.experiment import Experiment, split_repeat
from steps_py.recipe.frontends import describe
from steps_py.recipe.pipeline import Decoding, Pipeline
from steps_py.recipe.target import provide_all
from steps_py.report.provenance import Provenance, versions
from steps_py.report.publish import publish
from steps_py.scoring.der import DiarisedSet, score_session
from steps_py.scoring.regions import Regions, is_scored
from steps_py.scoring.results import WORN, Decoded, System
from steps_py.scoring.sessions import SessionPair, by_session, warn_of_missing


def score(run: Experiment) -> None:
    pipeline = Pipeline(run)
    if not pipeline.decodings:
        raise UserError("no model decodes any of these front ends")
    provide_all([decoding.target for decoding in pipeline.decodings], "score")
    decodes = (decoded for name in run.test_sets for decoded in _decodes(pipeline, name))
    retrained = {name: model.retrains for name, model in run.models.items() if model.retrains}
    settings = run.recipe.scoring
    if run.pretrained:  # it was not trained here, and gives the same words on every run
        settings = settings.model_copy(update={"seed_spread": 0})
    if settings.baseline not in run.frontends:  # if it was swept, its first variant stands in
        variants = (name for name in run.frontends if is_among(name, [settings.baseline]))
        settings = settings.model_copy(update={"baseline": next(variants, settings.baseline)})
    names = dict.fromkeys(decoding.frontend for decoding in pipeline.decodings)
    frontends = [describe(name, run.frontends.get(name), run.catalogue) for name in names]
    exp, runner = run.space.exp, run.runner.local
    publish(decodes, exp, run.description, settings, retrained, runner, frontends, _provenance(run))


def _provenance(run: Experiment) -> Provenance:
    sets = {}
    for name in run.test_sets:
        sessions = run.corpus.sets[name]
        transcripts = digest([session.transcript for session in sessions])
        sets[name] = {"sessions": [session.name for session in sessions], "transcripts": transcripts}
    source = str(run.recipe.corpus or "built-in")
    corpus = {"source": source, "description": run.description, "test_sets": sets}
    software = versions() | ({} if run.pretrained else {"kaldi": tools.version("kaldi")})
    return Provenance(run.command, str(Path.cwd()), run.recipe.model_dump(mode="json"), corpus, software)


def _decodes(pipeline: Pipeline, set_name: str) -> Iterator[Decoded]:
    run = pipeline.run
    source = run.segment_sources.get(set_name)
    found = source.for_scoring if source else []
    diarisation = _score_turns(run, set_name, found) if source else None
    reference = _reference(run, set_name)
    for decoding in (decoding for decoding in pipeline.decodings if decoding.test.set == set_name):
        folder, recogniser = decoding.target.path.parent, pipeline.recogniser(decoding.model)
        system = replace(_system(run, decoding), model_key=recogniser.key)
        if source:
            own = diarisation if decoding.frontend != WORN else None
            system = replace(system, metric="tcpWER", stretch_s=run.recipe.scoring.stretch_s, diarisation=own)
        hypotheses = recogniser.transcribe(decoding.test.utterances(), folder, run.runner)
        yield Decoded(system, reference, _to_score(hypotheses, {s.id: s for s in found}, run.regions))


def _system(run: Experiment, decoding: Decoding) -> System:
    test = decoding.test
    cost = test.inputs[0].artefact.build().get("cpu_seconds") if test.inputs else None
    seconds = sum(max(audio.seconds for audio in s.arrays.values()) for s in run.corpus.sets[test.set])
    model, repeat = split_repeat(decoding.model)
    system = System(test.set, decoding.frontend, model, cost, seconds, run.recipe.norm, repeat=repeat)
    return replace(system, decode_key=decoding.target.artefact.key)


def _reference(run: Experiment, set_name: str) -> list[Segment]:
    reference = []
    for session in run.corpus.sets[set_name]:
        scored = [segment for segment in session.transcript if is_scored(segment, run.regions)]
        if not scored and run.segment_sources:  # words that are heard in it then count as insertions
            scored = [Segment("", 0, 0, id=session.name, session=session.name)]
        reference += scored
    return reference


def _to_score(hypotheses: Hypotheses, retimed: Mapping[str, Segment], regions: Regions) -> Hypotheses:
    """`retimed` has, by id, the segments whose times change for scoring."""
    kept, utterances = [], []
    for n, utterance in enumerate(hypotheses.utterances):
        assert utterance.segment
        segment = retimed.get(utterance.segment.id, utterance.segment)
        if is_scored(segment, regions):
            kept.append(n)
            utterances.append(replace(utterance, segment=segment))
    words = {weights: [texts[n] for n in kept] for weights, texts in hypotheses.words.items()}
    return Hypotheses(utterances, words)


def _score_turns(run: Experiment, set_name: str, found: Sequence[Segment]) -> DiarisedSet:
    turns, stretch_s = by_session(found), run.recipe.scoring.stretch_s
    pairs = [SessionPair(s.name, s.transcript, turns.get(s.name, [])) for s in run.corpus.sets[set_name]]
    warn_of_missing(pairs, f"the segments of {set_name}")
    sessions = [score_session(pair, run.regions, stretch_s=stretch_s) for pair in pairs]
    return DiarisedSet(set_name, run.recipe.segments_kind, sessions)
