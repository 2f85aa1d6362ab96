"""The lexicon, trigram and decoding graph of real CHiME transcripts, which need none of their audio."""

from collections import Counter
from pathlib import Path

import click

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.gmm import declare_gmm
from steps_py.asr.kaldi.lang import declare_lang, evaluate
from steps_py.asr.kaldi.model import FINAL
from steps_py.asr.kaldi.phases import Training
from steps_py.asr.kaldi.settings import KaldiSettings
from steps_py.core.config import parse
from steps_py.core.jobs import Runner
from steps_py.corpus.cuts import worn_cuts
from steps_py.corpus.read import read_corpus
from steps_py.scoring.normalisers import training_text
from steps_py.segments.transcripts import read_rows, to_segments

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
BRIEF = {"iterations": [8, 1, 1, 1], "gaussians": [500, 1, 1, 1], "mono_utterances": 500}
"""Enough training to grow a tree, which is all that the graph needs."""


def read_texts(folder: Path) -> list[str]:
    files = sorted(folder.glob("*.json"))
    return [
        training_text(segment.words)
        for path in files
        for segment in to_segments(read_rows(path), (), False, Counter())
    ]


@click.command()
@click.argument("transcriptions", type=_FOLDER)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--corpus", type=_FOLDER, help="Also build a graph, with a tree grown on this corpus.")
def main(transcriptions: Path, out: Path, corpus: Path | None) -> None:
    """Train on TRANSCRIPTIONS/train and measure on TRANSCRIPTIONS/dev, working in OUT."""
    train, dev = read_texts(transcriptions / "train"), read_texts(transcriptions / "dev")
    print(f"train: {len(train)} utterances, {sum(len(text.split()) for text in train)} words")
    for vocabulary in ("training", "cmudict"):
        settings = parse(KaldiSettings, {"lang": {"vocabulary": vocabulary}, "gmm": BRIEF})
        lang = out / vocabulary
        declare_lang(train, settings, lang).build()
        fit = evaluate(lang, dev)
        print(
            f"{vocabulary}: {fit.unknown} of {fit.words} dev words unknown ({fit.unknown / fit.words:.2%}), "
            f"perplexity {fit.perplexity:.1f}"
        )
    if corpus:
        sessions = read_corpus(corpus).sets["train"]
        worn = [cut.recorded() for session in sessions for cut in worn_cuts(session)]
        declare_gmm(Training(worn, lang, settings, out / "features", Runner()), out / "gmm").build()
        exp = ExpDir(out / "gmm" / FINAL)
        exp.run("sizes", "tree-info tree\nfstinfo --test_properties=false graph/HCLG.fst")
        for line in (exp.folder / "log/sizes.log").read_text().splitlines():
            if line.startswith(("num-pdfs", "# of states", "# of arcs")):
                print(" ".join(line.split()))


if __name__ == "__main__":
    main()
