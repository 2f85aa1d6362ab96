"""Parakeet in 8 bits against transformers' own layers, at the best precision that the processor has.

Both get the same batches, sorted by length, and take turns at them, so that a busy moment slows both.
"""

from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Comparison, samples
from steps_py.asr.pretrained.model import BATCH, PretrainedModel, batches
from steps_py.core.audio import Samples
from steps_py.core.utterances import RATE
from steps_py.core.wav_scp import read_table
from steps_py.scoring.wer import Counts, count

MODEL = "nvidia/parakeet-ctc-0.6b"


def _utterances(folder: Path, seconds: float) -> list[tuple[Samples, str]]:
    """Spread evenly over the data dir, and about this long in all."""
    texts = read_table(folder / "text")
    every = [(samples(Path(path))[0], texts[name]) for name, path in read_table(folder / "wav.scp").items()]
    return every[:: max(1, round(sum(len(audio) for audio, _ in every) / RATE / seconds))]


def run(bench: Bench) -> list[Comparison]:
    utterances = _utterances(bench.need("utterances"), bench.seconds)
    models = PretrainedModel(MODEL), PretrainedModel(MODEL, quantise=False)
    seconds, totals = [0.0, 0.0], [Counts(), Counts()]

    def recognise(model: PretrainedModel, batch: list[int], heard: list[str]) -> None:
        heard[:] = model.transcribe([utterances[n][0] for n in batch])

    for batch in batches([len(audio) for audio, _ in utterances], BATCH):
        for side, model in enumerate(models):
            heard: list[str] = []
            seconds[side] += bench.time(partial(recognise, model, batch, heard))
            for n, text in zip(batch, heard, strict=True):
                totals[side] += count(utterances[n][1], text, "english")
    work = f"Parakeet, {sum(len(audio) for audio, _ in utterances) / RATE:.0f} s of speech"
    ours, theirs = totals
    agreement, agrees = f"{ours.errors} errors for {theirs.errors}", ours.wer - theirs.wer <= 0.5
    return [Comparison(work, "transformers", seconds[0], seconds[1], 2, 2, agreement, agrees)]
