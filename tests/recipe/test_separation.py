"""Separation through the whole recipe, judged by a recogniser that was not trained here."""

import json
from dataclasses import replace

import pytest

from steps_py.asr.pretrained.decode import PretrainedRecogniser
from steps_py.recipe.datasets import evaluation_set
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.workspace import Workspace
from steps_py.scoring.wer import score, total
from tests.recipe.stages import ROOT, run_stages

MODEL = "facebook/wav2vec2-base-960h"  # Whisper pads each utterance to 30 s, which is slow
SETTINGS = ["simulation={train: {parties: 0}, dev: {seconds: 90}, eval: {parties: 0}}", "worn=false"]
SETTINGS += [f"asr=hf:{MODEL}", "frontends=beamformit,gss", "scoring.baseline=beamformit"]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("separation")
    run_stages(work, *(f"--set={line}" for line in SETTINGS))
    return work


def rows(work):
    return json.loads((work / "exp/results.json").read_text())


def test_gss_makes_fewer_errors_than_beamformit(work):
    beamformit, gss = rows(work)
    assert (beamformit["frontend"], gss["frontend"]) == ("beamformit", "gss") and gss["words"] > 200
    assert gss["errors"] < 0.8 * beamformit["errors"] and gss["against_frontend"]["p"] < 0.05


def test_segments_need_no_words_and_hypotheses_have_their_speakers_and_times(work):
    run = Experiment.load(ROOT / "conf/tiny.yaml", SETTINGS, {}, Workspace(work), 1, None)
    (session,) = run.corpus.sets["dev"]
    given = [replace(segment, words="") for segment in session.transcript]
    run.corpus.sets["dev"][0] = replace(session, segments=given)
    utterances = evaluation_set(run, "dev", "gss").utterances()
    assert not any(utterance.text for utterance in utterances)

    folder = work / "exp/decode/hf_facebook_wav2vec2-base-960h/dev_gss"
    heard = PretrainedRecogniser(MODEL).transcribe(utterances, folder, run.runner).transcript()
    assert [(s.speaker, s.time) for s in heard] == [(s.speaker, s.time) for s in given]
    assert total(score(session.transcript, heard, norm="english")).errors == rows(work)[1]["errors"]
