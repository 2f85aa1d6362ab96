"""The last stage: the results in every form, kept under the run's number, and shown on the terminal."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from steps_py.core.files import write_results
from steps_py.core.jobs import Runner
from steps_py.report import history
from steps_py.report.contents import Contents
from steps_py.report.frontends import Frontend
from steps_py.report.hypotheses import hypothesis_files, write_hypotheses
from steps_py.report.latex import latex
from steps_py.report.markdown import markdown
from steps_py.report.page import render
from steps_py.report.provenance import Provenance
from steps_py.report.settings import ScoringSettings
from steps_py.report.spreadsheet import spreadsheet
from steps_py.report.tables import meaning_of_star, method
from steps_py.report.terminal import show
from steps_py.scoring.comparison import compare
from steps_py.scoring.results import Decoded, score_systems


def publish(
    decodes: Iterable[Decoded],
    exp: Path,
    corpus: str,
    settings: ScoringSettings,
    retrained_from: Mapping[str, str] | None = None,
    runner: Runner | None = None,
    frontends: Sequence[Frontend] = (),
    provenance: Provenance | None = None,
) -> list[dict[str, Any]]:
    """Score `decodes` (dev first), write the results into `exp`, and return the rows of results.json.

    `corpus` says what kind of audio this is; `retrained_from` gives each retrained model's baseline model.
    A run with a `provenance` joins the history.
    """
    paper, systems = settings.read_published(), score_systems(decodes, settings.seed_spread)
    rows = compare(systems, settings.baseline, retrained_from or {})
    records = [row.as_dict(corpus) for row in rows]
    norms = " and ".join(dict.fromkeys(system.norm for system in systems))
    earlier, number = history.all_runs(runs := exp / history.FOLDER), history.next_number(runs)
    origin = provenance.summary(number) if provenance else {}
    contents = Contents(rows, f"{corpus.rstrip('.')}. Text normaliser: {norms}.", paper, frontends, origin)

    notes = [contents.corpus, method(rows), *(f"{heading}: {text}" for heading, text in origin.items())]
    further = contents.diarisation + contents.published + contents.splits
    tables = contents.overall(details=True) + further + contents.descriptions
    texts = {
        "results.json": json.dumps(records, indent=1) + "\n",
        "results.csv": spreadsheet(rows, contents.sweep_points, corpus),
        "results.tex": latex(notes, contents.overall() + further),
        "RESULTS.md": markdown(contents.verdicts, notes, tables),
        "report.html": render(contents, settings.examples, runner or Runner()),
    }
    files, hypotheses = {name: text.encode() for name, text in texts.items()}, hypothesis_files(systems)
    if provenance:
        record = vars(provenance) | {
            "frontends": {frontend.name: frontend.as_dict() for frontend in frontends}
        }
        history.keep_run(runs / str(number), record, systems, files, hypotheses)
    write_results(exp, files, earlier[-1].folder if earlier else None)
    show(contents.overall(cp_wer=False) + contents.diarisation + contents.published, contents.verdicts)
    print(f"\n{meaning_of_star(rows)} CPU: seconds for each second of audio.")
    write_hypotheses(hypotheses, exp / "hypotheses")
    if provenance:
        print(f"This is run {number}. Open {exp / 'report.html'} for charts and audio.")
    return records
