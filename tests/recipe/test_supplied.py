"""`--frontends files:DIR`."""

import shutil

import numpy as np
import pytest
import soundfile

from steps_py.core.errors import UserError
from tests.recipe.stages import chime5
from tests.recipe.toy_run import RATE, SECONDS, TURNS, run, tone, wers


@pytest.fixture
def theirs(toy):
    (toy / "their run+1/deep").mkdir(parents=True)
    return toy / "their run+1"


OPTION = "--frontends=files:their run+1"
IDS = [f"{who}_talk-{round(100 * start):07}-{round(100 * end):07}" for who, start, end in TURNS]


def test_a_recording_is_cut_on_its_arrays_clock_at_any_rate(theirs):
    samples = tone(SECONDS - 0.02, 0.5, 48000)
    samples[12 * 48000 :] *= 0.2  # the last six utterances lose four words of five
    soundfile.write(theirs / "deep/talk.FLAC", np.stack([samples, 0 * samples], axis=1), 48000)
    (theirs / "._talk.wav").write_text("what macOS leaves")
    run(OPTION)
    assert wers() == {"files:their run+1": 40}

    soundfile.write(theirs / "deep/talk.FLAC", tone(SECONDS, 0.4), RATE)
    run(OPTION)
    assert wers() == {"files:their run+1": 20}


def test_utterances_are_found_by_their_ids_and_taken_whole(theirs):
    for n, name in enumerate(IDS):
        soundfile.write(
            theirs / f"{name}.wav", np.append(np.zeros(RATE), tone(0.3, 0.3 if n < 3 else 0.5)), RATE
        )
    run(OPTION)
    assert wers() == {"files:their run+1": 10}


@pytest.mark.parametrize("frontend", ["gain@gain.by=0.6", "gss"])
def test_the_recipes_own_audio_gives_its_own_row_again(toy, frontend):
    run(f"--frontends={frontend}")
    shutil.copytree(toy / f"exp/audio/dev_{frontend}", toy / "copy")
    assert f"{frontend} = files:copy" in run(f"--frontends={frontend},files:copy")


def test_the_output_of_chime5_enhance_is_taken(toy):
    lines = (f"SPEAKER talk 1 {start} {end - start} <NA> <NA> {who} <NA> <NA>\n" for who, start, end in TURNS)
    (toy / "talk.rttm").write_text("".join(lines))
    chime5("enhance", "--frontend=gss", "--rttm=talk.rttm", "--nj=1", "corpus/talk.wav", "-o", "out")
    run("--frontends=gss,files:out")
    assert wers()["files:out"] == wers()["gss"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (dict.fromkeys(IDS[2:], 1), r"lacks 2 of the 12 utterances of the dev set: ann_talk_.*\.wav, bob_"),
        ({"other": SECONDS}, r"no audio of the dev set is there; .* such as talk_\w+\.wav"),
        ({"talk": SECONDS - 3}, r"talk\.wav: lasts 22\.00 s, but its recording 25\.00 s"),
        (dict.fromkeys(IDS, 2), r"lasts 2\.00 s, but its utterance 1\.00 s"),
        ({"talk": SECONDS, "deep/talk": SECONDS}, "stand for the same audio"),
        ({"talk": SECONDS, IDS[0]: 1}, "holds both"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused_in_stage_0(theirs, files, message):
    for name, seconds in files.items():
        soundfile.write(theirs / f"{name}.wav", tone(seconds), RATE)
    with pytest.raises(UserError, match=message):
        run(OPTION, stages=["corpus"])


def test_a_missing_folder_is_refused_at_once(toy):
    with pytest.raises(UserError, match="files:nowhere: no such folder"):
        run("--frontends=files:nowhere", stages=["begin"])


@pytest.mark.parametrize("place", [".", "their run+1"])
def test_a_wav_scp_gives_the_names_of_files_that_have_others(toy, theirs, place):
    soundfile.write(toy / place / "output 1.wav", tone(SECONDS, 0.3), RATE)
    (theirs / "wav.scp").write_text("talk output 1.wav\n")
    run(OPTION)
    assert wers() == {"files:their run+1": 40}
