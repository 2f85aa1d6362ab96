"""Word errors of the array steps when microphones fail, in measured rooms.

    python -m benchmarks.faults --data DATA [--tuning]

Each party is read speech from DATA/speech, convolved with measured responses and heard by five microphones.
Each fault is applied to one of them, and then to two. The table compares a step on all five with the same
step on the good ones alone, and with the same step told to keep faulty channels.
"""

import argparse
import hashlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter, oaconvolve

from benchmarks.harness import samples
from steps_py import api
from steps_py.core.audio import Samples
from steps_py.core.utterances import RATE
from steps_py.simulate import conversation
from steps_py.simulate.librispeech import RecordedVoice, choose_speakers

Fault = Callable[[Samples, int, np.random.Generator, int], Samples]
"""From a healthy array (D, N), a channel, a generator and the rate, to what that channel gives instead."""


def _gate(rng: np.random.Generator, length: int, size: int, share: float) -> Samples:
    """1 in about `share` of the stretches of `size` samples, and 0 in the others."""
    return (rng.random(length // size + 1) < share).repeat(size)[:length].astype(np.float32)


def _hiss(rng: np.random.Generator, length: int, pole: float = 0.0) -> Samples:
    """Noise of unit power, which a pole near 1 turns into rumble."""
    noise = lfilter([1], [1, -pole], rng.standard_normal(length))
    return noise / noise.std()


def bursts(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """A loose contact: clipped bursts, 15 dB over the speech."""
    crackle = np.clip(2 * _hiss(rng, x.shape[1], 0.95), -1.5, 1.5) * _gate(rng, x.shape[1], rate // 25, 0.1)
    return x[d] + 5.6 * x[d].std() * crackle


def clicks(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """A loose contact: 20 dB down, with clicks."""
    return 0.1 * x[d] + x[d].std() * _hiss(rng, x.shape[1]) * _gate(rng, x.shape[1], 4, 0.001)


def dropouts(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """A loose contact: 40 dB down for a third of the time."""
    return x[d] * (1 - 0.99 * _gate(rng, x.shape[1], rate // 2, 1 / 3))


def noise(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """Nothing but noise, 15 dB louder than the other channels."""
    return 5.6 * x[d].std() * _hiss(rng, x.shape[1], 0.5)


def dead(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """Only the last bit of the converter."""
    return rng.integers(-1, 2, x.shape[1]) / 32768


def processed(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """A mix of the microphones, louder and 62 ms late, like the first channel of a ReSpeaker."""
    return 2 * np.pad(x.mean(axis=0), (round(0.062 * rate), 0))[: x.shape[1]]


def playback(x: Samples, d: int, rng: np.random.Generator, rate: int) -> Samples:
    """Speech that the microphones did not hear."""
    return np.roll(x[d], int(rng.uniform(0.3, 0.7) * x.shape[1]))


FAULTS: list[Fault] = [bursts, clicks, dropouts, noise, dead, processed, playback]


def with_faults(x: Samples, faults: dict[int, Fault], seed: int = 0, rate: int = RATE) -> Samples:
    rng, faulty = np.random.default_rng(seed), x.copy()
    for channel, fault in faults.items():
        faulty[channel] = fault(x, channel, rng, rate)
    return faulty


class Party(NamedTuple):
    audio: Samples
    turns: list[tuple[str, float, float]]
    words: list[str]


def make_party(data: Path, responses: list[Path], speakers: slice, seconds: int, seed: int) -> Party:
    """Four talkers, one at each response, over dishes at 15 dB SNR. It has every channel of the responses."""
    rng, length = np.random.default_rng(seed), seconds * RATE
    voices = [RecordedVoice(phrases) for phrases in choose_speakers(data / "speech", 20, 0)[speakers]]
    turns = conversation.synthetic_turns(rng, seconds, overlap=0.2)
    speeches = conversation.converse(rng, turns, voices, [0] * 4, length)
    rooms = [samples(path) for path in responses]
    rooms = [room[:, abs(room[0]).argmax() - 40 :] / np.linalg.norm(room[0]) for room in rooms]
    dry = np.zeros((4, length))
    for speech in speeches:
        dry[speech.talker, speech.start : speech.start + len(speech.samples)] = speech.samples
    dishes = np.resize(np.roll(samples(data / "noise/doing_the_dishes.flac")[0], -seed * 10 * RATE), length)
    sources = [*zip(dry, rooms, strict=True), (0.18 * dishes / dishes.std(), rooms[0][::-1])]
    heard = sum(oaconvolve(source[None], room, axes=1)[:, :length] for source, room in sources)
    audio = 0.02 * (heard + 0.01 * rng.standard_normal(heard.shape))
    times = [(str(s.talker), s.start / RATE, (s.start + len(s.samples)) / RATE) for s in speeches]
    return Party(audio.astype(np.float32), times, [speech.words for speech in speeches])


def parties(data: Path, tuning: bool) -> Iterator[Party]:
    """Thresholds were chosen on the `tuning` parties. The others have other voices and responses."""
    office = sorted(data.glob("office_rirs/*.flac"))
    small, medium, large = (sorted(data.glob(f"rirs*/*Room{n}*.wav")) for n in (1, 2, 3))
    rooms = {0: office[:8:2], 1: small} if tuning else {2: medium, 3: office[1::2], 4: [*large, *medium[2:]]}
    for n, responses in rooms.items():
        yield make_party(data, responses, slice(4 * n, 4 * n + 4), 120, n)


def _utterances(step: str, x: Samples, party: Party, faulty_channels: str) -> list[Samples]:
    settings = {step: {"faulty_channels": faulty_channels}}
    if step == "gss":
        return api.separate(x, RATE, party.turns, step, settings)
    out = api.enhance(x, RATE, step, settings)[0]
    return [out[round(start * RATE) : round(end * RATE)] for _, start, end in party.turns]


def main() -> None:
    from steps_py.asr.pretrained.model import PretrainedModel
    from steps_py.scoring.wer import Counts, count

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--steps", default="mvdr,gss")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    recogniser, heard = PretrainedModel("nvidia/parakeet-ctc-0.6b"), {}
    made = [party._replace(audio=party.audio[:5]) for party in parties(options.data, options.tuning)]

    def wer(step: str, faults: dict[int, Fault], channels: list[int], faulty_channels: str) -> str:
        total = Counts()
        for seed, party in enumerate(made):
            audio = _utterances(
                step, with_faults(party.audio, faults, seed)[channels], party, faulty_channels
            )
            key = hashlib.sha256(np.concatenate(audio)).digest()  # equal audio is recognised once
            if key not in heard:
                heard[key] = recogniser.transcribe(audio)
            for reference, hypothesis in zip(party.words, heard[key], strict=True):
                total += count(reference, hypothesis, "english")
        return f"{total.wer:.1f}"

    print(f"{sum(count(text, '', 'english').words for party in made for text in party.words)} words")
    print("step\tfault\tchannels\tgood alone\tall five\tall five, kept")
    cases = [{}, *(dict.fromkeys(channels, fault) for fault in FAULTS for channels in ([0], [0, 3]))]
    for step in options.steps.split(","):
        for faults in cases:
            good, everything = [d for d in range(5) if d not in faults], list(range(5))
            rates = wer(step, {}, good, "keep"), wer(step, faults, everything, "drop")
            kept = wer(step, faults, everything, "keep") if len(faults) < 2 else ""
            name = faults[0].__name__ if faults else "none"
            print(step, name, len(faults), *rates, kept, sep="\t", flush=True)


if __name__ == "__main__":
    main()
