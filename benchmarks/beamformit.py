"""The `beamformit` step against the C++ program, both with conf/beamformit.cfg."""

import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Bench, Comparison, agreement_db, samples
from steps_py.core.config import packaged
from steps_py.core.errors import UserError


def _delays(path: Path) -> NDArray[np.int64]:
    return np.array([line.split()[2::2] for line in path.read_text().splitlines()], np.int64)


def run(bench: Bench) -> list[Comparison]:
    program, array, folder = bench.need("beamformit"), bench.array, bench.scratch
    cfg = packaged("conf/beamformit.cfg")
    (folder / "channels").write_text(" ".join(["peer", *(path.name for path in array.paths)]) + "\n")

    def peer() -> None:
        options = "-s", "peer", "-c", "channels", "-C", str(cfg), "--source_dir", ".", "--result_dir", "."
        done = subprocess.run([program, *options], cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode or not (folder / "peer.wav").exists():
            raise UserError(f"{program} failed: {(done.stdout + done.stderr)[-200:]!r}")

    options = "--set", f"beamformit.cfg={cfg}", "--delays", folder / "ours.del"
    ours = bench.time(lambda: bench.enhance("beamformit", folder / "ours.wav", *options))
    theirs = bench.time(peer)

    expected = _delays(folder / "peer.del")
    same = float((_delays(folder / "ours.del") == expected)[:, expected.any(axis=0)].mean())
    db = agreement_db(samples(folder / "ours.wav"), samples(folder / "peer.wav"))
    work, agreement = f"delay-and-sum, {bench.array_in_words}", f"{same:.1%} of delays, {db:.0f} dB"
    return [Comparison(work, "BeamformIt", ours, theirs, 2, 4, agreement, same >= 0.99 and db >= 30)]
