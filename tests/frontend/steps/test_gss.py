"""The faults of audio that every step must survive are in ../test_awkward_audio.py."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import correlate, fftconvolve

from benchmarks.separation.scenes import ARRAY, Scene
from steps_py import api
from steps_py.core.audio import FULL_SCALE, ArraySource, Recording, Span
from steps_py.core.utterances import resample
from steps_py.dsp.faults import COPY
from steps_py.dsp.postfilter import mel_bands
from steps_py.dsp.stft import Stft
from steps_py.frontend.step import Context, Turn
from steps_py.frontend.steps.gss import NOT_SEPARATED, ONE_CHANNEL, TIED, Gss, grouping, microphones
from steps_py.simulate.plans import plan_sessions
from steps_py.simulate.session import visit_rooms
from steps_py.simulate.settings import SimulationSettings

RATE, SECONDS = 8000, 12
TURNS = (("a", 0.5, 4), ("b", 4.5, 7), ("a", 7.5, 11), ("b", 8, 11.5), ("c", 8.5, 10.5))
"""`c` never speaks alone."""


def span(start, end):
    return Span(round(start * RATE), round(end * RATE))


@cache
def voices(turns=TURNS):
    """A gliding buzz in syllables for each talker."""
    time, dry = np.arange(SECONDS * RATE) / RATE, {}
    for n, speaker in enumerate(sorted({turn[0] for turn in turns})):
        phase = np.cumsum(110 + 47 * n + 15 * np.sin(time * (3 + n))) / RATE
        buzz = sum(np.cos(2 * np.pi * h * phase + h * h) for h in range(1, int(3500 / (125 + 47 * n))))
        active = sum((time >= a) & (time < b) for who, a, b in turns if who == speaker)
        dry[speaker] = 0.03 * buzz / buzz.std() * np.sin(time * (9 + 2 * n)) ** 2 * active
    return dry


def heard(dry, seed=0, channels=4):
    rng, x = np.random.default_rng(seed), 0
    for voice in dry.values():
        responses = 0.01 * rng.standard_normal((channels, 1200)) * np.exp(-np.arange(1200) / 300)
        responses[np.arange(channels), rng.integers(12, size=channels)] += 1
        x = x + fftconvolve(voice[None], responses)[:, : len(voice)]
    return (x + 3e-4 * rng.standard_normal(x.shape)).astype(np.float32)


def quality(signal, turn, turns=TURNS):
    """In dB, the power that a short filter on the dry voice explains over the rest."""
    voice = voices(turns)[turn[0]][slice(*span(*turn[1:]))]
    size = 2 ** int(np.log2(2 * len(voice)) + 1)
    own = correlate(voice, voice, method="fft")[len(voice) - 1 :][:256]
    cross = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(voice, size).conj())[np.arange(-128, 128)]
    R = own[abs(np.arange(256) - np.arange(256)[:, None])] + 1e-6 * own[0] * np.eye(256)
    explained = cross @ np.linalg.solve(R, cross)
    return 10 * np.log10(explained / (np.sum(signal.astype(float) ** 2) - explained))


@dataclass(frozen=True)
class Fenced(ArraySource):
    """Fails on a read outside what the plan declared."""

    reach: Span = Span(0, 0)  # noqa: RUF009

    def read(self, span):
        assert span.clip(self.reach) == span
        return super().read(span)


def separate(samples, turns=TURNS, shifts=None, **settings):
    """`samples` and `shifts`, in seconds, are by array. Returns the signals and the notes."""
    step, context, signals = Gss(**settings), Context(), {}
    shifts = dict.fromkeys(samples, 0) | (shifts or {})
    guide = [
        Turn(str(n), speaker, {name: span(a + shift, b + shift) for name, shift in shifts.items()})
        for n, (speaker, a, b) in enumerate(turns)
    ]
    for group in step.plan({name: ArraySource(x, RATE) for name, x in samples.items()}, "A", guide):
        fenced = {name: Fenced(samples[name], RATE, reach=reach) for name, reach in group.reach.items()}
        signals |= step.separate(fenced, group, context)
    return [signals[turn.id] for turn in guide], context.notes


@pytest.mark.parametrize(("frontend", "gain"), [("gss", 8), ("pb_chime5", 5)])
def test_overlapped_talkers_are_separated_even_one_who_never_speaks_alone(frontend, gain):
    x = heard(voices())
    signals = api.separate(x, RATE, TURNS, frontend)
    for signal, turn in list(zip(signals, TURNS, strict=True))[2:]:
        assert quality(signal, turn) > quality(x[0, slice(*span(*turn[1:]))], turn) + gain


@pytest.mark.parametrize("frontend", ["gss", "pb_chime5"])
def test_a_real_array_keeps_its_speech(frontend, shared):
    audio = Recording.open(sorted(shared.glob("kinect/kinect.CH?.wav")))
    x = audio.read(Span(0, audio.length))
    (signal,) = api.separate(x, audio.rate, [("a", 1, 4)], frontend)
    own = x[0, audio.rate : 4 * audio.rate]
    assert 0.1 < signal.std() / own.std() < 2
    assert np.corrcoef(*(y.reshape(-1, 800).std(axis=1) for y in (signal, own)))[0, 1] > 0.7


def test_the_post_filter_brings_a_party_that_it_was_not_trained_on_nearer_to_its_talkers():
    settings = SimulationSettings(dev={"parties": 1, "seconds": 20}, rooms=1, overlap=0.5, snr=(10, 10))
    (visit,) = visit_rooms(plan_sessions(settings, Path())[0])
    scene, stft = Scene.of(visit, np.random.default_rng(0)), Stft(400, 160)
    turns = [(turn.speaker, *(edge / 16000 for edge in turn.spans[ARRAY])) for turn in scene.turns]

    def loudness(x):
        bands = (mel_bands(400, 16000).gather @ abs(stft.forward(x[None])[:, 0]) ** 2) ** 0.15
        return (bands - bands.mean(axis=1, keepdims=True)) / bands.std(axis=1, keepdims=True)

    def distance(post_filter):
        signals = api.separate(scene.mixture, 16000, turns, "gss", {"gss": {"post_filter": post_filter}})
        true = (scene.early[int(turn.speaker)][0, slice(*turn.spans[ARRAY])] for turn in scene.turns)
        return sum(np.square(loudness(a) - loudness(b)).sum() for a, b in zip(signals, true, strict=True))

    assert distance(True) < 0.9 * distance(False)


@pytest.mark.parametrize("longest", [40, 4], ids=["whole", "in pieces"])
def test_talkers_with_the_same_turns_each_get_a_voice_of_their_own(monkeypatch, longest):
    monkeypatch.setattr(grouping, "LONGEST_SECONDS", longest)
    turns = (("a", 0.5, 11.5), ("b", 0.5, 11.5))
    signals, notes = separate({"A": heard(voices(turns))}, turns)
    qualities = np.array([[quality(signal, turn, turns) for turn in turns] for signal in signals])
    assert sorted(qualities.argmax(axis=1)) == [0, 1]
    assert np.ptp(qualities, axis=1).min() > 15  # in the mixture, the two are equally strong
    assert notes == {TIED}


@pytest.mark.parametrize("pausing", ["a", "b"])
def test_a_short_pause_tells_which_of_two_such_talkers_is_which(pausing):
    turns = ((pausing, 0.5, 5), (pausing, 5.7, 11.5), ("b" if pausing == "a" else "a", 0.5, 11.5))
    signals, notes = separate({"A": heard(voices(turns))}, turns)
    assert min(quality(signal, turn, turns) for signal, turn in zip(signals, turns, strict=True)) > 8
    assert notes == {TIED}


def test_the_published_mixture_says_that_it_cannot_separate_them():
    turns = (("a", 0.5, 4), ("b", 0.5, 4))
    assert separate({"A": heard(voices(turns))}, turns, mixture="static")[1] == {NOT_SEPARATED}


def test_seven_talkers():
    turns = tuple((f"s{n}", 1.5 * n, 1.5 * n + 2.2) for n in range(7))
    signals, _ = separate({"A": heard(voices(turns))}, turns)
    assert min(quality(signal, turn, turns) for signal, turn in zip(signals, turns, strict=True)) > 8


@pytest.mark.parametrize("mixture", ["adaptive", "static"])
def test_torch_gives_the_same_samples(mixture):
    x, settings = heard(voices()), {"gss": {"mixture": mixture}}
    plain, tensor = (api.separate(x, RATE, TURNS, "gss", settings | d)[3] for d in ({}, {"device": "torch"}))
    assert np.linalg.norm(tensor - plain) < 0.01 * np.linalg.norm(plain)


def test_turns_of_one_sample_past_the_end_or_in_redacted_audio():
    x = heard(voices())
    x[:, 4 * RATE : 7 * RATE] = 0
    signals, _ = separate({"A": x}, (*TURNS, ("d", 2, 2 + 1 / RATE), ("a", 11.8, 14), ("d", 5, 6)))
    assert [len(signal) for signal in signals[5:]] == [1, 1600, RATE]
    assert all(np.isfinite(signal).all() for signal in signals)
    assert not signals[7].any()
    assert quality(signals[2], TURNS[2]) > 8


def test_a_long_turn_is_joined_from_its_pieces(monkeypatch):
    x = np.repeat(heard(voices(), channels=1), 2, axis=0)  # with one live channel, nothing is changed
    monkeypatch.setattr(grouping, "LONGEST_SECONDS", 2.5)
    (signal,), notes = separate({"A": x}, (("a", 1, 11),), wpe_taps=0, talker_floor=1, noise_floor=1)
    np.testing.assert_allclose(signal, x[0, RATE : 11 * RATE], atol=1e-5)
    assert notes == {ONE_CHANNEL, f"channel 2 is left out where it {COPY}"}


def test_the_output_never_clips():
    signals, _ = separate({"A": np.clip(50 * heard(voices()), -1, 1)})
    assert max(abs(signal).max() for signal in signals) == pytest.approx(FULL_SCALE)


def test_a_second_array_on_its_own_clock_helps():
    own, other = heard(voices(), channels=2), heard(voices(), seed=1)
    late = np.pad([resample(x, RATE, RATE * (1 + 80e-6)) for x in other], ((0, 0), (RATE // 2, 0)))
    one, _ = separate({"A": own})
    two, notes = separate({"A": own, "B": late}, shifts={"B": 0.47}, arrays="all")
    assert not notes
    assert np.mean([quality(two[n], TURNS[n]) - quality(one[n], TURNS[n]) for n in (2, 3, 4)]) > 2


def test_arrays_that_are_dead_behind_a_door_or_elsewhere_change_nothing():
    own = heard(voices())
    others = {"dead": 0 * own, "door": heard({"door": own[0]}, seed=1)}
    others["unrelated"] = np.random.default_rng(5).standard_normal(own[:1].shape, np.float32)
    signals, notes = separate({"A": own} | others, arrays="all")
    assert sorted(note.split()[0] for note in notes) == sorted(others)
    np.testing.assert_array_equal(signals[3], separate({"A": own})[0][3])


def test_the_choice_of_microphones():
    clean = heard(voices())
    noisy = clean + 0.03 * np.random.default_rng(1).standard_normal(clean.shape, np.float32)
    outer = microphones.select([clean, noisy[:1]], "outer", 8, RATE)
    np.testing.assert_array_equal(np.concatenate(outer), [clean[0], clean[3], noisy[0]])
    (best,) = microphones.select([noisy, clean], "best", 4, RATE)
    np.testing.assert_array_equal(best, clean)


@pytest.mark.parametrize(
    ("channels", "groups"), [([4, 4, 3], [4, 4, 3]), ([2, 2, 2, 2], [4, 4]), ([4, 1, 1], [6]), ([1], [1])]
)
def test_small_arrays_share_a_mixture(channels, groups):
    assert microphones.mixture_groups(channels) == groups


TOYS = {
    "plugins": {
        name.lower(): f"{Path(__file__).parents[1]}/toy_steps.py:{name}" for name in ("Echo", "FirstTalker")
    }
}


def test_a_step_after_gss_gets_each_utterance_as_a_recording_of_its_own():
    x = heard(voices())
    alone, echoed = (api.separate(x, RATE, TURNS, chain, TOYS) for chain in ("gss", "gss+echo"))
    for before, after in zip(alone, echoed, strict=True):
        np.testing.assert_allclose(after, before + np.pad(before, (300, 0))[:-300], atol=1e-6)


def test_a_plugin_can_give_gss_its_masks():
    a, b = api.separate(heard(voices()), RATE, TURNS[:2], "firsttalker", TOYS)
    assert abs(a).max() > 0.01 and not b.any()


def test_turns_in_fragments_share_beamformers_and_are_separated_as_whole_ones_are(monkeypatch):
    x, beams, beam = heard(voices()), [], Gss.beam
    monkeypatch.setattr(Gss, "beam", lambda *arguments: beams.append(1) or beam(*arguments))
    fragments = [(who, n / 20, (n + 1) / 20) for who, a, b in TURNS for n in range(int(20 * a), int(20 * b))]
    signals, _ = separate({"A": x}, fragments)
    assert len(fragments) == 300 and len(beams) == 18
    for turn in [(who, 9, 10) for who in "abc"]:  # a second in which all three talk
        first = fragments.index((turn[0], 9, 9.05))
        signal = np.concatenate(signals[first : first + 20])
        assert quality(signal, turn) > quality(x[0, slice(*span(9, 10))], turn) + 8
