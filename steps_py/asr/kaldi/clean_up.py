"""Clean-up: decoding the training set with biased language models, to keep what its transcripts get right.

Kaldi's recipe has a stage of this kind before its chain model.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from steps_py.asr.kaldi import alignment
from steps_py.asr.kaldi.biased_lm import biased_grammar, common_words
from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.confirmed import HeardWord, confirmed_pieces
from steps_py.asr.kaldi.features import Features, KaldiUtterance
from steps_py.asr.kaldi.lang import alignment_lexicon, read_symbols
from steps_py.asr.kaldi.phases import Training
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.keys import digest
from steps_py.core.utterances import Utterance

log = logging.getLogger(__name__)

PIECES = "pieces.txt"
"""A line for each piece that is kept: the utterance's id, the start and end within it, and the words."""
GROUP_WORDS = 100
"""Utterances share a language model until they have so many words. With fewer, it would confirm anything."""
Numbered = Mapping[str, Sequence[int]]
"""The words of each utterance, by its key."""


def _groups(items: Sequence[KaldiUtterance], transcripts: Numbered) -> list[list[str]]:
    groups: list[list[str]] = []
    words = GROUP_WORDS
    for item in items:
        if words >= GROUP_WORDS:
            groups.append([])
            words = 0
        groups[-1].append(item.key)
        words += 1 + len(transcripts[item.key])
    return groups


def _compile_graphs(exp: ExpDir, jobs: Mapping[int, Sequence[KaldiUtterance]], transcripts: Numbered) -> None:
    """Make biased.JOB, a list that leads from each utterance to the graph of its group."""
    common, backoff = common_words(transcripts.values()), read_symbols(exp.folder / "lang/words.txt")["#0"]
    groups = {job: _groups(items, transcripts) for job, items in jobs.items()}

    def archive(job: int) -> Iterator[str]:
        for n, keys in enumerate(groups[job]):
            yield from (f"{n} ", *biased_grammar((transcripts[key] for key in keys), common, backoff), "")

    for job in jobs:
        exp.write(f"grammars.{job}", archive(job))
    exp.each(
        "graphs",
        f"""compile-train-graphs-fsts --read-disambig-syms=lang/phones/disambig.int {alignment.TRANSITIONS}
        \\ --batch-size=10 gmm/tree gmm/final.mdl lang/L_disambig.fst ark:grammars.JOB
        \\ ark,scp:hclg.JOB,groups.JOB""",
    )
    for job in jobs:
        where = dict(map(str.split, read_text(exp.folder / f"groups.{job}").splitlines()))
        exp.write(
            f"biased.{job}", (f"{k} {where[str(n)]}" for n, keys in enumerate(groups[job]) for k in keys)
        )


def _read_heard(exp: ExpDir) -> dict[str, list[HeardWord]]:
    """By key. An utterance that got no lattice is missing, and one in which nothing was heard is empty."""
    names = {str(n): word for word, n in read_symbols(exp.folder / "lang/words.txt").items()}
    heard: dict[str, list[HeardWord]] = defaultdict(list)
    for job in exp.sizes:
        for key, _, start, seconds, word in map(str.split, read_text(exp.folder / f"ctm.{job}").splitlines()):
            found = HeardWord(names[word], float(start), float(start) + float(seconds))
            heard[key] += [found] if word != "0" else []
    return heard


def _clean_up(training: Training, features: Features, folder: Path) -> None:
    assert training.aligner
    log.info("Cleaning up %s", folder)
    own, data = training.settings.clean_up, features.compute(training.runner)
    exp = data.exp_dir(folder, training.runner, lang=training.lang)
    transcripts = alignment.write_transcripts(exp, data.jobs)
    exp.each("adapt", alignment.adapt_to_transcripts(exp, training.aligner, training.settings.gmm.beam))
    _compile_graphs(exp, data.jobs, transcripts)
    exp.write("lexicon.int", alignment_lexicon(training.lang))
    # Of the paths that are nearly the best, the oracle takes the one that is closest to the transcript.
    exp.each(
        "decode",
        f"""gmm-latgen-faster --acoustic-scale=0.1 {own.options}
            \\ gmm/final.mdl scp:biased.JOB ark,s,cs:feats.JOB ark:-
            | lattice-oracle --write-lattices=ark:- ark:- ark,s,cs:text.JOB ark:/dev/null
            | lattice-1best --acoustic-scale=0.1 ark:- ark:-
            | lattice-align-words-lexicon lexicon.int gmm/final.mdl ark:- ark:-
            | lattice-1best ark:- counted:best.JOB
        nbest-to-ctm --print-silence=true ark:best.JOB ctm.JOB""",
        lossy=True,
    )
    heard, lines = _read_heard(exp), []
    for item in (item for items in data.jobs.values() for item in items if item.key in heard):
        said, seconds = item.utterance.text.split(), item.utterance.end - item.utterance.start
        for start, end, text in confirmed_pieces(said, heard[item.key], seconds, own.shortest_piece):
            lines.append(f"{item.utterance.id} {start:.4f} {end:.4f} {text}")
    if not lines:
        raise UserError(f"{folder}: the aligner confirms none of the transcripts")
    exp.write(PIECES, lines)
    kept, before = cleaned(training.utterances, folder), training.utterances
    hours = [sum(u.end - u.start for u in utterances) / 3600 for utterances in (kept, before)]
    words = [sum(len(u.text.split()) for u in utterances) for utterances in (kept, before)]
    log.info("%s keeps %.2f of %.2f hours, and %d of %d words", folder, *hours, *words)
    exp.remove("graphs.*", "feats.*", "grammars.*", "hclg.*", "biased.*", "best.*", "text.*")


def declare_clean_up(training: Training, folder: Path) -> FolderArtefact:
    """A folder with `PIECES`, by the judgement of the training's aligner."""
    assert training.aligner
    features, settings = training.features(training.aligner.mfcc), training.settings
    key = digest(features.key, training.key, settings.clean_up, settings.gmm.beam)
    return FolderArtefact(folder, partial(_clean_up, training, features, folder), key, needs=[PIECES])


def cleaned(utterances: Sequence[Utterance], folder: Path) -> list[Utterance]:
    """What the clean-up in `folder` has kept of these utterances."""
    whole, pieces = {utterance.id: utterance for utterance in utterances}, []
    for name, first, last, *words in map(str.split, read_text(folder / PIECES).splitlines()):
        own = whole[name]
        start, end = own.start + float(first), min(own.end, own.start + float(last))
        pieces.append(
            replace(own, id=f"{name}-{float(first):07.2f}", text=" ".join(words), start=start, end=end)
        )
    return pieces
