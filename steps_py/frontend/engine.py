"""Works out which jobs the wanted audio needs, and runs those that the cache lacks."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from steps_py.audio import Picked, Samples, Source, Span, pick
from steps_py.dsp.backend import check_device
from steps_py.errors import UserError
from steps_py.frontend.blocks import Enhanced, save
from steps_py.frontend.cache import Receipt
from steps_py.frontend.chain import Chain, Link
from steps_py.frontend.separated import Separated
from steps_py.frontend.step import AnalysingStep, Analysis, Context, Separator, Turn
from steps_py.jobs import Runner

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    output: Path
    make: Callable[[Context], Samples | Analysis]


def _run(device: str, threads: int, job: _Job) -> Receipt:
    check_device(device)
    context, began = Context(device, threads), time.process_time()
    result = job.make(context)
    seconds = time.process_time() - began
    save(job.output, result)
    receipt = Receipt(seconds, sorted(context.notes), job.output.stat().st_size)
    receipt.save(job.output)
    return receipt


def _check(link: Link, source: Source, name: str) -> None:
    if link.step.beamformer and source.channels < 2:
        raise UserError(f"{name}: has one channel, and {link.name} needs two or more")
    try:
        link.step.check(source)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None


@dataclass
class Plan:
    """Ask for audio with `stream` and `separate`, then `run`: what they returned can then be read."""

    cache: Path
    _rounds: dict[tuple[int, bool, str], dict[Path, _Job]] = field(default_factory=lambda: defaultdict(dict))
    """By depth in the chain, analysis first. The jobs of one round are independent."""
    block_bytes: int = 0
    """What the cache will hold for this plan."""

    def stream(self, chain: Chain, name: str, source: Source, spans: Iterable[Span], *, mono: bool) -> Source:
        """`spans` of the chain's output. With `mono`, only its first channel."""
        links = list(chain.links)
        mixing = max((n + 1 for n, link in enumerate(links) if not link.step.per_channel), default=0)
        output = self._apply(links[:mixing], name, source, ())
        if mono:
            output = pick(output, [0])
        output = self._apply(links[mixing:], name, output, tuple(link.name for link in links[:mixing]))
        for span in spans:
            self._need(output, span)
        return output

    def separate(
        self,
        chain: Chain,
        arrays: Mapping[str, Source],
        array: str,
        turns: Sequence[Turn],
        wanted: Collection[str],
    ) -> dict[str, Separated]:
        """The group that holds each wanted turn, on the clock of `array`. A turn with no samples has none."""
        *before, last = chain.links
        assert isinstance(last.step, Separator)
        inputs = {name: self._apply(before, name, source, ()) for name, source in arrays.items()}
        _check(last, inputs[array], array)
        found: dict[str, Separated] = {}
        for group in last.step.plan(inputs, array, turns):
            if targets := [target for target in group.targets if target in wanted]:
                output = Separated(chain, inputs, group, self.cache)
                found |= dict.fromkeys(targets, output)
                self._add((len(chain.links), True, last.name), output.path, output.make)
                self.block_bytes += 4 * sum(t.spans[array].size for t in group.turns if t.id in group.targets)
                for name, span in group.reach.items():
                    self._need(inputs[name], span)
        return found

    def run(self, runner: Runner, device: str = "cpu", logs: Path | None = None) -> float:
        """Return the CPU seconds that all the jobs took, whether now or when they were cached."""
        cpu_seconds, notes = 0.0, set()
        for (_, is_block, name), jobs in sorted(self._rounds.items()):
            cached = {output: receipt for output in jobs if (receipt := Receipt.load(output))}
            missing = [job for output, job in jobs.items() if output not in cached]
            threads = max(1, runner.nj // max(1, len(missing)))
            label = name if is_block else f"{name} (analysis)"
            made = runner.map(partial(_run, device, threads), missing, label, logs and logs / name)
            for receipt in (*cached.values(), *made):
                cpu_seconds += receipt.cpu_seconds
                notes |= {(name, note) for note in receipt.notes}
        for name, note in sorted(notes):
            log.warning("%s: %s", name, note)
        return cpu_seconds

    def _apply(self, links: Sequence[Link], name: str, source: Source, history: tuple[str, ...]) -> Source:
        for link in links:
            _check(link, source, name)
            history = (*history, link.name)
            source = Enhanced(link, source, self.cache, history)
        return source

    def _add(
        self, when: tuple[int, bool, str], output: Path, make: Callable[[Context], Samples | Analysis]
    ) -> bool:
        new = output not in self._rounds[when]
        self._rounds[when].setdefault(output, _Job(output, make))
        return new

    def _need(self, source: Source, span: Span) -> None:
        if isinstance(source, Picked):
            source = source.source
        if not isinstance(source, Enhanced):
            return
        depth, name, step = len(source.history), source.link.name, source.step
        for block in source.blocks_for(span):
            if not self._add(
                (depth, True, name), source.block_path(block), partial(source.make_block, block)
            ):
                continue
            self.block_bytes += 4 * source.channels * source.block_span(block).size
            self._need(source.source, step.reach(source.block_span(block), source.source))
            index = source.analyses.index(block)
            if isinstance(step, AnalysingStep) and self._add(
                (depth, False, name), source.analysis_path(index), partial(source.make_analysis, index)
            ):
                self._need(source.source, step.reach(source.analysis_span(index), source.source))
