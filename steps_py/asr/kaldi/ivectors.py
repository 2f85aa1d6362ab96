"""Online i-vectors: training an extractor, and running one."""

import math
from dataclasses import replace

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.features import SPLICE, Split, speaker_lines
from steps_py.asr.kaldi.model import read_options
from steps_py.asr.kaldi.settings import IvectorSettings

PERIOD = 10
OPTIONS = f"--online-ivectors=ark,s,cs:ivectors.JOB --online-ivector-period={PERIOD}"
"""For the programs that read what `extract` wrote."""
POSTERIOR_SCALE = 0.1
SUBSAMPLE = 2
PCA_UTTERANCES = 10000
FRAMES_A_GAUSSIAN = 1400
LEAST_COUNT = 100
"""Kaldi updates only the Gaussians with this count, and fails if there are none."""


def train_extractor(exp: ExpDir, data: Split, settings: IvectorSettings, seed: int) -> None:
    """A PCA of spliced frames, a diagonal background model, and the extractor, under Kaldi's names."""
    sizes, frames = {}, 0
    for job, items in data.jobs.items():
        pieces = sorted({item.piece for item in items})
        count = math.ceil(len(pieces) * settings.share)
        chosen = {pieces[n * len(pieces) // count] for n in range(count)}
        subset = [item for item in items if item.piece in chosen]
        exp.write(f"spk2utt.{job}", speaker_lines(subset))
        exp.write(f"keys.{job}", (item.key for item in subset))
        sizes[job] = len(subset)
        frames += sum(data.frames[item.key] for item in subset)
    least_count = min(LEAST_COUNT, math.floor(frames * POSTERIOR_SCALE / settings.gaussians))
    exp = replace(exp, sizes=sizes)
    exp.write("splice_opts", [SPLICE])
    exp.write("online_cmvn.conf", [])
    exp.run("mean", f"cat {exp.every('data/cmvn.JOB')} | matrix-sum --binary=false ark:- global_cmvn.stats")
    exp.each(
        "normalise",
        f"""apply-cmvn-online --spk2utt=ark:spk2utt.JOB global_cmvn.stats
            \\ ark,s,cs:data/mfcc.JOB counted:norm.JOB
        subset-feats --n={math.ceil(PCA_UTTERANCES / len(sizes))} ark:norm.JOB ark:sample.JOB""",
    )
    splice = f"splice-feats {SPLICE} ark:- ark:- | subsample-feats --n={SUBSAMPLE} ark:- ark:-"
    exp.run(
        "pca",
        f"""cat {exp.every("sample.JOB")} | {splice}
        | est-pca --dim={data.dim} --normalize-variance=true --normalize-mean=true ark:- final.mat""",
    )
    # Gaussians are chosen on normalised features; the statistics keep the offset that i-vectors encode.
    exp.each(
        "project",
        f"""cat norm.JOB | {splice} | transform-feats final.mat ark:- ark:ubm.JOB
        subset-feats --include=keys.JOB ark:data/mfcc.JOB ark:- | {splice}
            | transform-feats final.mat ark:- counted:feats.JOB""",
    )
    exp.remove("norm.*", "sample.*")
    exp.run(
        "ubm",
        f"""cat {exp.every("ubm.JOB")} | gmm-global-init-from-feats --num-threads=1 --srand={seed}
            \\ --num-gauss={settings.gaussians} --num-gauss-init={settings.gaussians // 2} --num-iters=20
            \\ --num-frames={FRAMES_A_GAUSSIAN * settings.gaussians} --min-gaussian-weight=0.0001
            \\ ark:- final.dubm
        gmm-global-to-fgmm final.dubm -
            | ivector-extractor-init --ivector-dim={settings.dim} --use-weights=false - 0.ie""",
        heavy=True,
    )
    exp.each(
        "posteriors",
        f"""gmm-global-get-post --n=5 --min-post=0.025 final.dubm ark:ubm.JOB ark:-
        | scale-post ark:- {POSTERIOR_SCALE * SUBSAMPLE} counted:post.JOB""",
    )
    for n in range(settings.iterations):
        script = f"""ivector-extractor-acc-stats --num-threads=1 {n}.ie ark:feats.JOB ark,s,cs:post.JOB
            \\ acc{n}.JOB"""
        exp.each(f"acc{n}", script)
        exp.run(
            f"update{n}",
            f"""ivector-extractor-sum-accs {exp.every(f"acc{n}.JOB")} -
            | ivector-extractor-est --num-threads=1 --gaussian-min-count={least_count} {n}.ie - {n + 1}.ie""",
        )
        exp.remove(f"acc{n}.*", f"{n}.ie")
    exp.run("final", f"cp {settings.iterations}.ie final.ie")
    exp.remove("ubm.*", "feats.*", "post.*")


def extract(exp: ExpDir, speakers: str) -> None:
    """Write ivectors.JOB with the linked `extractor`. Statistics carry on within each of `speakers`."""
    extractor = exp.folder / "extractor"
    exp.write("splice.conf", read_options(extractor / "splice_opts").split())
    normalise = str((extractor / "online_cmvn_iextractor").exists()).lower()
    exp.each(
        "ivectors",
        f"""ivector-extract-online2 --ivector-period={PERIOD} --splice-config=splice.conf
            \\ --cmvn-config=extractor/online_cmvn.conf --global-cmvn-stats=extractor/global_cmvn.stats
            \\ --lda-matrix=extractor/final.mat --diag-ubm=extractor/final.dubm
            \\ --ivector-extractor=extractor/final.ie --num-gselect=5 --min-post=0.025
            \\ --posterior-scale={POSTERIOR_SCALE} --online-cmvn-iextractor={normalise}
            \\ ark:{speakers} ark,s,cs:data/mfcc.JOB ark:-
            | copy-feats --compress=true ark:- counted:ivectors.JOB""",
    )
