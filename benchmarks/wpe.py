"""The `wpe` step against nara_wpe's `stft`, `wpe_v8` in double and `istft`, both in 30 s blocks."""

import subprocess
import sys

from benchmarks import nara_wpe_command
from benchmarks.harness import Bench, Comparison, agreement_db, samples
from steps_py.core.audio import to_samples
from steps_py.frontend.steps.wpe import Wpe


def run(bench: Bench) -> list[Comparison]:
    array, ours, theirs = bench.array, bench.scratch / "wpe.wav", bench.scratch / "nara_wpe.wav"
    our_seconds = bench.time(lambda: bench.enhance("wpe", ours))
    step = Wpe()
    frames, block = step.stft(array.rate), to_samples(step.block_s, array.rate)
    settings = frames.size, frames.hop, step.taps, step.delay, step.iterations, block
    arguments = [str(word) for word in (theirs, *settings, *array.paths)]
    if bench.start_up:
        command = [sys.executable, "-P", nara_wpe_command.__file__, *arguments]
        peer_seconds = bench.time(lambda: subprocess.run(command, check=True))
    else:
        peer_seconds = bench.time(lambda: nara_wpe_command.main(arguments))
    db = agreement_db(samples(ours), samples(theirs))
    work = f"WPE, {bench.array_in_words}"
    return [Comparison(work, "nara_wpe", our_seconds, peer_seconds, 3, 5, f"{db:.0f} dB", db >= 30)]
