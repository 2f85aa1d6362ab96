"""nara_wpe from file to file, as its users would write it: it imports nothing of ours.

python benchmarks/nara_wpe_command.py OUT SIZE HOP TAPS DELAY ITERATIONS BLOCK_SAMPLES IN...
"""

import sys

import numpy as np
import soundfile
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8


def main(arguments: list[str]) -> None:
    """IN is a file for each channel. Each block's frames lie where ours do, so that the outputs can agree."""
    output, inputs = arguments[0], arguments[7:]
    size, hop, taps, delay, iterations, block = map(int, arguments[1:7])
    x, rate = np.stack([soundfile.read(path)[0] for path in inputs]), soundfile.info(inputs[0]).samplerate
    length, lead = x.shape[1], size - hop
    x = np.pad(x, ((0, 0), (lead, size)))
    with soundfile.SoundFile(output, "w", rate, len(x), "PCM_16") as file:
        for start in range(0, length, block):
            first, stop = max(0, start // hop - (taps + delay - 1)) * hop, min(start + block, length)
            Y = stft(x[:, first : lead + (stop - 1) // hop * hop + size], size, hop, fading=False)
            X = wpe_v8(Y.transpose(2, 0, 1), taps, delay, iterations).transpose(1, 2, 0)
            file.write(istft(X, size, hop, fading=False)[:, lead + start - first : lead + stop - first].T)


if __name__ == "__main__":
    main(sys.argv[1:])
