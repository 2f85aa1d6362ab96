import pickle

import numpy as np
import pytest
from scipy.signal import fftconvolve

from steps_py.core.audio import ArraySource, Span
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import resample
from steps_py.segments.alignment import align
from steps_py.segments.resampled import at_rate
from steps_py.simulate.clock import DeviceClock
from tests.sounds import babble

RATE = 16000


@pytest.fixture(scope="module")
def party():
    return babble(70, channels=3)


def device(sound, start, speed=1.0, drops=(), rate=RATE):
    """A recorder that is started `start` s into `sound`, and loses each (time, seconds). Also its clock."""
    lost = tuple(Span.of_seconds(time - start, time - start + seconds, RATE) for time, seconds in drops)
    clock = DeviceClock(-start * RATE, speed, lost)
    samples = np.stack([resample(clock.record(channel[start * RATE :]), RATE, rate) for channel in sound])
    return ArraySource(samples, rate), clock


def times_on_other(first, other, moments):
    alignment = pickle.loads(pickle.dumps(align({"first": first, "other": other}, Runner())))
    segments = alignment.with_array_times(Segment("ann", moment, moment + 0.5) for moment in moments)
    assert all(segment.time_on("first") == segment.time for segment in segments)
    return [time and time[0] for time in (segment.time_on("other") for segment in segments)]


def test_a_later_device_with_another_rate_drift_and_lost_audio(party):
    other, clock = device(party[2:], 12, 1.0003, [(30, 0.064), (45, 6)], rate=22050)
    heard, unheard = [12.5, 20, 29, 31, 44, 52, 69], [1, 11, 46, 50]
    found = times_on_other(ArraySource(party[:2], RATE), other, heard + unheard)
    assert found[: len(heard)] == pytest.approx([clock.time(moment) for moment in heard], abs=0.015)
    assert found[len(heard) :] == [None] * len(unheard)


def test_an_earlier_and_longer_device_while_the_first_loses_audio(party, caplog):
    first, clock = device(party[:2, : 60 * RATE], 25, 0.9997, [(41, 0.5)])
    moments = [25.5, 39, 43, 58]
    found = times_on_other(first, ArraySource(party[2:], RATE), map(clock.time, moments))
    assert found == pytest.approx(moments, abs=0.015)
    assert "35 s of other are not used, since first was not recording" in caplog.text


def test_a_device_that_hears_only_reverberation_and_noise(party):
    rng = np.random.default_rng(1)
    tail = rng.standard_normal(RATE // 2) * np.exp(-np.arange(RATE // 2) / RATE * 14)
    muffled = fftconvolve(party[2, : 40 * RATE], tail)
    muffled += 0.3 * muffled.std() * rng.standard_normal(len(muffled))
    other, _ = device((1e-4 * muffled[None]).astype(np.float32), 7)
    found = times_on_other(ArraySource(party[:2, : 40 * RATE], RATE), other, [10, 35])
    assert found == pytest.approx([3, 28], abs=0.05)


@pytest.mark.parametrize("kind", ["unrelated", "silent", "tiny", "looped"])
def test_a_device_that_cannot_be_aligned_is_left_out_by_name(party, kind, caplog):
    loop = np.tile(party[:1, : RATE + 123], 20)
    first, other = {
        "unrelated": (party[:1, : 20 * RATE], babble(20, channels=1, seed=1)),
        "silent": (party[:1, : 20 * RATE], np.zeros((2, 20 * RATE), np.float32)),
        "tiny": (party[:1, :RATE], party[1:2, :50]),
        "looped": (loop, loop[:, 5000 : 12 * RATE]),
    }[kind]
    arrays = {"first": ArraySource(first, RATE), "phone": ArraySource(other, RATE)}
    assert list(align(arrays, Runner()).on_first_clock(arrays)) == ["first"]
    assert "phone is left out" in caplog.text


def test_a_device_is_left_out_from_where_it_hears_something_else(party, caplog):
    other = np.hstack([party[2:, : 20 * RATE], babble(50, channels=1, seed=1)])
    found = times_on_other(ArraySource(party[:1], RATE), ArraySource(other, RATE), [10, 40, 65])
    assert found == [pytest.approx(10, abs=0.01), None, None]
    assert "in which it cannot be aligned with first" in caplog.text


def test_another_device_is_shown_on_the_first_ones_clock(party):
    sound = party[:, : 40 * RATE]
    other, _ = device(sound[1:], 6, 1.0002, [(21, 1)], rate=48000)
    arrays = {"first": ArraySource(sound[:1], RATE), "other": other}
    shown = align(arrays, Runner()).on_first_clock(arrays)["other"]
    assert (shown.rate, shown.channels, shown.length) == (RATE, 2, 40 * RATE)

    whole = shown.read(Span(0, shown.length))
    assert not whole[:, : 5 * RATE].any()
    for second in (7, 19, 23, 38):
        part = slice(second * RATE, (second + 1) * RATE)
        lag = np.argmax(fftconvolve(whole[0, part], sound[1, part][::-1])) - (RATE - 1)
        assert abs(lag) < 0.01 * RATE
    across_a_splice = Span(9 * RATE + 17, 12 * RATE)
    np.testing.assert_allclose(shown.read(across_a_splice), whole[:, slice(*across_a_splice)], atol=1e-5)


@pytest.mark.parametrize(("old", "new"), [(44100, 16000), (8000, 48000)])
def test_a_resampled_source_reads_like_the_whole_signal_resampled(old, new):
    samples = babble(2, channels=2, rate=old) * np.hanning(2 * old).astype(np.float32)
    source = at_rate(ArraySource(samples, old), new)
    whole = ArraySource(np.stack([resample(channel, old, new) for channel in samples]), new)
    assert source.length == whole.length
    for span in (Span(-500, 700), Span(12345, 23456), Span(2 * new - 99, 3 * new), Span(5 * new, 6 * new)):
        np.testing.assert_allclose(source.read(span), whole.read(span), atol=1e-4)
