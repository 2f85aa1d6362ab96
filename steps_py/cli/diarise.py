"""`chime5 diarise`."""

from pathlib import Path

import click

from steps_py.cli import options
from steps_py.cli.options import PATH


@click.command("diarise")
@options.inputs
@click.option("-o", "--output", required=True, type=PATH, metavar="OUT.rttm", help="The file to write.")
@options.speakers
@options.channels
@options.devices
@options.session
@options.settings
@options.config
@options.nj
def command(
    inputs: tuple[Path, ...],
    output: Path,
    speakers: int | None,
    channels: str | None,
    arrays: int | None,
    session: str | None,
    settings: tuple[str, ...],
    config: Path | None,
    nj: int | None,
) -> None:
    """Find who speaks when.

    IN... is a multi-channel file, a file for each channel, or the files of several devices, which need not
    have been started together. Times are on the first device's clock.
    """
    from steps_py.recipe.own_arrays import open_arrays
    from steps_py.recipe.transcription.files import Inputs, diarise_files
    from steps_py.recipe.transcription.settings import load_settings

    chosen, catalogue, diarisation = load_settings(config, settings, channels, speakers)
    catalogue.warn_of_unused([])
    audio = Inputs(inputs, open_arrays(inputs, arrays, chosen.channels), session)
    diarise_files(audio, output, diarisation, chosen.runner(nj))
