"""From `wpe+beamformit`, presets and settings to a checked chain of steps."""

import hashlib
import logging
import pickle
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from steps_py.config import Settings, merge, packaged, parse, read_yaml
from steps_py.errors import UserError, unknown
from steps_py.files import digest
from steps_py.frontend.registry import BUILT_IN, step_class
from steps_py.frontend.step import Separator, Step

log = logging.getLogger(__name__)

StepValues = Mapping[str, Mapping[str, Any]]
"""Settings by step name, as a user wrote them."""
NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*"


class Preset(Settings):
    """A chain with a name and settings of its own."""

    chain: str
    """Steps or other presets, joined by `+`."""
    set: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings, by step."""
    help: str = ""
    """What it is, for `chime5 steps`."""


@dataclass(frozen=True)
class Link:
    """A step in a chain."""

    name: str
    origin: str
    step: Step
    key: str
    """Stands for the code, the settings and the side inputs."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.name, self.origin, pickle.dumps(self.step), self.key)


def _restore(name: str, origin: str, step: bytes, key: str) -> Link:
    step_class(origin)  # a worker on another machine has not yet loaded a user's file
    return Link(name, origin, pickle.loads(step), key)


@dataclass(frozen=True)
class Chain:
    name: str
    links: tuple[Link, ...]
    """Without `raw`, which does nothing."""

    @property
    def key(self) -> str:
        return digest([link.key for link in self.links])

    @property
    def separates(self) -> bool:
        return bool(self.links) and isinstance(self.links[-1].step, Separator)


@dataclass(frozen=True)
class Catalogue:
    """The steps and presets that a chain may name. Settings rank: `configured`, a preset's, `forced`."""

    origins: Mapping[str, str]
    presets: Mapping[str, Preset]
    configured: StepValues = field(default_factory=dict)
    forced: StepValues = field(default_factory=dict)

    @classmethod
    def load(
        cls,
        plugins: Mapping[str, str],
        presets: Mapping[str, Preset],
        configured: StepValues,
        forced: StepValues,
    ) -> "Catalogue":
        """The built-in steps and presets with the user's own. Unused settings are checked too."""
        shipped = {n: parse(Preset, v, n) for n, v in read_yaml(packaged("conf/frontends.yaml")).items()}
        taken = {"worn", *BUILT_IN, *shipped}
        for name in (*plugins, *presets):
            if name in taken or not re.fullmatch(NAME, name):
                raise UserError(
                    f"'{name}' cannot name a step or preset: use a new name of letters, digits, _ or -"
                )
            taken.add(name)
        origins = BUILT_IN | {name: str(Path(origin).absolute()) for name, origin in plugins.items()}
        catalogue = cls(origins, {**shipped, **presets}, configured, forced)
        for name in (*configured, *forced):
            catalogue._link(name, {})
        return catalogue

    def chain(self, text: str) -> Chain:
        name = "+".join(word.strip() for word in text.split("+"))
        links = [self._link(step, values) for step, values in self._expand(name, ()) if step != "raw"]
        beamformers = [link.name for link in links if link.step.beamformer]
        for link in links[:-1]:
            if isinstance(link.step, Separator):
                raise UserError(
                    f"{name}: {link.name} gives a signal for each utterance, so it must come last"
                )
        if len(beamformers) > 1:
            raise UserError(
                f"{name}: {beamformers[1]} needs several channels, but {beamformers[0]} leaves one"
            )
        return Chain(name, tuple(links))

    def warn_of_unused(self, chains: Iterable[Chain]) -> None:
        for name in self.forced.keys() - {link.name for chain in chains for link in chain.links}:
            log.warning("--set %s.* has no effect: no front end here uses %s", name, name)

    def _expand(self, text: str, inside: tuple[str, ...]) -> list[tuple[str, dict[str, Any]]]:
        steps: list[tuple[str, dict[str, Any]]] = []
        for word in map(str.strip, text.split("+")):
            if word in self.origins:
                steps.append((word, {}))
            elif word in inside:
                raise UserError(f"preset '{word}' contains itself")
            elif word in self.presets:
                preset = self.presets[word]
                parts = self._expand(preset.chain, (*inside, word))
                for stray in preset.set.keys() - dict(parts):
                    raise unknown(f"step in the settings of preset '{word}':", stray, dict(parts))
                steps += [(step, merge(values, preset.set.get(step, {}))) for step, values in parts]
            else:
                raise unknown("step or preset", word, [*self.origins, *self.presets])
        return steps

    def _link(self, name: str, preset: Mapping[str, Any]) -> Link:
        kind = step_class(self.origins[name])
        values = merge(merge(self.configured.get(name, {}), preset), self.forced.get(name, {}))
        step = parse(kind, values, name)
        contents = []
        for path in step.side_inputs():
            if not path.is_file():
                raise UserError(f"{name}: {path}: no such file")
            contents.append(hashlib.sha256(path.read_bytes()).hexdigest())
        key = digest(kind.__module__, kind.__name__, kind.version, step, contents)
        return Link(name, self.origins[name], step, key)
