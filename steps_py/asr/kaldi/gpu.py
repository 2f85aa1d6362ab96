"""Where a network trains: on a GPU if the work is large, and never for weeks on a CPU unless asked to."""

import logging
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from steps_py.asr.kaldi.settings import NetworkSettings
from steps_py.core import tools
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner

log = logging.getLogger(__name__)

WORTH_A_GPU = 1
"""From this many core-hours on, a GPU is worth the download of a CUDA build."""
NEEDS_A_GPU = 24
"""From this many core-hours on, training without one is refused."""


@dataclass(frozen=True)
class Device:
    use_gpu: str
    """The value of Kaldi's option of that name."""
    runner: Runner
    programs: Path | None = None
    """The folder of a CUDA build, if the programs on PATH are not one."""


class NoGpuError(UserError):
    """Says why there is no GPU to train on."""


def _succeeds(program: str | Path) -> bool:
    found = shutil.which(program)
    return bool(found and subprocess.run([found], capture_output=True, check=False).returncode == 0)


def count_gpus() -> int:
    """NVIDIA GPUs that this process may use. Its PyTorch may be a CPU build, so the driver is asked."""
    if not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True, check=False)
    count = sum(line.startswith("GPU ") for line in listing.stdout.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return count
    return min(count, sum(name.strip() not in ("", "-1") for name in visible.split(",")))


def _find_gpu(runner: Runner) -> Device:
    """A cluster's GPUs cannot be seen from here, so Slurm is trusted to give those that are asked for."""
    if runner.is_local:
        if not (count := count_gpus()):
            raise NoGpuError("this machine has no NVIDIA GPU")
        runner = Runner(min(runner.nj, count))  # one job of Kaldi's takes half of a GPU's free memory
    elif not runner.settings.gpus:
        raise NoGpuError("jobs.gpus is 0")
    tools.require("kaldi")
    programs = None
    if not _succeeds("cuda-compiled"):
        if tools.is_users("kaldi"):
            raise NoGpuError("your Kaldi (on PATH or at KALDI_ROOT) was built without CUDA")
        try:
            programs = tools.install("kaldi-cuda")
        except UserError as error:
            raise NoGpuError(error) from None
    probe = programs / "cuda-gpu-available" if programs else "cuda-gpu-available"
    if runner.is_local and not _succeeds(probe):
        raise NoGpuError(f"Kaldi cannot use the GPU (run {probe} to see why)")
    return Device("wait", runner, programs)  # with `optional`, a job that finds it busy moves to the CPU


def choose_device(settings: NetworkSettings, core_hours: float, runner: Runner) -> Device:
    """`core_hours` is what the training would take on a CPU."""
    wish = settings.gpu
    if wish == "never":
        return Device("no", runner)
    if wish == "auto" and core_hours < WORTH_A_GPU:
        return Device("optional", runner)
    try:
        return _find_gpu(runner)
    except NoGpuError as why:
        outlook = f"{why}, and the network would train for about {core_hours:,.0f} core-hours on the CPU"
        if wish == "wait" or core_hours >= NEEDS_A_GPU:
            raise UserError(f"{outlook}; to go ahead, add --set kaldi.{settings.kind}.gpu=never") from None
        log.warning(outlook)
        return Device("no", runner)
