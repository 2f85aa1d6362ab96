"""From a bare recording to who said what, with the real diariser and a real recogniser."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from steps_py import api
from steps_py.asr.pretrained.model import kind_of
from steps_py.cli.main import group
from steps_py.core import tools
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE, resample
from steps_py.segments.rttm import read_rttm

WHISPER = "openai/whisper-tiny"
SECONDS = 15
SCRIPT = [
    ("slt", 0.5, "would you please bring the water and some bread to the table"),
    ("rms", 3.7, "I think that we should open the window because it is very warm"),
    ("slt", 7.8, "my brother is coming to dinner on Sunday with his children"),
    ("rms", 11.0, "then we will need a much bigger kitchen than this one"),
]
DELAYS = {"slt": [0, 2, 4, 6, 30, 33], "rms": [6, 4, 2, 0, 14, 10]}
"""In samples, at the four microphones of one device and the two of another."""


@pytest.fixture(scope="module")
def conversation(tmp_path_factory):
    """(6, N): two synthetic voices who take turns, from two places in a room."""
    try:
        kind_of(WHISPER)
    except UserError as error:
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_HUB") else pytest.skip)(str(error))
    tools.require("flite")
    path, rng = tmp_path_factory.mktemp("flite") / "said.wav", np.random.default_rng(0)
    heard = 0.0005 * rng.standard_normal((6, SECONDS * RATE))
    for voice, delays in DELAYS.items():
        responses = 0.015 * rng.standard_normal((6, RATE // 5)) * np.exp(-np.arange(RATE // 5) / RATE * 30)
        responses[np.arange(6), delays] += 1
        for _, start, text in (line for line in SCRIPT if line[0] == voice):
            subprocess.run(["flite", "-voice", voice, "-t", text, "-o", path], check=True)
            sound, place = (
                fftconvolve(soundfile.read(path)[0][None], responses),
                heard[:, int(start * RATE) :],
            )
            place[:, : sound.shape[1]] += 0.3 * sound[:, : place.shape[1]]
    return heard.astype(np.float32)


def chime5(*arguments):
    group.main([*map(str, arguments), "--nj=1"], standalone_mode=False)


def test_two_talkers_get_their_own_words(conversation, tmp_path, total_of):
    soundfile.write(tmp_path / "talk.wav", conversation[:4].T, RATE)
    chime5("transcribe", tmp_path / "talk.wav", "-o", tmp_path / "out", "--asr", f"hf:{WHISPER}")
    rows = json.loads(Path(tmp_path, "out/transcript.json").read_text())
    assert {path.stem for path in tmp_path.glob("out/tracks/*")} == {"speaker1", "speaker2"}
    voices = {"speaker1": "slt", "speaker2": "rms"}
    said = {name: " ".join(text for who, _, text in SCRIPT if who == voices[name]) for name in voices}
    found = {name: " ".join(row["words"] for row in rows if row["speaker"] == name) for name in voices}
    assert total_of(said, found).wer < 25


def test_devices_that_were_started_apart_are_diarised_on_the_first_ones_clock(conversation, tmp_path):
    early = np.pad(conversation[4:], ((0, 0), (5 * RATE, 0)))
    soundfile.write(tmp_path / "table.wav", conversation[:4].T, RATE)
    soundfile.write(tmp_path / "phone.wav", np.stack([resample(x, RATE, 44100) for x in early], 1), 44100)
    chime5(
        "diarise", tmp_path / "table.wav", tmp_path / "phone.wav", "-o", tmp_path / "a.rttm", "--speakers=2"
    )
    turns = read_rttm(tmp_path / "a.rttm")["table"]
    talking = [
        [turn.speaker for turn in turns if turn.start < start + 1.5 < turn.end] for _, start, _ in SCRIPT
    ]
    assert talking == [["speaker1"], ["speaker2"], ["speaker1"], ["speaker2"]]


def test_a_clip_of_one_second_has_words_and_silence_has_none(conversation):
    clip = api.transcribe(conversation[:4, 8 * RATE : 9 * RATE], RATE, asr=f"hf:{WHISPER}")
    assert list(clip.tracks) == ["speaker1"] and "brother" in clip.segments[0].words.lower()
    assert api.transcribe(np.zeros((4, 2 * RATE)), RATE, asr=f"hf:{WHISPER}") == ([], [], [], {})
