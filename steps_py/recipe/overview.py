"""What a run is about to do, and the disk that it will need."""

import logging
import shutil

from steps_py.corpus.summary import summary
from steps_py.errors import UserError
from steps_py.files import gigabytes, write_text
from steps_py.frontend.engine import Plan
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.mixes import Mix
from steps_py.recipe.testsets import TestSet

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
    print(
        *summary(run.corpus, run.recipe.norm, brief=True), f"every session and note is in {whole}", sep="\n"
    )
    print(run.description)


def refuse_blank_transcripts(run: Experiment) -> None:
    """A challenge hands out its test set with times but no words. That can be enhanced, but not scored."""
    for name in run.test_sets:
        parties = run.corpus.sets[name]
        blank = [party for party in parties if not any(entry.words.strip() for entry in party.entries)]
        if len(blank) < len(parties):  # a recording of a few utterances may well hold no speech
            blank = [party for party in blank if len(party.entries) >= _LEAST_BLANK]
        if blank:
            fault = f"the transcript of {blank[0].name} in the {name} set holds no words"
            if run.stop_stage != 2:
                raise UserError(f"{fault}: supply them, or use --stop-stage 2 to enhance it without scoring")
            log.warning("%s, so it cannot be scored", fault)


def overview(run: Experiment) -> None:
    """Planning the enhancement also refuses, before any work, a chain that cannot run on this corpus."""
    tests = [TestSet(run, *test) for test in run.tests]
    for name in dict.fromkeys(test.set for test in tests):
        if run.recipe.worn and not run.has_worn(name):
            print(f"  {name} has no worn row, as some talkers have no worn audio")
        print(f"front ends on {name}: {', '.join(test.frontend for test in tests if test.set == name)}")
    audio = [test.audio for test in tests if test.audio]
    speech = {(t.set, t.frontend): sum(s.span.size / s.audio.rate for s in t.segments) for t in tests}
    kaldi_bytes, mixes = 0.0, {name: Mix(run, name) for name in run.recipe.mixes}
    if "train" not in run.corpus.sets and any(not model.external for model in run.models.values()):
        log.warning("with no training set, this run can go as far as stage 2; --asr hf:MODEL needs none")
    for name, model in run.models.items():
        kaldi_bytes += _DECODE_BYTES * sum(speech[test] for test in run.tests_of(model))
        trained = ""
        if not model.external and "train" in run.corpus.sets:
            picks = [s for _, picks, _ in mixes[model.mix].drawn for s, _ in picks]
            seconds = sum(s.span.size / s.audio.rate for s in picks)
            audio += [part for _, _, part in mixes[model.mix].drawn if part and part not in audio]
            tdnn = _TDNN_BYTES * len(run.recipe.kaldi.tdnn.speeds)
            kaldi_bytes += seconds * (tdnn if model.kind == "tdnn" else _GMM_BYTES)
            trained = f"trains on mix {model.mix} ({len(picks):,} utterances, {seconds / 3600:.2f} hours), "
        print(f"model {name}: {trained}decodes {len(run.tests_of(model))} of these")
    plan = Plan(run.space.cache)
    for part in audio:
        part.ask(plan, part.units)
    exported = sum(part.exported_bytes for part in audio)
    total, free = plan.block_bytes + exported + kaldi_bytes, shutil.disk_usage(run.space.exp).free
    print(
        f"disk: about {gigabytes(total)} (cache {gigabytes(plan.block_bytes)}, audio {gigabytes(exported)},"
        f" Kaldi {gigabytes(kaldi_bytes)}); {gigabytes(free)} is free"
    )
    if total > free:
        log.warning("that may not fit: run fewer front ends at a time, with `chime5 cache --prune` between")
