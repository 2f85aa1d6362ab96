"""`chime5 score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from steps_py.cli.options import PATH
from steps_py.core.errors import UserError

if TYPE_CHECKING:
    from steps_py.scoring.normalisers import Norm


@click.command("score")
@click.option(
    "--ref", required=True, type=PATH, metavar="TEXT", help="References: an id, then words, a line."
)
@click.option("--hyp", required=True, type=PATH, metavar="TEXT", help="Hypotheses, in the same form.")
@click.option(
    "--norm",
    type=click.Choice(["kaldi", "english", "basic"]),
    default="kaldi",
    show_default=True,
    help="The text normaliser, for both files.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(ref: Path, hyp: Path, norm: "Norm", as_json: bool) -> None:
    """Word error rate between two Kaldi text files.

    Every normaliser ignores case, punctuation and tags such as [noise]. `kaldi` is that of Kaldi's CHiME-5
    recipe. `english` also unifies spellings, numbers and contractions, and drops hesitations. `basic` is
    for other languages. An utterance with no hypothesis counts as deletions.
    """
    from steps_py.core.segment import Segment
    from steps_py.core.wav_scp import read_table
    from steps_py.scoring import wer

    references, hypotheses = (  # Kaldi's text files give neither speakers nor times
        [Segment("", 0, 0, words, name) for name, words in read_table(path).items()] for path in (ref, hyp)
    )
    total = wer.total(wer.score(references, hypotheses, hyp, norm))
    if total.wer is None:
        raise UserError(f"{ref}: holds no words to score")
    if as_json:
        click.echo(json.dumps(total.as_dict() | {"utterances": len(references), "norm": norm}))
    else:
        edits = f"{total.insertions} ins, {total.deletions} del, {total.substitutions} sub"
        click.echo(f"%WER {total.wer:.2f} [ {total.errors} / {total.words}, {edits} ]")
