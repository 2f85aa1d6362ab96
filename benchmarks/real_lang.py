"""The lexicon, trigram and decoding graph of real CHiME transcripts, which need none of their audio."""

from collections import Counter
from pathlib import Path

import click

from steps_py.config import parse
from steps_py.corpus.read import read_corpus
from steps_py.corpus.select import worn_segments
from steps_py.corpus.transcripts import read_rows, to_entries
from steps_py.jobs import Runner
from steps_py.kaldi.commands import Bench
from steps_py.kaldi.gmm import train_gmm
from steps_py.kaldi.lang import evaluate, prepare_lang
from steps_py.kaldi.model import FINAL
from steps_py.kaldi.settings import KaldiSettings

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
BRIEF = {"iterations": [8, 1, 1, 1], "gaussians": [500, 1, 1, 1], "mono_utterances": 500}
"""Enough training to grow a tree, which is all that the graph needs."""


def read_texts(folder: Path) -> list[str]:
    files = sorted(folder.glob("*.json"))
    return [entry.text for path in files for entry in to_entries(read_rows(path), (), False, Counter())]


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
        prepare_lang(train, settings, lang)
        fit = evaluate(lang, dev)
        print(
            f"{vocabulary}: {fit.unknown} of {fit.words} dev words unknown ({fit.unknown_rate:.2%}), "
            f"perplexity {fit.perplexity:.1f}"
        )
    if corpus:
        parties = read_corpus(corpus, ["train"]).sets["train"]
        worn = [segment.worn() for party in parties for segment in worn_segments(party, test=False)]
        train_gmm(worn, lang, settings, out / "gmm", out / "features", Runner())
        bench = Bench(out / "gmm" / FINAL)
        bench.run("sizes", "tree-info tree\nfstinfo --test_properties=false graph/HCLG.fst")
        for line in (bench.folder / "log/sizes.log").read_text().splitlines():
            if line.startswith(("num-pdfs", "# of states", "# of arcs")):
                print(" ".join(line.split()))


if __name__ == "__main__":
    main()
