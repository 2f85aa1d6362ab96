"""What stage 0 prints: the corpus as it was read, what will be made and reused, and the disk needed."""

import logging
import shutil
import textwrap
from collections import defaultdict
from dataclasses import replace

import numpy as np

from steps_py.asr.kaldi.gpu import choose_device
from steps_py.asr.kaldi.tdnn import core_hours
from steps_py.core.audio import ArraySource, Source
from steps_py.core.errors import UserError
from steps_py.core.files import gigabytes, write_text
from steps_py.core.utterances import RATE
from steps_py.corpus.summary import summary
from steps_py.frontend.engine import Plan
from steps_py.recipe.enhanced import EnhancedSet
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.pipeline import Pipeline
from steps_py.recipe.target import STAGES, Target

log = logging.getLogger(__name__)

_LEAST_BLANK = 10
"""A session with this many utterances and no word lacks its transcript."""

# Bytes for each second of speech: what conf/tables.yaml leaves, with room for passing files and wider beams.
_GMM_BYTES = 10_000  # features and alignments
_TDNN_BYTES = 25_000  # features, lattices and examples, at one speed
_DECODE_BYTES = 10_000  # features and lattices


def describe_corpus(run: Experiment) -> None:
    whole = run.space.exp / "corpus.txt"
    write_text(whole, "\n".join([*summary(run.corpus, run.recipe.norm, brief=False), ""]))
    print(*summary(run.corpus, run.recipe.norm, brief=True), sep="\n")
    print(f"every session and note is in {whole}")
    print(run.description)


def refuse_blank_transcripts(run: Experiment) -> None:
    """A challenge hands out its test set with times but no words. That can be enhanced, but not scored."""
    for name in run.test_sets:
        sessions = run.corpus.sets[name]
        blank = [s for s in sessions if not any(segment.words.strip() for segment in s.transcript)]
        if len(blank) < len(sessions):  # a recording of a few utterances may well hold no speech
            blank = [session for session in blank if len(session.transcript) >= _LEAST_BLANK]
        if blank:
            fault = f"the transcript of {blank[0].name} in the {name} set holds no words"
            if run.stop_stage != STAGES["enhance"]:
                raise UserError(f"{fault}: supply them, or use --stop-stage 2 to enhance it without scoring")
            log.warning("%s, so it cannot be scored", fault)


def describe_systems(pipeline: Pipeline) -> None:
    run = pipeline.run
    for name in run.test_sets:
        if run.recipe.worn and not run.has_worn(name):
            print(f"  {name} has no worn row, as some talkers have no worn audio")
        frontends = [frontend for set_name, frontend in run.tests if set_name == name]
        print(f"front ends on {name}: {', '.join(frontends)}")
    if pipeline.models and "train" not in run.corpus.sets:
        log.warning("with no training set, this run can go as far as stage 2; --asr hf:MODEL needs none")
        return
    for name, mix in pipeline.mixes.items():
        if not mix.cuts:
            raise UserError(f"mix {name} selects no utterance of this corpus")
        print(f"mix {name}: {len(mix.cuts):,} utterances, {mix.seconds / 3600:.2f} hours")
        for n, (part, (picks, _)) in enumerate(zip(run.recipe.mixes[name], mix.parts, strict=True), 1):
            if len(picks()) < (part.count or 1):
                log.warning("mix %s, part %d: the corpus has only %d such utterances", name, n, len(picks()))
    for name, model in run.models.items():
        kaldi, mix_name = run.recipe.kaldi, model.mix + " after clean-up" * model.clean_up
        leaves = kaldi.network(model.kind).leaves if model.is_network else kaldi.gmm.leaves[-1]
        trained = "" if model.external else f"{leaves:,} leaves, trains on mix {mix_name}, "
        print(f"model {name}: {trained}decodes {len(run.tests_of(model))} of these")


