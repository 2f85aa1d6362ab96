"""The LF-MMI models: supervision from a GMM, examples, and parallel training with model averaging."""

import logging
import math
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from steps_py.asr.kaldi import alignment, ivectors
from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.features import FRAMES_A_SECOND, SPLICE, Features, Split, speaker_lines
from steps_py.asr.kaldi.gpu import choose_device
from steps_py.asr.kaldi.model import EXTRACTOR_FILES, NO_CMVN, TrainedModel
from steps_py.asr.kaldi.network import XENT_WEIGHT, network_of
from steps_py.asr.kaldi.phases import Phase, Training, declare_model
from steps_py.asr.kaldi.settings import NetworkSettings
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.config import packaged
from steps_py.core.keys import digest

log = logging.getLogger(__name__)

SHIFTS = 3
"""The network gives one output for this many frames."""
SUBSAMPLING = f"--frame-subsampling-factor={SHIFTS}"
# Kaldi ignores --srand when it spreads the gaps between an utterance's chunks. With these chunk sizes, and an
# even number of outputs in each utterance, there is only one way to spread them, so training is repeatable.
SHORTEST = 102
CHUNKS = f"--num-frames=138,{SHORTEST},162 --num-frames-overlap=12"
FRAME_MULTIPLE = 2 * SHIFTS
# Kaldi also ignores --srand when it shuffles without a buffer, so it gets one that is larger than an archive.
SHUFFLE = "nnet3-chain-shuffle-egs --buffer-size=1000000"
OBJECTIVE = f"--leaky-hmm-coefficient=0.1 --xent-regularize={XENT_WEIGHT}"
LDA_ARCHIVES = 10
WEIGHTS_A_SECOND = 3e10
"""One core trains this many frames times weights: 30,000 frames a second with a million weights."""


def _supervise(
    gmm: TrainedModel, beam: float, lattice_beam: float, leaves: int, exp: ExpDir, data: Split
) -> None:
    """The GMM's paths through the transcripts, and from them the tree, phone strings and numerators."""
    alignment.write_transcripts(exp, data.jobs)
    if lattice_beam:
        search = f"""gmm-latgen-faster --acoustic-scale=0.1 --beam={2 * beam} --lattice-beam={lattice_beam}
            \\ --max-active=7000 --word-determinize=false
            \\ gmm/final.mdl ark:graphs.JOB ark,s,cs:feats.JOB counted:lat.JOB
            lattice-best-path --acoustic-scale=0.1 ark:lat.JOB ark:/dev/null ark:ali.JOB"""
        paths = "lattice-align-phones --replace-output-symbols=true gmm/final.mdl ark:lat.JOB ark:-"
    else:
        search = alignment.align_adapted(beam)
        paths = "ali-to-phones --write-lengths=true gmm/final.mdl ark:ali.JOB ark:-"
    script = f"""{alignment.adapt_to_transcripts(exp, gmm, beam)}
        {search}
        ali-to-phones gmm/final.mdl ark:ali.JOB ark:phones.JOB
        subsample-feats --n={SHIFTS} ark:feats.JOB ark:thinned.JOB
        rm graphs.JOB feats.JOB"""
    unaligned = exp.each("align", script, lossy=True)
    alignment.report_lost(exp, unaligned)
    exp.run("mono", "gmm-init-mono --shared-phones=lang/phones/sets.int lang/topo_chain 1 mono.mdl mono.tree")
    gather = f"""convert-ali {SUBSAMPLING} gmm/final.mdl mono.mdl mono.tree ark:ali.JOB ark:-
        | STATS mono.mdl ark:thinned.JOB ark,s,cs:-"""
    alignment.build_tree(exp, gather, leaves, "lang/topo_chain", "--context-width=2 --central-position=1")
    exp.run("transitions", "copy-transition-model 0.mdl transitions.mdl")
    lost = exp.each(
        "numerators",
        f"""{paths} | chain-get-supervision --lattice-input={str(lattice_beam > 0).lower()} {SUBSAMPLING}
        \\ --left-tolerance=5 --right-tolerance=5 tree transitions.mdl ark:- counted:numerators.JOB""",
        lossy=True,
    )
    alignment.report_lost(exp, lost - unaligned, "aligned but got no lattice at the network's frame rate")
    exp.remove("lat.*", "ali.*", "thinned.*", "text.*")


def count_archives(data: Split, settings: NetworkSettings) -> int:
    return math.ceil(sum(data.frames.values()) / settings.frames_per_job)


