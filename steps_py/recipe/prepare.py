"""Stage 1: manifests, and data dirs of the audio as recorded."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from steps_py.corpus.manifests import VERSION as MANIFESTS_VERSION
from steps_py.corpus.manifests import write_manifests
from steps_py.corpus.select import array_segments, worn_segments
from steps_py.files import build, digest
from steps_py.kaldi.datadir import write_data_dir
from steps_py.recipe.experiment import WORN, Experiment
from steps_py.recipe.testsets import TestSet
from steps_py.utterances import Utterance


def _report(name: str, counts: Counter[str]) -> None:
    for reason, count in sorted(counts.items()):
        print(f"  {name}: {count:,} {reason}")


def _worn(run: Experiment, counts: Counter[str]) -> list[Utterance]:
    segments = (s for party in run.training for s in worn_segments(party, counts, test=False))
    return [s.worn(side) for s in segments for side in range(min(2, s.audio.channels))]


def _array(array: str, run: Experiment, counts: Counter[str]) -> list[Utterance]:
    segments = (s for party in run.training for s in array_segments(party, array, counts))
    return [s.channel(channel) for s in segments for channel in range(s.audio.channels)]


def _training_dirs(run: Experiment) -> None:
    makers: dict[str, Callable[[Experiment, Counter[str]], list[Utterance]]] = {WORN: _worn}
    for array in sorted({array for party in run.training for array in party.arrays}):
        makers[array.lower()] = partial(_array, array)
    for name, make in makers.items():
        folder, counts = run.space.data / f"train_{name}", Counter[str]()
        if not run.space.finished(folder, run.key("train")) and (utterances := make(run, counts)):
            write_data_dir(folder, utterances)
            run.space.finish(folder, run.key("train"))
            _report(folder.name, counts)


def manifests(run: Experiment) -> tuple[Path, str]:
    """Their folder and key. They are made last, so they stand for the whole stage."""
    return run.space.data / "manifests", "".join(map(run.key, run.corpus.sets))


def prepare(run: Experiment) -> None:
    folder, key = manifests(run)
    tests = [name for name in run.corpus.sets if name != "train"]
    dirs = [TestSet(run, name, "raw") for name in tests if name in run.test_sets or run.is_complete(name)]
    dirs += [TestSet(run, name, WORN) for name in tests if run.has_worn(name)]
    for test in dirs:
        test.make()
        _report(test.name, test.counts)
    if "train" in run.corpus.sets:
        _training_dirs(run)
    words = [
        entry.words for parties in run.corpus.sets.values() for party in parties for entry in party.entries
    ]
    build(folder, digest(MANIFESTS_VERSION, key, words), partial(write_manifests, run.corpus, folder))
    run.space.finish(folder, key)
    print(f"data dirs and lhotse manifests are in {run.space.data}")
