"""`chime5 transcribe`."""

from pathlib import Path

import click

from steps_py.cli import options
from steps_py.cli.options import PATH
from steps_py.recipe.transcription import DEFAULT_ASR, DEFAULT_FRONTEND


@click.command("transcribe")
@options.inputs
@click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="The folder to write.")
@click.option("--rttm", type=PATH, metavar="FILE", help="Who speaks when, in place of diarisation.")
@options.speakers
@click.option(
    "--frontend", default=DEFAULT_FRONTEND, show_default=True, metavar="CHAIN", help="Steps joined by +."
)
@click.option("--asr", metavar="hf:MODEL", help=f"The recogniser.  [default: {DEFAULT_ASR}]")
@click.option("--language", metavar="CODE", help="Of the speech, for Whisper.  [default: en]")
@options.channels
@options.devices
@options.session
@options.settings
@options.config
@options.bits
@options.cache
@options.nj
def command(
    inputs: tuple[Path, ...],
    output: Path,
    rttm: Path | None,
    speakers: int | None,
    frontend: str,
    asr: str | None,
    language: str | None,
    channels: str | None,
    arrays: int | None,
    session: str | None,
    settings: tuple[str, ...],
    config: Path | None,
    bits: str,
    cache: Path | None,
    nj: int | None,
) -> None:
    """Find who said what: diarise, separate the talkers, and recognise.

    IN... is a multi-channel file, a file for each channel, or the files of several devices, which need not
    have been started together. Times are on the first device's clock.

    DIR gets transcript.json (SegLST), .stm, .srt and .txt, speakers.rttm, and tracks/SPEAKER.wav.
    """
    from steps_py.frontend.engine import Engine
    from steps_py.recipe.own_arrays import open_arrays
    from steps_py.recipe.transcription.files import Inputs, transcribe_files
    from steps_py.recipe.transcription.settings import frontend_chain, load_settings
    from steps_py.recipe.transcription.transcriber import Transcriber, pretrained_recogniser

    if rttm and speakers:
        raise click.UsageError("--speakers would be ignored, as --rttm says who speaks")
    chosen, catalogue, diarisation = load_settings(config, settings, channels, speakers)
    audio = Inputs(inputs, open_arrays(inputs, arrays, chosen.channels), session)
    chain = frontend_chain(catalogue, frontend, len(audio.arrays))
    configured_asr = DEFAULT_ASR if chosen.asr == "kaldi" else chosen.asr
    language = language or chosen.language
    recogniser = pretrained_recogniser(asr or configured_asr, chosen.device, language, chosen.quantise)
    transcriber = Transcriber(chain, recogniser, Engine(chosen.runner(nj), chosen.device, cache))
    transcribe_files(audio, output, rttm or diarisation, transcriber, options.SUBTYPES[bits])
