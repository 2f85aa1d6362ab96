"""The NMF core against scikit-learn: the time to reach the KL cost that it has after 200 iterations."""

import warnings
from functools import partial

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import Bench, Comparison, SkippedError
from steps_py.core.audio import Recording, Span
from steps_py.core.devices import audio_files
from steps_py.core.utterances import RATE
from steps_py.dsp import nmf
from steps_py.dsp.stft import Stft
from steps_py.reverb_nmf.material import Noise, reverberate
from steps_py.simulate.librispeech import read_mono

SECONDS, BASES, PEER_ITERATIONS = 120, 200, 200


def _block(bench: Bench) -> np.ndarray:
    """Two minutes of speech that never repeats, since repeated audio is too easy to factorise."""
    if bench.audio:
        audio = Recording.open(bench.audio[:1])
        if audio.length < SECONDS * audio.rate:
            raise SkippedError(f"needs {SECONDS} s of audio")
        samples, rate = audio.read(Span(0, SECONDS * audio.rate))[0], audio.rate
    else:
        data, rate = bench.need("data"), RATE
        speech = np.concatenate([read_mono(path) for path in audio_files(data / "speech")[::15]])[
            : SECONDS * rate
        ]
        response = read_mono(data / "rirs" / "RIR_SimRoom2_far_AnglA.wav")
        dishes = np.resize(read_mono(data / "noise" / "doing_the_dishes.flac"), len(speech))
        samples = Noise(dishes, dishes).added_to(reverberate(speech, response), 10, np.random.default_rng(0))
    return nmf.normalise(abs(Stft.from_ms(64, 32, rate, "hamming").forward(samples[None])[:, 0]))[0]


def run(bench: Bench) -> list[Comparison]:
    V, peers = _block(bench), []
    for start in ("nndsvda", "random"):  # its default, and the other: the one that ends lower is the peer
        peer = NMF(
            BASES, init=start, solver="mu", beta_loss=1, max_iter=PEER_ITERATIONS, tol=0, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            seconds = bench.time(partial(peer.fit, V), 1)
        peers.append((peer.reconstruction_err_**2 / 2, seconds))
    target, peer_seconds = min(peers)[0], min(seconds for _, seconds in peers)

    def ours(iterations: int) -> nmf.Model:
        return nmf.fit(V, nmf.start(V, nmf.sample_bases(V, BASES, 0), BASES), iterations, learn_speech=True)

    for iterations in (*range(10, 30, 2), *range(30, PEER_ITERATIONS + 1, 10)):
        cost = nmf.divergence(V, ours(iterations).total())
        if cost <= target:
            break
    our_seconds = bench.time(lambda: ours(iterations))
    work, agreement = (
        f"NMF, {SECONDS} s, {BASES} bases",
        f"{cost / target:.3f} of its cost in {iterations} passes",
    )
    return [Comparison(work, "scikit-learn", our_seconds, peer_seconds, 2, 4, agreement, cost <= target)]
