"""Word errors of gss with rough guides, and with parts of it replaced by the truth.

    python -m benchmarks.separation CONFIG [ROW]...

CONFIG has a `simulation` section. Each visit to a room is separated alone, at the room's reference array.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.separation.oracles import Oracle
from benchmarks.separation.scenes import ARRAY, Scene, thinned, widened
from steps_py.asr.pretrained.decode import PretrainedRecogniser
from steps_py.core.audio import ArraySource, Source
from steps_py.core.jobs import Runner, all_cores
from steps_py.core.utterances import RATE
from steps_py.frontend.step import Context, Turn
from steps_py.recipe.settings import load_recipe
from steps_py.scoring.significance import paired_test
from steps_py.scoring.wer import Counts, count
from steps_py.simulate.plans import SessionPlan, plan_sessions
from steps_py.simulate.session import visit_rooms


@dataclass(frozen=True)
class Row:
    settings: dict[str, Any] = field(default_factory=dict)
    roughened: Callable[[list[Turn], np.random.Generator], Iterable[Turn]] | None = None
    reverberant: bool = True


UNFILTERED = {"post_filter": False}
ROWS = {
    "unfiltered": Row(UNFILTERED),
    "unfiltered_true_output_mask": Row(UNFILTERED | {"true_output_mask": True}),
    "unfiltered_true_covariances": Row(UNFILTERED | {"true_covariances": True}),
    "unfiltered_no_reverberation": Row(UNFILTERED, reverberant=False),
    "unfiltered_widened": Row(UNFILTERED, widened),
    "unfiltered_thinned": Row(UNFILTERED, thinned),
    "gss": Row(),
    "gss_widened": Row(roughened=widened),
    "gss_thinned": Row(roughened=thinned),
}


def _scenes(plan: SessionPlan) -> list[Scene]:
    return [Scene.of(visit, np.random.default_rng(0)) for visit in visit_rooms(plan)]


def _separated(row: Row, numbered: tuple[int, Scene]) -> tuple[dict[str, Source], float]:
    """The signals by `SCENE-TURN`, and the CPU seconds that they took."""
    number, scene = numbered
    if not row.reverberant:
        scene = replace(scene, mixture=np.sum([scene.noise, *scene.early], axis=0))
    turns = list(row.roughened(scene.turns, np.random.default_rng(number))) if row.roughened else scene.turns
    step, arrays = Oracle(scene=scene, **row.settings), {ARRAY: ArraySource(scene.mixture, RATE)}
    began = time.process_time()
    groups = [step.separate(arrays, group, Context()) for group in step.plan(arrays, ARRAY, turns)]
    signals = {f"{number}-{turn}": x for group in groups for turn, x in group.items()}
    return {name: ArraySource(x[None], RATE) for name, x in signals.items()}, time.process_time() - began


def _against(counts: dict[str, Counts], first: dict[str, Counts]) -> str:
    """On the turns that both rows have."""
    pairs = [(own.errors, first[name].errors, own.words) for name, own in counts.items() if name in first]
    errors, baseline, words = np.array(pairs).T
    change, p = errors.sum() - baseline.sum(), paired_test(errors, baseline, words).p
    return f"{100 * change / words.sum():+.1f} points, {change / baseline.sum():+.0%}, p = {p:.3f}"


@click.command(help=__doc__)
@click.argument("config", type=click.Path(exists=True, path_type=Path))
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--set", "set_name", type=click.Choice(["dev", "eval"]), default="eval")
@click.option("--asr", default="nvidia/parakeet-ctc-0.6b", help="A pretrained recogniser.")
@click.option("--nj", default=all_cores())
def main(config: Path, rows: tuple[str, ...], set_name: str, asr: str, nj: int) -> None:
    runner, simulation = Runner(nj), load_recipe(config, [], {})[0].simulation
    plans = [plan for plan in plan_sessions(simulation, Path()) if plan.set == set_name]
    scenes = list(enumerate(scene for visits in runner.map(_scenes, plans) for scene in visits))
    said = {f"{n}-{turn}": speech.words for n, scene in scenes for turn, speech in enumerate(scene.speeches)}
    seconds = sum(scene.mixture.shape[1] for _, scene in scenes) / RATE
    print(
        "| row | words | errors | WER % | against the first row | CPU s for 1 s |", "|---" * 6 + "|", sep="\n"
    )
    first: dict[str, Counts] = {}
    for name in rows or ROWS:
        made = runner.map(partial(_separated, ROWS[name]), scenes)
        signals = {turn: signal for own, _ in made for turn, signal in own.items()}
        heard = PretrainedRecogniser(asr).timed_words(signals, runner)
        counts = {n: count(said[n], " ".join(w.text for w in words), "english") for n, words in heard.items()}
        first, total, cpu = first or counts, sum(counts.values(), Counts()), sum(s for _, s in made) / seconds
        cells = name, total.words, total.errors, f"{total.wer:.1f}", _against(counts, first), f"{cpu:.3f}"
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
