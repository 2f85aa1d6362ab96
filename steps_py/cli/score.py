"""`chime5 score`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from steps_py.cli.options import PATH

if TYPE_CHECKING:
    from steps_py.scoring.normalisers import Norm


@click.command("score")
@click.option("--ref", required=True, type=PATH, metavar="FILE", help="The reference.")
@click.option("--hyp", required=True, type=PATH, metavar="FILE", help="The hypothesis.")
@click.option(
    "--metric",
    type=click.Choice(["wer", "cpwer", "tcpwer", "orcwer", "der"], case_sensitive=False),
    help="[default: wer; der for RTTM]",
)
@click.option(
    "--norm",
    type=click.Choice(["kaldi", "english", "basic"]),
    default="kaldi",
    show_default=True,
    help="The text normaliser, for both files.",
)
@click.option(
    "--collar",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="tcpwer: how far a word may be off (5). der: what is left out on each side of a boundary (0.25).",
)
@click.option("--uem", type=PATH, metavar="FILE", help="Score only these parts of each session.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(
    ref: Path,
    hyp: Path,
    metric: str | None,
    norm: Norm,
    collar: float | None,
    uem: Path | None,
    as_json: bool,
) -> None:
    """Word or diarisation error rate between two files.

    Files whose names end in .stm, .json (SegLST), .ctm or .rttm have speakers and times, and can be mixed.
    Any other is Kaldi's text, with an id and then words on each line, and can only be scored by `wer`.

    `cpwer` also counts words of the wrong speaker, and `tcpwer` words at the wrong time. `orcwer` allows
    overlap but ignores speakers. `der` scores who speaks when, overlap included. Whatever the hypothesis
    lacks counts as deleted or missed.

    Every normaliser ignores case, punctuation and tags such as [noise]. `kaldi` is that of Kaldi's CHiME-5
    recipe. `english` also unifies spellings, numbers and contractions, and drops hesitations. `basic` is
    for other languages.
    """
    from steps_py.recipe.score_files import score_files

    if collar is not None and not math.isfinite(collar):
        raise click.UsageError(f"--collar takes seconds, not {collar}")
    outcome = score_files(ref, hyp, metric, norm, collar, uem)
    click.echo(json.dumps(outcome.facts) if as_json else outcome.line)
