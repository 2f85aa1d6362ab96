import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

from steps_py.core.audio import Span
from steps_py.core.config import parse
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.corpus import cuts
from steps_py.corpus.read import read_corpus
from steps_py.scoring.normalisers import training_text
from steps_py.simulate.build import declare_corpus
from steps_py.simulate.settings import SimulationSettings

NONE, ONE = {"parties": 0}, {"parties": 1, "seconds": 21}


def settings(**values):
    return parse(SimulationSettings, {"train": NONE, "dev": ONE, "eval": NONE} | values)


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.glob("*/*/*")}


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    root = tmp_path_factory.mktemp("it's $mall")
    assert declare_corpus(settings(train=ONE), root, Runner(1)).build()
    return root


@pytest.fixture(scope="module")
def hiss(tmp_path_factory):
    """LibriSpeech's layout, with white noise for speech, so that a correlation finds each phrase exactly."""
    root, rng = tmp_path_factory.mktemp("speech"), np.random.default_rng(0)
    for speaker in range(8):
        folder = root / str(speaker) / "7"
        folder.mkdir(parents=True)
        for n in range(20):
            samples = rng.uniform(-0.3, 0.3, rng.integers(12000, 50000))
            soundfile.write(folder / f"{speaker}-7-{n}.flac", samples, 16000)
        lines = (f"{speaker}-7-{n} TALKER{speaker} PHRASE{n}\n" for n in range(20))
        (folder / f"{speaker}-7.trans.txt").write_text("".join(lines))
    return root


def test_it_is_read_like_chime_5_and_says_what_it_is(built_in):
    corpus = read_corpus(built_in)
    (train,), (dev,) = corpus.sets.values()
    assert corpus.simulated and "not CHiME audio" in corpus.description and "flite" in corpus.description
    assert {name: audio.channels for name, audio in dev.arrays.items()} == {"U01": 4, "U03": 4, "U06": 4}
    visits = list(dict.fromkeys((segment.room, segment.reference_array) for segment in dev.transcript))
    assert visits == [("kitchen", "U01"), ("dining", "U03"), ("living", "U06")]
    assert {segment.room for segment in train.transcript} == {None}
    assert not set(train.worn) & set(dev.worn)
    assert len({round(times[0], 2) for times in dev.transcript[0].array_times.values()}) > 1


def test_a_worn_microphone_hears_its_wearer_over_the_others(built_in):
    (session,) = read_corpus(built_in).sets["dev"]
    for talker, audio in session.worn.items():
        samples, own = audio.read(Span(0, audio.length)), np.zeros(audio.length, bool)
        for segment in cuts.worn_cuts(session, test=True):
            own[slice(*segment.span)] |= segment.device == talker
        assert samples.shape[0] == 2 and np.abs(samples).max() < 0.95
        assert 12 < 20 * np.log10(samples[:, own].std() / samples[:, ~own].std()) < 32


def test_any_nj_and_a_resumed_run_give_the_same_bytes(built_in, tmp_path):
    assert declare_corpus(settings(train=ONE), built_in, Runner(1)).found() == built_in
    declare_corpus(settings(train=ONE), tmp_path, Runner(2)).build()
    assert contents(tmp_path) == contents(built_in)
    for name in (".done", "transcriptions/train/S02.json", "audio/train/S02_U03.CH2.wav"):
        (tmp_path / name).unlink()
    with pytest.raises(UserError, match="did not finish"):
        read_corpus(tmp_path)
    finished = (tmp_path / "audio/dev/S01_P01.wav").stat().st_mtime_ns
    assert declare_corpus(settings(train=ONE), tmp_path, Runner(1)).build()
    assert contents(tmp_path) == contents(built_in)
    assert (tmp_path / "audio/dev/S01_P01.wav").stat().st_mtime_ns == finished


