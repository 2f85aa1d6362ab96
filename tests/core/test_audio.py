import numpy as np
import pytest
import soundfile

from steps_py.core.audio import Recording, Span, to_samples
from steps_py.core.errors import UserError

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


CONTAINERS = [
    ("WAV", "wav"),
    ("WAVEX", "wav"),
    ("RF64", "wav"),
    ("W64", "w64"),
    ("AIFF", "aiff"),
    ("NIST", "sph"),
]


@pytest.mark.parametrize(("form", "suffix"), CONTAINERS)
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_header_that_disagrees_with_the_audio_is_refused_with_both_lengths(tmp_path, form, suffix, subtype):
    path, frame = tmp_path / f"a.{suffix}", 3 * int(subtype[-2:]) // 8
    soundfile.write(path, PCM, 16000, subtype, format=form)
    whole = path.read_bytes()
    assert Recording.open([path]).length == 4000
    path.write_bytes(whole[: -2000 * frame])
    with pytest.raises(
        UserError, match=r"truncated: it holds 0\.125 s of audio, but its header says 0\.25 s"
    ):
        Recording.open([path])
    path.write_bytes(whole + whole[-2000 * frame :])  # as a recorder leaves it that crashed
    with pytest.raises(UserError, match=r"holds 0\.375 s of audio, but its header says 0\.25 s"):
        Recording.open([path])


def with_data_size(path, size):
    content = write(path).read_bytes()
    path.write_bytes(content[:40] + size.to_bytes(4, "little") + content[44:])
    return path


def test_a_header_of_zero_is_not_taken_for_an_empty_file(tmp_path):
    with pytest.raises(
        UserError, match=r"holds 0\.25 s of audio, but its header says 0 s; .*--ignore-length"
    ):
        Recording.open([with_data_size(tmp_path / "a.wav", 0)])


@pytest.mark.parametrize(("size", "warns"), [(24016, True), (0xFFFFFFFF, False), (0x7FFFF000, False)])
def test_a_header_a_few_bytes_over_or_written_to_a_pipe_loses_nothing(tmp_path, caplog, size, warns):
    recording = Recording.open([with_data_size(tmp_path / "a.wav", size)])
    np.testing.assert_array_equal(recording.read(Span(0, recording.length)), PCM.T)
    assert ("all of it is used" in caplog.text) == warns


@pytest.mark.parametrize("tail", [b"LIST\x0c\0\0\0INFOISFT\0\0\0\0", b"TAG" + bytes(125), b"\0"])
def test_metadata_after_the_audio_is_no_audio(tmp_path, tail):
    path = write(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() + tail)
    assert Recording.open([path]).length == 4000


def test_some_channels_in_any_order_keep_their_own_names(tmp_path):
    paths = [write(tmp_path / "pair.wav", PCM[:, :2]), write(tmp_path / "third.wav", PCM[:, 2])]
    chosen = Recording.open(paths).only([2, 1])
    np.testing.assert_array_equal(chosen.read(Span(0, 4000)), PCM.T[[2, 1]])
    assert [chosen.channel_name(d) for d in (0, 1)] == [str(paths[1]), f"channel 2 of {paths[0]}"]
    assert chosen.only([0]) == Recording.open(paths[1:])
    assert chosen.key != Recording.open(paths).only([2, 0]).key
    with pytest.raises(UserError, match="there is no channel 4, only 3"):
        Recording.open(paths).only([0, 3])
