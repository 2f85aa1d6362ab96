"""The choice of a device, with scripts that stand in for NVIDIA's driver and the CUDA build."""

import os
import shutil
from dataclasses import replace

import pytest

from steps_py.asr.kaldi.gpu import Device, choose_device
from steps_py.asr.kaldi.settings import TdnnSettings
from steps_py.asr.kaldi.tdnn import core_hours
from steps_py.core import tools
from steps_py.core.errors import UserError
from steps_py.core.job_settings import JobSettings
from steps_py.core.jobs import Runner

FULL_SIZE = core_hours(TdnnSettings(), 100 * 3600)


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Two GPUs, our CPU build of Kaldi, and a CUDA build to install."""
    tools.require("kaldi")
    script(tmp_path / "bin/nvidia-smi", "echo 'GPU 0: A'; echo 'GPU 1: B'")
    script(tmp_path / "bin/cuda-compiled", "exit 1")
    script(tmp_path / "cuda/cuda-gpu-available", "exit 0")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(tools, "require", lambda _: None)
    monkeypatch.setattr(tools, "is_users", lambda _: False)
    monkeypatch.setattr(tools, "install", {"kaldi-cuda": tmp_path / "cuda"}.get)
    return tmp_path


def test_a_large_training_gets_the_cuda_build_and_a_job_for_each_gpu(machine, monkeypatch):
    assert choose_device(TdnnSettings(gpu="auto"), FULL_SIZE, Runner(16)) == Device(
        "wait", Runner(2), machine / "cuda"
    )
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert choose_device(TdnnSettings(gpu="auto"), FULL_SIZE, Runner(16)).runner.nj == 1
    assert choose_device(TdnnSettings(gpu="auto"), 0.1, Runner(16)) == Device("optional", Runner(16))


def test_the_users_cuda_build_is_used_and_their_cpu_build_is_not_replaced(machine, monkeypatch):
    monkeypatch.setattr(tools, "is_users", lambda _: True)
    with pytest.raises(UserError, match="built without CUDA"):
        choose_device(TdnnSettings(gpu="auto"), FULL_SIZE, Runner())
    for name in ("cuda-compiled", "cuda-gpu-available"):
        script(machine / "bin" / name, "exit 0")
    assert choose_device(TdnnSettings(gpu="auto"), FULL_SIZE, Runner()) == Device("wait", Runner())


@pytest.mark.parametrize(
    ("broken", "why"),
    [("bin/nvidia-smi", "no NVIDIA GPU"), ("cuda/cuda-gpu-available", "cannot use the GPU")],
)
def test_weeks_on_the_cpu_are_refused_unless_asked_for(broken, why, machine, caplog):
    script(machine / broken, "exit 1")
    for wish, hours in (("auto", FULL_SIZE), ("wait", 0.1)):
        with pytest.raises(UserError, match=rf"{why}.*kaldi\.tdnn\.gpu=never"):
            choose_device(TdnnSettings(gpu=wish), hours, Runner())
    assert choose_device(TdnnSettings(gpu="never"), FULL_SIZE, Runner()).use_gpu == "no" and not caplog.text
    assert (
        choose_device(TdnnSettings(gpu="auto"), 5, Runner()).use_gpu == "no"
        and "about 5 core-hours" in caplog.text
    )


def test_a_cluster_must_be_asked_for_gpus(machine):
    script(machine / "bin/nvidia-smi", "exit 1")
    with pytest.raises(UserError, match=r"jobs\.gpus is 0"):
        choose_device(TdnnSettings(gpu="auto"), FULL_SIZE, Runner(16, JobSettings(backend="slurm")))
    runner = Runner(16, JobSettings(backend="slurm", gpus=1))
    assert choose_device(TdnnSettings(gpu="auto"), FULL_SIZE, runner) == Device(
        "wait", runner, machine / "cuda"
    )


def test_the_cuda_build_trains_the_network(world, gmm, machine):
    for name in tools.TOOLS["kaldi-cuda"].programs:
        text = f'echo {name} "$1" >>"{machine}/ran"; shift; exec "{shutil.which(name)}" --use-gpu=no "$@"'
        script(machine / "cuda" / name, text)
    tdnn = world.settings.tdnn.model_copy(update={"gpu": "wait", "epochs": 0.1})
    brief = replace(world, train=world.train[::4], settings=world.settings.model_copy(update={"tdnn": tdnn}))
    brief.train_tdnn(gmm, machine / "tdnn")
    ran = set((machine / "ran").read_text().splitlines())
    assert ran == {"nnet3-chain-train --use-gpu=wait", "nnet3-chain-combine --use-gpu=wait"}
