"""The answer in words: which front end is best, by how much, and how surely."""

from collections.abc import Sequence

from steps_py.report.tables import by_model, p_text
from steps_py.scoring.comparison import Comparison
from steps_py.scoring.significance import LEVEL, Difference, corrected

_MOST_NAMED = 3


def _score(row: Comparison) -> str:
    return f"{row.system.total.wer:.2f}% {row.system.metric}"


def _gain(test: Difference) -> str:
    """For a row that is no worse than the one that it was tested against."""
    size = f"{abs(test.delta):.2f} points"
    doubt = "" if test.significant else ", which could be chance"
    if not test.significant and test.corrected_p < LEVEL:
        doubt = ", which another seed in training could give"
    return f"{size} (95% interval {0 - test.high:.1f} to {0 - test.low:.1f}, {p_text(test)}){doubt}"


def _judge(rows: Sequence[Comparison]) -> str:
    """`rows` are ranked. The first is called the best only if it beats each of the others significantly."""
    best, *others = rows
    tests = corrected([best.system.against(other.system) for other in others])
    # The table has the test against the baseline, and is not contradicted here.
    tests = [
        best.against_frontend if best.baseline in other.names else test
        for other, test in zip(others, tests, strict=True)
    ]
    rivals = [other for other, test in zip(others, tests, strict=True) if not (test and test.significant)]
    if rivals:
        *first, last = [rival.label for rival in rivals[:_MOST_NAMED]]
        if more := len(rivals[_MOST_NAMED:]):
            first, last = [*first, last], f"{more} more"
        named = f"{', '.join(first)} or {last}" if first else last
        text = (
            f"no clear winner. {best.label} is lowest, with {_score(best)}, but cannot be told from {named}."
        )
    else:
        text = f"{best.label} is best, with {_score(best)}."
    if best.baseline in best.names:
        text += " It is the baseline."
    for other, test in reversed([*zip(others, tests, strict=True)]):
        is_baseline = best.baseline in other.names
        if test and test.delta and (is_baseline or other is others[0]):
            role = "baseline" if is_baseline else "runner-up"
            text += f" It leads the {role}, {other.names[0]}, by {_gain(test)}."
    return text


def verdicts(rows: Sequence[Comparison]) -> list[str]:
    """One for each set and model under which front ends compete."""
    groups = by_model([row for row in rows if row.is_shown]) or [[row] for row in rows]
    lines = []
    for group in [group for group in groups if len(group) > 1] or groups:
        first = group[0]
        alone = f"{first.label} has {_score(first)}. No front end with other audio was run beside it."
        verdict = _judge(group) if len(group) > 1 else alone
        lines.append(f"On {first.system.set}, under {first.system.model}: {verdict}")
    return lines
