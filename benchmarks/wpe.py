"""The `wpe` step against nara_wpe's `stft`, `wpe_v8` in double and `istft`, both in 30 s blocks."""

from collections.abc import Iterator

import numpy as np
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8

from benchmarks.harness import Bench, Comparison, agreement_db, enhance, samples
from steps_py.core.audio import Recording, Samples, Span, to_samples, write_audio
from steps_py.frontend.steps.wpe import Wpe


def _nara_blocks(recording: Recording) -> Iterator[Samples]:
    step = Wpe()
    frames, length = step.stft(recording.rate), to_samples(step.block_s, recording.rate)
    for start in range(0, recording.length, length):
        span = Span(start, min(start + length, recording.length))
        reach = step.reach(span, recording)
        Y = stft(recording.read(reach).astype(np.float64), frames.size, frames.hop, fading=False)
        X = wpe_v8(Y.transpose(2, 0, 1), step.taps, step.delay, step.iterations).transpose(1, 2, 0)
        yield istft(X, frames.size, frames.hop, fading=False)[:, span.within(reach)].astype(np.float32)


def run(bench: Bench) -> list[Comparison]:
    array, ours, theirs = bench.array, bench.scratch / "wpe.wav", bench.scratch / "nara_wpe.wav"
    our_seconds = bench.time(lambda: enhance("wpe", array, ours))
    peer_seconds = bench.time(lambda: write_audio(theirs, _nara_blocks(array), array.rate, array.channels))
    db = agreement_db(samples(ours), samples(theirs))
    work = f"WPE, {bench.array_in_words}"
    return [Comparison(work, "nara_wpe", our_seconds, peer_seconds, 3, 5, f"{db:.0f} dB", db >= 30)]
