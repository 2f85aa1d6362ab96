"""results.csv: a line for each set, model and front end, with plain numbers."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from steps_py.frontend.variants import as_typed
from steps_py.report.frontends import SweepPoint
from steps_py.report.tables import ranked
from steps_py.scoring.comparison import Comparison
from steps_py.scoring.significance import Difference


def _test(prefix: str, test: Difference | None) -> dict[str, Any]:
    names = ("delta", "low", "high", "p", "corrected_p", "significant")
    return {f"{prefix}_{name}": test and getattr(test, name) for name in names}


def spreadsheet(rows: Sequence[Comparison], points: Mapping[str, SweepPoint], corpus: str) -> str:
    """`points` are by front end. Each swept setting gets a column."""
    swept = dict.fromkeys((setting for point in points.values() for setting in point.values), "")
    lines = []
    for row in ranked(rows):
        system, point = row.system, points.get(row.system.frontend)
        line: dict[str, Any] = {
            "set": system.set,
            "model": system.model,
            "frontend": system.frontend,
            **swept,
        }
        line |= {setting: as_typed(value) for setting, value in point.values.items()} if point else {}
        line |= {"metric": system.metric, **system.total.as_dict()}
        line |= {"wer_low": system.interval[0], "wer_high": system.interval[1]}
        line |= {"baseline": row.baseline, **_test("baseline", row.against_frontend)}
        line |= {"baseline_model": row.baseline_model, **_test("baseline_model", row.against_model)}
        line |= {"cpwer": system.cp and system.cp.total.wer}
        line |= {"der": system.diarisation and system.diarisation.total.der, "cpu": system.cost}
        lines.append(line | {"same_audio_as": " ".join(row.twins), "norm": system.norm, "corpus": corpus})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue()
