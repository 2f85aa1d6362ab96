"""`chime5 reverb-nmf`."""

from pathlib import Path

import click

from steps_py.cli import options
from steps_py.cli.options import PATH


@click.command("reverb-nmf")
@click.option("--speech", type=PATH, metavar="DIR", help="Clean speech, in a folder for each speaker.")
@click.option(
    "--rirs", type=PATH, multiple=True, help="An impulse response, or a folder of them. Repeatable."
)
@click.option("--steady-noise", type=PATH, metavar="FILE", help="The noise of Table 1.")
@click.option("--unsteady-noise", type=PATH, metavar="FILE", help="The noise of Table 2.")
@click.option(
    "--speakers", type=click.IntRange(1), default=16, show_default=True, help="The first N are used."
)
@click.option(
    "--snr",
    type=click.IntRange(-20, 100),
    multiple=True,
    default=(10, 20),
    show_default=True,
    help="In dB. Repeatable.",
)
@click.option("--tuning", is_flag=True, help="Use the remaining speakers and other stretches of the noise.")
@click.option("-o", "--output", type=PATH, default=Path("exp/reverb_nmf"), show_default=True, metavar="DIR")
@options.nj
def command(
    speech: Path | None,
    rirs: tuple[Path, ...],
    steady_noise: Path | None,
    unsteady_noise: Path | None,
    speakers: int,
    snr: tuple[int, ...],
    tuning: bool,
    output: Path,
    nj: int | None,
) -> None:
    """Run the R-NMF paper's experiment: its CD and SRMR tables, and its figures.

    Synthetic voices, simulated rooms and simulated noise stand in for any input that is not given.
    """
    from steps_py.core.jobs import Runner, all_cores
    from steps_py.reverb_nmf.experiment import ReverbExperiment

    noises = {"steady": steady_noise, "unsteady": unsteady_noise}
    experiment = ReverbExperiment(speech, rirs, noises, speakers, tuple(sorted(set(snr))), tuning)
    click.echo(experiment.run(output, Runner(nj or all_cores())))
    click.echo(f"The tables and figures are in {output}")