def refuse_weeks_on_a_cpu(pipeline: Pipeline) -> None:
    """Training would refuse too, but only after the hours that the stages before it take."""
    run = pipeline.run
    for name, target in pipeline.models.items() if "train" in run.corpus.sets else ():
        model = run.models[name]
        if model.is_network and STAGES[model.stage] <= run.stop_stage and not target.is_reusable:
            network = run.recipe.kaldi.network(model.kind)
            choose_device(network, core_hours(network, pipeline.mixes[model.mix].seconds), run.runner)


def describe_work(pipeline: Pipeline) -> None:
    """All that depends on new work is listed as new, though it is reused if that work comes out the same."""
    run, lines = pipeline.run, defaultdict(list)
    last = max(STAGES.values()) if "train" in run.corpus.sets or not pipeline.models else STAGES["enhance"]
    targets = [target for target in pipeline.targets if STAGES[target.stage] <= last]
    for target in sorted(targets, key=lambda target: STAGES[target.stage]):
        path = target.path.parent if target.path.name in ("final", "best") else target.path
        heading = f"stage {STAGES[target.stage]} {'reuses' if target.is_reusable else 'makes'}"
        lines[f"{heading} in {path.parent.relative_to(run.space.root)}"].append(path.name)
    wrapper = textwrap.TextWrapper(110, subsequent_indent="    ", break_on_hyphens=False)
    print(*(wrapper.fill(f"{heading}: {' '.join(names)}") for heading, names in lines.items()), sep="\n")
    new = {target for target in targets if not target.is_reusable}
    if any(target.path.exists() and not target.path.is_relative_to(run.space.data) for target in new):
        print("earlier models, audio and decodes are kept beside the new ones; `chime5 cache` lists them")
    if new.intersection(pipeline.diarisations):
        paths, pipeline = {target.path for target in new}, Pipeline(replace(run, is_estimate=True))
        new = {target for target in pipeline.targets if target.path in paths}
    _describe_disk(pipeline, new)


def _shape_of(audio: Source) -> Source:
    """Silence of the same shape, to plan with. Making the real audio's key would read the whole corpus."""
    silence = np.broadcast_to(np.float32(0), (audio.channels, audio.length))
    return ArraySource(silence, audio.rate, key=audio.channel_name(0))


def _describe_disk(pipeline: Pipeline, new: set[Target]) -> None:
    """Planning the enhancement also refuses, before any work, a chain that cannot run on this corpus."""
    run, plan, exported, kaldi = pipeline.run, Plan(pipeline.run.space.cache), 0.0, 0.0
    for audio in (audio for audio in pipeline.audio if audio.target in new):
        exported += 2 * RATE * sum(cut.seconds for cut in audio.cuts) * bool(audio.files)
        if not isinstance(audio, EnhancedSet):
            continue
        for request in audio.requests.values():
            shapes = {name: _shape_of(source) for name, source in request.arrays.items()}
            plan.add(audio.chain, replace(request, arrays=shapes))
    for name in (name for name, target in pipeline.models.items() if target in new):
        model = run.models[name]
        tdnn_bytes = _TDNN_BYTES * len(run.recipe.kaldi.network(model.kind).speeds)
        kaldi += pipeline.mixes[model.mix].seconds * (tdnn_bytes if model.is_network else _GMM_BYTES)
    for test in (decoding.test for decoding in pipeline.decodings if decoding.target in new):
        kaldi += _DECODE_BYTES * test.seconds * (not run.pretrained)
    cached = sum(4 * job.samples for job in plan.jobs)
    total, free = cached + exported + kaldi, shutil.disk_usage(run.space.exp).free
    print(
        f"disk: about {gigabytes(total)} (cache {gigabytes(cached)}, audio {gigabytes(exported)},"
        f" Kaldi {gigabytes(kaldi)}); {gigabytes(free)} is free"
    )
    if total > free:
        log.warning("that may not fit: run fewer front ends at a time, with `chime5 cache --prune` between")
