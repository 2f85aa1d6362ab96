import json
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from steps_py.cli.main import group
from steps_py.core.errors import UserError
from steps_py.frontend.steps.nmf_family.bases import Bases


def chime5(*words):
    return CliRunner().invoke(group, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture
def tones(tmp_path):
    folder = tmp_path / "it's $é"
    folder.mkdir()
    for hertz, suffix in ((500, "wav"), (2000, "flac")):
        soundfile.write(
            folder / f"{hertz}.{suffix}", 0.3 * np.sin(np.arange(48000) * np.pi * hertz / 8000), 16000
        )
    return folder


@pytest.mark.parametrize("most", [4, 300])
def test_learns_a_basis_for_each_sound_in_a_folder(tones, most):
    printed = chime5(
        "learn-bases", tones, "-o", tones / "b.npz", "--set", "rank=2", "--set", f"most_s={most}"
    )
    assert f"2 bases from {min(most, 6)}.0 s" in printed
    assert sorted(Bases.load(tones / "b.npz").W.argmax(axis=0) * 16000 / 1024) == [500, 2000]


def test_learning_refuses_bad_input_and_writes_nothing(tones, tmp_path):
    soundfile.write(tmp_path / "low.wav", np.ones(800), 8000)
    soundfile.write(tmp_path / "silent.wav", np.zeros(800), 16000)
    (tmp_path / "empty").mkdir()
    for words, cause in (
        ([tones, tmp_path / "low.wav"], "low.wav: sampled at 8000"),
        ([tmp_path / "silent.wav"], "silent.wav: nothing but digital silence"),
        ([tmp_path / "empty"], "holds no audio"),
        ([tones, "--set", "rnak=3"], "did you mean 'rank'"),
        ([tones, "-o", tones / "500.wav"], "ends in .npz"),
    ):
        with pytest.raises(UserError, match=cause):
            chime5("learn-bases", "-o", tmp_path / "b.npz", *words)
    assert not (tmp_path / "b.npz").exists()


def test_measures_against_a_file_or_a_folder(shared, tmp_path):
    clean, far = shared / "metrics/clean.flac", shared / "metrics/room3_far.flac"
    lines = [line.split("\t") for line in chime5("measure", "--ref", clean, clean, far).splitlines()]
    assert [line[1] for line in lines] == ["cd", "0.000", "4.661", "2.330"]
    shutil.copy(clean, tmp_path / far.name)
    (row,) = json.loads(chime5("measure", "--json", "--ref", tmp_path, far))
    assert row["cd_median"] == pytest.approx(4.1265, abs=1e-3)
    assert chime5("measure", "--normalised", shared / "metrics/srmr_test.wav").split()[2] == "2.300"


def test_measuring_names_the_file_at_fault(tones, tmp_path, caplog):
    soundfile.write(tmp_path / "low.wav", np.ones(8000), 8000)
    soundfile.write(tmp_path / "short.wav", np.ones(800), 16000)
    with pytest.raises(UserError, match=r"500.wav: sampled at 16000 Hz, but .*low.wav"):
        chime5("measure", "--ref", tmp_path / "low.wav", tones / "500.wav")
    with pytest.raises(UserError, match=r"short.wav: shorter"):
        chime5("measure", tmp_path / "short.wav")
    chime5("measure", "--ref", tmp_path / "short.wav", tones / "500.wav")
    assert "differ in length" in caplog.text
