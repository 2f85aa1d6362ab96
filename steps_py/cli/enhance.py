"""`chime5 enhance`."""

from pathlib import Path

import click

from steps_py.cli import options
from steps_py.cli.options import PATH


@click.command("enhance")
@options.inputs
@click.option("--frontend", required=True, metavar="CHAIN", help="Steps or presets joined by +.")
@click.option(
    "-o", "--output", required=True, type=PATH, metavar="OUT", help="A file; a folder for .scp or gss."
)
@options.settings
@options.config
@options.channels
@click.option("--rttm", type=PATH, metavar="FILE", help="Who speaks when, for gss.")
@click.option("--arrays", type=click.IntRange(1), default=1, metavar="N", help="IN... is N arrays, for gss.")
@click.option("--delays", type=PATH, metavar="FILE", help="Also write the delays, as BeamformIt's .del.")
@options.bits
@options.cache
@click.option("--run-pipes", is_flag=True, help="Run the commands in a wav.scp that end with |.")
@options.shard
@options.nj
def command(
    inputs: tuple[Path, ...],
    frontend: str,
    output: Path,
    settings: tuple[str, ...],
    config: Path | None,
    channels: str | None,
    rttm: Path | None,
    arrays: int,
    delays: Path | None,
    bits: str,
    cache: Path | None,
    run_pipes: bool,
    shard: slice | None,
    nj: int | None,
) -> None:
    """Enhance your own recordings.

    IN... is a multi-channel file, a file for each channel, or a Kaldi wav.scp for a batch.
    """
    from steps_py.frontend.engine import Engine
    from steps_py.recipe.own_audio import Arguments, enhance
    from steps_py.recipe.settings import load_frontends

    implied = ["gss.arrays=all"] if arrays > 1 else []
    flags = {} if channels is None else {"channels": channels}
    chosen, catalogue = load_frontends(config, [*implied, *settings], flags)
    chain = catalogue.chain(frontend)
    catalogue.warn_of_unused([chain])
    pipes, subtype = run_pipes or chosen.run_pipes, options.SUBTYPES[bits]
    given = Arguments(chain, inputs, output, rttm, arrays, delays, pipes, shard, chosen.channels, subtype)
    enhance(given, Engine(chosen.runner(nj), chosen.device, cache))
