import numpy as np
import pytest
import soundfile

from steps_py.corpus.read import read_corpus
from tests.sounds import babble


def read(folder, name, channels):
    for number, samples in enumerate(channels):
        soundfile.write(folder / f"{name}.CH{number}.wav", samples, 16000)
    (folder / "ref.stm").write_text(f"{name} 1 F01 0.0 5.0 hello")
    corpus = read_corpus(folder)
    (session,) = corpus.sets["dev"]
    return session, [path.stem[-1] for path in session.arrays["U01"].paths], " ".join(corpus.notes)


def test_chime4s_channel_0_is_the_worn_microphone(tmp_path):
    session, numbers, notes = read(tmp_path, "F01_050C0101_BUS", babble(5, 7))
    assert numbers == list("123456") and "F01_050C0101_BUS.CH0.wav is the close-talk microphone" in notes
    assert session.worn["F01"].paths[0].name.endswith("CH0.wav")


def test_under_another_name_it_is_known_by_its_sound(tmp_path):
    clean = babble(5, 5)
    noise = 0.005 * np.random.default_rng(1).standard_normal(clean[1:].shape)
    _, numbers, notes = read(tmp_path, "talk", [clean[0], *(clean[1:] + noise)])
    assert numbers == list("1234") and "talk.CH0.wav sounds like a close-talk" in notes


@pytest.mark.parametrize("gain", [0, 1, 5])
def test_an_array_that_counts_from_0_keeps_its_first_channel(tmp_path, gain):
    channels = babble(5, 4) * np.array([[gain], [1], [1], [1]]) * bool(gain)
    assert read(tmp_path, "talk", channels)[1] == list("0123")
