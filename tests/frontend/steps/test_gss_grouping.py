from dataclasses import dataclass

import pytest

from steps_py.core.audio import Span
from steps_py.core.errors import UserError
from steps_py.frontend.step import Turn
from steps_py.frontend.steps.gss import Gss, grouping

RATE = 16000


@dataclass
class Header:
    """Planning reads no samples, so this has none."""

    length: int
    channels: int = 4
    rate: int = RATE


def turns(seconds, shift=lambda time: 0):
    """Three seconds of talk every two, with B's clock ahead by `shift`."""
    times = [(start, start + 3) for start in range(0, seconds, 2)]
    return [
        Turn(
            f"t{n}",
            f"P{n % 4}",
            {"A": Span(a * RATE, b * RATE), "B": Span(*(round((t + shift(t)) * RATE) for t in (a, b)))},
        )
        for n, (a, b) in enumerate(times)
    ]


def test_every_turn_with_samples_is_a_target_once_and_in_reach():
    guide = turns(9000)
    groups = Gss().plan({"A": Header(8991 * RATE), "B": Header(RATE)}, "A", guide)
    assert sorted(t for g in groups for t in g.targets) == sorted(t.id for t in guide[:4496])
    assert len(groups) == 300
    for group in groups:
        assert list(group.reach) == ["A"]
        spans = [t.spans["A"].clip(Span(0, 8991 * RATE)) for t in group.turns if t.id in group.targets]
        assert [span.clip(group.reach["A"]) for span in spans] == spans


def test_a_group_depends_only_on_the_turns_near_it():
    arrays = {"A": Header(300 * RATE)}
    assert Gss().plan(arrays, "A", turns(300)[::-1])[:3] == Gss().plan(arrays, "A", turns(200))[:3]
    assert Gss().plan(arrays, "A", []) == []


def test_without_blocks_each_utterance_has_its_own_context():
    group = Gss(block_s=0, context_s=15).plan({"A": Header(100 * RATE)}, "A", turns(100))[20]
    assert (group.targets, group.reach) == (("t20",), {"A": Span(25 * RATE, 58 * RATE)})
    assert [turn.id for turn in group.turns] == [f"t{n}" for n in range(12, 29)]


def test_no_block_spans_a_jump_and_steady_drift_is_none():
    guide = turns(200, lambda time: 0.5 + 1e-4 * time - 0.08 * (time > 100.5))
    groups = Gss(arrays="all").plan({"A": Header(210 * RATE), "B": Header(210 * RATE)}, "A", guide)
    assert [t for g in groups if "B" not in g.reach for t in g.targets] == ["t49", "t50"]
    for group in (g for g in groups if "B" in g.reach):
        own, other = group.reach["A"], group.reach["B"]
        assert own.stop <= 100 * RATE or own.start >= 101 * RATE
        shift = (other.start - own.start) / RATE + grouping.MARGIN_SECONDS
        assert shift == pytest.approx(0.51 if own.start < 100 * RATE else 0.43, abs=0.012)


def test_an_array_is_left_out_after_its_end_or_without_times():
    arrays = {"A": Header(200 * RATE), "B": Header(100 * RATE), "C": Header(200 * RATE)}
    groups = Gss(arrays="all").plan(arrays, "A", turns(190))
    used = {target: set(group.reach) for group in groups for target in group.targets}
    assert used == {f"t{n}": {"A", "B"} if n <= 48 else {"A"} for n in range(95)}


def test_arrays_at_different_rates_are_refused():
    with pytest.raises(UserError, match="B is sampled at 8000 Hz"):
        Gss(arrays="all").plan({"A": Header(RATE), "B": Header(RATE, rate=8000)}, "A", turns(2))


@pytest.mark.parametrize(("channels", "rate", "seconds"), [(4, RATE, 47), (32, 48000, 12)])
def test_a_ten_minute_turn_is_fitted_in_short_windows(channels, rate, seconds):
    arrays, span = {"A": Header(700 * rate, channels, rate)}, Span(50 * rate, 650 * rate)
    (group,) = Gss().plan(arrays, "A", [Turn("long", "a", {"A": span})])
    windows = list(grouping.windows(arrays, group, {"long": span}, 3, 100))
    assert max(window.size for window, _ in windows) < seconds * rate
    pieces = [parts["long"] for _, parts in windows]
    assert [p.start for p in pieces] == [span.start, *(p.stop - 100 for p in pieces[:-1])]
    assert pieces[-1].stop == span.stop
