from dataclasses import replace

import kaldiio
import numpy as np
import pytest
import soundfile

from steps_py.asr.kaldi.features import Features, cut_speakers
from steps_py.core.config import packaged
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.core.utterances import Utterance

NOISE = np.random.default_rng(0).integers(-3000, 3000, 16000, dtype=np.int16)


def compute(folder, utterances, **more):
    split = Features(utterances, packaged("conf/mfcc.conf"), folder / "features", **more).compute(Runner())
    return dict(pair for job in split.jobs for pair in kaldiio.load_ark(str(split.folder / f"mfcc.{job}")))


def utterance(path, samples, rate=16000, subtype="PCM_16", channel=0):
    soundfile.write(path, samples, rate, subtype)
    return Utterance("a", "s", "", "r", str(path), channel, 0, 1)


def test_speakers_are_cut_into_even_pieces_of_at_most_three_minutes():
    utterances = [Utterance(f"{who}{n:02d}", who, "", "r", "", 0, 0, 10) for who in "ba" for n in range(40)]
    pieces = cut_speakers(utterances)
    assert [len(piece) for piece in pieces] == [14, 13, 13] * 2
    assert all(len({u.speaker for u in piece}) == 1 for piece in pieces)


def test_format_and_channel_do_not_matter(tmp_path):
    (plain,) = compute(tmp_path, [utterance(tmp_path / "a.wav", NOISE)]).values()
    stereo = utterance(tmp_path / "b.flac", np.stack([0 * NOISE, NOISE], 1), subtype="PCM_24", channel=1)
    assert np.array_equal(*compute(tmp_path, [stereo]).values(), plain)
    (slow,) = compute(tmp_path, [utterance(tmp_path / "c.wav", NOISE[:8000], 8000)]).values()
    assert slow.shape == plain.shape == (98, 13)


def test_speed_changes_the_length_and_volume_the_level(tmp_path):
    audio = [utterance(tmp_path / "a.wav", NOISE)]
    assert [len(m) for m in compute(tmp_path, audio, speeds=(0.9, 1.1)).values()] == [109, 89]
    (plain,), (scaled,) = compute(tmp_path, audio).values(), compute(tmp_path, audio, volume_seed=1).values()
    change = np.abs((scaled - plain).mean(0))
    assert change[0] > 1 and change[1:].max() < 0.1


def test_new_audio_is_computed_again_but_new_words_are_not(tmp_path):
    first = utterance(tmp_path / "a.wav", NOISE)
    compute(tmp_path, [first])
    compute(tmp_path, [replace(first, text="other")])
    assert len(list((tmp_path / "features").iterdir())) == 1
    compute(tmp_path, [utterance(tmp_path / "a.wav", np.tile(NOISE, 2))])
    assert len(list((tmp_path / "features").iterdir())) == 2


def test_a_repeated_id_is_refused(tmp_path):
    with pytest.raises(UserError, match="same id"):
        compute(tmp_path, [utterance(tmp_path / "a.wav", NOISE)] * 2)
