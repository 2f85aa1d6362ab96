import json
from pathlib import Path

import pytest
import soundfile

from steps_py.asr.kaldi.settings import KaldiSettings
from steps_py.core.config import packaged
from steps_py.core.errors import UserError
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.settings import load_frontends, load_recipe, unused_settings
from steps_py.recipe.workspace import Workspace

CLEAN = "frontends: [raw, wpe+mvdr]\nwpe:\n  taps: 12\n"


def load(tmp_path, text, *lines):
    (tmp_path / "my.yaml").write_bytes(text.encode())
    return load_recipe(tmp_path / "my.yaml", lines, {})


@pytest.mark.parametrize("name", ["mini", "tiny", "tables", "chime5"])
def test_shipped_configs_decode_every_row_of_their_published_tables(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe, catalogue = load_recipe(Path(f"conf/{name}.yaml"), [], {})
    assert all(catalogue.chain(frontend) for frontend in recipe.frontends)
    for table in published.tables if (published := recipe.scoring.read_published()) else ():
        for row in table.rows:
            assert row.frontend in (recipe.declared[row.model or table.model].frontends or recipe.frontends)
            assert row.set == "dev" or row.frontend in recipe.eval_frontends


def test_the_real_corpus_gets_full_size_models():
    assert load_recipe(packaged("conf/chime5.yaml"), [], {})[0].kaldi == KaldiSettings()


def test_the_real_corpus_gets_every_front_end_of_the_default_run():
    real, default = (load_recipe(packaged(f"conf/{name}.yaml"), [], {})[0] for name in ("chime5", "mini"))
    assert real.frontends == default.frontends


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t").replace(": 12", ":\t12"),
        "\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("[raw, wpe+mvdr]", "raw, wpe + mvdr, raw,"),
    ],
)
def test_a_config_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, CLEAN)


def test_a_config_starts_from_the_default_one_and_set_has_the_last_word(tmp_path):
    recipe, catalogue = load(tmp_path, CLEAN, "wpe.taps=7", "models.gmm_gss=null")
    assert (list(recipe.declared), recipe.frontends) == (["gmm"], ("raw", "wpe+mvdr"))
    assert catalogue.chain("wpe").links[0].step.taps == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fronteds: [raw]", "did you mean 'frontends'"),
        ("wpe: {taps: 3}\nwpe: {delay: 2}", "my.yaml, line 2: 'wpe' is set twice"),
        ("frontends: [raw", "my.yaml, line 1"),
        ("- raw", "key: value"),
        ("extends: my.yaml", "extends itself"),
        ("kaldi: {gmm: {leafs: 3}}", "kaldi.gmm: unknown setting 'leafs'; did you mean 'leaves'"),
        ("models: {big: {kind: tdnn}}", "needs an aligner"),
        ("models: {big: {kind: gmm, retrains: gm}}", "did you mean 'gmm'"),
        ("mixes: {m: [{device: array, count: 5, ratio: 1}]}", "count or ratio"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


def test_a_large_corpus_gets_full_size_models_unless_small_ones_are_asked_for(tmp_path):
    def gaussians(hours, config=None):
        corpus = tmp_path / f"{hours}-{config and config.stem}"
        entry = {
            "speaker": "P01",
            "words": "yes",
            "start_time": "0:00:00.00",
            "end_time": f"{hours}:00:00.00",
        }
        (corpus / "transcriptions/train").mkdir(parents=True)
        (corpus / "transcriptions/train/S01.json").write_text(json.dumps([entry]))
        (corpus / "audio/train").mkdir(parents=True)
        soundfile.write(corpus / "audio/train/S01_U01.CH1.wav", [0.0] * 10, 16000)
        run = Experiment.load(config, [], {"corpus": corpus}, Workspace(tmp_path), 1, None)
        return run.recipe.kaldi.gmm.gaussians[-1]

    assert gaussians(4) < gaussians(6) == gaussians(6, packaged("conf/mini.yaml")) == 100_000
    for name, text in {"line": "frontends: [gss]", "extending": "extends: mini.yaml"}.items():
        (tmp_path / f"{name}.yaml").write_text(text)
        assert gaussians(6, tmp_path / f"{name}.yaml") == 100_000
    (tmp_path / "sized.yaml").write_text("kaldi: {gmm: {gaussians: [500, 2000, 3000, 5000]}}")
    assert gaussians(6, tmp_path / "sized.yaml") == 5000 > gaussians(6, packaged("conf/tiny.yaml"))


@pytest.mark.parametrize("name", ["mini", "tables"])
def test_a_large_corpus_keeps_nothing_that_was_chosen_for_small_models(name):
    small, large = (
        load_recipe(packaged(f"conf/{name}.yaml"), [], {}, full_size=on)[0] for on in (False, True)
    )
    assert large.kaldi == KaldiSettings() != small.kaldi
    assert large.scoring.seed_spread == 0 < small.scoring.seed_spread
    assert (large.models, large.scoring.baseline) == (small.models, small.scoring.baseline)


def test_a_setting_that_would_be_ignored_is_refused_or_said():
    with pytest.raises(UserError, match="--set corpus would be ignored, as --corpus is given too"):
        load_recipe(None, ["corpus.xx=1"], {"corpus": "here"})
    with pytest.raises(UserError, match="--set kaldi would be ignored"):
        load_frontends(None, ["kaldi.seed=1"])
    lines = ["simulation.seed=1", "kaldi.seed=1", "wpe.taps=5"]
    assert unused_settings(load_recipe(None, lines, {})[0], lines) == []
    assert unused_settings(load_recipe(None, lines, {"corpus": "here", "asr": "hf:any"})[0], lines) == [
        "the setting `simulation` has no effect: --corpus is given",
        "the setting `kaldi` has no effect: the recogniser is pretrained",
    ]
