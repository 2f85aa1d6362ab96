"""`chime5 score`."""

import json
from pathlib import Path

import click

from steps_py.cli.options import PATH
from steps_py.errors import UserError


@click.command("score")
@click.option(
    "--ref", required=True, type=PATH, metavar="TEXT", help="References: an id, then words, a line."
)
@click.option("--hyp", required=True, type=PATH, metavar="TEXT", help="Hypotheses, in the same form.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(ref: Path, hyp: Path, as_json: bool) -> None:
    """Word error rate between two Kaldi text files.

    As in Kaldi's CHiME-5 recipe, case and tags such as [noise] are ignored, and mhm, mm and mmm count
    as hmm. An utterance with no hypothesis counts as deletions.
    """
    from steps_py.scoring.wer import read_transcripts, score

    references = read_transcripts(ref)
    total = score(references, read_transcripts(hyp), hyp)
    if total.wer is None:
        raise UserError(f"{ref}: holds no words to score")
    if as_json:
        click.echo(json.dumps(total.as_dict() | {"utterances": len(references)}))
    else:
        edits = f"{total.insertions} ins, {total.deletions} del, {total.substitutions} sub"
        click.echo(f"%WER {total.wer:.2f} [ {total.errors} / {total.words}, {edits} ]")
