"""The GMM-HMM: monophones, triphones, LDA+MLLT, then speaker-adapted training (SAT)."""

import math
import random
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from steps_py.asr.kaldi import alignment
from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.features import SPLICE, Features, Split, normalised, projected
from steps_py.asr.kaldi.model import TrainedModel, read_silences
from steps_py.asr.kaldi.phases import Phase, Training, declare_model
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.config import packaged
from steps_py.core.keys import digest

DELTAS = f"{normalised()} | add-deltas ark:-"
LDA_DIM = 40
GROWING = 0.72
"""Gaussians are added during this share of the passes."""
ADAPTATIONS = (2 / 35, 4 / 35, 6 / 35, 12 / 35)
"""When MLLT or fMLLR is estimated again, as shares of the passes."""


@dataclass(frozen=True)
class GmmSize:
    """The size of one of the four models, and how long it trains."""

    leaves: int
    gaussians: int
    passes: int
    realignments: int
    beam: float

    def at(self, shares: Sequence[float]) -> set[int]:
        return {max(1, round(share * self.passes)) for share in shares}


@dataclass
class Trainer:
    """Viterbi training. The fields name the newest files; each step writes under a new name."""

    exp: ExpDir
    size: GmmSize
    model: str = "0.mdl"
    feats: str = "feats.JOB"
    ali: str = "ali0.JOB"
    matrix: str = "0.mat"

    @property
    def silences(self) -> str:
        return read_silences(self.exp.folder / "lang")

    def speech_posteriors(self) -> str:
        return f"""ali-to-post ark:{self.ali} ark:-
            | weight-silence-post 0 {self.silences} {self.model} ark:- ark:-"""

    def discard(self, name: str) -> None:
        if "/" not in name:
            self.exp.remove(name.replace("JOB", "[0-9]*"))

    def grow_tree(self) -> None:
        """Start a triphone model from the alignments of the model before."""
        gather = f"STATS previous/final.mdl ark:{self.feats} ark,s,cs:previous/ali.JOB"
        alignment.build_tree(self.exp, gather, self.size.leaves, "lang/topo")
        self.model, self.ali = "0.mdl", "ali0.JOB"
        script = "convert-ali previous/final.mdl 0.mdl tree ark:previous/ali.JOB counted:ali0.JOB"
        self.exp.each("convert", script, lossy=True)
        self.exp.each("graphs", alignment.compile_graphs("tree", "0.mdl", "counted:graphs.JOB"))

    def realign(self, name: str) -> int:
        script = alignment.align(self.model, "graphs.JOB", self.feats, f"counted:{name}.JOB", self.size.beam)
        lost = self.exp.each(name, script, lossy=True)
        self.discard(self.ali)
        self.ali = f"{name}.JOB"
        return lost

    def estimate(self, name: str, accumulate: str, options: str, output: str) -> None:
        self.exp.each(f"acc{name}", f"{accumulate} acc{name}.JOB")
        stats = self.exp.every(f"acc{name}.JOB")
        self.exp.run(f"update{name}", f"gmm-sum-accs - {stats} | gmm-est {options} {self.model} - {output}")
        self.discard(f"acc{name}.JOB")

    def train(self, realign: Collection[int] = (), adapt: Callable[[int], None] | None = None) -> None:
        size, first = self.size, alignment.count_leaves(self.exp)
        realign = realign or size.at([(n + 1) / (size.realignments + 0.5) for n in range(size.realignments)])
        for n in range(size.passes):
            if n in realign:
                self.realign(f"ali{n}")
            if adapt and n in size.at(ADAPTATIONS):
                adapt(n)
            gaussians = round(first + (size.gaussians - first) * min(1, n / (GROWING * size.passes)))
            accumulate = f"gmm-acc-stats-ali {self.model} ark:{self.feats} ark,s,cs:{self.ali}"
            options = f"--mix-up={gaussians} --power=0.25" + " --min-gaussian-occupancy=3" * (n == 0)
            self.estimate(str(n), accumulate, options, f"{n + 1}.mdl")
            self.discard(self.model)
            self.model = f"{n + 1}.mdl"
        self.exp.run("final", f"cp {self.model} final.mdl")

    def mllt(self, n: int) -> None:
        exp = self.exp
        accumulate = f"gmm-acc-mllt --rand-prune=4 {self.model} ark:{self.feats} ark,s,cs:- mllt{n}.JOB"
        exp.each(f"mllt_stats{n}", f"{self.speech_posteriors()} | {accumulate}")
        exp.run(
            f"mllt{n}",
            f"""est-mllt {n}.mllt {exp.every(f"mllt{n}.JOB")}
            gmm-transform-means {n}.mllt {self.model} {n}.mllt.mdl
            compose-transforms {n}.mllt {self.matrix} {n}.mat""",
        )
        exp.each(f"rotate{n}", f"transform-feats {n}.mllt ark:{self.feats} counted:feats{n}.JOB")
        for name in (self.model, self.feats, f"mllt{n}.JOB"):
            self.discard(name)
        self.model, self.matrix, self.feats = f"{n}.mllt.mdl", f"{n}.mat", f"feats{n}.JOB"

    def fmllr(self, n: int) -> None:
        seen = (self.model, self.feats)
        adapt = alignment.fmllr(self.silences, 0, seen, self.model, "plain.JOB", f"counted:feats{n}.JOB")
        self.exp.each(f"fmllr{n}", f"ali-to-post ark:{self.ali} ark:- | {adapt}")
        if n:
            self.discard(self.feats)
        self.feats = f"feats{n}.JOB"


