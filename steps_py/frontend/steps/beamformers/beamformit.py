"""The `beamformit` step."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steps_py.core.audio import Samples, Source, Span, pick
from steps_py.dsp import delay_sum
from steps_py.frontend.step import Analysis, Context
from steps_py.frontend.steps.beamformers.delays import PIECE, Steered, in_pieces

_PEAK = 0.3  # the output is scaled so that ten seconds typically peak at this level


class Beamformit(Steered):
    """Delay-and-sum with BeamformIt's delays, weights and gain."""

    do_adapt_weights: int = Field(1, ge=0, le=1)
    """1: weight each channel by how well it correlates with the others. 0: weight all alike."""
    do_avoid_bad_frames: int = Field(1, ge=0, le=1)
    """1: leave a channel out of the steps in which it hardly correlates with the others."""
    bad_frames_ratio: float = Field(10, gt=1)
    """How many times worse than the others it must be for that."""

    def analyse(self, source: Source, span: Span, context: Context) -> Analysis:
        analysis = super().analyse(source, span, context)
        good, weights = pick(source, self.most_usable(analysis["usable"])), analysis["weights"]
        gain = _gain(good, span.clip(Span(0, source.length)), context)
        weights *= gain / np.maximum(weights.sum(axis=1, keepdims=True), 1e-20)
        return analysis

    def steer(self, source: Source, steps: range, reference: int, context: Context) -> Analysis:
        tables = super().steer(source, steps, reference, context)
        hop, _, margin = self.sizes(source.rate)

        def compare(some: slice) -> NDArray[np.float32]:
            covered = Span(steps[some][0] * hop, (steps[some][-1] + 2) * hop).widen(margin, margin)
            return delay_sum.correlation_shares(source.read(covered), tables["delays"][some], hop, margin)

        shares = np.concatenate(in_pieces(compare, len(steps), PIECE // (source.channels * hop), context))
        weights = delay_sum.running_weights(shares, tables["noisy"] | (not self.do_adapt_weights))
        if self.do_avoid_bad_frames:
            weights[delay_sum.bad_frames(shares, reference, self.bad_frames_ratio)] = 0
        return tables | {"weights": weights}

    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        hop, _, margin = self.sizes(source.rate)
        first, last = span.start // hop - 1, (span.stop - 1) // hop
        rows = self.rows(analysis, np.arange(first, last + 1))
        x = source.read(Span(first * hop, (last + 2) * hop).widen(margin, margin))
        out = delay_sum.delay_and_sum(x, analysis["delays"][rows], analysis["weights"][rows], hop, margin)
        out = out[span.within(Span((first + 1) * hop, (last + 1) * hop))]
        if self.whole_steps(source) > 0:  # BeamformIt fades both ends; a very short clip would vanish
            for edge in (Span(0, hop).clip(span), Span(source.length - hop, source.length).clip(span)):
                at = np.arange(*edge)
                out[edge.within(span)] *= np.clip(np.minimum(at, source.length - at) / hop, 0, 1)
        return out[None]


def _gain(source: Source, span: Span, context: Context) -> float:
    """One gain for all channels, from the median peak of up to ten excerpts of ten seconds."""
    length = 10 * source.rate
    count = max(1, min(10, span.size // length))
    starts = range(span.start, span.stop, span.size // count)

    def peak(one: slice) -> NDArray[np.float32]:
        x = source.read(Span(starts[one.start], starts[one.start] + length).clip(span))
        return np.maximum(x.max(axis=1), -x.min(axis=1))

    typical = np.sort(in_pieces(peak, len(starts), 1, context), axis=0)[count // 2].mean()
    return _PEAK / float(typical) if typical > 1e-6 else 1.0
