"""Settings: declared once as pydantic fields, read from YAML, refused in one line."""

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from steps_py.core.errors import UserError, unknown
from steps_py.core.files import read_text


class Settings(BaseModel):
    """A frozen group of settings. The string under each field is its help text."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
        validate_default=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _name_nearest_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("setting", str(key), cls.model_fields))
        return values


def parse[S: Settings](kind: type[S], values: Any, where: str = "") -> S:
    """Validate `values`; `where` is the dotted name under which the user wrote them."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part) for part in (where, *first["loc"]) if part != "")
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("value_error", "missing"):
            message += f", not {first['input']!r}"
        raise UserError(f"{name}: {message}" if name else message) from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _load(text: str, origin: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{origin}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{origin}: {str(error).splitlines()[0]}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    values = _load(read_text(path).expandtabs(2), path) or {}
    if not isinstance(values, dict):
        raise UserError(f"{path}: expected lines of the form 'key: value'")
    return values


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, mapping by mapping."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def assignments(lines: Iterable[str]) -> dict[str, Any]:
    """`--set a.b=1` options as nested mappings."""
    values: dict[str, Any] = {}
    for line in lines:
        name, equals, text = line.partition("=")
        if not equals or not name.strip():
            raise UserError(f"--set {line}: expected NAME=VALUE, such as wpe.taps=12")
        value = _load(text, f"--set {name}")
        for key in reversed(name.strip().split(".")):
            value = {key: value}
        values = merge(values, value)
    return values


def value_lists(lines: Iterable[str]) -> dict[str, list[Any]]:
    """`--sweep a.b=1,2` options, by name."""
    lists: dict[str, list[Any]] = {}
    for line in lines:
        name, _, text = map(str.strip, line.partition("="))
        if not (name and text):
            raise UserError(f"--sweep {line}: expected NAME=A,B,C, such as wpe.taps=5,10,20")
        if name in lists:
            raise UserError(f"--sweep {name} is given twice; list all its values in one")
        lists[name] = _load(f"[{text}]", f"--sweep {name}")
    return lists


def packaged(name: str) -> Path:
    """`run.sh`, `conf/...` or `local/...`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return (package / "share" if (package / "share").is_dir() else package.parent) / name
