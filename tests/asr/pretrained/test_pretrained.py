import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from steps_py.asr.pretrained import decode as decoding
from steps_py.asr.pretrained.model import (
    LONGEST,
    SHORTEST,
    PretrainedModel,
    batches,
    kind_of,
    pieces,
)
from steps_py.asr.pretrained.words import Tokens, Word, spoken_text, timed_words
from steps_py.core import tools
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.core.utterances import RATE, Utterance
from steps_py.core.wav_scp import read_table

WHISPER, WAV2VEC2 = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"


def available(model):
    try:
        kind_of(model)
    except UserError as error:
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_HUB") else pytest.skip)(str(error))
    return model


@pytest.fixture(scope="module")
def speech(shared):
    utterances = []
    for transcript in sorted(shared.glob("speech/*/*/*.trans.txt"))[:4]:
        id, text = max(read_table(transcript).items(), key=lambda item: 30 < len(item[1]) < 60)
        path = transcript.with_name(f"{id}.flac")
        utterances.append(Utterance(id, id, text, id, str(path), 0, 0, soundfile.info(path).duration))
    return utterances


def test_descriptions_of_sounds_are_dropped():
    text = 'Well\u2014it\u2019s "ready," (laughs) Uh-huh... [MUSIC] <unk> *sighs* - Forty-two, Café!'
    assert spoken_text(text) == 'Well\u2014it\u2019s "ready," Uh-huh... - Forty-two, Café!'


def test_words_have_the_frames_of_their_tokens_or_else_share_the_time():
    def decode(ids):
        return "".join([" pass", " (laughs)", " sa", "lt", ""][n] for n in ids).strip()

    timed = timed_words(Tokens([4, 0, 1, 4, 2, 3], [0, 2, 5, 6, 8, 9], 0.5), decode, 36)
    assert timed == [Word("pass", 1, 1.5), Word("salt", 4, 5)]
    assert timed_words(Tokens([0, 1, 2, 3]), decode, 36) == [Word("pass", 0, 8), Word("salt", 28, 36)]
    assert timed_words(Tokens([4], [0], 0.5), decode, 1) == []


def test_word_times_follow_a_pause_and_change_no_word(speech):
    first, second = (utterance.read() for utterance in speech[:2])
    audio = [np.concatenate([first, np.zeros(2 * RATE, np.float32), second])]
    model = PretrainedModel(available(WAV2VEC2))
    (words,) = model.timed_words(audio)
    assert [" ".join(word.text for word in words)] == model.transcribe(audio)
    pause = len(first) / RATE
    assert sum(word.end < pause + 0.1 for word in words) == len(speech[0].text.split())
    assert sum(word.start > pause + 1.9 for word in words) == len(speech[1].text.split())


def test_pieces_are_levelled_padded_and_cut_in_pauses():
    samples = np.random.default_rng(0).standard_normal(50 * RATE).astype(np.float32)
    samples[22 * RATE : 23 * RATE] = 0
    first, second = pieces(samples)
    assert 22 * RATE < len(first) < 23 * RATE and len(second) == len(samples) - len(first) <= LONGEST
    np.testing.assert_allclose(next(pieces(samples / 1000)), first, atol=1e-6)
    assert [len(piece) for piece in pieces(samples[:9])] == [SHORTEST]
    assert list(pieces(samples[:0])) == list(pieces(samples * 0)) == []


def test_batches_hold_every_index_within_the_budget():
    lengths = np.random.default_rng(0).integers(1, 130, 200).tolist()
    groups = batches(lengths, 100)
    assert sorted(index for group in groups for index in group) == list(range(200))
    assert all(len(g) == 1 or len(g) * max(lengths[i] for i in g) <= 100 for g in groups)
    assert len(groups) < 200


@pytest.mark.parametrize("model", [WHISPER, WAV2VEC2])
def test_real_speech_is_recognised_however_quiet(speech, model, total_of):
    audio = [utterance.read() / 300 for utterance in speech]
    *texts, _, empty = PretrainedModel(available(model)).transcribe(
        [*audio, audio[0][4000:4010], audio[0][:0]]
    )
    total = total_of(
        {u.id: u.text for u in speech}, {u.id: text for u, text in zip(speech, texts, strict=True)}
    )
    assert total.wer < 25 and empty == ""


def test_whisper_spells_numbers_out(tmp_path):
    recogniser = PretrainedModel(available(WHISPER))
    tools.require("flite")
    sentence = "we need forty seven plates for the party"
    subprocess.run(["flite", "-voice", "rms", "-t", sentence, "-o", tmp_path / "a.wav"], check=True)
    (text,) = recogniser.transcribe([soundfile.read(tmp_path / "a.wav", dtype="float32")[0]])
    assert "forty seven" in text.lower().replace("-", " ")


def test_whisper_is_told_the_language_and_an_unknown_one_is_refused():
    assert PretrainedModel(available(WHISPER), language="es").options["language"] == "es"
    with pytest.raises(UserError, match=r"does not know the language 'xx'; it has .*, es, "):
        kind_of(WHISPER, "xx")


def test_decoding_resumes_and_does_not_depend_on_nj(speech, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "JOB_SECONDS", 1)
    model, speech = available(WHISPER), speech[:2]

    def transcribe(name, nj):
        return (
            decoding.PretrainedRecogniser(model).transcribe(speech, tmp_path / name, Runner(nj)).transcript()
        )

    said, best = transcribe("raw", 2), tmp_path / "raw/best"
    assert [(s.id, s.speaker, s.time) for s in said] == [(u.id, u.speaker, (0, u.end)) for u in speech]
    assert all(segment.words for segment in said)
    for name in (".done", "hyp.2.json"):
        (best / name).unlink()
    kept = (best / "hyp.1.json").stat().st_mtime_ns
    assert transcribe("raw", 1) == said
    assert (best / "hyp.1.json").stat().st_mtime_ns == kept
    monkeypatch.setattr(decoding, "_load", None)
    assert transcribe("raw", 1) == transcribe("twin", 1) == said


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (None, "cannot be loaded"),
        ('{"model_type": "gpt2"}', "is not a CTC"),
        ('{"model_type": "wav2vec2"}', "cannot be"),
    ],
)
def test_a_folder_without_a_recogniser_is_refused_in_one_line(tmp_path, config, message):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(UserError, match=message) as error:
        PretrainedModel(str(tmp_path))
    assert "\n" not in str(error.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match="needs the 'hf' extra"):
        kind_of(WHISPER)
