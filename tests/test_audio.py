import numpy as np
import pytest
import soundfile

from steps_py.audio import Recording, Span, to_samples
from steps_py.errors import UserError

PCM = np.random.default_rng(0).integers(-32768, 32768, (4000, 3)) / 32768


def write(path, samples=PCM, rate=16000, subtype=None):
    soundfile.write(path, samples, rate, subtype)
    return path


def test_seconds_are_rounded():
    assert to_samples(2.03, 8000) == 16240


@pytest.mark.parametrize(
    ("suffix", "subtype"),
    [("wav", "PCM_16"), ("wav", "PCM_24"), ("wav", "PCM_32"), ("wav", "FLOAT"), ("flac", "PCM_16")],
)
def test_every_format_and_layout_gives_the_same_samples(tmp_path, suffix, subtype):
    together = [write(tmp_path / f"all.{suffix}", subtype=subtype)]
    apart = [write(tmp_path / f"{n}.{suffix}", PCM[:, n], subtype=subtype) for n in range(3)]
    for paths in (together, apart):
        samples = Recording.open(paths).read(Span(-10, 4020))
        np.testing.assert_array_equal(samples, np.pad(PCM.T, ((0, 0), (10, 20))))


@pytest.mark.parametrize("short", [0, 1])
def test_a_short_channel_is_padded_with_a_warning(tmp_path, caplog, short):
    paths = [write(tmp_path / f"{n}.wav", PCM[: 3000 if n == short else None, n]) for n in range(2)]
    recording = Recording.open(paths)
    assert recording.length == 4000
    assert recording.read(Span(3000, 4000)).any(axis=1).tolist() == [short != 0, short != 1]
    assert f"{short}.wav is 0.0625 s shorter" in caplog.text


def cut(path):
    path.write_bytes(write(path).read_bytes()[:9000])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("absent.wav", lambda path: None, "no such file"),
        ("empty.wav", lambda path: path.touch(), "not readable as audio"),
        ("text.wav", lambda path: path.write_text("hello " * 99), "not readable as audio"),
        ("none.wav", lambda path: write(path, PCM[:0]), "holds no samples"),
        ("cut.wav", cut, "truncated"),
        ("cut.flac", cut, "truncated|not readable"),
        ("nan.wav", lambda path: write(path, PCM * np.nan, subtype="FLOAT"), "NaN"),
        ("rate.wav", lambda path: write(path, rate=8000), "8000 Hz"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(UserError, match=f"{name}: .*({cause})"):
        Recording.open([write(tmp_path / "good.wav"), tmp_path / name]).read(Span(0, 4000))


def test_the_limits_are_enforced_from_the_header(tmp_path):
    with pytest.raises(UserError, match="33 channels; the limit is 32"):
        Recording.open([write(tmp_path / "wide.wav", np.zeros((10, 33)))])
    with pytest.raises(UserError, match=r"25\.0 hours long; the limit is 24"):
        Recording.open([write(tmp_path / "long.wav", np.zeros(90000), rate=1)])
