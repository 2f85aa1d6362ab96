"""Runs chains: works out which jobs the wanted audio needs, and runs those that the cache lacks."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from steps_py.core.artefacts import Artefact, Facts
from steps_py.core.audio import Picked, Source, Span, pick
from steps_py.core.errors import UserError
from steps_py.core.files import atomic
from steps_py.core.jobs import Runner
from steps_py.dsp.backend import check_device
from steps_py.frontend.blocks import Enhanced
from steps_py.frontend.chain import Chain, Link
from steps_py.frontend.outputs import Job, StepOutput
from steps_py.frontend.separated import Separated
from steps_py.frontend.step import Context, Separator, Turn
from steps_py.frontend.stretches import Rejoined, Stretch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What is wanted of a chain on one array."""

    arrays: Mapping[str, Source]
    """By name. The first is the one to enhance, and a separator may also listen to the others."""
    turns: Sequence[Turn] = ()
    """Who speaks when, for a separator."""
    wanted: Collection[str] | None = None
    """The ids of the turns to give signals for; by default all that have samples."""
    spans: Sequence[Span] | None = None
    """For a chain without a separator: the stretches that will be read; by default all."""
    mono: bool = False
    """Only the first channel of the output will be read."""
    stretches: Sequence[Span] | None = None
    """From the chain's `late_analysis` on, each of these is a recording of its own."""


class Result(NamedTuple):
    outputs: list[dict[str, Source]]
    """For each request, the signal of each turn by its id. Without a separator, the array's by its name."""
    cpu_seconds: float
    """What all the jobs took, whether now or when they were cached."""


@dataclass(frozen=True)
class Engine:
    """Where and how chains run. The recipe, the commands and the Python interface all go through `run`."""

    runner: Runner = field(default_factory=Runner)
    device: str = "cpu"
    cache: Path | None = None
    logs: Path | None = None
    scratch: Path | None = None
    """Without a cache, a temporary one is made in this folder; by default in the system's."""
    warns: bool = True
    """Whether the steps' notes on their fallbacks are logged."""

    @contextmanager
    def run(self, chain: Chain, requests: Iterable[Request]) -> Iterator[Result]:
        """The outputs can be read until the `with` block ends."""
        temporary = partial(TemporaryDirectory, prefix=".chime5-", dir=self.scratch)
        with nullcontext(self.cache) if self.cache else temporary() as cache:
            plan = Plan(Path(cache).absolute())
            outputs = [plan.add(chain, request) for request in requests]
            cpu_seconds, notes = 0.0, set()
            for (depth, is_samples), jobs in sorted(plan.rounds.items()):  # analyses before what uses them
                link = chain.links[depth - 1]
                for facts in self._run_round(link, jobs.values(), is_analysis=not is_samples):
                    cpu_seconds += facts["cpu_seconds"]
                    notes |= {(link.name, note) for note in facts["notes"]}
            for name, note in sorted(notes) if self.warns else ():
                log.warning("%s: %s", name, note)
            yield Result(outputs, cpu_seconds)

    def _run_round(self, link: Link, jobs: Collection[Job], is_analysis: bool) -> list[Facts]:
        device = self.device if link.step.uses_device else "cpu"
        threads = max(1, self.runner.nj // len(jobs))
        artefacts = [Artefact(job.path, partial(_run_job, link, job, device, threads)) for job in jobs]
        label = f"{link.name} (analysis)" if is_analysis else link.name
        return self.runner.on(device).build(artefacts, label, self.logs and self.logs / link.name)


_models: dict[tuple[str, str], Any] = {}
"""What the steps have loaded in this process, by step and device."""


def _run_job(link: Link, job: Job, device: str, threads: int) -> Facts:
    check_device(device)
    if (link.key, device) not in _models:
        _models[link.key, device] = link.step.load(device)
    context, began = Context(device, threads, model=_models[link.key, device]), time.process_time()
    result = job.compute(context)
    facts = {"cpu_seconds": time.process_time() - began, "notes": sorted(context.notes)}
    with atomic(job.path) as new:
        if isinstance(result, dict):
            np.savez(new, allow_pickle=False, **result)
        else:
            np.save(new, result)
    return facts


@dataclass
class Plan:
    """The jobs that some requests need. Making it reads no samples, and refuses what a step cannot take."""

    cache: Path
    rounds: dict[tuple[int, bool], dict[Path, Job]] = field(default_factory=lambda: defaultdict(dict))
    """By the step's place in its chain, and whether they give samples. A round's jobs are independent."""

    @property
    def jobs(self) -> list[Job]:
        return [job for jobs in self.rounds.values() for job in jobs.values()]

    def add(self, chain: Chain, request: Request) -> dict[str, Source]:
        """Return the outputs that the request will have once the jobs have run."""
        array = next(iter(request.arrays))
        if chain.separates:
            outputs = self._separate(chain, array, request)
        else:
            outputs = {array: self._enhance(chain, array, request)}
        for output in outputs.values():
            for span in [Span(0, output.length)] if request.spans is None else request.spans:
                self._need(output, span)
        return outputs

    def _enhance(self, chain: Chain, array: str, request: Request) -> Source:
        links, first = chain.links, chain.late_analysis if request.stretches else 0
        # Past the last step that mixes channels, those that nobody will read are dropped.
        mixing = max((n + 1 for n, link in enumerate(links) if not link.step.per_channel), default=0)

        def finished(source: Source) -> Source:
            mixed = self._apply(links[:mixing], first, array, source)
            return self._apply(links, mixing, array, pick(mixed, [0]) if request.mono else mixed)

        source = self._apply(links[:first], 0, array, request.arrays[array])
        if not request.stretches:
            return finished(source)
        parts = [(span, finished(Stretch(source, span))) for span in request.stretches]
        return Rejoined(parts, source.length)

    def _separate(self, chain: Chain, array: str, request: Request) -> dict[str, Source]:
        links = chain.links
        n, step = next((n, link.step) for n, link in enumerate(links) if isinstance(link.step, Separator))
        inputs = {name: self._apply(links[:n], 0, name, source) for name, source in request.arrays.items()}
        _check(links[n], inputs[array], array, sum(source.channels for source in inputs.values()))
        signals: dict[str, Separated] = {}
        for group in step.plan(inputs, array, request.turns):
            signals |= Separated.of_group(links[: n + 1], inputs, group, self.cache)
        wanted = signals if request.wanted is None else request.wanted
        return {turn: self._apply(links, n + 1, turn, signals[turn]) for turn in wanted}

    def _apply(self, links: Sequence[Link], first: int, name: str, source: Source) -> Source:
        """`source` through the block steps `links[first:]`."""
        for n in range(first, len(links)):
            _check(links[n], source, name, source.channels)
            source = Enhanced(links[: n + 1], source, self.cache)
        return source

    def _need(self, source: Source, span: Span) -> None:
        if isinstance(source, Picked):
            self._need(source.source, span)
        elif isinstance(source, Stretch | Rejoined):
            for origin, theirs, _ in source.origins(span):
                self._need(origin, theirs)
        elif isinstance(source, StepOutput):
            for job in source.jobs(span):
                if job.path not in (jobs := self.rounds[len(source.links), job.samples > 0]):
                    jobs[job.path] = job
                    for read in job.reads:
                        self._need(*read)


def _check(link: Link, source: Source, name: str, channels: int) -> None:
    """`channels` counts those of every array that the step is given."""
    if link.step.beamformer and channels < 2:
        raise UserError(f"{name}: has one channel, and {link.name} needs two or more")
    try:
        link.step.check(source)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
