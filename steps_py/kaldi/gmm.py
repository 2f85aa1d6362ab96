"""The GMM-HMM: monophones, triphones, LDA+MLLT, then speaker-adapted training (SAT)."""

import math
import random
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from steps_py.config import packaged
from steps_py.files import digest
from steps_py.jobs import Runner
from steps_py.kaldi import training
from steps_py.kaldi.commands import Bench
from steps_py.kaldi.features import SPLICE, Features, Split, normalised, projected
from steps_py.kaldi.lang import lang_key
from steps_py.kaldi.model import Model, Stage, open_model, read_silences, train_model
from steps_py.kaldi.settings import KaldiSettings
from steps_py.utterances import Utterance

DELTAS = f"{normalised()} | add-deltas ark:-"
LDA_DIM = 40
GROWING = 0.72
"""Gaussians are added during this share of the passes."""
ADAPTATIONS = (2 / 35, 4 / 35, 6 / 35, 12 / 35)
"""When MLLT or fMLLR is estimated again, as shares of the passes."""


@dataclass(frozen=True)
class Plan:
    """What one of the four models is made of."""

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

    bench: Bench
    plan: Plan
    model: str = "0.mdl"
    feats: str = "feats.JOB"
    ali: str = "ali0.JOB"
    matrix: str = "0.mat"

    @property
    def silences(self) -> str:
        return read_silences(self.bench.folder / "lang")

    def speech_posteriors(self) -> str:
        return f"""ali-to-post ark:{self.ali} ark:-
            | weight-silence-post 0 {self.silences} {self.model} ark:- ark:-"""

    def discard(self, name: str) -> None:
        if "/" not in name:
            self.bench.remove(name.replace("JOB", "[0-9]*"))

    def grow_tree(self) -> None:
        """Start a triphone model from the alignments of the model before."""
        gather = f"STATS previous/final.mdl ark:{self.feats} ark,s,cs:previous/ali.JOB"
        training.build_tree(self.bench, gather, self.plan.leaves, "lang/topo")
        self.model, self.ali = "0.mdl", "ali0.JOB"
        script = "convert-ali previous/final.mdl 0.mdl tree ark:previous/ali.JOB counted:ali0.JOB"
        self.bench.each("convert", script, lossy=True)
        self.bench.each("graphs", training.compile_graphs("tree", "0.mdl", "counted:graphs.JOB"))

    def realign(self, name: str) -> int:
        script = training.align(self.model, "graphs.JOB", self.feats, f"counted:{name}.JOB", self.plan.beam)
        lost = self.bench.each(name, script, lossy=True)
        self.discard(self.ali)
        self.ali = f"{name}.JOB"
        return lost

    def estimate(self, name: str, accumulate: str, options: str, output: str) -> None:
        self.bench.each(f"acc{name}", f"{accumulate} acc{name}.JOB")
        stats = self.bench.every(f"acc{name}.JOB")
        self.bench.run(f"update{name}", f"gmm-sum-accs - {stats} | gmm-est {options} {self.model} - {output}")
        self.discard(f"acc{name}.JOB")

    def train(self, realign: Collection[int] = (), adapt: Callable[[int], None] | None = None) -> None:
        plan, first = self.plan, training.count_leaves(self.bench)
        realign = realign or plan.at([(n + 1) / (plan.realignments + 0.5) for n in range(plan.realignments)])
        for n in range(plan.passes):
            if n in realign:
                self.realign(f"ali{n}")
            if adapt and n in plan.at(ADAPTATIONS):
                adapt(n)
            gaussians = round(first + (plan.gaussians - first) * min(1, n / (GROWING * plan.passes)))
            self.estimate(
                str(n),
                f"gmm-acc-stats-ali {self.model} ark:{self.feats} ark,s,cs:{self.ali}",
                f"--mix-up={gaussians} --power=0.25" + " --min-gaussian-occupancy=3" * (n == 0),
                f"{n + 1}.mdl",
            )
            self.discard(self.model)
            self.model = f"{n + 1}.mdl"
        self.bench.run("final", f"cp {self.model} final.mdl")

    def mllt(self, n: int) -> None:
        bench = self.bench
        accumulate = f"gmm-acc-mllt --rand-prune=4 {self.model} ark:{self.feats} ark,s,cs:- mllt{n}.JOB"
        bench.each(f"mllt_stats{n}", f"{self.speech_posteriors()} | {accumulate}")
        bench.run(
            f"mllt{n}",
            f"""est-mllt {n}.mllt {bench.every(f"mllt{n}.JOB")}
            gmm-transform-means {n}.mllt {self.model} {n}.mllt.mdl
            compose-transforms {n}.mllt {self.matrix} {n}.mat""",
        )
        bench.each(f"rotate{n}", f"transform-feats {n}.mllt ark:{self.feats} counted:feats{n}.JOB")
        for name in (self.model, self.feats, f"mllt{n}.JOB"):
            self.discard(name)
        self.model, self.matrix, self.feats = f"{n}.mllt.mdl", f"{n}.mat", f"feats{n}.JOB"

    def fmllr(self, n: int) -> None:
        seen = (self.model, self.feats)
        adapt = training.fmllr(self.silences, 0, seen, self.model, "plain.JOB", f"counted:feats{n}.JOB")
        self.bench.each(f"fmllr{n}", f"ali-to-post ark:{self.ali} ark:- | {adapt}")
        if n:
            self.discard(self.feats)
        self.feats = f"feats{n}.JOB"


