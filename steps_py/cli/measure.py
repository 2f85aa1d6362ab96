"""`chime5 measure`."""

import json
import logging
from pathlib import Path
from statistics import fmean

import click

from steps_py.cli.options import PATH

log = logging.getLogger(__name__)


@click.command("measure")
@click.argument("inputs", metavar="IN...", nargs=-1, required=True, type=PATH)
@click.option(
    "--ref", type=PATH, metavar="PATH", help="The clean signal, or a folder of them named like IN..., for CD."
)
@click.option("--normalised", is_flag=True, help="The normalised form of SRMR.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, an item for each file.")
def command(inputs: tuple[Path, ...], ref: Path | None, normalised: bool, as_json: bool) -> None:
    """SRMR and, given clean references, cepstral distance (CD) in dB.

    Higher SRMR and lower CD are better. First channels are measured. CD seeks no lag, so a file must be
    aligned with its reference.
    """
    rows = [_measure(path, ref / path.name if ref and ref.is_dir() else ref, normalised) for path in inputs]
    if as_json:
        click.echo(json.dumps([{"file": str(path)} | row for path, row in zip(inputs, rows, strict=True)]))
        return
    lines = list(zip(map(str, inputs), rows, strict=True))
    if len(rows) > 1:
        lines.append(("mean", {name: fmean(row[name] for row in rows) for name in rows[0]}))
    click.echo("\t".join([*rows[0], "file"]))
    for name, row in lines:
        click.echo("\t".join([*(f"{value:.3f}" for value in row.values()), name]))


def _measure(path: Path, reference: Path | None, normalised: bool) -> dict[str, float]:
    import numpy as np

    from steps_py.core.audio import Recording
    from steps_py.scoring.cd import frame_distances
    from steps_py.scoring.srmr import srmr_of

    audio = Recording.open([path])
    row = {"srmr": srmr_of(audio, str(path), normalised=normalised)}
    if reference:
        clean = Recording.open([reference])
        distances = frame_distances(clean, audio, (str(reference), str(path)))
        if clean.length != audio.length:
            gap = abs(clean.length - audio.length) / audio.rate
            log.warning("%s and %s differ in length by %.3g s: CD covers the shorter", path, reference, gap)
        row |= {"cd": float(distances.mean()), "cd_median": float(np.median(distances))}
    return row
