"""Where jobs run: the `jobs` section of a config."""

from typing import Literal

from pydantic import Field

from steps_py.core.config import Settings


class JobSettings(Settings):
    backend: Literal["local", "slurm"] = "local"
    """Where jobs run: as processes on this machine, or as the tasks of a Slurm job array."""
    partition: str | None = None
    """Slurm's partition; by default the cluster's own."""
    minutes: int = Field(240, ge=1)
    """Slurm's time limit for each task."""
    memory_gb: float | None = Field(None, gt=0)
    """Slurm's memory limit for each task; by default the cluster's own."""
    gpus: int = Field(0, ge=0)
    """GPUs that each task asks Slurm for."""
    options: dict[str, str | int | bool] = Field(default_factory=dict)
    """Further sbatch options, without their dashes, such as {account: speech, requeue: true}."""
