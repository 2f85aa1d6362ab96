"""What the report shows and where, worked out without a browser."""

import itertools
import math

from steps_py.core.jobs import Runner
from steps_py.report.axes import PLOT
from steps_py.report.chart import RADIUS, cost_chart
from steps_py.report.examples import examples
from steps_py.report.frontends import SweepPoint
from steps_py.report.sweep_chart import sweep_charts
from steps_py.report.tables import ranked
from steps_py.scoring.comparison import compare
from steps_py.scoring.results import score_systems


def rows_of(decodes):
    return ranked(compare(score_systems(decodes), "raw", {}))


def test_examples_span_the_overlap_and_ignore_the_errors(decoded):
    good, bad = rows_of([decoded("a", lambda n: 0), decoded("b", lambda n: n % 5)])
    chosen = [example.reference for example in examples([good], 4, Runner())]
    assert [reference.overlap for reference in chosen] == [0, 0.2, 0.5, 1]
    assert [example.reference.id for example in examples([bad], 4, Runner())] == [said.id for said in chosen]


def test_crowded_numbers_hide_neither_each_other_nor_another_point(decoded):
    decodes = [decoded(f"front_end_{k}", lambda n, k=k: (n + k) % 5, cpu=k // 3) for k in range(18)]
    marks = cost_chart(rows_of(decodes)).marks
    for a, b in itertools.permutations(marks, 2):
        assert math.dist(a.disc, b.disc) > 2 * RADIUS and math.dist(a.disc, (b.point.x, b.point.y)) > RADIUS
    assert all(PLOT.left < mark.disc[0] <= PLOT.right for mark in marks)


def test_the_chart_marks_what_nothing_cheaper_beats_and_parts_0_from_the_log_scale(decoded):
    costs = {"raw": (4, 0), "dear": (3, 50), "cheap": (2, 1), "best": (1, 90), "worn": (0, None)}
    rows = rows_of(decoded(name, lambda n, k=k: k, cpu=cpu) for name, (k, cpu) in costs.items())
    chart = cost_chart(rows)
    assert {mark.label: mark.unbeaten for mark in chart.marks} == {
        "raw": True,
        "cheap": True,
        "dear": False,
        "best": True,
    }
    assert chart.x_ticks[0][1] == "0" and chart.x_ticks[0][0] < chart.axis_break < chart.x_ticks[1][0]
    assert cost_chart([row for row in rows if row.label != "raw"]).axis_break is None


def test_a_grid_has_a_chart_for_each_setting_with_a_line_for_each_value_of_the_other(decoded):
    grid = [{"wpe.taps": taps, "wpe.delay": delay} for taps in (20, 5, 10) for delay in (1, 2)]
    points = {f"p{n}": SweepPoint("wpe", values) for n, values in enumerate(grid)}
    by_taps, by_delay = sweep_charts(rows_of(decoded(f"p{k}", lambda n, k=k: k) for k in range(6)), points)
    assert [text for _, text in by_taps.x_ticks] == ["5", "10", "20"] and len(by_delay.lines) == 3
    line = by_taps.lines["wpe@wpe.delay=2"]
    assert [point.system.total.wer for point in line] == [60, 100, 20] and line[1].y < line[0].y < line[2].y
