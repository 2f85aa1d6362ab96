"""The paper's Tables 1 and 2, and their kin at other SNRs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from steps_py.report.tables import Cell, Table
from steps_py.reverb_nmf.material import NOISES
from steps_py.reverb_nmf.methods import METHODS, PUBLISHED, PUBLISHED_SNR
from steps_py.reverb_nmf.trials import MEASURES, Scores

LEGEND = (
    "CD is in dB, and lower is better; higher SRMR is better. A gain is the mean improvement on the degraded "
    "speech, with the half-width of its 95% interval over speakers. Oracle rows take H2 from the true "
    "response; blind rows assume a T60 of 0.5 s in every room. The tuned C-NMF+NMF borrows the settings that "
    "were tuned for R-NMF+NMF. Published rows are the paper's, on TIMIT with other noise: compare their "
    "gains with ours, not their levels."
)
ROWS = [("degraded", "", "")] + [(m.name, m.tuning, "oracle" if m.oracle else "blind") for m in METHODS]


def gains(scores: NDArray[Any], degraded: NDArray[Any]) -> NDArray[Any]:
    """(..., measure, response) to (..., measure), positive where better."""
    return (scores - degraded).mean(axis=-1) * [-1, 1]


def _mean(values: NDArray[Any]) -> str:
    if len(values) == 1:
        return f"{values[0]:+.2f}"
    return f"{values.mean():+.2f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.2f}"


def _line(labels: tuple[str, ...], scores: NDArray[Any], degraded: NDArray[Any], width: int) -> list[Cell]:
    """From scores (speaker, measure, response)."""
    levels = [f"{value:.2f}" for value in scores.mean(axis=0).flat]
    changes = ["", ""] if labels[0] == "degraded" else map(_mean, gains(scores, degraded).T)
    return [Cell(text) for text in (*labels, *(levels if len(levels) == width else [""] * width), *changes)]


def tables(scores: Scores, snrs: tuple[float, ...], noises: dict[str, str]) -> Iterator[Table]:
    """`noises` says in words what each noise was."""
    columns = [f"{measure} {r + 1}" for measure in MEASURES for r in range(scores.shape[-1])]
    header = ["method", "settings", "H2", *columns, *(f"{measure} gain" for measure in MEASURES)]
    for s, n in np.ndindex(len(snrs), len(NOISES)):
        part, title = scores[:, :, s, n], f"{NOISES[n]} noise at {snrs[s]:g} dB SNR"
        lines = [_line(labels, part[:, row], part[:, 0], len(columns)) for row, labels in enumerate(ROWS)]
        if snrs[s] == PUBLISHED_SNR:
            published = {name: np.array([values]) for name, values in PUBLISHED[NOISES[n]].items()}
            for name, values in published.items():
                labels = name, "published", "oracle" if name.startswith("R-") else ""
                lines.append(_line(labels, values, published["degraded"], len(columns)))
            title = f"Table {n + 1}: {title}"
        caption = f"Noise: {noises[NOISES[n]]}. The columns' numbers are those of the responses."
        yield Table(title[0].upper() + title[1:], caption, header, lines, labels=3)


def records(scores: Scores, snrs: tuple[float, ...], speakers: list[str]) -> Iterator[dict[str, Any]]:
    """One for each enhanced recording."""
    for speaker, row, s, n, r in np.ndindex(*scores.shape[:4], scores.shape[5]):
        cd, srmr = scores[speaker, row, s, n, :, r]
        yield dict(zip(("method", "settings", "h2"), ROWS[row], strict=True)) | {
            "speaker": speakers[speaker],
            "snr": snrs[s],
            "noise": NOISES[n],
            "response": r + 1,
            "cd": round(cd, 4),
            "srmr": round(srmr, 4),
        }
