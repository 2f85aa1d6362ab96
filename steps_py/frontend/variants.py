"""Variants: front ends with settings in their names, such as `wpe+beamformit@wpe.taps=5`."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from steps_py.core.errors import UserError

SETTING = r"[\w-]+\.\w+"
"""A step and one of its settings."""


def as_typed(value: Any) -> str:
    """A setting's value as it would be typed after `NAME=`."""
    return value if isinstance(value, str) else json.dumps(value, default=str, separators=(",", ":"))


def variant_name(frontend: str, values: Mapping[str, Any]) -> str:
    """`values` are by `step.setting`."""
    return frontend + "".join(f"@{setting}={as_typed(value)}" for setting, value in values.items())


def split_variant(name: str) -> tuple[str, list[str]]:
    """The chain, and each `step.setting=value` that follows it."""
    chain, *changes = re.split(rf"@(?={SETTING}=)", name)
    if "@" in chain:
        raise UserError(f"{name}: after @ comes STEP.SETTING=VALUE, as in wpe@wpe.taps=5")
    return chain, changes


def is_among(frontend: str, names: Iterable[str]) -> bool:
    """Whether a front end is one of these, or a variant of one."""
    return any(frontend == name or frontend.startswith(f"{name}@") for name in names)
