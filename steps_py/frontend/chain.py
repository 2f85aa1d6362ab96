"""From `wpe+beamformit`, and the presets and settings of a config, to a checked chain of steps."""

import logging
import pickle
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import Field

from steps_py.core.config import Settings, assignments, merge, packaged, parse, read_yaml
from steps_py.core.errors import UserError, unknown
from steps_py.core.keys import content, digest
from steps_py.frontend.registry import BUILT_IN, step_class
from steps_py.frontend.step import AnalysingStep, Separator, Step
from steps_py.frontend.variants import split_variant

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
    step: Step
    key: str
    """Stands for the step's code, its settings and the content of its side inputs."""
    origin: str = ""
    """Where its class is, for `step_class`."""

    @classmethod
    def of(cls, name: str, step: Step, origin: str = "") -> Link:
        contents = {}
        for path in step.side_inputs():
            if not path.is_file():
                raise UserError(f"{name}: {path}: no such file")
            contents[str(path)] = content(path)
        values = step.model_dump(mode="json")
        settings = {field: contents.get(str(value), value) for field, value in values.items()}
        key = digest(type(step).__module__, type(step).__name__, step.version, settings, [*contents.values()])
        return cls(name, step, key, origin)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.name, self.origin, pickle.dumps(self.step), self.key)


def _restore(name: str, origin: str, step: bytes, key: str) -> Link:
    step_class(origin)  # a worker on another machine has not yet loaded a user's file
    return Link(name, pickle.loads(step), key, origin)


@dataclass(frozen=True)
class Chain:
    name: str
    links: tuple[Link, ...]
    """Its steps in order. `raw` does nothing, and is left out."""

    @property
    def key(self) -> str:
        return digest([link.key for link in self.links])

    @property
    def separates(self) -> bool:
        return any(isinstance(link.step, Separator) for link in self.links)

    @property
    def late_analysis(self) -> int:
        """How many steps come before a beamformer that analyses the whole recording; 0 if there is none."""
        for n, step in enumerate(link.step for link in self.links):
            if isinstance(step, AnalysingStep) and step.beamformer and not step.analysis_seconds():
                return n
        return 0


@dataclass(frozen=True)
class Catalogue:
    """The steps and presets that a chain may name.

    A variant's settings outrank the `forced` ones of the command line. Those outrank a preset's, which
    outrank the `configured` ones.
    """

    origins: Mapping[str, str]
    presets: Mapping[str, Preset]
    configured: StepValues
    forced: StepValues

    def chain(self, text: str) -> Chain:
        name = "+".join(word.strip() for word in text.split("+"))
        plain, changes = split_variant(name)
        steps, own = self._expand(plain, ()), assignments(changes)
        for stray in own.keys() - dict(steps):
            raise unknown(f"step in {name}:", stray, dict(steps))
        links = [self.link(step, values, own.get(step)) for step, values in steps]
        links = [link for link in links if link.name != "raw"]
        mono_after = None
        for link in links:
            if link.step.beamformer and mono_after:
                raise UserError(f"{name}: {link.name} needs several channels, but {mono_after} leaves one")
            if link.step.beamformer:
                mono_after = link.name
        return Chain(name, tuple(links))

    def steps_of(self, text: str) -> list[str]:
        """The names of a chain's steps, whether or not they have all the settings that they need."""
        return [step for step, _ in self._expand(split_variant(text)[0], ())]

    def warn_of_unused(self, chains: Iterable[Chain]) -> None:
        used = {link.name for chain in chains for link in chain.links}
        for name in sorted({*self.forced, *self.configured} - used):
            given = f"--set {name}.*" if name in self.forced else f"the config's `{name}`"
            log.warning("%s has no effect: no front end here uses %s", given, name)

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

    def link(self, name: str, preset: Mapping[str, Any], own: Mapping[str, Any] | None = None) -> Link:
        layers = self.configured.get(name, {}), preset, self.forced.get(name, {}), own or {}
        step = parse(step_class(self.origins[name]), reduce(merge, layers), name)
        return Link.of(name, step, self.origins[name])


class FrontendOptions(Settings):
    """The part of a config that concerns front ends."""

    plugins: dict[str, str] = Field(default_factory=dict)
    """Steps of your own, as `name: FILE.py:CLASS`."""
    presets: dict[str, Preset] = Field(default_factory=dict)
    """Named chains of your own, as in conf/frontends.yaml."""
    device: str = Field("cpu", pattern=r"^(cpu|torch|cuda(:\d+)?)$")
    """Where the WPE, mixture and NMF kernels run: cpu, cuda, cuda:N, or torch for torch's CPU tensors."""


def split_options[Options: FrontendOptions](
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
    shipped = {n: parse(Preset, v, n) for n, v in read_yaml(packaged("conf/frontends.yaml")).items()}
    taken = {"worn", *BUILT_IN, *shipped} - {"neural"}  # a config of format 1 was free to use that name
    for name in (*plugins, *options.presets):
        if name in taken or not re.fullmatch(NAME, name):
            raise UserError(f"'{name}' cannot name a step or preset: use a new name of letters, digits, _, -")
        taken.add(name)
    origins = {name: origin for name, origin in BUILT_IN.items() if name not in options.presets}
    origins |= {name: str(Path(origin).absolute()) for name, origin in plugins.items()}
    catalogue = Catalogue(origins, shipped | options.presets, low, high)
    for name in (*low, *high):  # settings are checked even if no chain uses their step
        catalogue.link(name, {})
    return options, catalogue
