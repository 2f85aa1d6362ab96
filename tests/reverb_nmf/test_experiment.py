import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from steps_py.cli.reverb import command
from steps_py.core.errors import UserError
from steps_py.reverb_nmf import material, tables
from steps_py.reverb_nmf.methods import METHODS, SETTINGS
from steps_py.reverb_nmf.trials import Trials


def run(*words):
    return CliRunner().invoke(command, [*map(str, words), "--nj", "1"], catch_exceptions=False).stdout


def test_built_in_speech_gives_tables_and_figures_and_a_rerun_redoes_only_what_is_missing(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(material, "_BUILT_IN_UTTERANCES", 3)
    monkeypatch.setattr(material, "TEST_SECONDS", 1.5)
    out, room = tmp_path / "it's $é", tmp_path / "room.wav"
    material.save_response(room, material.load_responses([])[3])
    words = "--speakers", 1, "--snr", 10, "--rirs", room, "-o", out
    printed = run(*words)
    assert "Table 2" in printed and "synthetic" in printed and "+0.77" in printed
    assert len(list(out.glob("*.png"))) == 4
    results = (out / "results.json").read_text()
    rows = [row for row in json.loads(results)["rows"] if row["noise"] == "steady"]
    tuned = next(row for row in rows if (row["settings"], row["h2"]) == ("tuned", "oracle"))
    assert tuned["cd"] < rows[0]["cd"] and tuned["srmr"] > rows[0]["srmr"]

    (lost,), kept = out.glob("work/speech/*/*.json"), list(out.glob("work/*/*/*.npz"))
    lost.unlink()
    times = [path.stat().st_mtime_ns for path in kept]
    monkeypatch.setattr("steps_py.reverb_nmf.experiment.figures", lambda *_: [])
    run(*words)
    assert (out / "results.json").read_text() == results
    assert [path.stat().st_mtime_ns for path in kept] == times


def test_blind_rows_never_see_the_response_nor_the_default_any_bases(tmp_path):
    trials = Trials(tmp_path, [], {}, (10,))
    for method in METHODS:
        step = trials.step(method, material.Speaker("a", 0), "steady", 0)
        assert (step.response is not None) == method.oracle
        assert bool(step.side_inputs()) == (method.tuning != "default")
    known = {name for method in METHODS for name in method.kind.model_fields}
    assert all(values.keys() <= known for values in SETTINGS.values())


def test_tuning_shares_no_speaker_or_noise_with_the_report(shared):
    report, tuning = (material.find_speakers(shared / "speech", 16, flag) for flag in (False, True))
    assert len(report) == 16 and len({speaker.name for speaker in report + tuning}) == 20
    test, others = tuning[0].utterances()
    assert not any(np.array_equal(test, other) for other in others)
    path = shared / "noise/running_tap.flac"
    report, tuning = (material.Noise.load("steady", path, flag) for flag in (False, True))
    parts = np.concatenate([report.training, tuning.test, report.test])
    np.testing.assert_array_equal(parts, soundfile.read(path, dtype="float32")[0])


def test_takes_the_papers_four_responses_from_reverbs_folder(shared):
    names = [path.name for path in material.find_responses((shared / "rirs",))]
    assert [name[11:-10] for name in names] == ["2_near", "2_far", "3_near", "3_far"]


def test_mixing_keeps_the_alignment_and_the_snr():
    rng = np.random.default_rng(0)
    speech, noise = rng.standard_normal((2, 4000)).astype(np.float32)
    np.testing.assert_allclose(
        material.reverberate(speech, np.eye(900, dtype=np.float32)[700]), speech, atol=1e-5
    )
    added = material.Noise(noise, 7 * noise[:1000]).added_to(speech, 10, rng) - speech
    assert 20 * np.log10(speech.std() / added.std()) == pytest.approx(10, abs=1e-3)


def test_the_published_gains_are_the_papers():
    scores = np.ones((2, len(tables.ROWS), 1, 2, 2, 4))
    lasts = [table.rows[-1][-2:] for table in tables.tables(scores, (10,), {"steady": "", "unsteady": ""})]
    assert [[cell.text for cell in cells] for cells in lasts] == [["+0.77", "+2.12"], ["+0.52", "+2.06"]]


def test_refuses_bad_input_before_writing_anything(tmp_path):
    soundfile.write(tmp_path / "short.wav", np.ones(800), 16000)
    for words, cause in (
        (["--speech", tmp_path], "16 speakers are needed"),
        (["--speech", tmp_path / "none"], "no such folder"),
        (["--rirs", tmp_path / "none.wav"], "no such file"),
        (["--steady-noise", tmp_path / "short.wav"], "must last 4 s"),
    ):
        with pytest.raises(UserError, match=cause):
            run(*words, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
