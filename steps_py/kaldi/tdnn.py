"""The LF-MMI TDNN: supervision from a GMM, examples, and parallel training with model averaging."""

import logging
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from steps_py.config import packaged
from steps_py.files import digest
from steps_py.jobs import Runner
from steps_py.kaldi import ivectors, network, training
from steps_py.kaldi.commands import Bench
from steps_py.kaldi.features import SPLICE, Features, Split, speaker_lines
from steps_py.kaldi.lang import lang_key
from steps_py.kaldi.model import EXTRACTOR_FILES, Model, Stage, open_model, train_model
from steps_py.kaldi.settings import KaldiSettings, TdnnSettings
from steps_py.utterances import Utterance

log = logging.getLogger(__name__)

SHIFTS = 3
"""The network gives one output for this many frames."""
SUBSAMPLING = f"--frame-subsampling-factor={SHIFTS}"
# Kaldi ignores --srand in two places. One is sharing out the gaps between an utterance's chunks. With these
# sizes, and utterances of an even number of outputs, a lone chunk has equal gaps and several have none.
SHORTEST = 102
CHUNKS = f"--num-frames=138,{SHORTEST},162 --num-frames-overlap=12"
FRAME_MULTIPLE = 2 * SHIFTS
# The other is shuffling without a buffer, so an archive is shuffled in a buffer with far more places than it.
SHUFFLE = "nnet3-chain-shuffle-egs --buffer-size=1000000"
OBJECTIVE = f"--leaky-hmm-coefficient=0.1 --l2-regularize=5e-05 --xent-regularize={network.XENT_WEIGHT}"
USE_GPU = {"auto": "optional", "wait": "wait", "never": "no"}
LDA_ARCHIVES = 10


def _supervise(bench: Bench, data: Split, gmm: Model, beam: float, lattice_beam: float, leaves: int) -> None:
    """The GMM's paths through the transcripts, and from them the tree, phone strings and numerators."""
    training.write_transcripts(bench, data.jobs)
    if lattice_beam:
        search = f"""gmm-latgen-faster --acoustic-scale=0.1 --beam={2 * beam} --lattice-beam={lattice_beam}
            \\ --max-active=7000 --word-determinize=false
            \\ gmm/final.mdl ark:graphs.JOB ark,s,cs:feats.JOB counted:lat.JOB
            lattice-best-path --acoustic-scale=0.1 ark:lat.JOB ark:/dev/null ark:ali.JOB"""
        paths = "lattice-align-phones --replace-output-symbols=true gmm/final.mdl ark:lat.JOB ark:-"
    else:
        search = training.align_adapted(beam)
        paths = "ali-to-phones --write-lengths=true gmm/final.mdl ark:ali.JOB ark:-"
    script = f"""{training.adapt_to_transcripts(bench, gmm, beam)}
        {search}
        ali-to-phones gmm/final.mdl ark:ali.JOB ark:phones.JOB
        subsample-feats --n={SHIFTS} ark:feats.JOB ark:thinned.JOB
        rm graphs.JOB feats.JOB"""
    training.report_unaligned(bench, bench.each("align", script, lossy=True))
    bench.run(
        "mono", "gmm-init-mono --shared-phones=lang/phones/sets.int lang/topo_chain 1 mono.mdl mono.tree"
    )
    gather = f"""convert-ali {SUBSAMPLING} gmm/final.mdl mono.mdl mono.tree ark:ali.JOB ark:-
        | STATS mono.mdl ark:thinned.JOB ark,s,cs:-"""
    training.build_tree(bench, gather, leaves, "lang/topo_chain", "--context-width=2 --central-position=1")
    bench.run("transitions", "copy-transition-model 0.mdl transitions.mdl")
    bench.each(
        "numerators",
        f"""{paths} | chain-get-supervision --lattice-input={str(lattice_beam > 0).lower()} {SUBSAMPLING}
        \\ --left-tolerance=5 --right-tolerance=5 tree transitions.mdl ark:- counted:numerators.JOB""",
        lossy=True,
    )
    bench.remove("lat.*", "ali.*", "thinned.*", "text.*")


def count_archives(data: Split, settings: TdnnSettings) -> int:
    return math.ceil(sum(data.frames.values()) / settings.frames_per_job)


