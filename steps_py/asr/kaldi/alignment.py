"""Alignment, adaptation and trees, for training and decoding. They use the links `lang` and `data`."""

import logging
from collections.abc import Mapping, Sequence

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.features import KaldiUtterance, projected
from steps_py.asr.kaldi.lang import read_symbols
from steps_py.asr.kaldi.lexicon import UNKNOWN, is_word
from steps_py.asr.kaldi.model import TrainedModel, read_phones, read_silences
from steps_py.core.errors import UserError

log = logging.getLogger(__name__)

TRANSITIONS = "--transition-scale=1.0 --self-loop-scale=0.1"
NO_TRANSITIONS = "--transition-scale=0 --self-loop-scale=0"


def write_transcripts(exp: ExpDir, jobs: Mapping[int, Sequence[KaldiUtterance]]) -> dict[str, list[int]]:
    """Write text.JOB, and return the numbers of each utterance's words by its key."""
    words = {word: n for word, n in read_symbols(exp.folder / "lang/words.txt").items() if is_word(word)}
    numbers = {}
    for job, items in jobs.items():
        for item in items:
            numbers[item.key] = [words.get(word, words[UNKNOWN]) for word in item.utterance.text.split()]
        exp.write(f"text.{job}", (f"{item.key} {' '.join(map(str, numbers[item.key]))}" for item in items))
    return numbers


def compile_graphs(tree: str, model: str, output: str, scales: str = NO_TRANSITIONS) -> str:
    return f"""compile-train-graphs --read-disambig-syms=lang/phones/disambig.int {scales}
        \\ {tree} {model} lang/L.fst ark:text.JOB {output}"""


def align(model: str, graphs: str, feats: str, output: str, beam: float, scales: str = TRANSITIONS) -> str:
    return f"""gmm-align-compiled {scales} --acoustic-scale=0.1 --beam={beam} --retry-beam={4 * beam}
        \\ {model} ark:{graphs} ark,s,cs:{feats} {output}"""


def fmllr(silences: str, weight: float, seen: tuple[str, str], model: str, feats: str, output: str) -> str:
    """A pipe's end that adapts `feats` to `model`, from posteriors that `seen` (model, features) gave."""
    return f"""weight-silence-post {weight} {silences} {seen[0]} ark:- ark:-
        | gmm-post-to-gpost {seen[0]} ark:{seen[1]} ark,s,cs:- ark:-
        | gmm-est-fmllr-gpost --spk2utt=ark:data/spk2utt.JOB {model} ark,s,cs:{feats} ark,s,cs:- ark:fmllr.JOB
        transform-feats --utt2spk=ark:data/utt2spk.JOB ark:fmllr.JOB ark:{feats} {output}"""


def adapt_to_transcripts(exp: ExpDir, gmm: TrainedModel, beam: float) -> str:
    """A script's start that makes graphs.JOB, and in feats.JOB the features adapted to our SAT model."""
    exp.link(gmm=gmm.folder)
    if not gmm.is_sat or read_phones(exp.folder / "lang") != read_phones(gmm.graph):
        raise UserError(f"{gmm.folder}: not a SAT model with this lexicon's phones; run stage 4 again")
    silences, first = read_silences(exp.folder / "lang"), ("gmm/final.alimdl", "plain.JOB")
    return f"""
        {projected("gmm/final.mat", "ark:plain.JOB")}
        {compile_graphs("gmm/tree", "gmm/final.mdl", "ark:graphs.JOB", TRANSITIONS)}
        {align(first[0], "graphs.JOB", first[1], "ark:-", beam, NO_TRANSITIONS)} | ali-to-post ark:- ark:-
            | {fmllr(silences, 0, first, "gmm/final.mdl", "plain.JOB", "ark:feats.JOB")}
        rm plain.JOB fmllr.JOB"""


def align_adapted(beam: float) -> str:
    """The line that follows `adapt_to_transcripts` to make ali.JOB."""
    return align("gmm/final.mdl", "graphs.JOB", "feats.JOB", "counted:ali.JOB", beam, NO_TRANSITIONS)


def report_lost(exp: ExpDir, lost: int, why: str = "did not align") -> None:
    """Say how many utterances training goes on without. Over a tenth is worth a warning."""
    if lost:
        total = sum(exp.sizes.values())
        level = logging.WARNING if lost > total / 10 else logging.INFO
        log.log(level, "%s: %d of %d training utterances %s, and are left out", exp.folder, lost, total, why)


def build_tree(exp: ExpDir, gather: str, leaves: int, topo: str, context: str = "") -> None:
    """Make `tree` and `0.mdl`. `gather` is a pipe in which STATS stands for acc-tree-stats."""
    program = f"acc-tree-stats {context} --ci-phones={read_silences(exp.folder / 'lang')}"
    exp.each("tree_stats", f"{gather.replace('STATS', program)} tree_stats.JOB")
    exp.run(
        "tree",
        f"""
        sum-tree-stats all_stats {exp.every("tree_stats.JOB")}
        cluster-phones {context} all_stats lang/phones/sets.int questions.int
        cat questions.int lang/phones/extra_questions.int | compile-questions {context} {topo} - questions.qst
        build-tree {context} --max-leaves={leaves} all_stats lang/phones/roots.int questions.qst {topo} tree
        gmm-init-model tree all_stats {topo} 0.mdl
        """,
    )
    exp.remove("tree_stats.*", "all_stats")


def count_leaves(exp: ExpDir) -> int:
    exp.run("leaves", "tree-info tree")
    return int((exp.folder / "log/leaves.log").read_text().split("num-pdfs")[1].split()[0])
