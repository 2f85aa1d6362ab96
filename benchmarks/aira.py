"""A corpus from the AIRA recordings, which have no text: its references are model-labelled.

    python -m benchmarks.aira DATA/aira FOLDER

Each source's dry signal is cut at its pauses, and a recogniser transcribes the pieces. The dry signals lag
the array, by an amount that moves, so each piece is then looked for in the array's first channel. A second
recogniser's errors against the labels show how far these can be trusted.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_closing, find_objects, label

from benchmarks.harness import samples
from steps_py.asr.pretrained.model import PretrainedModel
from steps_py.core.audio import Samples, Span
from steps_py.core.utterances import RATE
from steps_py.scoring.wer import Counts, count

LABELLER, SECOND_OPINION = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-small"
FRAME = RATE // 100
PAUSE_FRAMES, MARGIN_FRAMES, SHORTEST_FRAMES = 20, 8, 150
LONGEST_LAG = 2 * RATE


def sentences(dry: Samples) -> list[Span]:
    """Stretches of speech between pauses. A short one is joined to its neighbour."""
    level = 10 * np.log10(np.square(dry[: len(dry) // FRAME * FRAME]).reshape(-1, FRAME).mean(1) + 1e-12)
    loud = np.pad(level > np.quantile(level, 0.95) - 18, PAUSE_FRAMES)
    speech = binary_closing(loud, np.ones(PAUSE_FRAMES))[PAUSE_FRAMES:-PAUSE_FRAMES]
    parts: list[Span] = []
    for (part,) in find_objects(label(speech)[0]):
        joins = parts and min(parts[-1].size, part.stop - part.start) < SHORTEST_FRAMES
        parts.append(Span(parts.pop().start if joins else part.start, part.stop))
    widened = (part.widen(MARGIN_FRAMES, MARGIN_FRAMES).clip(Span(0, len(level))) for part in parts)
    return [Span(part.start * FRAME, part.stop * FRAME) for part in widened]


def lag(dry: Samples, span: Span, heard: Samples) -> int:
    """By how many samples this stretch of the dry signal comes after its sound at the array: GCC-PHAT."""
    piece, size = np.zeros_like(dry), 2 * len(dry)
    piece[span.start : span.stop] = dry[span.start : span.stop]
    cross = np.fft.rfft(piece, size) * np.fft.rfft(heard, size).conj()
    correlation = np.roll(np.fft.irfft(cross / (abs(cross) + 1e-12)), LONGEST_LAG)
    return int(correlation[: 2 * LONGEST_LAG].argmax()) - LONGEST_LAG


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, folder = Path(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(parents=True)
    heads, pieces = [], []
    for scene in sorted(path.parent for path in source.glob("*/array.flac")):
        shutil.copyfile(scene / "array.flac", folder / f"{scene.name}.flac")
        heard = samples(scene / "array.flac")[0]
        for path in sorted(scene.glob("dry*.flac")):
            dry = samples(path)[0]
            for span in sentences(dry):
                start, end = (max(0, sample - lag(dry, span, heard)) / RATE for sample in span)
                heads.append(f"{scene.name} 1 {scene.name}-{path.stem} {start:.2f} {end:.2f}")
                pieces.append(dry[span.start : span.stop])
    labels = PretrainedModel(LABELLER, quantise=False).transcribe(pieces)
    lines = [f"{head} {text}\n" for head, text in zip(heads, labels, strict=True)]
    (folder / "aira.stm").write_text(
        "".join([f";; Model-labelled by {LABELLER}\n", *lines]), encoding="utf-8"
    )
    others = PretrainedModel(SECOND_OPINION, language="es").transcribe(pieces)
    total = sum((count(*pair, "basic") for pair in zip(labels, others, strict=True)), Counts())
    print(f"{len(labels)} utterances, {total.words} words; {SECOND_OPINION} differs on {total.wer:.1f}%")


if __name__ == "__main__":
    main()
