import numpy as np
import onnx
import pytest
import torch
from torch.jit._serialization import save as save_script
from torch.jit._trace import trace

from steps_py import api
from steps_py.frontend.chain import FrontendOptions, split_options
from tests.networks import save_onnx
from tests.sounds import room

RATE = 16000
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, (3, 3 * RATE + 77)).astype(np.float32)


def enhance(model, samples=NOISE, audio_rate=RATE, **settings):
    return api.enhance(
        samples, audio_rate, "neural", {"neural": {"model": str(model), "block_s": 1, **settings}}
    )


class Delay(torch.nn.Module):
    """By 300 samples, so that a block needs its context."""

    def forward(self, x):
        return torch.nn.functional.pad(x, (300, 0))[..., :-300]


@pytest.mark.parametrize("shape", ["N", "1, N", "B, 1, N", "1, 7000", "1, 1, 100000"])
def test_the_input_gets_the_shape_that_an_onnx_file_states(tmp_path, shape):
    model = save_onnx(tmp_path / "half.onnx", 0.5, shape=shape)
    assert enhance(model) == pytest.approx(NOISE / 2, abs=1e-6)
    assert enhance(model, NOISE[:, :5]) == pytest.approx(NOISE[:, :5] / 2, abs=1e-6)


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize("name", ["script.pt", "exported.pt2"])
def test_pytorchs_models_hear_past_the_edges_of_a_block(tmp_path, name):
    example = (torch.zeros(1, RATE),)
    if name == "script.pt":
        save_script(trace(Delay(), example), tmp_path / name)
    else:
        program = torch.export.export(Delay(), example, dynamic_shapes=({1: torch.export.Dim.DYNAMIC},))
        torch.export.save(program, tmp_path / name)
    assert enhance(tmp_path / name)[:, 300:] == pytest.approx(NOISE[:, :-300], abs=1e-6)


def test_a_model_of_all_channels_gives_one(tmp_path):
    model = save_onnx(tmp_path / "mean.onnx", shape="1, D, N", body="y = ReduceMean(x, axis)")
    assert enhance(model, channels="all") == pytest.approx(NOISE.mean(axis=0, keepdims=True), abs=1e-6)
    with pytest.raises(api.UserError, match="needs two or more"):
        enhance(model, NOISE[:1], channels="all")


def test_a_model_gets_audio_at_its_own_rate(tmp_path):
    low, high = (0.3 * np.sin(2 * np.pi * hz * np.arange(3 * 44100) / 44100) for hz in (500, 6000))
    out = enhance(save_onnx(tmp_path / "same.onnx"), low + high, 44100, rate=8000)
    assert out[0, 2000:-2000] == pytest.approx(low[2000:-2000], abs=2e-3)


def test_it_follows_gss(tmp_path):
    turns, settings = [("ann", 0.2, 1.5)], {"neural": {"model": str(save_onnx(tmp_path / "m.onnx", 0.5))}}
    (plain,), (halved,) = (
        api.separate(room(), RATE, turns, chain, settings) for chain in ("gss", "gss+neural")
    )
    assert plain.any() and halved == pytest.approx(plain / 2, abs=1e-6)


def test_weights_beside_an_onnx_file_are_part_of_the_key(tmp_path):
    def key(gain):
        model = onnx.load(save_onnx(path := tmp_path / "m.onnx"))
        model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32(gain), "gain"))
        (tmp_path / "m.onnx.data").unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location="m.onnx.data", size_threshold=0)
        return split_options(FrontendOptions, {}, {})[1].chain(f"neural@neural.model={path}").key

    assert key(0.5) == key(0.5) != key(0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"body": "y = Concat<axis = 0>(x, x)"}, r"gave \(2, \d+\) for \(1, \d+\); expected one waveform"),
        ({"body": "y = Concat<axis = 1>(x, x)"}, "expected one waveform as long"),
        ({"body": "y = Log(x)"}, "NaN"),
        ({"shape": "1, 4, N"}, r"failed on an input of shape \(1, 1, "),
        ({"inputs": ", float[1] state"}, "has the input 'state' besides the waveform"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, options, message):
    with pytest.raises(api.UserError, match=message):
        enhance(save_onnx(tmp_path / "m.onnx", **options))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    torch.save({"weights": torch.zeros(3)}, tmp_path / "checkpoint.pt")
    with pytest.raises(api.UserError, match=r"checkpoint\.pt: not readable as TorchScript"):
        enhance(tmp_path / "checkpoint.pt")
    with pytest.raises(api.UserError, match=r"--set neural\.model=FILE"):
        api.enhance(NOISE, RATE, "neural")


def test_a_config_may_still_call_a_preset_neural():
    _, catalogue = split_options(FrontendOptions, {"presets": {"neural": {"chain": "wpe"}}}, {})
    assert catalogue.chain("neural").key == catalogue.chain("wpe").key
