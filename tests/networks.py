"""Tiny networks: for the step `neural`, and a recogniser."""

import onnx


def save_onnx(path, gain=1.0, *, shape="1, N", body="y = Mul(x, gain)", inputs=""):
    text = f"""<ir_version: 10, opset_import: ["" : 18]>
        net (float[{shape}] x {inputs}) => (y)
        <float gain = {{{gain}}}, int64[1] axis = {{1}}> {{ {body} }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def save_recogniser(folder):
    """wav2vec2 with its real vocabulary, but few and random weights."""
    import torch
    import transformers

    model, sizes = "facebook/wav2vec2-base-960h", {"hidden_size": 48, "intermediate_size": 48}
    config = transformers.AutoConfig.from_pretrained(model, num_hidden_layers=1, conv_dim=[8] * 7, **sizes)
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(model).save_pretrained(folder)
    return folder
