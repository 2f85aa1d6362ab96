import hashlib
import shutil
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile

from steps_py.asr.kaldi import commands
from steps_py.asr.kaldi.lang import read_symbols
from steps_py.asr.kaldi.lattices import best_paths, read_lattices
from steps_py.asr.kaldi.model import open_model
from steps_py.asr.kaldi.phases import make_graph
from steps_py.asr.kaldi.settings import ExternalModel, KaldiSettings
from steps_py.core.config import merge, parse
from steps_py.core.errors import UserError


def cheapest(rows, words):
    """The cost of the cheapest path with these words, in a lattice that Kaldi has scaled and penalised."""
    leaving = defaultdict(list)
    for row in rows:
        source, target, word, *weight = row if len(row) > 2 else (row[0], None, "0", *row[1:])
        leaving[source].append((target, word, sum(map(float, weight[0].split(",")[:2])) if weight else 0))

    @cache
    def rest(state, said):
        if state is None:
            return np.inf if said else 0
        arcs = [
            (target, said[word != "0" :], cost)
            for target, word, cost in leaving[state]
            if word in ("0", *said[:1])
        ]
        return min((cost + rest(target, left) for target, left, cost in arcs), default=np.inf)

    return rest(rows[0][0], tuple(words))


def test_the_grid_agrees_with_kaldis_own_scoring_programs(world, gmm, tmp_path):
    noisy = []
    for u in world.dev[:4]:  # noise makes lattices with real choices in them
        samples = u.read()
        soundfile.write(
            tmp_path / f"{u.id}.wav", samples + np.random.default_rng(0).normal(0, 0.012, len(samples)), 16000
        )
        noisy.append(replace(u, path=str(tmp_path / f"{u.id}.wav"), start=0, end=u.end - u.start))
    choices = {"lm_weights": [2, 10, 200], "penalties": [-6, 0, 6], "gmm": {"beam": 30, "lattice_beam": 18}}
    settings = parse(KaldiSettings, merge(world.settings.model_dump(), {"decode": choices}))
    grid = world.decode(gmm, tmp_path / "decode", noisy, settings)
    assert len({str(hypotheses) for hypotheses in grid.values()}) > 2
    numbers = {word: str(n) for word, n in read_symbols(gmm / "final/graph/words.txt").items()}
    exp = commands.ExpDir(tmp_path / "decode/lattices")
    for (weight, penalty), ours in grid.items():
        exp.run(
            f"score{weight}_{penalty}",
            f"""lattice-scale --inv-acoustic-scale={weight} ark:lat.1 ark:-
            | lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:scaled
            lattice-copy ark:scaled ark,t:scaled.txt
            lattice-best-path ark:scaled ark,t:hyp""",
        )
        lattices = dict(read_lattices((exp.folder / "scaled.txt").read_text().splitlines()))
        paths = [line.split() for line in (exp.folder / "hyp").read_text().splitlines()]
        assert len(paths) == len(ours)
        for key, *theirs in paths:  # [noise] and [laughs] can tie, and rounding then decides between them
            chosen = [numbers[word] for word in ours[key.partition("-")[2]].split()]
            assert cheapest(lattices[key], chosen) == pytest.approx(cheapest(lattices[key], theirs), abs=0.02)


def test_weights_that_kaldi_leaves_out_are_zero():
    rows = [["0", "2", "5"], ["0", "1", "6", "-1,20,"], ["2", "1", "0"], ["1"]]
    assert best_paths(rows, [(10, 0), (40, 0)]) == [[5], [6]]


@pytest.mark.parametrize("kind", ["gmm", "tdnn"])
def test_silent_and_tiny_utterances_get_no_words_and_are_not_lost(world, kind, request, tmp_path, caplog):
    model, first = request.getfixturevalue(kind), world.dev[0]
    soundfile.write(tmp_path / "zeros.wav", np.zeros(16000), 16000)
    empty = [
        replace(first, id="none", end=first.start),
        replace(first, id="short", end=first.start + 0.02),
        replace(first, id="past", start=1000, end=1001),
        replace(first, id="zeros", speaker="mute", path=str(tmp_path / "zeros.wav"), end=1),
    ]
    frame = replace(first, id="frame", speaker="brief", end=first.start + 0.025)
    hypotheses = world.decode(model, tmp_path / "some", [*empty, frame, first])[10, 0]
    assert hypotheses.keys() == {u.id for u in [*empty, frame, first]}
    assert hypotheses[first.id] and not any(hypotheses[u.id] for u in empty)
    assert "4 utterances are silent or shorter than a frame" in caplog.text
    assert world.decode(model, tmp_path / "all", empty)[10, 0] == {u.id: "" for u in empty}


def test_a_new_grid_reuses_the_lattices_and_a_rerun_runs_nothing(world, gmm, tmp_path, monkeypatch):
    world.decode(gmm, tmp_path, world.dev[:2])
    made = (tmp_path / "lattices/lat.1").stat().st_mtime_ns
    settings = parse(KaldiSettings, merge(world.settings.model_dump(), {"decode": {"lm_weights": [3]}}))
    grid = world.decode(gmm, tmp_path, world.dev[:2], settings)
    assert list(grid) == [(3, 0), (3, 0.5), (3, 1)]
    assert (tmp_path / "lattices/lat.1").stat().st_mtime_ns == made
    monkeypatch.delattr(commands, "_pipe")
    assert world.decode(gmm, tmp_path, world.dev[:2], settings) == grid


