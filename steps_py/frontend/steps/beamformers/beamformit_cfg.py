"""BeamformIt's `.cfg` files: `key = value` lines, with comments after `#`."""

import re
from collections.abc import Collection
from pathlib import Path

from steps_py.core.errors import UserError, unknown
from steps_py.core.files import read_text

PROGRAM_DEFAULTS = {"do_noise_threshold": 0, "do_avoid_bad_frames": 0}
"""Where a file that is silent means something other than Kaldi's settings."""

# These name files, steer logging, tune a feature that must be off, or weight the sum (which MVDR has not).
_HARMLESS = {
    *("show_id", "result_dir", "channels_file", "source_dir", "config_file", "uem_file", "output_format"),
    *("print_features", "print_level", "do_write_sph_files", "do_signal_quality", "full_path"),
    *("delay_variance", "ovl_variance", "skew_margin", "ref_adapt_ratio"),
    *("do_adapt_weights", "do_avoid_bad_frames", "bad_frames_ratio"),
}
_MUST_BE_OFF = {
    "do_use_uem_file": "processing only a UEM file's time range",
    "do_compute_skew": "skew estimation",
    "do_indiv_channels": "writing each aligned channel",
    "do_output_overlap": "overlap detection",
    "do_output_residual": "writing the residual",
    "output_second_wav": "a second output from the second-best delays",
}


def read_cfg(path: Path, settings: Collection[str]) -> dict[str, object]:
    """The values that the file gives to any of `settings`. Options that would be lost are refused."""
    values: dict[str, object] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        text, where = line.partition("#")[0].strip(), f"{path}, line {number}"
        if not text:
            continue
        match = re.fullmatch(r"(\w+)(?:\s*=\s*|\s+)(.*)", text)
        if not match:
            raise UserError(f"{where}: expected 'key = value'")
        key, value = match[1].lower(), match[2].strip("\"'")
        if key in values:
            raise UserError(f"{where}: '{key}' is set twice")
        if key in _MUST_BE_OFF:
            if value != "0":
                feature = _MUST_BE_OFF[key]
                raise UserError(f"{where}: {key} must be 0, not '{value}': {feature} is not supported")
        elif key in settings:
            values[key] = value
        elif key not in _HARMLESS:
            raise UserError(f"{where}: {unknown('option', key, {*settings, *_HARMLESS, *_MUST_BE_OFF})}")
    if not values:
        raise UserError(f"{path}: holds no settings")
    return values
