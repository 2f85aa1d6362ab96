"""`chime5 stage`, which run.sh calls for each part of each stage."""

import logging
from functools import partial
from pathlib import Path

import click

from steps_py.cli import options


@click.command("stage", hidden=True)
@click.argument("name")
@options.config
@click.option("--corpus", type=options.PATH, metavar="DIR")
@options.workdir
@click.option("--frontends", metavar="A,B+C")
@options.settings
@click.option("--asr", metavar="kaldi|hf:MODEL")
@click.option("--language", metavar="CODE")
@click.option("--norm", metavar="kaldi|english|basic")
@options.channels
@click.option("--run-pipes", is_flag=True)
@click.option("--stop-stage", type=int, default=8)
@options.shard
@options.nj
def command(
    name: str,
    config: Path | None,
    corpus: Path | None,
    workdir: Path,
    frontends: str | None,
    settings: tuple[str, ...],
    asr: str | None,
    language: str | None,
    norm: str | None,
    channels: str | None,
    run_pipes: bool,
    stop_stage: int,
    shard: slice | None,
    nj: int | None,
) -> None:
    """Do one part of the recipe."""
    from steps_py.errors import unknown
    from steps_py.recipe.experiment import Experiment
    from steps_py.recipe.settings import unused_settings
    from steps_py.recipe.stages import ACTIONS, BEFORE_THE_CORPUS, fetch
    from steps_py.recipe.workspace import Workspace

    if name not in ACTIONS:
        raise unknown("part of the recipe", name, ACTIONS)
    given: dict[str, object] = {"corpus": corpus, "frontends": frontends, "asr": asr, "language": language}
    given |= {"channels": channels, "run_pipes": run_pipes or None, "scoring": norm and {"norm": norm}}
    chosen = {key: value for key, value in given.items() if value is not None}
    space = Workspace(workdir.absolute())
    load = partial(Experiment.load, config, settings, chosen, space, nj, shard, stop_stage=stop_stage)
    if name == "corpus":
        fetch(load(read=False))
    run = load(read=name not in BEFORE_THE_CORPUS)
    if name == "begin":
        for reason in unused_settings(run.recipe, settings):
            logging.getLogger(__name__).warning(reason)
    ACTIONS[name](run)