@pytest.mark.parametrize("stage", ["tri1", "tri2"])
def test_a_delta_or_lda_model_from_elsewhere(world, gmm, stage, tmp_path):
    exp = commands.ExpDir(tmp_path / "their | model")
    exp.write("splice_opts", ["--left-context=3 --right-context=3"])
    for path in [*(gmm / stage).glob("final.*"), gmm / stage / "tree"]:
        shutil.copy(path, exp.folder)
    exp.link(lang=world.root / "lang")
    make_graph(exp, chain=False)
    assert world.wer(world.decode(ExternalModel(folder=exp.folder), tmp_path / "decode")) < 10


def test_a_chain_model_from_elsewhere_has_its_graph_and_extractor_apart(world, tdnn, tmp_path):
    theirs, ours = tmp_path / "tdnn1a_sp", tdnn / "final"
    theirs.mkdir()
    for name in ("final.mdl", "cmvn_opts", "frame_subsampling_factor"):
        shutil.copy(ours / name, theirs)
    (theirs / "final.ie.id").touch()
    with pytest.raises(UserError, match="reads i-vectors"):
        open_model(ExternalModel(folder=theirs, graph=ours / "graph"))
    with pytest.raises(UserError, match=r"graph/HCLG\.fst: no such file"):
        open_model(ExternalModel(folder=theirs, extractor=ours / "extractor"))
    model = ExternalModel(folder=theirs, graph=ours / "graph", extractor=ours / "extractor")
    assert world.decode(model, tmp_path / "theirs") == world.decode(tdnn, tmp_path / "ours")
    (theirs / "cmvn_opts").write_text("--norm-vars=false | touch ran")
    with pytest.raises(UserError, match="expected options"):
        open_model(model)


@pytest.fixture
def theirs(tdnn, tmp_path):
    """Our chain model where Kaldi's scripts would put it, without the files that differ between recipes."""
    folder = tmp_path / "s5/exp/chain/tdnn"
    skipped = shutil.ignore_patterns(".*", "lang", "log", "format", "cmvn_opts")
    return shutil.copytree(tdnn / "final", folder, ignore=skipped)


def opened(folder):
    return open_model(ExternalModel(folder=folder))


def test_an_online_folder_of_chain2_decodes_as_the_model_it_was_made_from(world, tdnn, theirs, tmp_path):
    exp = commands.ExpDir(theirs)
    exp.write("init/info.txt", ["langs default", "frame_subsampling_factor 3"])
    exp.write("conf/online.conf", ["--feature-type=mfcc"])
    (theirs / "frame_subsampling_factor").unlink()
    (theirs / "mfcc.conf").rename(theirs / "conf/mfcc.conf")
    (theirs / "extractor").rename(theirs / "ivector_extractor")
    assert opened(theirs).mfcc == theirs / "conf/mfcc.conf"
    for name, model in (("theirs", ExternalModel(folder=theirs)), ("ours", tdnn)):
        world.decode(model, tmp_path / name, world.dev[:2])
    assert len({(tmp_path / name / "lattices/lat.1").read_bytes() for name in ("theirs", "ours")}) == 1
    exp.write("conf/online.conf", ["--feature-type=mfcc", "--add-pitch=true"])
    with pytest.raises(UserError, match="add-pitch=true is not supported"):
        opened(theirs)


def test_cmvn_options_may_name_a_config_of_the_recipe(world, theirs, tmp_path):
    recipe = commands.ExpDir(tmp_path / "s5")
    (theirs / "cmvn_opts").write_text("--config=conf/online_cmvn.conf\n")
    (theirs / "online_cmvn").touch()
    shutil.copy(theirs / "extractor/global_cmvn.stats", theirs)
    by_the_extractors_copy = opened(theirs).key
    recipe.write("conf/online_cmvn.conf", ["# as the network was trained", "--norm-means=false # so"])
    assert opened(theirs).cmvn == "--norm-means=false" and opened(theirs).key != by_the_extractors_copy
    assert world.wer(world.decode(ExternalModel(folder=theirs), tmp_path / "decode")) < 25
    (theirs / "cmvn_opts").write_text("--config=conf/lost.conf\n")
    with pytest.raises(UserError, match=r"name conf/lost\.conf, which is not"):
        opened(theirs)


def test_another_models_extractor_or_graph_is_refused(theirs):
    (theirs / "final.ie.id").write_text(hashlib.md5((theirs / "extractor/final.ie").read_bytes()).hexdigest())
    phones = (theirs / "graph/phones.txt").read_text()
    (theirs / "phones.txt").write_text(f"{phones}#99 999\n")
    opened(theirs)
    (theirs / "extractor/final.ie.id").write_text("another\n")
    with pytest.raises(UserError, match="not the extractor that"):
        opened(theirs)
    (theirs / "phones.txt").write_text(phones.replace("sil ", "SIL "))
    with pytest.raises(UserError, match=r"its phones\.txt is not that of the model"):
        opened(theirs)
