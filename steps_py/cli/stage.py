"""`chime5 stage`, which run.sh calls for each part of each stage."""

import logging
import os
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from steps_py.cli import options


@click.command("stage", hidden=True)
@click.argument("name")
@options.config
@click.option("--corpus", type=options.PATH, metavar="DIR")
@options.workdir
@click.option("--frontends", metavar="A,B+C")
@click.option("--segments", metavar="reference|auto|FILE.rttm")
@click.option("--uem", type=options.PATH, metavar="FILE")
@options.settings
@click.option("--sweep", multiple=True, metavar="NAME=A,B,C")
@click.option("--typed", multiple=True, help="Each word that run.sh was given.")
@click.option("--asr", metavar="kaldi|hf:MODEL")
@click.option("--language", metavar="CODE")
@click.option("--norm", metavar="kaldi|english|basic")
@options.channels
@click.option("--run-pipes", is_flag=True, default=None)
@click.option("--stop-stage", type=int, default=sys.maxsize)
@options.shard
@options.nj
def command(name: str, config: Path | None, workdir: Path, settings: tuple[str, ...], **given: Any) -> None:
    """Do one part of the recipe."""
    from steps_py.core.config import value_lists
    from steps_py.core.errors import unknown
    from steps_py.recipe.experiment import Experiment
    from steps_py.recipe.settings import unused_settings
    from steps_py.recipe.stages import ACTIONS, BEFORE_THE_CORPUS, fetch
    from steps_py.recipe.workspace import Workspace

    if name not in ACTIONS:
        raise unknown("part of the recipe", name, ACTIONS)
    stop_stage, norm, shard, nj = map(given.pop, ("stop_stage", "norm", "shard", "nj"))
    typed = f"{os.environ.get('CHIME5_COMMAND', './run.sh')} {shlex.join(given.pop('typed'))}".strip()
    given["sweep"] = value_lists(given["sweep"]) or None
    chosen = {key: value for key, value in given.items() if value is not None}
    chosen |= {"scoring": {"norm": norm}} if norm else {}
    space = Workspace(workdir.absolute())
    load = partial(
        Experiment.load, config, settings, chosen, space, nj, shard, stop_stage=stop_stage, command=typed
    )
    if name == "corpus":
        fetch(load(read=False))
    run = load(read=name not in BEFORE_THE_CORPUS)
    if name == "begin":
        for reason in unused_settings(run.recipe, settings):
            logging.getLogger(__name__).warning(reason)
    ACTIONS[name](run)
