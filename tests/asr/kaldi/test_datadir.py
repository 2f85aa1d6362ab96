import io
import shlex
import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile

from steps_py.asr.kaldi.datadir import write_tables
from steps_py.core.errors import UserError
from steps_py.core.utterances import Utterance
from steps_py.core.wav_scp import WavEntry, read_wav_scp

NOISE = np.random.default_rng(0).integers(-9000, 9000, (32000, 2), dtype=np.int16)


def wav(folder, name, samples=NOISE[:, 0], rate=16000, subtype="PCM_16"):
    soundfile.write(folder / name, samples, rate, subtype)
    return str(folder / name)


def rows(path):
    return [line.split() for line in path.read_text().splitlines()]


def test_lhotse_and_kaldiio_read_the_same_audio_and_words(tmp_path):
    from lhotse import load_kaldi_data_dir

    path, data = wav(tmp_path, "it's $é.wav"), tmp_path / "data"
    utterances = [
        Utterance("P01_b", "P01", "", "S01", path, 0, 1, 2),
        Utterance("P01_a", "P01", "pass the salt", "S01", path, 0, 0.25, 0.75),
    ]
    write_tables(data, utterances)
    recordings, supervisions, _ = load_kaldi_data_dir(data, 16000)
    assert [(s.id, s.speaker, s.text or "", s.start, s.end) for s in supervisions] == [
        ("P01_a", "P01", "pass the salt", 0.25, 0.75),
        ("P01_b", "P01", "", 1, 2),
    ]
    assert np.array_equal(recordings["S01"].load_audio()[0] * 32768, NOISE[:, 0])
    _, samples = kaldiio.load_scp(str(data / "wav.scp"), segments=str(data / "segments"))["P01_a"]
    assert np.array_equal(samples, NOISE[4000:12000, 0])


def test_audio_cut_per_utterance_has_no_segments(tmp_path):
    write_tables(tmp_path / "data", [Utterance("a", "s", "hi", "a", wav(tmp_path, "a.wav"), 0, 0, 2)])
    assert not (tmp_path / "data/segments").exists()
    assert read_wav_scp(tmp_path / "data/wav.scp") == [WavEntry("a", str(tmp_path / "a.wav"), False)]


@pytest.mark.parametrize(
    "names",
    [
        {"1_a": "1", "13_a": "13", "1_b": "1"},
        {"P1_S1_U2": "P1_U2", "P1_S1_U6": "P1_U6", "P1_S2_U2": "P1_U2"},
        {"é-1": "é", "Z-1": "Z", "a-1": "a"},
    ],
)
def test_files_sort_as_kaldi_requires(tmp_path, names):
    path, data = wav(tmp_path, "a.wav"), tmp_path / "data"
    write_tables(data, [Utterance(name, who, "hi", "r", path, 0, 0, 1) for name, who in names.items()])
    for name, key in [
        ("utt2spk", "-k2"),
        *((n, "-uk1,1") for n in ("utt2spk", "spk2utt", "text", "segments")),
    ]:
        subprocess.run([shutil.which("sort"), "-c", key, data / name], env={"LC_ALL": "C"}, check=True)
    pairs = rows(data / "utt2spk")
    assert pairs == [[name, who] for who, *spoken in rows(data / "spk2utt") for name in spoken]
    assert {name: who.split("-")[-1] for name, who in pairs} == names


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_channel_is_picked_by_a_quoted_sox_command(tmp_path, subtype):
    path = wav(tmp_path, 'it\'s "$HOME" | é.wav', NOISE, subtype=subtype)
    write_tables(tmp_path / "data", [Utterance("a", "s", "hi", "r.R", path, 1, 0, 1)])
    (entry,) = read_wav_scp(tmp_path / "data/wav.scp")
    words = shlex.split(entry.value)
    assert entry.is_pipe and words[:2] == ["sox", path] and words[-2:] == ["remix", "2"]
    if shutil.which("sox"):
        output = subprocess.run(entry.value, shell=True, capture_output=True, check=True).stdout
        assert soundfile.info(io.BytesIO(output)).subtype == "PCM_16"
        assert np.array_equal(soundfile.read(io.BytesIO(output), dtype="int16")[0], NOISE[:, 1])


def test_an_utterance_of_no_length_is_left_out_with_a_warning(tmp_path, caplog):
    path = wav(tmp_path, "a.wav")
    write_tables(
        tmp_path / "data", [Utterance(n, "s", "hi", "r", path, 0, t, 2) for n, t in (("a", 1), ("b", 2))]
    )
    assert rows(tmp_path / "data/segments") == [["a", "r", "1", "2"]]
    assert "1 utterances of no length" in caplog.text


def test_wav_scp_is_read_in_any_dress_and_its_commands_are_not_run(tmp_path):
    scp = tmp_path / "wav.scp"
    scp.write_bytes(f"\ufeffa\t/x/my file.wav \r\n\r\nb touch {tmp_path}/ran |\r\n".encode())
    assert read_wav_scp(scp) == [("a", "/x/my file.wav", False), ("b", f"touch {tmp_path}/ran", True)]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a\n", "'a': expected"), ("a x\na y\n", "line 2: 'a' is listed twice"), ("", "no rec")],
)
def test_a_bad_wav_scp_is_refused(tmp_path, text, cause):
    (tmp_path / "wav.scp").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_wav_scp(tmp_path / "wav.scp")