def _mono(size: GmmSize, count: int, seed: int, exp: ExpDir, data: Split) -> None:
    """Train on `count` of the shortest utterances, which a flat start can align, then align them all."""
    chooser, subset = random.Random(seed), {}
    for job, items in data.jobs.items():
        wanted = min(len(items), math.ceil(count * len(items) / len(data.frames)))
        shortest = sorted(items, key=lambda item: data.frames[item.key])[: math.ceil(wanted * 10 / 3)]
        subset[job] = sorted(chooser.sample(shortest, wanted), key=lambda item: item.key)
    few = replace(exp, sizes={job: len(items) for job, items in subset.items()})
    alignment.write_transcripts(few, subset)
    few.each("few_feats", f"{DELTAS} ark:- | subset-feats --include=text.JOB ark:- counted:few.JOB")
    few.run(
        "init",
        f"""gmm-init-mono --shared-phones=lang/phones/sets.int --train-feats=ark:few.{min(subset)}
        \\ lang/topo {3 * data.dim} 0.mdl tree""",
    )
    few.each("few_graphs", alignment.compile_graphs("tree", "0.mdl", "counted:graphs.JOB"))
    few.each("ali0", "align-equal-compiled ark:graphs.JOB ark,s,cs:few.JOB counted:ali0.JOB", lossy=True)
    trainer = Trainer(few, size, feats="few.JOB")
    trainer.train([n for n in range(1, size.passes) if n <= size.passes / 4 or n % 2 == 0])
    alignment.write_transcripts(exp, data.jobs)
    exp.each("feats", f"{DELTAS} counted:feats.JOB")
    exp.each("graphs", alignment.compile_graphs("tree", "final.mdl", "counted:graphs.JOB"))
    replace(trainer, exp=exp, feats="feats.JOB").realign("ali")


def _triphones(size: GmmSize, exp: ExpDir, data: Split) -> None:
    exp.each("feats", f"{DELTAS} counted:feats.JOB")
    trainer = Trainer(exp, size)
    trainer.grow_tree()
    trainer.train()
    trainer.realign("ali")