def _mono(plan: Plan, count: int, seed: int, bench: Bench, data: Split) -> None:
    """Train on `count` of the shortest utterances, which a flat start can align, then align them all."""
    chooser, subset = random.Random(seed), {}
    for job, items in data.jobs.items():
        wanted = min(len(items), math.ceil(count * len(items) / len(data.frames)))
        shortest = sorted(items, key=lambda item: data.frames[item.key])[: math.ceil(wanted * 10 / 3)]
        subset[job] = sorted(chooser.sample(shortest, wanted), key=lambda item: item.key)
    few = replace(bench, sizes={job: len(items) for job, items in subset.items()})
    training.write_transcripts(few, subset)
    few.each("few_feats", f"{DELTAS} ark:- | subset-feats --include=text.JOB ark:- counted:few.JOB")
    few.run(
        "init",
        f"""gmm-init-mono --shared-phones=lang/phones/sets.int --train-feats=ark:few.{min(subset)}
        \\ lang/topo {3 * data.dim} 0.mdl tree""",
    )
    few.each("few_graphs", training.compile_graphs("tree", "0.mdl", "counted:graphs.JOB"))
    few.each("ali0", "align-equal-compiled ark:graphs.JOB ark,s,cs:few.JOB counted:ali0.JOB", lossy=True)
    trainer = Trainer(few, plan, feats="few.JOB")
    trainer.train([n for n in range(1, plan.passes) if n <= plan.passes / 4 or n % 2 == 0])
    training.write_transcripts(bench, data.jobs)
    bench.each("feats", f"{DELTAS} counted:feats.JOB")
    bench.each("graphs", training.compile_graphs("tree", "final.mdl", "counted:graphs.JOB"))
    replace(trainer, bench=bench, feats="feats.JOB").realign("ali")


def _triphones(plan: Plan, bench: Bench, data: Split) -> None:
    bench.each("feats", f"{DELTAS} counted:feats.JOB")
    trainer = Trainer(bench, plan)
    trainer.grow_tree()
    trainer.train()
    trainer.realign("ali")


def _realign_with(gmm: Model, beam: float, bench: Bench, data: Split) -> None:
    """Stands in for the first two models."""
    script = f"{training.adapt_to_transcripts(bench, gmm, beam)}\n{training.align_adapted(beam)}"
    bench.each("ali", script, lossy=True)
    bench.run("final", "cp gmm/final.mdl final.mdl")


