"""`chime5 learn-bases`."""

from pathlib import Path

import click

from steps_py.cli.options import PATH
from steps_py.core.errors import UserError


@click.command("learn-bases")
@click.argument("inputs", metavar="IN...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE.npz", help="Where the bases go.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="rank, iterations, window_ms, hop_ms, window, accelerate, seed or most_s. Repeatable.",
)
def command(inputs: tuple[Path, ...], output: Path, settings: tuple[str, ...]) -> None:
    """Learn NMF bases from clean speech or from noise.

    IN... are audio files or folders of them; first channels are used. Give the result to a step with
    --set rnmf_nmf.speech_bases=FILE.npz or --set rnmf_nmf.noise_bases=FILE.npz.
    """
    from steps_py.core.audio import Recording
    from steps_py.core.config import assignments, parse
    from steps_py.core.devices import audio_files
    from steps_py.frontend.steps.nmf_family.bases import Learning

    learning = parse(Learning, assignments(settings))
    if output.suffix != ".npz":
        raise UserError(f"{output}: the name of a file of bases ends in .npz")
    paths = [file for path in inputs for file in (audio_files(path) if path.is_dir() else [path])]
    if not paths:
        raise UserError(f"{inputs[0]}: holds no audio files")
    sources = [Recording.open([path]) for path in paths]
    for path, source in zip(paths, sources, strict=True):
        if source.rate != sources[0].rate:
            raise UserError(f"{path}: sampled at {source.rate} Hz, but {paths[0]} at {sources[0].rate} Hz")
    learning.learn(sources, str(inputs[0])).save(output)
    seconds = min(learning.most_s, sum(source.length / source.rate for source in sources))
    click.echo(f"{output}: {learning.rank} bases from {seconds:.1f} s of audio")