def _make_examples(bench: Bench, data: Split, settings: TdnnSettings, seed: int) -> None:
    """The denominator graph, and shuffled archives egs.1, egs.2... of about `frames_per_job` each."""
    if short := sum(frames < SHORTEST for frames in data.frames.values()):
        log.info("%s: %d of %d utterances are too short for a chunk", bench.folder, short, len(data.frames))
    order = f"--num-extra-lm-states={settings.phone_lm_states}"
    if not settings.phone_lm_states:
        order += " --ngram-order=2 --no-prune-ngram-order=2"
    bench.run(
        "denominator",
        f"""cat {bench.every("supervision/phones.JOB")} | chain-est-phone-lm {order} ark:- phone_lm.fst
        chain-make-den-fst supervision/tree supervision/transitions.mdl phone_lm.fst den.fst normalise.fst""",
    )
    for job, items in data.jobs.items():  # short speakers show the network i-vectors of every age
        bench.write(f"pairs.{job}", speaker_lines(items, most=2))
    ivectors.extract(bench, "pairs.JOB")
    archives = range(1, count_archives(data, settings) + 1)
    left, right = (frames + SHIFTS // 2 for frames in network.context(settings.layers))
    outputs = " ".join(f"ark:part.{n}.JOB" for n in archives)
    deal = f"""nnet3-chain-get-egs {ivectors.OPTIONS} {SUBSAMPLING} --srand=SEED --compress=true
        \\ --left-context={left} --right-context={right} {CHUNKS}
        \\ normalise.fst ark:data/mfcc.JOB ark,s,cs:supervision/numerators.JOB ark:-
        | nnet3-chain-copy-egs --random=true --srand=SEED ark:- {outputs}"""
    bench.parallel("deal", {job: deal.replace("SEED", str(seed + job)) for job in bench.sizes})
    parts = {n: bench.every(f"part.{n}.JOB") for n in archives}
    shuffles = {n: f"cat {parts[n]} | {SHUFFLE} --srand={seed + n} ark:- ark:egs.{n}" for n in archives}
    bench.parallel("shuffle", shuffles)
    bench.remove("part.*", "ivectors.*", "pairs.*")


@dataclass(frozen=True)
class Round:
    """One step of parallel training."""

    visits: range
    """Each job's place in the endless sequence of archives."""
    rate: float
    """The effective rate times the number of jobs, since averaging divides by it."""


def schedule(settings: TdnnSettings, archives: int) -> list[Round]:
    total = max(1, round(settings.epochs * archives * SHIFTS))
    (first, last), (fast, slow) = settings.jobs, settings.learning_rate
    rounds: list[Round] = []
    done = 0
    while done < total:
        # Networks that leave a random start in different directions do not average well.
        jobs = round(first + (last - first) * done / total) if done else 1
        rounds.append(Round(range(done, done + jobs), jobs * fast * (slow / fast) ** (done / total)))
        done += jobs
    return rounds


def _initialise(bench: Bench, data: Split, settings: TdnnSettings, seed: int) -> None:
    sampled = range(1, min(count_archives(data, settings), LDA_ARCHIVES) + 1)
    bench.write("input.config", network.input_config(data.dim, settings.ivector.dim))
    bench.run("input", "nnet3-init input.config input.raw")
    script = "nnet3-chain-acc-lda-stats --rand-prune=4 input.raw ark:egs/egs.JOB lda_stats.JOB"
    bench.parallel("lda_stats", dict.fromkeys(sampled, script))
    bench.link(tree=bench.folder / "supervision/tree")
    bench.write("network.config", network.network_config(settings, data.dim, training.count_leaves(bench)))
    bench.run(
        "init",
        f"""sum-lda-accs lda_stats {" ".join(f"lda_stats.{n}" for n in sampled)}
        nnet-get-feature-transform lda.mat lda_stats
        nnet3-init --srand={seed} network.config 0.raw""",
    )
    bench.remove("lda_stats*")


def _train(bench: Bench, data: Split, settings: TdnnSettings, seed: int) -> None:
    _initialise(bench, data, settings, seed)
    archives, gpu = count_archives(data, settings), f"--use-gpu={USE_GPU[settings.gpu]}"
    rounds = schedule(settings, archives)
    log.info("%s: %d rounds over %d archives", bench.folder, len(rounds), archives)
    combined = min(20, math.ceil(len(rounds) / 5))
    sizes = ",".join(str(math.ceil(settings.minibatch / n)) for n in (1, 2, 4))
    for n, step in enumerate(rounds):
        scripts = {}
        for job, visit in enumerate(step.visits, 1):
            archive, shift = visit % archives + 1, (visit % archives + visit // archives) % SHIFTS
            cache = f"--read-cache=cache.{n}" * (n > 0) + f" --write-cache=cache.{n + 1}" * (job == 1)
            scripts[job] = f"""nnet3-copy --learning-rate={step.rate:.6g} {n}.raw start{n}.JOB
                nnet3-chain-copy-egs --frame-shift={shift} ark:egs/egs.{archive} ark:-
                | nnet3-chain-shuffle-egs --buffer-size=5000 --srand={seed + visit} ark:- ark:-
                | nnet3-chain-merge-egs --minibatch-size={sizes} ark:- ark:-
                | nnet3-chain-train {gpu} {OBJECTIVE} {cache} --apply-deriv-weights=false --srand={seed + n}
                \\ --max-param-change=2 --l2-regularize-factor={1 / len(step.visits):.6g}
                \\ start{n}.JOB egs/den.fst ark:- end{n}.JOB"""
        bench.parallel(f"train{n}", scripts)
        bench.run(f"average{n}", f"nnet3-average {' '.join(f'end{n}.{job}' for job in scripts)} {n + 1}.raw")
        bench.remove(f"start{n}.*", f"end{n}.*", f"cache.{n}")
        if n <= len(rounds) - combined:
            bench.remove(f"{n}.raw")
    # Averages as many of the last networks as fits a sample best, and measures the batch norms afresh.
    newest = " ".join(f"{len(rounds) - n}.raw" for n in range(combined))
    bench.run(
        "combine",
        f"""nnet3-chain-subset-egs --n={min(1000, 4 * settings.minibatch)} --srand={seed}
            \\ --randomize-order=false ark:egs/egs.1 ark:-
            | nnet3-chain-merge-egs --minibatch-size=1:64 ark:- ark:-
            | nnet3-chain-combine {gpu} {OBJECTIVE} egs/den.fst {newest} ark:- combined
        nnet3-am-init supervision/transitions.mdl combined final.mdl""",
        heavy=True,
    )
    bench.remove("*.raw", "combined", "cache.*")


def train_tdnn(
    utterances: Sequence[Utterance],
    gmm: Path,
    lang: Path,
    settings: KaldiSettings,
    folder: Path,
    work: Path,
    runner: Runner,
) -> None:
    """Train a chain model on the alignments of the trained GMM in `gmm`, and leave it ready to decode."""
    tdnn, seed, aligner = settings.tdnn, settings.seed, open_model(gmm)
    plain = Features(utterances, aligner.mfcc, work, tdnn.speeds, None, FRAME_MULTIPLE)
    hires = Features(utterances, packaged("conf/mfcc_hires.conf"), work, tdnn.speeds, seed, FRAME_MULTIPLE)

    def stage(name: str, features: Features, make: Callable[[Bench, Split], None], *inputs: object) -> Stage:
        return Stage(name, digest(features.key, inputs), features, make)

    texts, beam = digest([u.text for u in utterances]), settings.gmm.beam
    supervise = partial(
        _supervise, gmm=aligner, beam=beam, lattice_beam=tdnn.lattice_beam, leaves=tdnn.leaves
    )
    supervision = stage(
        "supervision",
        plain,
        supervise,
        aligner.key,
        lang_key(lang),
        texts,
        beam,
        tdnn.lattice_beam,
        tdnn.leaves,
    )
    extract = partial(ivectors.train_extractor, settings=tdnn.ivector, seed=seed)
    extractor = stage("extractor", hires, extract, tdnn.ivector)
    shape = tdnn.phone_lm_states, tdnn.frames_per_job, network.context(tdnn.layers)
    cut = partial(_make_examples, settings=tdnn, seed=seed)
    examples = stage("egs", hires, cut, supervision.key, extractor.key, *shape)
    learn = partial(_train, settings=tdnn, seed=seed)
    train = stage("train", hires, learn, examples.key, tdnn.model_dump(exclude={"gpu"}))

    def gather(bench: Bench) -> None:
        bench.write("extractor/splice_opts", [SPLICE])
        for name in ("train/final.mdl", "train/tree"):
            shutil.copy(folder / name, bench.folder)
        for name in EXTRACTOR_FILES:
            shutil.copy(folder / "extractor" / name, bench.folder / "extractor")
        bench.write("frame_subsampling_factor", [str(SHIFTS)])
        bench.write("cmvn_opts", ["--norm-means=false --norm-vars=false"])

    train_model(folder, [supervision, extractor, examples, train], lang, runner, gather)
