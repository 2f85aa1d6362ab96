"""SRMR against SRMRpy's gammatone filterbank form, which needs the `gammatone` package."""

import sys
from importlib.util import find_spec

import soundfile

from benchmarks.harness import Bench, Comparison, SkippedError
from steps_py.core.audio import Recording
from steps_py.scoring.srmr import srmr_of

SECONDS = 60
"""SRMRpy holds every band of the whole file in memory."""


def run(bench: Bench) -> list[Comparison]:
    sys.path.append(str(bench.need("srmrpy")))
    if not find_spec("gammatone"):
        raise SkippedError("needs `pip install gammatone`, for SRMRpy")
    from srmrpy import srmr

    path, seconds = bench.scratch / "srmr.wav", min(SECONDS, bench.seconds)
    soundfile.write(path, *soundfile.read(bench.array.paths[0], round(seconds * bench.array.rate)))
    values: dict[str, float] = {}
    our_seconds = bench.time(lambda: values.update(ours=srmr_of(Recording.open([path]))))
    peer_seconds = bench.time(lambda: values.update(peer=srmr(*soundfile.read(path), fast=False)[0]), 1)
    rough_seconds = bench.time(lambda: values.update(rough=srmr(*soundfile.read(path), fast=True)[0]), 1)
    bench.notes.append(
        f"SRMRpy's fast=True is another measure: {values['rough']:.3f} for {values['peer']:.3f}, "
        f"in {rough_seconds:.3g} s"
    )
    # SRMRpy leaves out the partial frames at both ends, which the toolbox counts, as we do.
    agrees = abs(values["ours"] / values["peer"] - 1) < 0.3 / seconds
    agreement = f"{values['ours']:.4f} for {values['peer']:.4f}"
    return [Comparison(f"SRMR, {seconds:g} s", "SRMRpy", our_seconds, peer_seconds, 2, 5, agreement, agrees)]
