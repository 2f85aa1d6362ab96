"""The text of `chime5 steps`, made from the steps' own declarations."""

import inspect
import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal, get_args, get_origin

from steps_py.core.errors import unknown
from steps_py.frontend.chain import Catalogue
from steps_py.frontend.registry import step_class
from steps_py.frontend.variants import as_typed


def summary(kind: type) -> str:
    """The first line of a step's docstring."""
    return inspect.cleandoc(kind.__doc__ or "").partition("\n")[0]


def _wrap(head: str, text: str) -> list[str]:
    return textwrap.wrap(text or "-", 110, initial_indent=f"{head:<35} ", subsequent_indent=" " * 36)


def describe(catalogue: Catalogue, names: Sequence[str]) -> Iterator[str]:
    known = [*catalogue.origins, *catalogue.presets]
    for name in names:
        if name not in known:
            raise unknown("step or preset", name, known)
    for name in names or known:
        if name in catalogue.origins:
            kind = step_class(catalogue.origins[name])
            yield f"{name}: {summary(kind)}"
            for key, field in kind.model_fields.items():
                default = (
                    "" if field.is_required() else as_typed(field.get_default(call_default_factory=True))
                )
                choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
                listed = f" [{', '.join(map(str, choices))}]" if choices else ""
                yield from _wrap(f"  {name}.{key}={default}", f"{field.description or ''}{listed}")
        else:
            preset = catalogue.presets[name]
            yield f"{name} (preset for {preset.chain}): {preset.help}"
            changed = [
                f"{s}.{k}={as_typed(v)}" for s, values in preset.set.items() for k, v in values.items()
            ]
            yield from textwrap.wrap(" ".join(changed), 110, initial_indent="  ", subsequent_indent="  ")
        yield ""
