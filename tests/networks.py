"""Tiny models for the step `neural`."""

import onnx


def save_onnx(path, gain=1.0, *, shape="1, N", body="y = Mul(x, gain)", inputs=""):
    text = f"""<ir_version: 10, opset_import: ["" : 18]>
        net (float[{shape}] x {inputs}) => (y)
        <float gain = {{{gain}}}, int64[1] axis = {{1}}> {{ {body} }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path
