"""Training a model in phases, and making its decoding graph."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.features import Features, Split
from steps_py.asr.kaldi.model import FINAL, FORMAT, TrainedModel
from steps_py.asr.kaldi.settings import KaldiSettings
from steps_py.core.artefacts import FolderArtefact, finished_key
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.core.keys import digest
from steps_py.core.utterances import Utterance

log = logging.getLogger(__name__)


def make_graph(exp: ExpDir, *, chain: bool) -> None:
    """Make `graph` from `lang` and the folder's own `tree` and `final.mdl`."""
    (exp.folder / "graph" / "phones").mkdir(parents=True, exist_ok=True)
    exp.run(
        "graph",
        f"""
        fstcomposecontext --context-size={2 if chain else 3} --central-position=1
            \\ --read-disambig-syms=lang/phones/disambig.int graph/ilabels lang/LG.fst
            | fstarcsort --sort_type=ilabel - graph/CLG.fst
        make-h-transducer --disambig-syms-out=graph/disambig.int graph/ilabels tree final.mdl graph/H.fst
        fsttablecompose graph/H.fst graph/CLG.fst | fstdeterminizestar --use-log=true
            | fstrmsymbols graph/disambig.int | fstrmepslocal | fstminimizeencoded
            | add-self-loops --self-loop-scale={1 if chain else 0.1} --reorder=true final.mdl
            | fstconvert --fst_type=const - graph/HCLG.fst
        cp lang/words.txt lang/phones.txt graph
        cp lang/phones/silence.csl graph/phones
        rm graph/ilabels graph/CLG.fst graph/H.fst graph/disambig.int
        """,
        heavy=True,
    )


@dataclass(frozen=True)
class Training:
    """What a model is trained from."""

    utterances: Sequence[Utterance]
    lang: Path
    settings: KaldiSettings
    work: Path
    """The folder for features."""
    runner: Runner
    aligner: TrainedModel | None = None
    """A GMM that aligns the utterances. A TDNN needs one, and a GMM with one skips its first two models."""
    repeat: int = 0
    """Above 0 for the further trainings of a model that has several `seeds`."""

    @property
    def seed(self) -> int:
        return self.settings.seed + self.repeat

    def features(self, config: Path) -> Features:
        return Features(self.utterances, config, self.work, repeat=self.repeat)

    @property
    def key(self) -> str:
        """Stands for the transcripts, the lang folder and the aligner. The features' key has the audio."""
        texts = [utterance.text for utterance in self.utterances]
        return digest(texts, finished_key(self.lang), self.aligner and self.aligner.key)


@dataclass(frozen=True)
class Phase:
    """A part of training, such as `tri1`. Its folder has links to the phases before it, by their names."""

    name: str
    key: str
    features: Features
    make: Callable[[ExpDir, Split], None]
    share: bool = False
    """Whether it is copied from another model that has it with the same key."""


def declare_model(
    training: Training, folder: Path, phases: Sequence[Phase], gather: Callable[[ExpDir], None]
) -> FolderArtefact:
    """The subfolder `final`. After the phases, `gather` puts the model there, and a graph is added."""
    lang, runner = training.lang, training.runner

    def train(n: int) -> None:
        log.info("Training %s", folder / phases[n].name)
        data = phases[n].features.compute(runner)
        if not data.jobs:
            raise UserError(f"{folder}: no utterance of the training set holds any sound")
        links = {name: folder / earlier.name for earlier in phases[:n] for name in (earlier.name, "previous")}
        phases[n].make(data.exp_dir(folder / phases[n].name, runner, lang=lang, **links), data)

    def finish() -> None:
        exp = ExpDir(folder / FINAL, runner)
        exp.link(lang=lang)
        exp.write("format", [FORMAT])
        exp.write("mfcc.conf", phases[-1].features.options)
        gather(exp)
        make_graph(exp, chain=(exp.folder / "frame_subsampling_factor").exists())

    parts = [
        FolderArtefact(folder / phase.name, partial(train, n), phase.key, share=phase.share)
        for n, phase in enumerate(phases)
    ]
    return FolderArtefact(folder / FINAL, finish, phases[-1].key, parts, share=True)
