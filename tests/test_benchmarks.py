import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import Comparison
from benchmarks.separation import examples, train
from steps_py.core import tools
from steps_py.core.audio import write_audio
from steps_py.dsp.postfilter import learnt_weights


def command(*arguments):
    line = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(line, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)


def test_a_row_passes_only_if_fast_enough_and_alike():
    verdicts = [
        Comparison("", "", 1, peer, 3, 5, "", alike).passes for peer in (2, 4) for alike in (False, True)
    ]
    assert verdicts == [False, False, False, True]


def test_wpe_is_compared_and_a_missing_peer_is_named(tmp_path):
    write_audio(tmp_path / "a.wav", [np.random.default_rng(0).uniform(-0.2, 0.2, (2, 16000))], 8000, 2)
    done = command("wpe", "beamformit", "--audio", tmp_path / "a.wav", "--seconds", 2, "--repeats", 1)
    assert "| WPE, 2 channels, 2 s | nara_wpe |" in done.stdout
    assert "DIFFER" not in done.stdout
    assert "beamformit was skipped: it needs --beamformit" in done.stdout
    assert done.returncode == 1


def test_the_post_filter_learns_from_a_synthetic_party(monkeypatch):
    monkeypatch.setattr(examples, "SECONDS", 6)
    tools.require("flite")
    party = examples.party_examples(0)
    shipped = {name: torch.from_numpy(values) for name, values in learnt_weights().items()}
    torch.manual_seed(0)
    first = train.first_weights(len(shipped["input"]))
    losses = [train.loss(party, weights) for weights in (shipped, train.trained(party, party, 30), first)]
    assert losses[0] < losses[1] < losses[2]
