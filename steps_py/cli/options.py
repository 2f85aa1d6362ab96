"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
SUBTYPES = {"16": "PCM_16", "24": "PCM_24", "float": "FLOAT"}
"""soundfile's name for each choice of `--bits`."""


def _shard(context: click.Context, parameter: click.Parameter, text: str | None) -> slice | None:
    if text is None:
        return None
    j, _, n = text.partition("/")
    if not (j.isdecimal() and n.isdecimal() and 1 <= int(j) <= int(n)):
        raise click.BadParameter(f"expected J/N with J from 1 to N, not '{text}'")
    return slice(int(j) - 1, None, int(n))


config = click.option("--config", type=PATH, metavar="FILE", help="A YAML file of settings.")
settings = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="One setting: wpe.taps=12. Repeatable."
)
channels = click.option("--channels", metavar="1,3-6", help="The microphones to use, counted from 1.")
nj = click.option("--nj", type=click.IntRange(1), metavar="K", help="Jobs at a time.  [default: all cores]")
shard = click.option("--shard", callback=_shard, metavar="J/N", help="Enhance only the Jth of N shares.")
workdir = click.option("--workdir", type=PATH, default=".", metavar="DIR", help="Holds data/ and exp/.")
inputs = click.argument("inputs", metavar="IN...", nargs=-1, required=True, type=PATH)
bits = click.option(
    "--bits", type=click.Choice(list(SUBTYPES)), default="16", show_default=True, help="Of the output."
)
cache = click.option(
    "--cache", type=PATH, metavar="DIR", help="Keep each step's output here for later calls."
)
speakers = click.option(
    "--speakers", type=click.IntRange(1), metavar="N", help="How many people talk.  [default: count them]"
)
devices = click.option(
    "--arrays", type=click.IntRange(1), metavar="N", help="IN... is N devices.  [default: as the files show]"
)
session = click.option(
    "--session", metavar="NAME", help="The recording's name in the output.  [default: the first file's]"
)
