"""`chime5 compare`: rows of one run against rows of another, by the paired test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steps_py.core.errors import UserError, unknown
from steps_py.frontend.variants import as_typed
from steps_py.report.history import RowErrors, Run
from steps_py.report.tables import Cell, Table, difference_cell
from steps_py.scoring.significance import LEVEL, Difference, corrected, paired_test


@dataclass(frozen=True)
class Pair:
    first: RowErrors
    second: RowErrors
    test: Difference
    """The second's error rate less the first's."""

    def as_dict(self) -> dict[str, Any]:
        sides = {"first": self.first, "second": self.second}
        rows = {side: {"model": r.model, "frontend": r.frontend, "wer": r.wer} for side, r in sides.items()}
        return {"set": self.first.set, **rows, **self.test.as_dict()}


def _paired_names(field: str, given: Sequence[str], first: Run, second: Run) -> list[tuple[str, str]]:
    """The names that were given, or else all that both runs have, or else the only one of each."""
    known = [list(dict.fromkeys(getattr(row, field) for row in run.rows)) for run in (first, second)]
    if len(given) > 2:
        raise UserError(f"give --{field} once for both runs, or twice, for the first and the second")
    if given:
        for name, names, run in zip((given[0], given[-1]), known, (first, second), strict=True):
            if name not in names:
                raise unknown(f"{field} in run {run.folder.name}:", name, names)
        return [(given[0], given[-1])]
    if common := [(name, name) for name in known[0] if name in known[1]]:
        return common
    if len(known[0]) == len(known[1]) == 1:
        return [(known[0][0], known[1][0])]
    raise UserError(f"the runs have no {field} in common: name one of each, with --{field} A --{field} B")


def _test(first: RowErrors, second: RowErrors) -> Difference:
    if first.metric != second.metric:
        raise UserError(f"one run has {first.metric} and the other {second.metric}, which cannot be paired")
    if first.norm != second.norm:
        raise UserError(f"the normalisers differ ({first.norm}, {second.norm}): run one again with --norm")
    if first.units_key != second.units_key:
        raise UserError(
            f"the runs scored different utterances or words of {first.set}, so they cannot be paired"
        )
    same_model = first.model_key == second.model_key and len(first.errors) == len(second.errors)
    test = paired_test(second.errors, first.errors, first.words, same_model=same_model)
    has_seeds = len(first.errors) > 1 or len(second.errors) > 1
    return test if has_seeds else replace(test, least=max(first.seed_spread, second.seed_spread))


def compare_runs(first: Run, second: Run, frontends: Sequence[str], models: Sequence[str]) -> list[Pair]:
    frontend_pairs = _paired_names("frontend", frontends, first, second)
    model_pairs = _paired_names("model", models, first, second)
    rows = [
        (a, b)
        for a in first.rows
        for b in second.rows
        if a.set == b.set and (a.frontend, b.frontend) in frontend_pairs and (a.model, b.model) in model_pairs
    ]
    if not rows:
        raise UserError("the runs have no such rows on a common test set")
    tests = corrected([_test(a, b) for a, b in rows])
    return [Pair(a, b, test) for (a, b), test in zip(rows, tests, strict=True) if test]


def _flat(values: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(values, dict):
        for key, value in values.items():
            yield from _flat(value, f"{name}.{key}" if name else key)
    else:
        yield name, values


def differences(first: Run, second: Run, pairs: Sequence[Pair]) -> list[str]:
    """The settings and versions that both runs have, with other values."""

    def facts(run: Run, frontend: str) -> dict[str, Any]:
        steps = {step["step"]: step["settings"] for step in run.record["frontends"][frontend]["steps"]}
        settings = {key: value for key, value in run.record["settings"].items() if key != "frontends"}
        return dict(_flat(settings | steps | {"versions": run.record["versions"]}))

    found = set()
    for pair in pairs:
        before, after = facts(first, pair.first.frontend), facts(second, pair.second.frontend)
        changed = (name for name in before.keys() & after.keys() if before[name] != after[name])
        found |= {f"{name}: {as_typed(before[name])} -> {as_typed(after[name])}" for name in changed}
    return sorted(found)


def comparison_table(first: Run, second: Run, pairs: Sequence[Pair]) -> Table:
    def name(a: str, b: str) -> Cell:
        return Cell(a if a == b else f"{a} -> {b}")

    lines = []
    for pair in pairs:
        a, b, test = pair.first, pair.second, pair.test
        figures = [Cell(f"{a.wer:.2f}"), Cell(f"{b.wer:.2f}"), difference_cell(test)]
        interval = Cell(f"{test.low:+.1f} to {test.high:+.1f}", "quiet")
        lines.append([Cell(a.set), name(a.model, b.model), name(a.frontend, b.frontend), *figures, interval])
    is_one_history = first.folder.parent == second.folder.parent
    before, after = (f"run {run.folder.name if is_one_history else run.folder}" for run in (first, second))
    header = ["set", "model", "front end", before, after, "difference", "95% interval"]
    corpora = " ".join(dict.fromkeys(run.record["corpus"]["description"] for run in (first, second)))
    caption = f"{corpora} A star marks p < {LEVEL} after Holm's correction."
    return Table(f"{pairs[0].first.metric} % of {after} against {before}", caption, header, lines, 3)
