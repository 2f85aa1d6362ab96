"""The pass over a recording that finds its delays, for the steps that steer by them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from steps_py.core.audio import Source, Span, pick, to_samples
from steps_py.core.config import parse
from steps_py.core.errors import UserError
from steps_py.dsp import tdoa, tracking
from steps_py.frontend.blocks import FADE_SECONDS, Tiling
from steps_py.frontend.faulty_channels import ChecksChannels
from steps_py.frontend.offsets import RemovesOffset
from steps_py.frontend.step import AnalysingStep, Analysis, Context
from steps_py.frontend.steps.beamformers.beamformit_cfg import PROGRAM_DEFAULTS, read_cfg

PIECE = 2**20
"""About as many samples, over all channels, as one thread holds at a time."""
_CHECKED_SECONDS = 30  # channels are found faulty or not for this long at a time
_EXCERPTS = 200  # seconds that are compared to choose the reference channel
_PAIRS = 28  # with more pairs of channels than this (from 8 channels), fewer excerpts are compared
_CLEAR_LEAD = 1.04
"""The best channel's likeness over the next one's, from which four excerpts a second settle the choice.

They give that ratio to within about 0.02, unless the recording is under 3 s and so has too few of them.
"""


def in_pieces[R](function: Callable[[slice], R], count: int, size: int, context: Context) -> list[R]:
    """`function` of consecutive slices of range(count), in order, on the threads that are free."""
    size = max(1, size)
    pieces = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    if context.threads <= 1:
        return [function(piece) for piece in pieces]
    with ThreadPoolExecutor(context.threads) as pool:
        return list(pool.map(function, pieces))


def _excerpts(source: Source, starts: list[int], length: int) -> NDArray[np.float32]:
    """(excerpts, channels, length). Those that lie close together are cheaper to read in one go."""
    whole = Span(starts[0], starts[-1] + length)
    if whole.size > 4 * length * len(starts):
        return np.stack([source.read(Span(start, start + length)) for start in starts])
    x = source.read(whole)
    return np.stack([x[:, Span(start, start + length).within(whole)] for start in starts])


class Steered(ChecksChannels, RemovesOffset, AnalysingStep):
    """BeamformIt's delay analysis, under its own key names. The defaults are Kaldi's for CHiME-5.

    The analysis holds `delays`, `heights` and whether the channel is `usable`, all (steps, channels), and the
    number of the `first` step on the recording's clock.
    """

    beamformer: ClassVar[bool] = True
    uses_device: ClassVar[bool] = False

    cfg: Path | None = None
    """A BeamformIt `.cfg` file, read as that program would. Settings given here win over it."""
    span_s: float = Field(0, ge=0)
    """Seconds that are analysed together, each stretch with its own reference; 0 for the whole recording."""
    scroll_size: int = Field(250, ge=10, le=5000)
    """Milliseconds between delay estimates."""
    window_size: int = Field(500, ge=20, le=5000)
    """Milliseconds of audio behind each estimate."""
    delays_margin: int = Field(30, ge=1, le=150)
    """The largest delay that is searched for, in milliseconds."""
    nbest_amount: int = Field(4, ge=1, le=16)
    """Candidate delays kept for each channel and step."""
    do_compute_reference: int = Field(1, ge=0, le=1)
    """1: the channel most like the others is the reference. 0: `reference_channel` is."""
    reference_channel: int = Field(0, ge=0)
    """Counted from 0, and used only with `do_compute_reference=0`."""
    do_optimum_delays: int = Field(1, ge=0, le=1)
    """0 takes the highest peak of every step, with no noise threshold and no Viterbi passes."""
    do_noise_threshold: int = Field(1, ge=0, le=2)
    """Keep the previous delays in 1: the weakest `noise_percent` of steps, 2: those under `min_xcorr`."""
    noise_percent: float = Field(10, ge=0, lt=100)
    """The share of steps that count as noise."""
    min_xcorr: float = Field(0.1, ge=0, le=1)
    """The peak height under which a step counts as noise."""
    do_acoustic_modelling: int = Field(1, ge=0, le=1)
    """1: steady the delays by two Viterbi passes. 0: do not."""
    trans_weight_nbest: float = Field(25, ge=0)
    """The cost of a change of delay in the first pass, over each channel alone."""
    trans_weight_multi: float = Field(25, ge=0)
    """The cost of a change of delay in the second pass, over the channels together."""
    do_delays_padding: int = Field(1, ge=0, le=1)
    """1: the `.del` file repeats its last line to the end of the recording and beyond."""
    extra_delays_padding: int = Field(10, ge=0, le=10000)
    """Lines of the `.del` file beyond the end."""

    @model_validator(mode="before")
    @classmethod
    def _read_cfg(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(values.get("cfg"), str | Path):
            return values
        path = Path(values["cfg"])
        from_file = PROGRAM_DEFAULTS | read_cfg(path, cls.model_fields.keys() - {"cfg"})
        from_file = {key: value for key, value in from_file.items() if key in cls.model_fields}
        try:
            parse(cls, from_file)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        return from_file | values

    @model_validator(mode="after")
    def _margin_fits(self) -> Self:
        if self.delays_margin >= self.window_size:
            raise ValueError(f"delays_margin must be under window_size ({self.window_size})")
        return self

    def side_inputs(self) -> Sequence[Path]:
        return [self.cfg] if self.cfg else []

    def check(self, source: Source) -> None:
        if not self.do_compute_reference and self.reference_channel >= source.channels:
            last = source.channels - 1
            raise UserError(f"reference_channel is {self.reference_channel}, but the last is {last}")
        if not 2 <= self.sizes(source.rate)[2] < 2**15:
            raise UserError(f"delays_margin must come to between 2 and 32767 samples at {source.rate} Hz")

    def analysis_seconds(self) -> float:
        return self.span_s

    def sizes(self, rate: int) -> tuple[int, int, int]:
        """The hop, the window and the largest delay, in samples."""
        milliseconds = self.scroll_size, self.window_size, self.delays_margin
        hop, window, margin = (to_samples(ms / 1000, rate) for ms in milliseconds)
        return hop, window, margin

    def reach(self, span: Span, source: Source) -> Span:
        hop, window, margin = self.sizes(source.rate)
        return span.widen(window + 2 * hop + margin, max(window, 2 * hop) + margin)

    def whole_steps(self, source: Source) -> int:
        """The steps that the program makes of the recording: under 1 for one that is too short for it."""
        hop, window, _ = self.sizes(source.rate)
        return (source.length - window) // hop

    def analyse(self, source: Source, span: Span, context: Context) -> Analysis:
        hop, span = self.sizes(source.rate)[0], span.clip(Span(0, source.length))
        last = max(0, min(self.whole_steps(source) - 1, (span.stop - 1) // hop))
        first = min(max(0, span.start // hop - 1), last)
        analysis: Analysis = {"first": np.array(first), "lines": np.array(self._own_steps(source, span))}
        for stretch, usable in self._stretches(source, span, context):
            start = first if stretch.start == span.start else min(stretch.start // hop, last)
            stop = last + 1 if stretch.stop == span.stop else min(stretch.stop // hop, last)
            if start == stop:
                continue
            good = pick(source, usable)
            if self.do_compute_reference or self.reference_channel not in usable:
                reference = self._reference(good, stretch, context)
            else:
                reference = usable.index(self.reference_channel)
            tables = self.steer(good, range(start, stop), reference, context)
            for name, table in (tables | {"usable": np.ones((stop - start, len(usable)), bool)}).items():
                if name not in analysis:
                    analysis[name] = np.zeros((last + 1 - first, source.channels), table.dtype)
                analysis[name][start - first : stop - first, list(usable)] = table
        return analysis

    def _stretches(self, source: Source, span: Span, context: Context) -> list[tuple[Span, tuple[int, ...]]]:
        """`span`, cut wherever a channel fails or recovers, with the usable channels of each part."""
        tiling = Tiling(span.size, _CHECKED_SECONDS * source.rate)
        tiles = [tiling.tile(n).widen(-span.start, span.start) for n in range(tiling.count)]
        check = partial(self.usable_channels, source, context=context)
        usable = in_pieces(lambda one: check(tiles[one.start]), len(tiles), 1, context)
        stretches = []
        for channels, run in groupby(range(len(tiles)), usable.__getitem__):
            numbers = list(run)
            stretches.append((Span(tiles[numbers[0]].start, tiles[numbers[-1]].stop), channels))
        return stretches

    def steer(self, source: Source, steps: range, reference: int, context: Context) -> Analysis:
        """The tables (steps, channels) for a stretch in which all channels of `source` are usable."""
        hop, window, margin = self.sizes(source.rate)
        shape = len(steps), source.channels, self.nbest_amount
        if source.channels == 1:
            alone = np.ones(shape[:2], np.float32)
            return {"delays": np.zeros(shape[:2], np.int16), "heights": alone, "noisy": alone == 0}
        found = tdoa.Candidates(np.empty(shape, np.int16), np.empty(shape, np.float32))

        def search(some: slice) -> None:
            x = source.read(Span(steps[some][0] * hop, steps[some][-1] * hop + window))
            excerpts = np.lib.stride_tricks.sliding_window_view(x, window, axis=1)[:, ::hop].swapaxes(0, 1)
            found.lags[some], found.heights[some] = tdoa.candidates(excerpts, reference, margin, shape[2])

        in_pieces(search, shape[0], PIECE // (source.channels * max(hop, 2 * margin)), context)
        noisy, chosen = self._choose(found, reference, margin)
        delays, heights = (np.take_along_axis(a, chosen[..., None], axis=2)[..., 0] for a in found)
        heights[:, reference] = 1
        return {"delays": delays, "heights": heights, "noisy": noisy}

    def _own_steps(self, source: Source, span: Span) -> tuple[int, int]:
        """The `.del` file's lines for this stretch, without those that its neighbours' overlaps hold."""
        hop, fade = self.sizes(source.rate)[0], to_samples(FADE_SECONDS, source.rate)
        start = -(-(span.start + fade) // hop) if span.start else 0
        if span.stop < source.length:
            return start, -(-(span.stop - fade) // hop)
        if self.do_delays_padding:
            return start, max(1, source.length // hop + self.extra_delays_padding)
        return start, max(1, self.whole_steps(source))

    def _reference(self, source: Source, span: Span, context: Context) -> int:
        """The channel that is most like the others."""
        if source.channels <= 2:  # each of two is as like the other
            return 0
        D, second, margin = source.channels, source.rate, self.sizes(source.rate)[2]
        starts = span.size // (_EXCERPTS + 2) * np.arange(1, _EXCERPTS + 1)
        starts = starts[starts + tdoa.power_of_two(second) < span.size][:: -(-D * (D - 1) // 2 // _PAIRS)]
        starts = span.start + starts if len(starts) else np.array([span.start])
        length = max(min(second, span.size), margin + 1)

        def likeness(chosen: NDArray[Any]) -> Any:
            def compare(some: slice) -> NDArray[np.float64]:
                return tdoa.likeness(_excerpts(source, chosen[some].tolist(), length), margin)

            return sum(in_pieces(compare, len(chosen), PIECE // (D * second), context))

        # In a short recording the excerpts are nearly the same, so a few decide unless the race is close.
        _, few = np.unique(starts // (second // 4), return_index=True)
        total = likeness(starts[few])
        runner_up, leader = np.sort(total)[-2:]
        if leader < _CLEAR_LEAD * runner_up or span.size < 3 * second:
            total += likeness(np.delete(starts, few))
        return int(np.argmax(total))

    def _choose(
        self, found: tdoa.Candidates, reference: int, margin: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Which steps are noisy, and the candidate that each takes: both (steps, channels)."""
        noisy, chosen = np.zeros(found.lags.shape[:2], bool), np.zeros(found.lags.shape[:2], np.uint8)
        if self.do_optimum_delays and self.do_noise_threshold and len(noisy) > 1:
            threshold = self.min_xcorr
            if self.do_noise_threshold == 1:
                threshold = tracking.noise_threshold(found.heights, reference, self.noise_percent)
            noisy = tracking.hold_through_noise(found, threshold, margin)
        if self.do_optimum_delays and self.do_acoustic_modelling and self.nbest_amount > 1:
            chosen = tracking.track(found, self.trans_weight_nbest, self.trans_weight_multi)
        return noisy, chosen

    @staticmethod
    def most_usable(usable: NDArray[np.bool_]) -> list[int]:
        """The channels that are usable in all these steps; if there are none, those that are in the most."""
        counts = usable.sum(axis=0)
        return np.flatnonzero(counts == counts.max()).tolist()

    @staticmethod
    def rows(analysis: Analysis, steps: NDArray[Any]) -> NDArray[Any]:
        """The analysis's rows for these steps of the recording. Beyond its ends, the nearest stands in."""
        return np.clip(steps - analysis["first"], 0, len(analysis["delays"]) - 1)

    def delay_lines(self, analysis: Analysis) -> list[str]:
        steps = np.arange(*analysis["lines"])
        lines = []
        for step, row in zip(steps.tolist(), self.rows(analysis, steps), strict=True):
            pairs = zip(analysis["delays"][row].tolist(), analysis["heights"][row].tolist(), strict=True)
            lines.append(f"{step * self.scroll_size} ->" + "".join(f" {d} {h:.6f} " for d, h in pairs))
        return lines
