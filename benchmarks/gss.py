"""The `gss` step against nara_wpe and pb_bss, put together as pb_chime5 does and at its settings.

The session is simulated from real speech and real turn-taking. We separate all of it, file to file. The
reference separates a sample of the utterances, which is scaled up by the audio that it has to fit, and
its masks and outputs are compared with those of the `pb_chime5` preset. Times are CPU times.
"""

import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8
from numpy.typing import NDArray

from benchmarks.harness import Bench, Comparison, agreement_db
from steps_py.core.audio import Recording, Span
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.corpus.read import read_corpus
from steps_py.frontend.chain import Chain, FrontendOptions, split_options
from steps_py.frontend.engine import Engine, Request
from steps_py.frontend.export import export
from steps_py.frontend.step import Context, Group, Turn
from steps_py.frontend.steps.gss import Gss
from steps_py.frontend.steps.gss.microphones import guide
from steps_py.segments.guide import to_guide
from steps_py.simulate.build import declare_corpus
from steps_py.simulate.settings import SimulationSettings

ARRAY = "U01"
LONGEST_PARTY = 240
SIZE, HOP = 1024, 256


def _import_pb_bss(checkout: Path) -> tuple[Any, Any]:
    """Its mixture trainer and beamformers, without the `__init__` that needs its evaluation's packages."""
    if not (checkout / "pb_bss" / "distribution").is_dir():
        raise UserError(f"{checkout}: not a checkout of pb_bss")
    sys.path.append(str(checkout))
    sys.modules["pb_bss"] = ModuleType("pb_bss")
    sys.modules["pb_bss"].__path__ = [str(checkout / "pb_bss")]
    warnings.filterwarnings("ignore", "Could not import cythonized")  # for beamformers that are not used
    try:
        from pb_bss.distribution import CACGMMTrainer
        from pb_bss.extraction import beamformer
    except ModuleNotFoundError as error:
        raise UserError(f"pb_bss needs {error.name}: pip install it") from None
    return CACGMMTrainer(), beamformer


def session(data: Path, seconds: float, scratch: Path) -> tuple[Recording, list[Turn]]:
    """The kitchen's array and its turns. The talkers are in that room for the first third."""
    settings = {
        "train": {"parties": 0},
        "dev": {"parties": 1, "seconds": seconds},
        "eval": {"parties": 0},
        "speech": data / "speech",
        "turns": [data / "transcriptions" / "dev" / "S02.json"],
    }
    declare_corpus(SimulationSettings.model_validate(settings), scratch / "party", Runner()).build()
    simulated = read_corpus(scratch / "party").sets["dev"][0]
    audio = simulated.arrays[ARRAY]
    return audio, to_guide(simulated.segments, {ARRAY: audio})


def _separate_to_files(chain: Chain, audio: Recording, turns: list[Turn], folder: Path) -> None:
    with Engine(scratch=folder).run(chain, [Request({ARRAY: audio}, turns)]) as result:
        for name, signal in result.outputs[0].items():
            export(signal, folder / f"{name}.wav")


def _target(group: Group) -> tuple[str, Span]:
    """The speaker and span of the group's one utterance, from the start of its window."""
    turn, start = next(turn for turn in group.turns if turn.id in group.targets), group.reach[ARRAY].start
    return turn.speaker, turn.spans[ARRAY].widen(start, -start)


