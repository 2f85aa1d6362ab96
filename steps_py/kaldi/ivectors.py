"""Online i-vectors: training an extractor, and running one."""

import math
from dataclasses import replace

from steps_py.kaldi.commands import Bench
from steps_py.kaldi.features import SPLICE, Split, speaker_lines
from steps_py.kaldi.model import read_options
from steps_py.kaldi.settings import IvectorSettings

PERIOD = 10
OPTIONS = f"--online-ivectors=ark,s,cs:ivectors.JOB --online-ivector-period={PERIOD}"
"""For the programs that read what `extract` wrote."""
POSTERIOR_SCALE = 0.1
SUBSAMPLE = 2
PCA_UTTERANCES = 10000
FRAMES_A_GAUSSIAN = 1400


def train_extractor(bench: Bench, data: Split, settings: IvectorSettings, seed: int) -> None:
    """A PCA of spliced frames, a diagonal background model, and the extractor, under Kaldi's names."""
    sizes = {}
    for job, items in data.jobs.items():
        pieces = sorted({item.piece for item in items})
        count = math.ceil(len(pieces) * settings.share)
        chosen = {pieces[n * len(pieces) // count] for n in range(count)}
        subset = [item for item in items if item.piece in chosen]
        bench.write(f"spk2utt.{job}", speaker_lines(subset))
        bench.write(f"keys.{job}", (item.key for item in subset))
        sizes[job] = len(subset)
    bench = replace(bench, sizes=sizes)
    bench.write("splice_opts", [SPLICE])
    bench.write("online_cmvn.conf", [])
    bench.run(
        "mean", f"cat {bench.every('data/cmvn.JOB')} | matrix-sum --binary=false ark:- global_cmvn.stats"
    )
    bench.each(
        "normalise",
        f"""apply-cmvn-online --spk2utt=ark:spk2utt.JOB global_cmvn.stats
            \\ ark,s,cs:data/mfcc.JOB counted:norm.JOB
        subset-feats --n={math.ceil(PCA_UTTERANCES / len(sizes))} ark:norm.JOB ark:sample.JOB""",
    )
    splice = f"splice-feats {SPLICE} ark:- ark:- | subsample-feats --n={SUBSAMPLE} ark:- ark:-"
    bench.run(
        "pca",
        f"""cat {bench.every("sample.JOB")} | {splice}
        | est-pca --dim={data.dim} --normalize-variance=true --normalize-mean=true ark:- final.mat""",
    )
    # Gaussians are chosen on normalised features; the statistics keep the offset that i-vectors encode.
    bench.each(
        "project",
        f"""cat norm.JOB | {splice} | transform-feats final.mat ark:- ark:ubm.JOB
        subset-feats --include=keys.JOB ark:data/mfcc.JOB ark:- | {splice}
            | transform-feats final.mat ark:- counted:feats.JOB""",
    )
    bench.remove("norm.*", "sample.*")
    bench.run(
        "ubm",
        f"""cat {bench.every("ubm.JOB")} | gmm-global-init-from-feats --num-threads=1 --srand={seed}
            \\ --num-gauss={settings.gaussians} --num-gauss-init={settings.gaussians // 2} --num-iters=20
            \\ --num-frames={FRAMES_A_GAUSSIAN * settings.gaussians} --min-gaussian-weight=0.0001
            \\ ark:- final.dubm
        gmm-global-to-fgmm final.dubm -
            | ivector-extractor-init --ivector-dim={settings.dim} --use-weights=false - 0.ie""",
        heavy=True,
    )
    bench.each(
        "posteriors",
        f"""gmm-global-get-post --n=5 --min-post=0.025 final.dubm ark:ubm.JOB ark:-
        | scale-post ark:- {POSTERIOR_SCALE * SUBSAMPLE} counted:post.JOB""",
    )
    for n in range(settings.iterations):
        script = (
            f"ivector-extractor-acc-stats --num-threads=1 {n}.ie ark:feats.JOB ark,s,cs:post.JOB acc{n}.JOB"
        )
        bench.each(f"acc{n}", script)
        bench.run(
            f"update{n}",
            f"""ivector-extractor-sum-accs {bench.every(f"acc{n}.JOB")} -
            | ivector-extractor-est --num-threads=1 {n}.ie - {n + 1}.ie""",
        )
        bench.remove(f"acc{n}.*", f"{n}.ie")
    bench.run("final", f"cp {settings.iterations}.ie final.ie")
    bench.remove("ubm.*", "feats.*", "post.*")


def extract(bench: Bench, speakers: str) -> None:
    """Write ivectors.JOB with the bench's `extractor`. Statistics carry on within each of `speakers`."""
    extractor = bench.folder / "extractor"
    bench.write("splice.conf", read_options(extractor / "splice_opts").split())
    normalise = str((extractor / "online_cmvn_iextractor").exists()).lower()
    bench.each(
        "ivectors",
        f"""ivector-extract-online2 --ivector-period={PERIOD} --splice-config=splice.conf
            \\ --cmvn-config=extractor/online_cmvn.conf --global-cmvn-stats=extractor/global_cmvn.stats
            \\ --lda-matrix=extractor/final.mat --diag-ubm=extractor/final.dubm
            \\ --ivector-extractor=extractor/final.ie --num-gselect=5 --min-post=0.025
            \\ --posterior-scale={POSTERIOR_SCALE} --online-cmvn-iextractor={normalise}
            \\ ark:{speakers} ark,s,cs:data/mfcc.JOB ark:-
            | copy-feats --compress=true ark:- counted:ivectors.JOB""",
    )