def _realign_with(gmm: TrainedModel, beam: float, exp: ExpDir, data: Split) -> None:
    """Align with an existing model, in place of training the monophone and triphone ones."""
    script = f"{alignment.adapt_to_transcripts(exp, gmm, beam)}\n{alignment.align_adapted(beam)}"
    exp.each("ali", script, lossy=True)
    exp.run("final", "cp gmm/final.mdl final.mdl")


def _lda_mllt(size: GmmSize, exp: ExpDir, data: Split) -> None:
    trainer = Trainer(exp, size, model="previous/final.mdl", ali="previous/ali.JOB")
    exp.each(
        "lda_stats",
        f"""{trainer.speech_posteriors()} | copy-post ark:- ark:post.JOB
        {normalised()} | splice-feats {SPLICE} ark:- ark:-
            | acc-lda --rand-prune=4 previous/final.mdl ark:- ark,s,cs:post.JOB lda.JOB
        rm post.JOB""",
    )
    exp.run("lda", f"est-lda --dim={LDA_DIM} 0.mat {exp.every('lda.JOB')}")
    exp.each("feats", projected("0.mat", "counted:feats.JOB"))
    trainer.grow_tree()
    trainer.train(adapt=trainer.mllt)
    exp.run("matrix", f"cp {trainer.matrix} final.mat")
    alignment.report_lost(exp, trainer.realign("ali"))


def _sat(size: GmmSize, exp: ExpDir, data: Split) -> None:
    exp.run("matrix", "cp previous/final.mat final.mat")
    exp.each("feats", projected("final.mat", "counted:plain.JOB"))
    trainer = Trainer(exp, size, "previous/final.mdl", "plain.JOB", "previous/ali.JOB")
    trainer.fmllr(0)
    trainer.grow_tree()
    trainer.train(adapt=trainer.fmllr)
    both = f"gmm-acc-stats-twofeats {trainer.model} ark:{trainer.feats} ark,s,cs:plain.JOB ark,s,cs:-"
    accumulate = f"ali-to-post ark:{trainer.ali} ark:- | {both}"
    trainer.estimate("_unadapted", accumulate, "--remove-low-count-gaussians=false", "final.alimdl")


def gmm_features(training: Training) -> Features:
    return training.features(packaged("conf/mfcc.conf"))


def declare_gmm(training: Training, folder: Path) -> FolderArtefact:
    """Four models, each in a subfolder of its own, and then the last with its graph, ready to decode."""
    gmm, features = training.settings.gmm, gmm_features(training)
    sizes = zip((0, *gmm.leaves), gmm.gaussians, gmm.iterations, strict=True)
    mono, tri1, tri2, tri3 = (GmmSize(*row, gmm.realignments, gmm.beam) for row in sizes)
    models: dict[str, partial[None]] = {
        "mono": partial(_mono, replace(mono, realignments=0), gmm.mono_utterances, training.seed),
        "tri1": partial(_triphones, tri1),
    }
    if training.aligner:
        models = {"ali": partial(_realign_with, training.aligner, gmm.beam)}
    models |= {"tri2": partial(_lda_mllt, tri2), "tri3": partial(_sat, tri3)}

    def make(name: str, exp: ExpDir, data: Split) -> None:
        alignment.write_transcripts(exp, data.jobs)
        models[name](exp, data)
        exp.remove("feats*.[0-9]*", "few.*", "plain.*", "graphs.*", "text.*")

    phases, key = [], digest(features.key, training.key)
    for name, model in models.items():
        key = digest(key, name, [part for part in model.args if not isinstance(part, TrainedModel)])
        phases.append(Phase(name, key, features, partial(make, name)))

    def gather(exp: ExpDir) -> None:
        for name in ("final.mdl", "final.alimdl", "final.mat", "tree"):
            shutil.copy(folder / "tri3" / name, exp.folder)
        exp.write("splice_opts", [SPLICE])

    return declare_model(training, folder, phases, gather)