def test_times_are_true_on_clocks_that_drift_and_drop_frames(hiss, tmp_path):
    faults = {"clock_offset": 2, "clock_drift": 200, "drops_per_minute": 30, "arrays_per_room": 2}
    declare_corpus(settings(speech=hiss, overlap=0, t60=(0.2, 0.3), **faults), tmp_path, Runner(1)).build()
    (session,) = read_corpus(tmp_path).sets["dev"]
    neighbours, errors, shifts = {"U01": "U02", "U03": "U04", "U06": "U05"}, [], []
    for segment in session.transcript:
        speaker, phrase = (word.lstrip("talkerphs") for word in training_text(segment.words).split()[:2])
        onset = soundfile.read(hiss / speaker / "7" / f"{speaker}-7-{phrase}.flac", 1200)[0]
        shifts.append(segment.array_times["U01"][0] - segment.time[0])
        for array in (segment.reference_array, neighbours[segment.reference_array]):
            start = round(segment.array_times[array][0] * 16000)
            heard = session.arrays[array].read(Span(start - 4000, start + 6000))[0]
            errors.append((np.abs(signal.correlate(heard, onset, "valid")).argmax() - 4000) / 16000)
    assert np.ptp(shifts) > 0.3
    # Sound takes up to 25 ms to arrive, and now and then a drop takes the onset itself.
    assert np.mean([-0.005 < error < 0.03 for error in errors]) > 0.8


@pytest.mark.parametrize("open_plan", [True, False])
def test_arrays_in_other_rooms_hear_the_party_more_faintly(hiss, tmp_path, open_plan):
    declare_corpus(settings(speech=hiss, t60=(0.4, 0.4), open_plan=open_plan), tmp_path, Runner(1)).build()
    (session,) = read_corpus(tmp_path).sets["dev"]
    levels, high = {True: [], False: []}, signal.butter(4, 100, "high", fs=16000, output="sos")
    for array in session.arrays:
        for segment in cuts.array_cuts(session, array):
            heard = signal.sosfilt(high, segment.audio.read(segment.span))  # image sources pile up at 0 Hz
            levels[array == segment.segment.reference_array].append(20 * np.log10(heard.std()))
    assert 5 < np.mean(levels[True]) - np.mean(levels[False]) < 18


def test_recorded_speech_follows_a_transcript_and_is_never_reused(hiss, tmp_path):
    turns, noise = tmp_path / "turns.stm", tmp_path / "noise.wav"
    turns.write_text("".join(f"x 1 {name} {t} {t + 1.5} w\n" for t in range(0, 300, 3) for name in "ab"))
    soundfile.write(noise, np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000) / 2, 8000)
    chosen = settings(eval=ONE, speech=hiss, turns=[turns], steady_noise=noise, snr=(10, 10))
    declare_corpus(chosen, tmp_path / "out", Runner(1)).build()
    (dev,), (held_out,) = read_corpus(tmp_path / "out").sets.values()
    assert {segment.speaker for segment in dev.transcript} == {"P01", "P02"}
    assert np.mean([segment.overlap for segment in dev.transcript]) > 0.7
    assert len({training_text(segment.words) for segment in dev.transcript}) == len(dev.transcript)
    first, second = (
        {training_text(segment.words).split()[0] for segment in session.transcript}
        for session in (dev, held_out)
    )
    assert not first & second
    hertz, power = signal.welch(dev.arrays["U01"].read(Span(0, 100000))[0], 16000)
    assert hertz[power.argmax()] == 1000

    soundfile.write(noise, np.zeros(8000), 8000)
    with pytest.raises(UserError, match="only silence"):  # so a changed input is noticed, too
        declare_corpus(chosen, tmp_path / "out", Runner(1)).build()


def test_bad_settings_and_inputs_are_refused(hiss, tmp_path):
    for values, message in [({"t60": (0.6, 0.3)}, "lower value first"), ({"dev": NONE}, "0 parties")]:
        with pytest.raises(UserError, match=message):
            settings(**values)
    for values, message in [
        ({"speech": hiss, "train": {"parties": 2}}, "need 12 speakers, but .* 8"),
        ({"speech": tmp_path / "typo"}, "typo: no such folder"),
        ({"clatter": tmp_path / "typo.wav"}, r"typo\.wav: no such file"),
    ]:
        with pytest.raises(UserError, match=message):
            declare_corpus(settings(**values), tmp_path / "out", Runner(1)).build()
    assert not (tmp_path / "out").exists()
    shutil.copytree(hiss / "0", tmp_path / "mine")
    with pytest.raises(UserError, match="did not make"):
        declare_corpus(settings(), tmp_path / "mine", Runner(1)).build()
