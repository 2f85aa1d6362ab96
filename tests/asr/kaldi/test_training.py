import shutil
from dataclasses import replace

import pytest

from steps_py.asr.kaldi import commands
from steps_py.asr.kaldi.model import open_model
from steps_py.asr.kaldi.network import network_of
from steps_py.asr.kaldi.phases import Training
from steps_py.asr.kaldi.settings import KaldiSettings, TdnnfSettings, TdnnSettings
from steps_py.asr.kaldi.tdnn import declare_tdnn, schedule
from steps_py.core.config import merge, parse
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner


def changed(world, **changes):
    return parse(KaldiSettings, merge(world.settings.model_dump(), changes))


@pytest.fixture
def steps(monkeypatch):
    """The jobs that ran. One named in `steps.kill` does its work, once, but dies before its receipt."""
    run = commands.run_script

    class Steps(list):
        kill = frozenset()

    ran = Steps()

    def watched(folder, job, *rest):
        name, facts = f"{folder.name}/{job}", run(folder, job, *rest)
        ran.append(name)
        if name in ran.kill and ran.count(name) == 1:
            raise KeyboardInterrupt
        return facts

    monkeypatch.setattr(commands, "run_script", watched)
    return ran


def finish_despite_kills(train, steps, kills):
    steps.kill = kills
    for _ in kills:
        with pytest.raises(KeyboardInterrupt):
            train()
    folder = train()
    assert sorted(name for name in set(steps) if steps.count(name) > 1) == sorted(kills)
    return folder


def test_the_gmm_recognises_new_sentences(world, gmm, tmp_path):
    assert world.wer(world.decode(gmm, tmp_path)) < 10


def test_the_tdnn_recognises_new_sentences(world, tdnn, tmp_path):
    assert world.wer(world.decode(tdnn, tmp_path)) < 25


def test_a_gmm_can_start_from_the_alignments_of_another(world, gmm, tmp_path):
    folder = world.train_gmm(tmp_path / "gmm", start=gmm)
    assert not (folder / "mono").exists()
    assert world.wer(world.decode(folder, tmp_path / "decode")) < 10


def test_an_interrupted_gmm_ends_as_one_trained_in_parallel_does(world, gmm, steps, tmp_path):
    kills = ["mono/update3", "mono/ali.2", "tri1/tree", "tri2/rotate1.2", "tri3/fmllr1.1", "final/graph"]
    folder = finish_despite_kills(lambda: world.train_gmm(tmp_path / "gmm"), steps, kills)
    for name in ("final.mdl", "final.alimdl", "final.mat", "graph/HCLG.fst"):
        assert (folder / "final" / name).read_bytes() == (gmm / "final" / name).read_bytes()

    steps.clear()
    steps.kill = ()
    world.train_gmm(folder, settings=changed(world, tdnn={"dim": 7}, decode={"penalties": [2]}))
    assert not steps
    world.train_gmm(folder, settings=changed(world, gmm={"leaves": [100, 100, 90]}))
    assert {name.split("/")[0] for name in steps} == {"tri3", "final"}


def test_an_interrupted_tdnn_ends_as_one_trained_in_parallel_does(world, gmm, tdnn, steps):
    kills = [
        "supervision/numerators.2",
        "extractor/update1",
        "egs/shuffle.2",
        "train/average2",
        "train/combine",
    ]
    folder = finish_despite_kills(lambda: world.train_tdnn(gmm, world.root / "elsewhere/tdnn"), steps, kills)
    assert (folder / "final/final.mdl").read_bytes() == (tdnn / "final/final.mdl").read_bytes()


def test_utterances_without_supervision_are_counted(world, gmm, tmp_path, monkeypatch, caplog):
    each = commands.ExpDir.each

    def lose_a_numerator(exp, name, script, **options):
        if name == "numerators":
            script = script.replace("ark:lat.JOB ark:-", "ark:lat.JOB ark:- | lattice-copy DROP ark:- ark:-")
            exp.write("dropped", [f"000000-{first.id}"])
        return each(exp, name, script.replace("DROP", "--exclude=dropped"), **options)

    first, crammed = world.train[40], replace(world.train[0], text="chicken " * 200)
    monkeypatch.setattr(commands.ExpDir, "each", lose_a_numerator)
    data, aligner = [crammed, *world.train[1:4], *world.train[40:44]], open_model(gmm / "final")
    training = Training(data, world.root / "lang", world.settings, tmp_path / "features", Runner(), aligner)
    with caplog.at_level("INFO"):
        declare_tdnn(training, tmp_path / "tdnn").parts[0].build()
    assert "2 of 16 training utterances did not align" in caplog.text
    assert "1 of 16 training utterances aligned but got no lattice" in caplog.text


