"""With a stand-in for PyTorch that has CUDA's rule: once it has started, it is of no use after a fork."""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

TORCH = """
import os, types

def device(name):
    return types.SimpleNamespace(index=int(name[5:] or 0))

class cuda:
    owner, current = None, 0

    def start():
        cuda.owner = cuda.owner or os.getpid()
        assert cuda.owner == os.getpid(), "Cannot re-initialize CUDA in forked subprocess"

    def device_count():
        cuda.start()
        return int(os.environ["GPUS"])

    def set_device(index):
        cuda.start()
        cuda.current = index
"""
STEP = """
import os, time, torch
from steps_py.frontend.step import AnalysingStep

class Gpu(AnalysingStep):
    def block_seconds(self):
        return 1.0

    def analyse(self, source, span, context):
        torch.cuda.start()
        return {}

    def process(self, source, span, analysis, context):
        torch.cuda.start()
        time.sleep(0.1)
        with open("workers", "a") as file:
            print(os.getpid(), torch.cuda.current, file=file)
        return source.read(span)
"""


@pytest.mark.parametrize(("device", "gpus", "used"), [("cuda", 1, 1), ("cuda", 2, 2), ("cuda:1", 2, 1)])
def test_one_job_and_then_several_have_one_worker_for_each_gpu(tmp_path, device, gpus, used):
    (tmp_path / "torch.py").write_text(TORCH)
    (tmp_path / "gpu.py").write_text(STEP)
    soundfile.write(tmp_path / "in.wav", np.zeros(12000), 1000)
    command = [
        sys.executable,
        "-m",
        "steps_py",
        "enhance",
        "--frontend=gpu",
        "--nj=4",
        "in.wav",
        "-o",
        "out.wav",
    ]
    command += ["--set=plugins.gpu=gpu.py:Gpu", f"--set=device={device}"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"GPUS": str(gpus)}, check=True)
    workers = {tuple(line.split()) for line in (tmp_path / "workers").read_text().splitlines()}
    assert len(workers) == len({gpu for _, gpu in workers}) == used
