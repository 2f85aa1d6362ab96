import numpy as np

from steps_py.dsp.vad import NO_SILENCE, NO_SPEECH, find_silence, frame_energy


def background(frames=1000):
    return np.random.default_rng(0).gamma(50, 1 / 50, frames)


def test_energy_sums_bands_and_channels():
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(5, 3, 7)) + 1j * rng.normal(size=(5, 3, 7))
    np.testing.assert_allclose(frame_energy(Y), (abs(Y) ** 2).sum((0, 1)))
    np.testing.assert_allclose(frame_energy(abs(Y[:, 0])), (abs(Y[:, 0]) ** 2).sum(0))


def test_finds_the_pauses_at_any_level_and_keeps_clear_of_speech():
    energy = background()
    energy[200:800] += 100
    for scale in (1e-12, 1, 1e6):
        frames, fallback = find_silence(energy * scale)
        assert not fallback
        assert frames[5:195].all() and frames[805:995].all()
        assert not frames[198:802].any()


def test_digital_silence_is_not_taken_for_the_noise():
    energy = background()
    energy[:400], energy[600:900] = 0, 100
    frames, fallback = find_silence(energy)
    assert not fallback and not frames[:402].any() and frames[405:595].all()


def test_without_pauses_the_quietest_frames_stand_in():
    frames, fallback = find_silence(np.logspace(0, 8, 1000), margin_db=1)
    assert fallback == NO_SILENCE
    assert 50 <= frames.sum() <= 52 and not frames[60:].any()


def test_nothing_but_background_or_zeros():
    frames, fallback = find_silence(background())
    assert fallback == NO_SPEECH and frames.mean() > 0.98
    frames, fallback = find_silence(np.zeros(10))
    assert fallback == NO_SPEECH and not frames.any()


def test_a_single_frame():
    assert find_silence(np.ones(1)).frames.tolist() == [True]
