"""Guided source separation (Boeddeker et al., CHiME-5 workshop 2018)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steps_py.core.audio import FULL_SCALE, MAX_CHANNELS, ArraySource, Samples, Source, Span, pick, to_samples
from steps_py.dsp import cacgmm, extract, postfilter
from steps_py.dsp.backend import Array, on_gpu, to_device, to_numpy
from steps_py.dsp.wpe import wpe
from steps_py.frontend.faulty_channels import ChecksChannels
from steps_py.frontend.offsets import RemovesOffset
from steps_py.frontend.spectral import Spectral
from steps_py.frontend.step import Context, Group, Separator, Turn
from steps_py.frontend.steps.gss import grouping, microphones, ties
from steps_py.frontend.steps.gss.microphones import Guide, Microphones

BEAM_CONTEXT_WEIGHT = 0.3
ONE_CHANNEL = "where only one channel is alive, talkers cannot be told apart"
TIED = "where talkers have the same turns, they are separated by place, and their names may be swapped"
NOT_SEPARATED = "where talkers have the same turns, the static mixture cannot tell them apart"
_FADE_SECONDS = 0.05
_WPE_BANDS = 64


class Gss(Spectral, ChecksChannels, RemovesOffset, Separator):
    """Guided source separation: WPE, a spatial mixture led by who speaks when, MVDR for each utterance."""

    version: ClassVar[int] = 3

    window_ms: float = Field(96, ge=2, le=1000)
    """Length of an STFT frame."""
    hop_ms: float = Field(24, ge=1, le=500)
    """Time between STFT frames."""
    block_s: float = Field(30, ge=0, le=60)
    """Utterances whose middles fall in one block share WPE and the mixture. 0: each has its own."""
    context_s: float = Field(3, ge=0, le=30)
    """Audio added on both sides of a block's utterances."""

    arrays: Literal["reference", "all"] = "reference"
    """Use the reference array alone, or also every other that can be aligned with it."""
    microphones: Microphones = "all"
    """All of them, each array's first and last, or the `best_count` of highest envelope variance."""
    best_count: int = Field(8, ge=2, le=MAX_CHANNELS)
    """How many microphones `best` keeps."""

    wpe_taps: int = Field(5, ge=0, le=40)
    """Past frames from which WPE predicts the reverberation. 0: no WPE."""
    wpe_delay: int = Field(2, ge=1, le=20)
    """The nearest of those frames."""
    wpe_iterations: int = Field(1, ge=1, le=20)
    """Rounds of WPE."""

    mixture: Literal["adaptive", "static"] = "adaptive"
    """`adaptive` follows pauses and movement; `static` is pb_chime5's, one mixture in each band."""
    iterations: int = Field(5, ge=1, le=200)
    """Rounds of EM."""
    adapt_s: float = Field(0.75, ge=0.1, le=200)
    """How often the adaptive mixture renews its spatial models, for each four channels of an array."""

    beam_context_s: float = Field(0.5, ge=0, le=30)
    """Audio on both sides of an utterance that joins its covariances, at a lower weight."""
    compression: float = Field(0.5, ge=0, le=1)
    """Bins join the covariances with their power to the minus this. 0: plain covariances."""
    loading: float = Field(1e-8, ge=1e-12, le=1)
    """Added to the diagonal of the interference's covariance, relative to its mean."""
    post_filter: bool = True
    """Let a small learnt network correct the talker's mask before it scales the beamformer's output."""
    talker_floor: float = Field(0.03, ge=0, le=1)
    """The gain after the beamformer for bins of other talkers. 1 with `noise_floor` 1: no mask."""
    noise_floor: float = Field(0.15, ge=0, le=1)
    """The gain after the beamformer for bins of noise."""

    def plan(self, arrays: Mapping[str, Source], array: str, turns: Sequence[Turn]) -> list[Group]:
        used = arrays if self.arrays == "all" else {array: arrays[array]}
        return grouping.plan(used, array, turns, self.block_s, self.context_s)

    def separate(self, arrays: Mapping[str, Source], group: Group, context: Context) -> dict[str, Samples]:
        source, turns = arrays[group.array], {turn.id: turn for turn in group.turns}
        spans = {name: turns[name].spans[group.array].clip(Span(0, source.length)) for name in group.targets}
        signals = {name: np.zeros(span.size, np.float32) for name, span in spans.items()}
        fade = to_samples(_FADE_SECONDS, source.rate)
        for window, parts in grouping.windows(arrays, group, spans, self.context_s, fade):
            for name, samples in self._enhance(arrays, group, window, parts, context):
                stretch = signals[name][parts[name].within(spans[name])]
                if parts[name].start > spans[name].start:
                    ramp = np.linspace(0, 1, fade, dtype=np.float32)
                    samples[:fade] = ramp * samples[:fade] + (1 - ramp) * stretch[:fade]
                stretch[:] = samples
        return {name: x / max(1.0, float(abs(x).max()) / FULL_SCALE) for name, x in signals.items()}

    def _enhance(
        self,
        arrays: Mapping[str, Source],
        group: Group,
        window: Span,
        parts: dict[str, Span],
        context: Context,
    ) -> Iterator[tuple[str, Samples]]:
        """The samples of each of `parts`, from one fit to `window`. Nothing where that is digital silence."""
        rate = arrays[group.array].rate

        def read(array: str, span: Span) -> Samples:
            usable = self.usable_channels(arrays[array], span, context)
            return microphones.independent(self.centred(pick(arrays[array], usable), span).read(span))

        heard = microphones.gather(read, rate, group, window, context.notes)
        heard = microphones.select(heard, self.microphones, self.best_count, rate)
        channels = [len(x) for x in heard]
        if not channels:
            return
        if channels == [1]:
            context.notes.add(ONE_CHANNEL)
        Y = self.dereverberated(np.concatenate(heard), rate, context.device)
        speakers, activity = self.activity(microphones.guide(group, window), Y.shape[-1], rate)
        masks = self.masks(Y, activity, channels, context)
        for speaker, span, names in grouping.beams(group.turns, parts, rate, self.beam_context_s):
            in_window = span.widen(window.start, -window.start)
            samples = self.utterance(Y, masks, speakers.index(speaker), in_window, rate, context.device)
            yield from ((name, samples[parts[name].within(span)]) for name in names)

    def dereverberated(self, x: Samples, rate: int, device: str = "cpu") -> Array:
        """The spectra (F, D, T) of all frames that touch the samples (D, N), after WPE."""
        Y = to_device(self.spectra(ArraySource(x, rate), Span(0, x.shape[1])), device)
        step = len(Y) if on_gpu(Y) else _WPE_BANDS  # in place, so that the spectra are held only once
        for f in range(0, len(Y), step):
            Y[f : f + step] = wpe(Y[f : f + step], self.wpe_taps, self.wpe_delay, self.wpe_iterations)
        return Y

    def activity(self, guide: Guide, frames: int, rate: int) -> tuple[list[str], NDArray[np.bool_]]:
        """The guide's speakers, and the frames (K, T) in which each talks. The last class is the noise."""
        speakers = sorted({speaker for speaker, _ in guide})
        activity = np.zeros((len(speakers) + 1, frames), bool)
        activity[-1] = True
        for speaker, span in guide:
            activity[speakers.index(speaker), self._frames(span, rate)] = True
        return speakers, activity

    def masks(
        self,
        Y: Array,
        activity: NDArray[np.bool_],
        channels: Sequence[int],
        context: Context,
        leaders: NDArray[np.float32] | None = None,
    ) -> Array:
        """A mask (F, K, T) for each class of `activity`. A subclass overrides this to bring its own masks.

        `channels` says how many of the channels of Y (F, D, T) each array gave. `leaders` (talkers, T), if
        known, says how likely each talker is to be the strongest. It tells apart those with the same turns.
        """
        is_sounding = (Y[:: max(1, len(Y) // 8)] != 0).any(0).any(0)
        allowed = to_device(activity, context.device) & is_sounding
        tied = ties.tied_talkers(activity[:-1]) if Y.shape[1] > 1 else []
        if tied:
            context.notes.add(NOT_SEPARATED if self.mixture == "static" else TIED)
        if self.mixture == "static":
            return cacgmm.posteriors(Y, allowed, self.iterations)
        groups = microphones.mixture_groups(channels)
        segment = max(1, round(1000 * self.adapt_s / self.hop_ms * max(1, max(groups) / 4)))
        start = None
        if tied:
            leaders = ties.leaders_by_place(to_numpy(Y), activity, tied) if leaders is None else leaders
            start = to_device(ties.first_guess(activity, tied, leaders), context.device)
        return cacgmm.adaptive_posteriors(Y, allowed, self.iterations, segment, groups, start)

    def utterance(
        self, Y: Array, masks: Array, target: int, span: Span, rate: int, device: str = "cpu"
    ) -> Samples:
        """The samples (N,) of class `target` during `span`."""
        own, (used, weights) = self._frames(span, rate), self.beam_frames(span, rate, Y.shape[-1])
        beam = self.beam(Y, masks, target, used, to_device(weights, device))
        gain = self.gain(Y, masks, target, used, beam, rate)
        X = (beam.output * gain[:, None])[..., own.start - used.start : own.stop - used.start]
        return self.waveform(to_numpy(X), span, rate)[0]

    def beam(self, Y: Array, masks: Array, target: int, frames: slice, weights: Array) -> extract.Beam:
        """The beamformer for class `target` in these `frames`, which have the `weights`."""
        Y, mask = Y[..., frames], masks[:, target : target + 1, frames]
        return extract.beam(Y, *extract.covariances(Y, mask, weights, self.compression), self.loading)

    def gain(
        self, Y: Array, masks: Array, target: int, frames: slice, beam: extract.Beam, rate: int
    ) -> Array:
        """The gain (F, frames) on the beamformer's output."""
        shares = masks[:, target, frames], masks[:, -1, frames]
        floors = self.talker_floor, self.noise_floor
        gain = extract.mask_gain(*shares, *floors)
        if not self.post_filter or Y.shape[1] == 1 or min(floors) == 1:
            return gain
        bands = postfilter.mel_bands(self.stft(rate).size, rate)
        learnt = postfilter.corrected_masks(Y[..., frames], beam, *shares, bands)
        # On simulated parties, the geometric mean of the two gains is recognised better than either.
        return abs(gain * extract.mask_gain(*learnt, *floors)) ** 0.5

    def _frames(self, span: Span, rate: int) -> slice:
        """The frames of `dereverberated` that touch `span`."""
        stft = self.stft(rate)
        start, stop = (edge - stft.cover(0, 1)[0] for edge in stft.cover(*span))
        return slice(start // stft.hop, (stop - stft.size) // stft.hop + 1)

    def beam_frames(self, span: Span, rate: int, frames: int) -> tuple[slice, NDArray[np.float32]]:
        """The frames from which the beamformer for `span` is estimated, and their weights.

        Those wholly inside `span` weigh 1, or those that touch it if it is too short for that.
        """
        own, margin = self._frames(span, rate), round(1000 * self.beam_context_s / self.hop_ms)
        used, size = slice(max(0, own.start - margin), own.stop + margin), self.stft(rate).size
        weights = np.full(frames, BEAM_CONTEXT_WEIGHT if self.beam_context_s else 0, np.float32)
        weights[self._frames(span.widen(1 - size, 1 - size), rate) if span.size > 2 * size else own] = 1
        return used, weights[used]
