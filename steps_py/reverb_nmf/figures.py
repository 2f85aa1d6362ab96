"""The R-NMF paper's three figures, and the plot of decays of the CHiME-5 workshop submission."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from steps_py.core.audio import ArraySource, Samples, Span
from steps_py.core.utterances import RATE
from steps_py.dsp import nmf, rnmf
from steps_py.frontend.step import Context
from steps_py.frontend.steps.nmf_family.factorising import Factorising
from steps_py.reverb_nmf.material import NOISES, Speaker, reverberate
from steps_py.reverb_nmf.methods import CNMF, RNMF
from steps_py.reverb_nmf.trials import Trials, enhance

_PANELS = ("(a) clean", "(b) reverberant", "(c) C-NMF+NMF, blind", "(d) R-NMF, oracle H2")
_RANGE_DB = 60


def figures(trials: Trials, speaker: Speaker) -> Iterator[tuple[str, Figure]]:
    """For one utterance with no noise, at the paper's settings and, like the paper, in the third room."""
    index = min(2, len(trials.responses) - 1)
    clean = speaker.utterances()[0]
    heard = reverberate(clean, trials.responses[index])
    steps = [trials.step(method, speaker, NOISES[0], index) for method in (CNMF, RNMF)]
    step, V = steps[1], _magnitudes(steps[1], heard)
    models = [each.fit(V, RATE, Context()) for each in steps]
    where = f"speaker {speaker.name}, response {index + 1}"
    yield "frequency_envelope", _envelope(step, models[1], trials.responses[index], where)
    dry = step.fit(_magnitudes(step, clean), RATE, Context())
    cleaned = [each.separate(V, model, RATE)[1] for each, model in zip(steps, models, strict=True)]
    yield "activations", _activations([dry, models[1], *cleaned], step.hop_ms / 1000, where)
    yield (
        "spectrograms",
        _spectrograms(step, [clean, heard, *(enhance(each, heard) for each in steps)], where),
    )
    yield "decay", _decay(step, trials.responses)


def _magnitudes(step: Factorising, samples: Samples) -> NDArray[Any]:
    return nmf.normalise(abs(step.spectra(ArraySource(samples[None], RATE), Span(0, len(samples)))[:, 0]))[0]


def _decibels(values: NDArray[Any]) -> NDArray[Any]:
    return 20 * np.log10(values)


def _figure(title: str, height: float) -> Figure:
    figure = Figure(figsize=(9, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def _envelope(step: Factorising, model: nmf.Model, response: Samples, where: str) -> Figure:
    assert model.H is not None
    H = rnmf.response_spectrogram(response, step.stft(RATE), 40)
    strongest = H[:, np.argsort((H**2).sum(axis=0))[-3:]]
    curves = {
        "true: the response's three strongest frames": (strongest / strongest.max(axis=0)).mean(axis=1),
        "estimated by R-NMF": model.H[:, 0],
    }
    figure = _figure(f"The room's frequency envelope H1 ({where})", 4)
    axes = figure.subplots()
    for label, curve in curves.items():
        level = _decibels(curve)
        axes.plot(np.linspace(0, RATE / 2000, len(curve)), level - np.median(level), label=label, linewidth=1)
    axes.set(xlabel="frequency (kHz)", ylabel="dB, against the median", xlim=(0, RATE / 2000), ylim=(-30, 20))
    axes.legend(loc="lower right")
    return figure


def _activations(models: list[nmf.Model], hop_seconds: float, where: str) -> Figure:
    basis = int(models[0].X.sum(axis=1).argmax())
    rows = [model.X[basis] / model.X[basis].max() for model in models]
    figure = _figure(f"Activations of the basis that the clean utterance uses most ({where})", 6.5)
    for axes, title, row in zip(figure.subplots(4, sharex=True), _PANELS, rows, strict=True):
        seconds = np.arange(len(row)) * hop_seconds
        axes.fill_between(seconds, rows[0], color="0.85")
        axes.plot(seconds, row, linewidth=1.2)
        axes.set_title(f"{title}: correlation with clean {np.corrcoef(rows[0], row)[0, 1]:.2f}", loc="left")
        axes.margins(x=0)
    axes.set_xlabel("time (s)")
    figure.supylabel("activation, against its maximum")
    return figure


def _spectrograms(step: Factorising, signals: list[Samples], where: str) -> Figure:
    figure = _figure(f"Spectrograms ({where})", 6.5)
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, title, samples in zip(grid.flat, _PANELS, signals, strict=True):
        V, extent = _magnitudes(step, samples), (0, len(samples) / RATE, 0, RATE / 2000)
        level = _decibels(V / np.sqrt((V**2).mean()))
        image = axes.imshow(level, "magma", aspect="auto", origin="lower", extent=extent)
        image.set_clim(20 - _RANGE_DB, 20)
        axes.set_title(title, loc="left")
    figure.colorbar(image, ax=grid, label="dB, against the mean power")
    figure.supxlabel("time (s)")
    figure.supylabel("frequency (kHz)")
    return figure


def _decay(step: Factorising, responses: list[Samples]) -> Figure:
    figure, hop, taps = _figure("The rooms' envelopes in time, H2", 4), step.hop_ms / 1000, 40
    envelopes = (rnmf.measured_envelope(response, step.stft(RATE), taps) for response in responses)
    curves = {f"response {n}": envelope for n, envelope in enumerate(envelopes, 1)}
    prior = rnmf.exponential_envelope(0.5, hop, taps)
    for axes, scale in zip(figure.subplots(1, 2), ("linear", "log"), strict=True):
        for label, curve in curves.items():
            axes.plot(np.arange(taps) * hop, curve, label=label)
        axes.plot(np.arange(taps) * hop, prior, "k--", label="exponential, T60 0.5 s")
        axes.set(xlabel="time after the direct path (s)", ylabel=f"magnitude ({scale})", yscale=scale)
    axes.legend()
    return figure
