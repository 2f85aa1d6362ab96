import numpy as np
import pyroomacoustics
import pytest
from scipy import signal

from steps_py.simulate import conversation, grammar
from steps_py.simulate.acoustics import IMAGE_ORDER, Acoustics
from steps_py.simulate.clock import DeviceClock
from steps_py.simulate.room import ARRAYS, KINECT, Room, walks
from steps_py.simulate.session import moving_sounds


def kitchen(t60, seed=0):
    rng = np.random.default_rng(seed)
    room = Room.draw(rng, "kitchen", t60, 1)
    return Acoustics(rng, room, room.arrays["U01"]), room.spot(rng, [])


@pytest.mark.parametrize("t60", [0.3, 0.6])
def test_responses_decay_at_t60_and_are_as_strong_as_image_sources_alone(t60):
    acoustics, source = kitchen(t60)
    response = acoustics.response(source)
    assert pyroomacoustics.experimental.measure_rt60(response[0], 16000, 30) == pytest.approx(t60, rel=0.1)
    absorption, _ = pyroomacoustics.inverse_sabine(t60, acoustics.room.size)
    material = pyroomacoustics.Material(1 - np.exp(-absorption))
    box = pyroomacoustics.ShoeBox(acoustics.room.size, 16000, materials=material, max_order=5 * IMAGE_ORDER)
    box.add_microphone_array(acoustics.microphones.T).add_source(source).compute_rir()
    high = signal.butter(2, 150, "high", fs=16000, output="sos")  # image sources pile up at 0 Hz
    ours, plain = (signal.sosfilt(high, h[:1920]) for h in (response[0], box.rir[0][0]))
    assert np.corrcoef(ours[:400], plain[:400])[0, 1] > 0.95
    assert abs(20 * np.log10(ours[640:].std() / plain[640:].std())) < 1.5


def test_directivity_raises_the_direct_path_alone():
    acoustics, source = kitchen(0.4)
    plain, facing = (acoustics.response(source, decibels)[0] for decibels in (0, 6))
    added, distance = facing - plain, np.linalg.norm(source - acoustics.microphones[0])
    assert np.linalg.norm(added) == pytest.approx(1 / distance, rel=0.05)
    assert not added[round(distance / 343 * 16000) + 90 :].any()


def test_the_tail_is_a_diffuse_field_at_both_ends():
    at_array, at_source = [], []
    for seed in range(20):
        acoustics, source = kitchen(0.6, seed)
        tail = acoustics.tail(source)
        at_array.append(tail[[1, 3]])
        at_source.append([tail[0], acoustics.tail(source + np.array([0.05, 0, 0]))[0]])
    for pairs, metres in ((at_array, KINECT[3] - KINECT[1]), (at_source, 0.05)):
        first, second = np.concatenate(pairs, axis=1)
        hertz, cross = signal.csd(first, second, 16000, nperseg=128)
        coherence = cross.real / signal.welch(first, 16000, nperseg=128)[1]
        assert np.abs(coherence - np.sinc(2 * hertz * metres / 343)).mean() < 0.07


def test_talkers_move_smoothly_and_stay_inside():
    rng = np.random.default_rng(0)
    for name in ARRAYS:
        room = Room.draw(rng, name, 0.4, 2)
        for walk in walks(rng, room, 4, 100, 10, 0.15):
            path = np.array([walk.at(time) for time in np.arange(0, 100, 0.5)])
            assert (path > 0.3).all() and (path < room.size - 0.3).all()
            assert np.ptp(path, axis=0).max() > 0.9
            assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.6


def test_the_pieces_of_a_moving_talkers_utterance_add_up_to_it():
    rng = np.random.default_rng(0)
    (walk,) = walks(rng, Room.draw(rng, "living", 0.4, 1), 1, 10, 5, 0.04)
    samples, total = rng.standard_normal(70001, np.float32), np.zeros(70101)
    pieces = list(moving_sounds(conversation.Speech(100, 0, "", samples), walk))
    for start, _, piece, *_ in pieces:
        total[start : start + len(piece)] += piece
    assert len({tuple(piece.position) for piece in pieces}) == 3
    np.testing.assert_allclose(total[100:], samples, atol=1e-5)


def test_a_clock_tells_where_it_recorded_a_click():
    clock = DeviceClock.draw(np.random.default_rng(3), 60, 1, 1000, 20)
    assert abs(clock.speed - 1) > 1e-4 and len(clock.drops) > 5
    for seconds in (0.5, 31, 59):
        sound = np.zeros(clock.lead + 60 * 16000, np.float32)
        sound[clock.lead + round(seconds * 16000)] = 1
        assert clock.record(sound).argmax() == pytest.approx(clock.time(seconds) * 16000, abs=1)


@pytest.mark.parametrize("overlap", [0, 0.3, 0.5])
def test_synthetic_turns_overlap_as_much_as_asked(overlap):
    talking = np.zeros(30000, int)
    for turn in conversation.synthetic_turns(np.random.default_rng(0), 3000, overlap):
        talking[round(turn.start * 10) : round((turn.start + turn.seconds) * 10)] += 1
    assert np.mean(talking > 1) == pytest.approx(overlap, abs=0.03)
    assert np.mean(talking == 0) == pytest.approx(conversation.SILENCE, abs=0.03)


def test_the_sets_share_words_but_no_sentence():
    rng = np.random.default_rng(0)
    said = [{grammar.sentence(rng, name).lower() for _ in range(2000)} for name in ("train", "dev", "eval")]
    assert len(set().union(*said)) == sum(map(len, said))
    train, dev, _ = ({word for sentence in sentences for word in sentence.split()} for sentences in said)
    assert 300 < len(train) < 600 and len(dev - train) < 5
    assert all(word.replace("'", "").isalpha() for word in train)