def _reference(peer: tuple[Any, Any], audio: Recording, group: Group) -> tuple[NDArray[Any], NDArray[Any]]:
    """The masks (F, K, T) and the output (N,) for one utterance."""
    trainer, beamformer = peer
    window = group.reach[ARRAY]
    x, turns = audio.read(window).astype(np.float64), guide(group, window)
    Y = wpe_v8(stft(x, SIZE, HOP).transpose(2, 0, 1), taps=10, delay=2, iterations=3)

    starts = np.arange(Y.shape[-1]) * HOP - (SIZE - HOP)
    speakers = sorted({speaker for speaker, _ in turns})
    active = np.zeros((len(speakers) + 1, len(starts)), bool)
    active[-1] = True
    for speaker, span in turns:
        active[speakers.index(speaker)] |= (starts + SIZE > span.start) & (starts < span.stop)
    first = np.maximum(active, 1e-10) / active.sum(axis=0)
    masks = np.array(
        [trainer.fit(y.T, first, iterations=20, source_activity_mask=active).predict(y.T) for y in Y]
    )

    speaker, span = _target(group)
    inside = masks * ((starts >= span.start) & (starts + SIZE <= span.stop))
    own = inside[:, speakers.index(speaker)]
    target, rest = (beamformer.get_power_spectral_density_matrix(Y, m) for m in (own, inside.sum(1) - own))
    w = beamformer.get_mvdr_vector_souden(target, rest, eps=1e-10)
    X = beamformer.apply_beamforming_vector(beamformer.blind_analytic_normalization(w, rest), Y)
    # pb_bss leaves the number of channels out of its normalisation.
    return masks, istft(X.T, SIZE, HOP)[span.start : span.stop] / np.sqrt(len(x))


def _stage_agreement(
    preset: Gss, audio: Recording, group: Group, their_masks: NDArray[Any], theirs: NDArray[Any]
) -> tuple[float, float]:
    """The mean difference of the masks, and the outputs' agreement in dB when we use their masks."""
    window, (speaker, span) = group.reach[ARRAY], _target(group)
    Y = preset.dereverberated(audio.read(window), audio.rate)
    speakers, activity = preset.activity(guide(group, window), Y.shape[-1], audio.rate)
    masks = preset.masks(Y, activity, [audio.channels], Context())
    ours = preset.utterance(Y, their_masks, speakers.index(speaker), span, audio.rate)
    return abs(masks - their_masks).mean(), agreement_db(ours, theirs)


def _cpu[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def _size(groups: Sequence[Group]) -> int:
    return sum(group.reach[ARRAY].size for group in groups)


def run(bench: Bench) -> list[Comparison]:
    peer = _import_pb_bss(bench.need("pb-bss"))
    audio, turns = session(bench.need("data"), max(60, min(bench.seconds, LONGEST_PARTY)), bench.scratch)
    _, catalogue = split_options(FrontendOptions, {}, {})
    default = partial(_separate_to_files, catalogue.chain("gss"), audio, turns, bench.scratch)
    our_seconds = min(_cpu(default)[0] for _ in range(bench.repeats))

    preset = catalogue.chain("pb_chime5").links[-1].step
    assert isinstance(preset, Gss)
    groups = preset.plan({ARRAY: audio}, ARRAY, turns)
    sample = [groups[len(groups) * (2 * n + 1) // (6 * bench.repeats)] for n in range(bench.repeats)]
    peer_seconds, preset_seconds, agreements = 0.0, 0.0, []
    for group in sample:
        seconds, (their_masks, theirs) = _cpu(partial(_reference, peer, audio, group))
        peer_seconds += seconds
        seconds, ours = _cpu(partial(preset.separate, {ARRAY: audio}, group, Context()))
        preset_seconds += seconds
        stages = _stage_agreement(preset, audio, group, their_masks, theirs)
        agreements.append((*stages, agreement_db(ours[group.targets[0]], theirs)))
    mask_errors, filter_db, whole_db = zip(*agreements, strict=True)

    seconds, whole = audio.length / audio.rate, peer_seconds * _size(groups) / _size(sample)
    bench.notes.append(
        f"gss ran at {seconds / our_seconds:.0f}x real time, and the reference at {seconds / whole:.2f}x "
        f"(from {len(sample)} of {len(groups)} utterances). The agreement is the worst of the pb_chime5 "
        f"preset on those, which took 1/{peer_seconds / preset_seconds:.0f} of the reference's time."
    )
    agreement = (
        f"preset: masks within {max(mask_errors):.0e} on average; output {min(filter_db):.0f} dB "
        f"given the same masks, {min(whole_db):.0f} dB from end to end"
    )
    # Where a talker's mask is all but zero through a band, rounding decides the filter, in both programs.
    agrees = max(mask_errors) <= 0.002 and min(filter_db) >= 40 and min(whole_db) >= 15
    work = f"GSS, one array, {seconds:.0f} s"
    return [Comparison(work, "nara_wpe + pb_bss", our_seconds, whole, 100, 300, agreement, agrees)]
