"""The `wpe` step against nara_wpe's `stft`, `wpe_v8` in double and `istft`, both in 30 s blocks."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8

from benchmarks.harness import Bench, Comparison, agreement_db, samples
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


def _nara_wpe(inputs: Sequence[Path], output: Path) -> None:
    array = Recording.open(inputs)
    write_audio(output, _nara_blocks(array), array.rate, array.channels)


def run(bench: Bench) -> list[Comparison]:
    array, ours, theirs = bench.array, bench.scratch / "wpe.wav", bench.scratch / "nara_wpe.wav"
    our_seconds = bench.time(lambda: bench.enhance("wpe", ours))
    if bench.start_up:
        command = [sys.executable, "-m", "benchmarks.wpe", *map(str, (*array.paths, theirs))]
        peer_seconds = bench.time(lambda: subprocess.run(command, check=True))
    else:
        peer_seconds = bench.time(lambda: _nara_wpe(array.paths, theirs))
    db = agreement_db(samples(ours), samples(theirs))
    work = f"WPE, {bench.array_in_words}"
    return [Comparison(work, "nara_wpe", our_seconds, peer_seconds, 3, 5, f"{db:.0f} dB", db >= 30)]


if __name__ == "__main__":
    _nara_wpe([Path(word) for word in sys.argv[1:-1]], Path(sys.argv[-1]))