def _make_examples(exp: ExpDir, data: Split, settings: NetworkSettings, seed: int) -> None:
    """The denominator graph, and shuffled archives egs.1, egs.2... of about `frames_per_job` each."""
    if short := sum(frames < SHORTEST for frames in data.frames.values()):
        log.info("%s: %d of %d utterances are too short for a chunk", exp.folder, short, len(data.frames))
    order = f"--num-extra-lm-states={settings.phone_lm_states}"
    if not settings.phone_lm_states:
        order += " --ngram-order=2 --no-prune-ngram-order=2"
    exp.run(
        "denominator",
        f"""cat {exp.every("supervision/phones.JOB")} | chain-est-phone-lm {order} ark:- phone_lm.fst
        chain-make-den-fst supervision/tree supervision/transitions.mdl phone_lm.fst den.fst normalise.fst""",
    )
    # An online i-vector is poor at a speaker's start and improves as they talk. Restarting it after every
    # two utterances trains the network on both kinds.
    for job, items in data.jobs.items():
        exp.write(f"pairs.{job}", speaker_lines(items, most=2))
    ivectors.extract(exp, "pairs.JOB")
    archives = range(1, count_archives(data, settings) + 1)
    left, right = (frames + SHIFTS // 2 for frames in network_of(settings).context)
    outputs = " ".join(f"ark:part.{n}.JOB" for n in archives)
    deal = f"""nnet3-chain-get-egs {ivectors.OPTIONS} {SUBSAMPLING} --srand=SEED --compress=true
        \\ --left-context={left} --right-context={right} {CHUNKS}
        \\ normalise.fst ark:data/mfcc.JOB ark,s,cs:supervision/numerators.JOB ark:-
        | nnet3-chain-copy-egs --random=true --srand=SEED ark:- {outputs}"""
    exp.parallel("deal", {job: deal.replace("SEED", str(seed + job)) for job in exp.sizes})
    parts = {n: exp.every(f"part.{n}.JOB") for n in archives}
    shuffles = {n: f"cat {parts[n]} | {SHUFFLE} --srand={seed + n} ark:- ark:egs.{n}" for n in archives}
    exp.parallel("shuffle", shuffles)
    exp.remove("part.*", "ivectors.*", "pairs.*")


@dataclass(frozen=True)
class Round:
    """One step of parallel training."""

    visits: range
    """Each job's place in the endless sequence of archives."""
    rate: float
    """The effective rate times the number of jobs, since averaging divides by it."""


def schedule(settings: NetworkSettings, archives: int) -> list[Round]:
    total = max(1, settings.least_archives, round(settings.epochs * archives * SHIFTS))
    (first, last), (fast, slow) = settings.jobs, settings.learning_rate
    rounds: list[Round] = []
    done = 0
    while done < total:
        # The first round has one job: networks that diverge from a random start do not average well.
        jobs = round(first + (last - first) * done / total) if done else 1
        rounds.append(Round(range(done, done + jobs), jobs * fast * (slow / fast) ** (done / total)))
        done += jobs
    return rounds


def core_hours(settings: NetworkSettings, speech_seconds: float) -> float:
    """A rough estimate of what training takes without a GPU."""
    frames = speech_seconds * FRAMES_A_SECOND * len(settings.speeds) * settings.epochs * SHIFTS
    return frames * network_of(settings).weights / WEIGHTS_A_SECOND / 3600


def _initialise(exp: ExpDir, data: Split, settings: NetworkSettings, seed: int) -> None:
    sampled = range(1, min(count_archives(data, settings), LDA_ARCHIVES) + 1)
    exp.write("input.config", network_of(settings).input_config(data.dim))
    exp.run("input", "nnet3-init input.config input.raw")
    script = "nnet3-chain-acc-lda-stats --rand-prune=4 input.raw ark:egs/egs.JOB lda_stats.JOB"
    exp.parallel("lda_stats", dict.fromkeys(sampled, script))
    exp.link(tree=exp.folder / "supervision/tree")
    exp.write("network.config", network_of(settings).config(data.dim, alignment.count_leaves(exp)))
    exp.run(
        "init",
        f"""sum-lda-accs lda_stats {" ".join(f"lda_stats.{n}" for n in sampled)}
        nnet-get-feature-transform lda.mat lda_stats
        nnet3-init --srand={seed} network.config 0.raw""",
    )
    exp.remove("lda_stats*")


def _train(exp: ExpDir, data: Split, settings: NetworkSettings, seed: int) -> None:
    seconds = sum(data.frames.values()) / FRAMES_A_SECOND / len(settings.speeds)
    device = choose_device(settings, core_hours(settings, seconds), exp.runner)
    _initialise(exp, data, settings, seed)
    exp, gpu, build = replace(exp, runner=device.runner), f"--use-gpu={device.use_gpu}", ""
    if device.programs:
        exp.link(cuda=device.programs)
        build = "cuda/"
    network, archives = network_of(settings), count_archives(data, settings)
    objective = f"{OBJECTIVE} --l2-regularize={network.output_l2}"
    rounds = schedule(settings, archives)
    log.info("%s: %d rounds over %d archives", exp.folder, len(rounds), archives)
    combined = min(20, math.ceil(len(rounds) / 5))
    sizes = ",".join(str(math.ceil(settings.minibatch / n)) for n in (1, 2, 4))
    for n, step in enumerate(rounds):
        # Half way through the round, so that a training of few rounds has its share of dropout too.
        exp.write(
            f"edits{n}", network.edits((step.visits.start + len(step.visits) / 2) / rounds[-1].visits.stop)
        )
        scripts = {}
        for job, visit in enumerate(step.visits, 1):
            archive, shift = visit % archives + 1, (visit % archives + visit // archives) % SHIFTS
            cache = f"--read-cache=cache.{n}" * (n > 0) + f" --write-cache=cache.{n + 1}" * (job == 1)
            scripts[job] = f"""nnet3-copy --learning-rate={step.rate:.6g} --edits-config=edits{n}
                \\ {n}.raw start{n}.JOB
                nnet3-chain-copy-egs --frame-shift={shift} ark:egs/egs.{archive} ark:-
                | nnet3-chain-shuffle-egs --buffer-size=5000 --srand={seed + visit} ark:- ark:-
                | nnet3-chain-merge-egs --minibatch-size={sizes} ark:- ark:-
                | {build}nnet3-chain-train {gpu} {objective} {cache} --apply-deriv-weights=false
                \\ --srand={seed + n} --max-param-change=2 --l2-regularize-factor={1 / len(step.visits):.6g}
                \\ start{n}.JOB egs/den.fst ark:- end{n}.JOB"""
        exp.parallel(f"train{n}", scripts)
        exp.run(f"average{n}", f"nnet3-average {' '.join(f'end{n}.{job}' for job in scripts)} {n + 1}.raw")
        exp.remove(f"start{n}.*", f"end{n}.*", f"cache.{n}", f"edits{n}")
        if n <= len(rounds) - combined:
            exp.remove(f"{n}.raw")
    # Averages as many of the last networks as fits a sample best, and measures the batch norms afresh.
    newest = " ".join(f"{len(rounds) - n}.raw" for n in range(combined))
    exp.run(
        "combine",
        f"""nnet3-chain-subset-egs --n={min(1000, 4 * settings.minibatch)} --srand={seed}
            \\ --randomize-order=false ark:egs/egs.1 ark:-
            | nnet3-chain-merge-egs --minibatch-size=1:64 ark:- ark:-
            | {build}nnet3-chain-combine {gpu} {objective} egs/den.fst {newest} ark:- combined
        nnet3-am-init supervision/transitions.mdl combined final.mdl""",
        heavy=True,
    )
    exp.remove("*.raw", "combined", "cache.*")


def tdnn_features(training: Training, settings: NetworkSettings) -> tuple[Features, Features]:
    """The features that the aligner reads, and the high-resolution ones that the network reads."""
    assert training.aligner
    plain = replace(training.features(training.aligner.mfcc), speeds=settings.speeds, multiple=FRAME_MULTIPLE)
    return plain, replace(plain, config=packaged("conf/mfcc_hires.conf"), volume_seed=training.seed)


def declare_tdnn(training: Training, folder: Path, kind: str = "tdnn") -> FolderArtefact:
    """A chain model that learns from the alignments of a GMM."""
    tdnn, seed = training.settings.network(kind), training.seed
    plain, hires = tdnn_features(training, tdnn)
    assert training.aligner

    sizes = training.settings.gmm.beam, tdnn.lattice_beam, tdnn.leaves
    supervise = partial(_supervise, training.aligner, *sizes)
    supervision = Phase("supervision", digest(plain.key, training.key, sizes), plain, supervise, share=True)

    extract = partial(ivectors.train_extractor, settings=tdnn.ivector, seed=seed)
    extractor = Phase("extractor", digest(hires.key, tdnn.ivector), hires, extract, share=True)

    shape = tdnn.phone_lm_states, tdnn.frames_per_job, network_of(tdnn).context
    key = digest(supervision.key, extractor.key, shape)
    examples = Phase("egs", key, hires, partial(_make_examples, settings=tdnn, seed=seed))

    key = digest(examples.key, tdnn.model_dump(exclude={"gpu"}))
    train = Phase("train", key, hires, partial(_train, settings=tdnn, seed=seed))

    def gather(exp: ExpDir) -> None:
        exp.write("extractor/splice_opts", [SPLICE])
        for name in ("train/final.mdl", "train/tree"):
            shutil.copy(folder / name, exp.folder)
        for name in EXTRACTOR_FILES:
            shutil.copy(folder / "extractor" / name, exp.folder / "extractor")
        exp.write("frame_subsampling_factor", [str(SHIFTS)])
        exp.write("cmvn_opts", [NO_CMVN])

    return declare_model(training, folder, [supervision, extractor, examples, train], gather)
