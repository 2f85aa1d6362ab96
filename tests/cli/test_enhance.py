import subprocess
import sys
import time

import kaldiio
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from steps_py import api
from steps_py.cli.main import group
from steps_py.core.errors import UserError
from steps_py.core.utterances import resample
from tests.sounds import babble

NOISE = np.random.default_rng(0).integers(-3000, 3000, (32010, 4)) / 32768
SAMPLES = np.stack([NOISE[n : n + 32000, 0] + NOISE[:32000, n] / 4 for n in range(4)], 1).round(4)
RTTM = "SPEAKER in 1 0.10 0.90 <NA> <NA> 1 <NA> <NA>\nSPEAKER in 1 0.80 1.50 <NA> <NA> 13 <NA> <NA>\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test runs where a path would break if it became shell text."""
    awkward = tmp_path / "café $HOME 'a\" b"
    awkward.mkdir()
    monkeypatch.chdir(awkward)
    soundfile.write("in.wav", SAMPLES, 16000)
    for n in range(4):
        soundfile.write(f"in.CH{n + 1}.wav", SAMPLES[:, n], 16000)
    (awkward / "in.rttm").write_text(RTTM)
    return awkward


def chime5(line):
    result = CliRunner().invoke(group, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read(path):
    return soundfile.read(path, always_2d=True)[0]


def test_files_channels_jobs_and_the_api_agree(folder):
    before = set(folder.iterdir())
    chime5("enhance --frontend wpe+beamformit in.wav -o a.wav --nj 1 --delays a.del")
    chime5("enhance --frontend wpe+beamformit in.CH1.wav in.CH2.wav in.CH3.wav in.CH4.wav -o b.flac --nj 2")
    np.testing.assert_array_equal(read("a.wav"), read("b.flac"))
    np.testing.assert_allclose(
        read("a.wav").T, api.enhance(read("in.wav").T, 16000, "wpe+beamformit"), atol=2e-5
    )
    assert {path.name for path in set(folder.iterdir()) - before} == {"a.wav", "a.del", "b.flac"}
    delays = [int(word) for word in (folder / "a.del").read_text().splitlines()[3].split()[2::2]]
    assert np.diff(delays).tolist() == [-1, -1, -1]


def test_a_batch_and_its_shards_give_each_recording_once(folder):
    (folder / "wav.scp").write_text("".join(f"r{n} {folder}/in.CH{n}.wav\n" for n in range(1, 5)))
    chime5("enhance --frontend wpe wav.scp -o all --nj 2")
    for shard in (1, 2, 3):
        chime5(f"enhance --frontend wpe wav.scp -o part --shard {shard}/3 --nj 1")
    whole = dict(line.split(" ", 1) for line in (folder / "all/wav.scp").read_text().splitlines())
    parts = [
        line.split(" ", 1) for scp in folder.glob("part/*/wav.scp") for line in scp.read_text().splitlines()
    ]
    assert sorted(name for name, _ in parts) == list(whole) == ["r1", "r2", "r3", "r4"]
    for name, path in parts:
        np.testing.assert_array_equal(read(path), read(whole[name]))


def test_a_pipe_runs_only_when_asked(folder):
    (folder / "wav.scp").write_text("r touch ran; cat in.wav |\n")
    with pytest.raises(UserError, match="--run-pipes"):
        chime5("enhance --frontend raw wav.scp -o out")
    assert not (folder / "ran").exists()
    chime5("enhance --frontend raw wav.scp -o out --run-pipes")
    np.testing.assert_array_equal(read("out/wav/r.wav"), read("in.wav"))


def test_gss_writes_a_file_for_each_turn_and_a_data_dir(folder):
    for _ in range(2):
        chime5("enhance --frontend gss --rttm in.rttm in.wav -o out")
    files = dict(line.split(" ", 1) for line in (folder / "out/wav.scp").read_text().splitlines())
    assert [len(read(path)) for path in files.values()] == [14400, 19200]
    assert (folder / "out/utt2spk").read_text().split()[1::2] == ["1", "13"]


def test_several_arrays_are_used_without_a_further_setting(folder):
    files = "in.CH1.wav in.CH2.wav in.CH3.wav in.CH4.wav"
    for name, extra in {
        "implied": "",
        "all": "--set gss.arrays=all",
        "first": "--set gss.arrays=reference",
    }.items():
        chime5(
            f"enhance --frontend gss --rttm in.rttm --arrays 2 {files} -o {name} --cache {name}.cache {extra}"
        )
    keys = {name: [p.name for p in folder.glob(f"{name}.cache/*/*")] for name in ("implied", "all", "first")}
    assert keys["implied"] == keys["all"] != keys["first"]


def test_an_array_that_started_earlier_at_another_rate_is_used_and_a_stranger_is_not(folder, caplog):
    sound = babble(12, channels=3)
    soundfile.write("late.wav", sound[:2, 5 * 16000 :].T, 16000)
    soundfile.write("early.wav", resample(sound[2], 16000, 44100), 44100)
    soundfile.write("stranger.wav", babble(7, channels=2, seed=1).T, 16000)
    (folder / "late.rttm").write_text("SPEAKER late 1 1 5 <NA> <NA> ann <NA> <NA>\n")
    separated = {}
    for name, arrays in {
        "alone": "",
        "early": "early.wav --arrays 2",
        "stranger": "stranger.wav --arrays 2",
    }.items():
        chime5(f"enhance --frontend gss --rttm late.rttm late.wav {arrays} -o {name} --nj 1")
        separated[name] = read(f"{name}/wav/ann-late-0000100-0000600.wav")
    assert "early.wav is left out" not in caplog.text and "stranger.wav is left out" in caplog.text
    np.testing.assert_array_equal(separated["stranger"], separated["alone"])
    assert not np.array_equal(separated["early"], separated["alone"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--frontend wpe in.wav -o in.wav", "would replace an input"),
        ("--frontend wpe in.wav -o ./link.wav", "would replace an input"),
        ("--frontend mvdr in.wav -o out.wav --delays in.wav", "would replace an input"),
        ("--frontend mvdr -o in.CH1.wav in.CH2.wav in.CH3.wav", "named like another channel"),
        ("--frontend mvdr -o out.wav --delays in.CH1.wav in.CH2.wav in.CH3.wav", "name of an audio file"),
        ("--frontend mvdr in.wav -o out.wav --delays ./out.wav", "name of an audio file"),
        ("--frontend mvdr in.wav -o out.wav --delays in.rttm", "does not hold delays"),
        ("--frontend wpe in.wav -o out.mp3", r"must be a file whose name ends in \.wav"),
        ("--frontend beamformit in.CH1.wav -o new/out.wav", r"in\.CH1\.wav: has one channel"),
        ("--frontend wpe in.wav -o out.wav --delays out.del", "no step of wpe estimates delays"),
        ("--frontend wpe in.wav -o out.wav --set device=cuda:99", "sees . CUDA GPUs"),
        ("--frontend wpe in.wav in.wav in.wav -o out.flac", "FLAC holds 8 channels, not 12"),
        ("--frontend gss in.wav -o out", "give --rttm"),
        ("--frontend wpe in.wav --rttm in.rttm -o out.wav", "would ignore them"),
        ("--frontend gss in.wav --rttm late.rttm -o out", "after the audio's 2 s"),
        ("--frontend wpe escape.scp -o out", "cannot be part of a file name"),
        ("--frontend wpe absent.scp -o out", r"absent\.wav: no such file"),
    ],
)
def test_a_refusal_changes_nothing(folder, line, message):
    (folder / "link.wav").symlink_to("in.wav")
    (folder / "late.rttm").write_text(RTTM.replace("0.80", "2.80"))
    (folder / "escape.scp").write_text("../../r in.wav\n")
    (folder / "absent.scp").write_text("a in.wav\nb absent.wav\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(UserError, match=message):
        chime5(f"enhance {line}")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_refusal_is_one_line_and_a_failure_status():
    arguments = ["enhance", "--frontend", "wep", "in.wav", "-o", "out.wav"]
    result = subprocess.run([sys.executable, "-m", "steps_py", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (
        1,
        "error: unknown step or preset 'wep'; did you mean 'wpe'?\n",
    )


def test_a_full_disk_or_a_termination_leaves_nothing_behind(folder):
    soundfile.write("long.wav", np.tile(SAMPLES, (150, 1)), 16000)
    before, line = (
        set(folder.iterdir()),
        [sys.executable, "-m", "steps_py", "enhance", "long.wav", "-o", "out.wav"],
    )
    for frontend in ("raw", "wpe"):
        limited = ["bash", "-c", 'ulimit -f 100; exec "$@"', "-", *line, "--frontend", frontend]
        result = subprocess.run(limited, capture_output=True, text=True)
        assert (
            result.returncode == 1 and result.stderr.startswith("error: ") and result.stderr.count("\n") == 1
        )
        assert ("out.wav" if frontend == "raw" else ".npy") in result.stderr
    process = subprocess.Popen([*line, "--frontend", "wpe", "--nj", "2"])
    while not any(folder.glob(".chime5-*/*/*/0.npy")):
        assert process.poll() is None
        time.sleep(0.01)
    process.terminate()
    assert process.wait() == 143
    assert set(folder.iterdir()) == before


def test_a_wav_too_large_for_its_header_is_rf64(monkeypatch):
    monkeypatch.setattr("steps_py.core.audio.WAV_BYTES", 100_000)
    chime5("enhance --frontend raw in.wav -o out.wav")
    assert soundfile.info("out.wav").format == "RF64"
    np.testing.assert_array_equal(read("out.wav"), read("in.wav"))


def test_notices_reach_the_user_and_only_warnings_are_called_so():
    logs = "log = logging.getLogger('steps_py.core.tools'); log.info('installing'); log.warning('short')"
    code = f"import logging, steps_py.cli.main as cli; cli.main(); {logs}"
    result = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert result.stderr == "installing\nwarning: short\n"


def test_help_imports_no_heavy_library():
    code = "import sys, steps_py.cli.main; print(sorted({'numpy', 'pydantic', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_enhance_runs_without_torch_or_lhotse():
    code = "import sys, steps_py.cli.main as cli; cli.main(); print({'torch', 'lhotse'} & set(sys.modules))"
    arguments = ["enhance", "--frontend=wpe+gss", "--rttm=in.rttm", "in.wav", "--output=out", "--nj=1"]
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert result.stdout == "set()\n"


def test_channels_picks_from_one_file_from_several_and_in_a_batch(folder):
    soundfile.write("pair.wav", SAMPLES[:, [3, 1]], 16000)
    kaldiio.save_ark("audio.ark", {"c": (16000, soundfile.read("in.wav", dtype="int16")[0])}, scp="ark.scp")
    files = " ".join(f"in.CH{n}.wav" for n in range(1, 5))
    (folder / "wav.scp").write_text(f"a in.wav\nb {files}\n{(folder / 'ark.scp').read_text()}")
    chime5("enhance --frontend beamformit pair.wav -o wanted.wav")
    for inputs in ("in.wav -o one.wav", f"{files} -o several.wav", "wav.scp -o batch"):
        chime5(f"enhance --frontend beamformit --channels 4,2 --nj 1 {inputs}")
    for path in ("one.wav", "several.wav", *(f"batch/wav/{name}.wav" for name in "abc")):
        np.testing.assert_array_equal(read(path), read("wanted.wav"))


@pytest.mark.parametrize(
    ("channels", "message"),
    [("0,1", "from 1 to 32"), ("3-2", "from 1 to 32"), ("1-3,2", "twice"), ("2-5", "no channel 5, only 4")],
)
def test_bad_channels_are_refused(channels, message):
    with pytest.raises(UserError, match=message):
        chime5(f"enhance --frontend wpe in.wav -o out.wav --channels {channels}")


def test_files_from_a_shell_pattern_are_taken_in_numeric_order():
    names = [f"CH{n}.wav" for n in range(1, 12)]
    for n, name in enumerate(names):
        soundfile.write(name, np.full(800, (n + 1) / 64), 16000)
    for given, second in ((sorted(names), 2), (names[::-1], 10)):
        chime5(f"enhance --frontend raw {' '.join(given)} --channels 2 -o out.wav")
        assert read("out.wav")[0, 0] == second / 64


def test_names_with_spaces_and_rounded_edges_in_an_rttm(folder):
    turns = [("-0.01 1", "Mary Ann"), ("0.8 1.3", "Speaker 2"), ("2.01 0.2", "Mary Ann")]
    lines = [f"SPEAKER team talk 1 {time} <NA> <NA> {name} <NA> <NA>\n" for time, name in turns]
    (folder / "in.rttm").write_text("".join(lines))
    chime5("enhance --frontend gss --rttm in.rttm in.wav -o out --nj 1")
    assert {path.name: len(read(path)) for path in (folder / "out/wav").iterdir()} == {
        "Mary_Ann-team_talk-0000000-0000099.wav": 15840,
        "Speaker_2-team_talk-0000080-0000210.wav": 19200,
    }


def tables(folder, name):
    return dict(line.split(" ", 1) for line in (folder / name).read_text().splitlines())


def test_calls_into_one_folder_add_up_to_a_valid_data_dir(folder):
    (folder / "a.scp").write_text("whole in.wav\n")
    (folder / "other.rttm").write_text(RTTM.replace(" in ", " other "))
    (folder / "again.rttm").write_text(RTTM.splitlines()[0].replace("0.10", "0.20"))
    chime5("enhance --frontend gss --rttm in.rttm in.wav -o out --nj 1")
    chime5("enhance --frontend raw a.scp -o out")
    for rttm in ("other", "again"):  # the second replaces the turns of the first call
        chime5(f"enhance --frontend gss --rttm {rttm}.rttm in.wav -o out --nj 1")
    speakers = {
        "1-in-0000020-0000110": "1",
        "1-other-0000010-0000100": "1",
        "13-other-0000080-0000230": "13",
        "whole": "whole",
    }
    assert tables(folder, "out/utt2spk") == speakers
    assert tables(folder, "out/wav.scp") == {name: f"{folder}/out/wav/{name}.wav" for name in speakers}
    assert list(tables(folder, "out/spk2utt")) == ["1", "13", "whole"]


@pytest.mark.parametrize("theirs", ["wav/a.wav", "wav/unrelated.wav", "utt2spk", "wav.scp"])
def test_a_folder_with_the_users_own_data_is_refused(folder, theirs):
    (folder / theirs).parent.mkdir(exist_ok=True)
    (folder / theirs).write_text("mine")
    (folder / "in.scp").write_text("a in.wav\n")
    with pytest.raises(UserError, match="this command did not write it"):
        chime5("enhance --frontend raw in.scp -o .")
    assert (folder / theirs).read_text() == "mine"


def test_our_own_folder_is_not_overwritten_where_it_is_read_or_was_added_to(folder):
    (folder / "in.scp").write_text("a in.wav\n")
    chime5("enhance --frontend raw in.scp -o out")
    (folder / "out/wav/b.wav").write_text("mine")
    for line, message in (("a cat out/wav/a.wav |", "would replace an input"), ("b in.wav", "did not write")):
        (folder / "in.scp").write_text(line)
        with pytest.raises(UserError, match=message):
            chime5("enhance --frontend wpe in.scp -o out --run-pipes")


@pytest.mark.parametrize("damaged", ["*.npy", "*.npz", ".*.done"])
@pytest.mark.parametrize("size", [0, 20])
def test_an_empty_or_cut_cache_file_is_made_again(folder, damaged, size):
    chime5("enhance --frontend beamformit in.wav -o first.wav --cache cache --nj 1")
    for path in (paths := list(folder.glob(f"cache/*/*/{damaged}"))):
        path.write_bytes(path.read_bytes()[:size])
    chime5("enhance --frontend beamformit in.wav -o second.wav --cache cache --nj 1")
    assert paths and all(path.stat().st_size > 20 for path in paths)
    np.testing.assert_array_equal(read("first.wav"), read("second.wav"))


def test_pruning_leaves_the_users_files_alone(folder):
    chime5("enhance --frontend wpe in.wav -o out.wav --cache exp/cache --nj 1")
    theirs = [folder / "exp/cache" / name for name in ("mine/run1/0.npy", "wpe/notes/a.json")]
    for path in theirs:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    chime5("cache --prune")
    assert sorted(path for path in folder.glob("exp/cache/**/*") if path.is_file()) == theirs
