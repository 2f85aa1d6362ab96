import copy

import pytest
import torch
import transformers

from steps_py.asr.pretrained import int8

pytestmark = pytest.mark.skipif(not int8.is_supported(), reason="needs an x86 processor with AVX2")


def error(found, exact):
    return float(((found - exact).norm(dim=-1) / exact.norm(dim=-1)).max())


@torch.inference_mode()
def test_each_frame_is_as_precise_as_any_other_whatever_is_beside_it():
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 96, bias=False)
    x = torch.randn(2, 5, 256) * torch.logspace(-4, 4, 5)[:, None]
    rounded = int8.Linear(layer)
    assert 0 < error(rounded(x), layer(x)) < 0.02
    assert torch.equal(rounded(x[:1, :1]), rounded(x)[:1, :1])
    assert not rounded(0 * x).any()


@torch.inference_mode()
def test_the_largest_products_do_not_overflow():
    layer = torch.nn.Linear(256, 32)
    layer.weight[:] = torch.tensor([1.0, -1.0]).repeat(16)[:, None]
    assert error(int8.Linear(layer)(torch.ones(3, 256)), layer(torch.ones(3, 256))) < 1e-5


@torch.inference_mode()
def test_an_encoder_gives_nearly_the_same_frames_for_a_batch():
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "subsampling_conv_channels": 8}
    config = transformers.ParakeetEncoderConfig(num_hidden_layers=2, initializer_range=0.1, **sizes)
    exact = transformers.ParakeetEncoder(config).eval()
    int8.quantise(rounded := copy.deepcopy(exact))
    assert not any(isinstance(layer, torch.nn.Linear) for layer in rounded.layers.modules())
    x = torch.randn(3, 90, config.num_mel_bins)
    assert 0 < error(rounded(x).last_hidden_state, exact(x).last_hidden_state) < 0.1