def test_a_training_set_of_silence_is_refused(world, tmp_path):
    silent = replace(world, train=[replace(u, start=1000, end=1001) for u in world.train[:2]])
    with pytest.raises(UserError, match="no utterance of the training set holds any sound"):
        silent.train_gmm(tmp_path / "gmm")


def test_a_model_that_is_not_finished_is_refused(world, gmm, tmp_path):
    shutil.copytree(gmm / "final", tmp_path / "gmm/final", ignore=shutil.ignore_patterns(".done", "lang"))
    with pytest.raises(UserError, match="has not been trained"):
        world.train_tdnn(tmp_path / "gmm", tmp_path / "tdnn")


def test_the_schedule_is_kaldis_for_the_real_corpus():
    rounds = schedule(TdnnSettings(), archives=50)
    visits = [visit for step in rounds for visit in step.visits]
    assert visits == list(range(len(visits))) and 1500 <= len(visits) < 1504
    assert [len(rounds[n].visits) for n in (0, 1, -1)] == [1, 2, 4]
    assert [rounds[0].rate, rounds[-1].rate] == pytest.approx([1e-3, 4e-4], rel=0.01)


def test_only_a_small_mix_is_read_more_often_to_reach_the_least_number_of_archives():
    settings = TdnnSettings(epochs=1, least_archives=15, jobs=(1, 1))
    assert [len(schedule(settings, archives)) for archives in (2, 5, 7)] == [15, 15, 21]


def described_by_kaldi(network, folder):
    exp, width = commands.ExpDir(folder), 40 * len(network.input_splice) + 100
    exp.write("lda.mat", ["[", *["0 " * (width + 1)] * width, "]"])
    exp.write("network.config", network.config(40, 3500))
    exp.run("info", "nnet3-init network.config - | nnet3-info -")
    return (folder / "log/info.log").read_text()


@pytest.mark.parametrize("kind", [TdnnSettings, TdnnfSettings])
def test_every_layer_that_learns_gets_the_ranks_of_the_natural_gradient(kind, tmp_path):
    info = described_by_kaldi(network_of(kind(dim=64, bottleneck=32, ranks=(7, 9))), tmp_path)
    layers = [line for line in info.splitlines() if "learning-rate=" in line]
    assert len(layers) > 10
    assert all("rank-in=7," in line and "rank-out=9," in line for line in layers)


@pytest.mark.parametrize("settings", [TdnnSettings(), TdnnfSettings()], ids=["plain", "factored"])
def test_kaldi_builds_the_full_size_network_with_the_context_and_size_that_we_compute(settings, tmp_path):
    info = described_by_kaldi(network := network_of(settings), tmp_path)
    assert "left-context: {}\nright-context: {}\n".format(*network.context) in info
    assert int(info.split("num-parameters: ")[1].split()[0]) == pytest.approx(network.weights, rel=0.05)


def test_the_factored_tdnn_starts_from_the_plain_ones_work_and_recognises_new_sentences(
    world, gmm, tdnn, steps, tmp_path
):
    own = {"strides": [1, 3], "dim": 64, "bottleneck": 24, "prefinal": 32}
    shared = world.settings.tdnn.model_dump(exclude={"layers"})
    settings = changed(world, tdnnf=shared | own)
    folder = replace(world, settings=settings).train_tdnn(gmm, tdnn.with_name("tdnnf"), kind="tdnnf")
    assert not {name.split("/")[0] for name in steps} & {"supervision", "extractor"}
    assert world.wer(world.decode(folder, tmp_path / "decode")) < 25
    logs = "".join(path.read_text() for path in folder.glob("train/log/train*.log"))
    assert "Set dropout proportions for 3 components" in logs


def test_dropout_starts_after_a_fifth_and_peaks_half_way():
    edits = [network_of(TdnnfSettings()).edits(progress)[0] for progress in (0.1, 0.35, 0.5, 0.75, 1)]
    assert [float(edit.split("=")[-1]) for edit in edits] == [0, 0.25, 0.5, 0.25, 0]


def test_an_extractor_with_too_many_gaussians_for_its_audio_still_trains(world, gmm, tmp_path):
    settings = changed(world, tdnn={"ivector": {"gaussians": 128, "share": 0.1}})
    folder = replace(world, settings=settings).train_tdnn(gmm, world.root / "many_gaussians")
    assert world.wer(world.decode(folder, tmp_path / "decode")) < 25


def test_a_tdnn_can_learn_from_single_alignments_and_a_four_gram_denominator(world, gmm, tmp_path):
    settings = changed(world, tdnn={"lattice_beam": 0, "phone_lm_states": 10, "bottleneck": 0})
    folder = replace(world, settings=settings).train_tdnn(gmm, world.root / "single_alignments")
    assert world.wer(world.decode(folder, tmp_path / "decode")) < 25
