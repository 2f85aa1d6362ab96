"""The part of a config that concerns front ends."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import Field

from steps_py.config import Settings, merge, parse
from steps_py.errors import UserError, unknown
from steps_py.frontend.chain import Catalogue, Preset
from steps_py.frontend.registry import BUILT_IN


class FrontendOptions(Settings):
    plugins: dict[str, str] = Field(default_factory=dict)
    """Steps of your own, as `name: FILE.py:CLASS`."""
    presets: dict[str, Preset] = Field(default_factory=dict)
    """Named chains of your own, as in conf/frontends.yaml."""
    device: str = Field("cpu", pattern=r"^(cpu|torch|cuda(:\d+)?)$")
    """Where the WPE, mixture and NMF kernels run: cpu, cuda, cuda:N, or torch for torch's CPU tensors."""


Options = TypeVar("Options", bound=FrontendOptions)


def split_options(
    kind: type[Options], configured: Mapping[str, Any], forced: Mapping[str, Any]
) -> tuple[Options, Catalogue]:
    """Parse a config file's values and those of `--set`.

    A key that names a step holds its settings. A key set to `null` goes back to its defaults.
    """
    values = {key: value for key, value in merge(configured, forced).items() if value is not None}
    plugins = parse(FrontendOptions, {"plugins": values.get("plugins", {})}).plugins
    steps = {*BUILT_IN, *plugins}
    for key, value in values.items():
        if key not in steps and key not in kind.model_fields:
            raise unknown("setting or step", str(key), [*steps, *kind.model_fields])
        if key in steps and not isinstance(value, dict):
            raise UserError(f"{key}: expected the step's settings, as in {key}.NAME=VALUE")
    options = parse(kind, {key: value for key, value in values.items() if key not in steps})
    low, high = (
        {key: layer.get(key) or {} for key in steps & values.keys() & layer.keys()}
        for layer in (configured, forced)
    )
    return options, Catalogue.load(options.plugins, options.presets, low, high)