def _lda_mllt(plan: Plan, bench: Bench, data: Split) -> None:
    trainer = Trainer(bench, plan, model="previous/final.mdl", ali="previous/ali.JOB")
    bench.each(
        "lda_stats",
        f"""{trainer.speech_posteriors()} | copy-post ark:- ark:post.JOB
        {normalised()} | splice-feats {SPLICE} ark:- ark:-
            | acc-lda --rand-prune=4 previous/final.mdl ark:- ark,s,cs:post.JOB lda.JOB
        rm post.JOB""",
    )
    bench.run("lda", f"est-lda --dim={LDA_DIM} 0.mat {bench.every('lda.JOB')}")
    bench.each("feats", projected("0.mat", "counted:feats.JOB"))
    trainer.grow_tree()
    trainer.train(adapt=trainer.mllt)
    bench.run("matrix", f"cp {trainer.matrix} final.mat")
    training.report_unaligned(bench, trainer.realign("ali"))


def _sat(plan: Plan, bench: Bench, data: Split) -> None:
    bench.run("matrix", "cp previous/final.mat final.mat")
    bench.each("feats", projected("final.mat", "counted:plain.JOB"))
    trainer = Trainer(bench, plan, "previous/final.mdl", "plain.JOB", "previous/ali.JOB")
    trainer.fmllr(0)
    trainer.grow_tree()
    trainer.train(adapt=trainer.fmllr)
    both = f"gmm-acc-stats-twofeats {trainer.model} ark:{trainer.feats} ark,s,cs:plain.JOB ark,s,cs:-"
    accumulate = f"ali-to-post ark:{trainer.ali} ark:- | {both}"
    trainer.estimate("_unadapted", accumulate, "--remove-low-count-gaussians=false", "final.alimdl")


def train_gmm(
    utterances: Sequence[Utterance],
    lang: Path,
    settings: KaldiSettings,
    folder: Path,
    work: Path,
    runner: Runner,
    start: Path | None = None,
) -> None:
    """Train each model in a subfolder of its own, and leave the last, with its graph, ready to decode.

    With `start`, the folder of a trained GMM, that model's alignments replace the first two models.
    """
    gmm = settings.gmm
    features = Features(utterances, packaged("conf/mfcc.conf"), work)
    sizes = zip((0, *gmm.leaves), gmm.gaussians, gmm.iterations, strict=True)
    mono, tri1, tri2, tri3 = (Plan(*size, gmm.realignments, gmm.beam) for size in sizes)
    models: dict[str, partial[None]] = {
        "mono": partial(_mono, replace(mono, realignments=0), gmm.mono_utterances, settings.seed),
        "tri1": partial(_triphones, tri1),
    }
    key = digest(features.key, [u.text for u in utterances], lang_key(lang), start and open_model(start).key)
    if start:
        models = {"ali": partial(_realign_with, open_model(start), gmm.beam)}
    models |= {"tri2": partial(_lda_mllt, tri2), "tri3": partial(_sat, tri3)}

    def make(name: str, bench: Bench, data: Split) -> None:
        training.write_transcripts(bench, data.jobs)
        models[name](bench, data)
        bench.remove("feats*.[0-9]*", "few.*", "plain.*", "graphs.*", "text.*")

    stages = []
    for name, model in models.items():
        key = digest(key, name, [part for part in model.args if not isinstance(part, Model)])
        stages.append(Stage(name, key, features, partial(make, name)))

    def gather(bench: Bench) -> None:
        for name in ("final.mdl", "final.alimdl", "final.mat", "tree"):
            shutil.copy(folder / "tri3" / name, bench.folder)
        bench.write("splice_opts", [SPLICE])

    train_model(folder, stages, lang, runner, gather)
