from pathlib import Path

import numpy as np
import pytest

from steps_py.core.audio import ArraySource, Span
from steps_py.frontend.chain import FrontendOptions, split_options
from steps_py.frontend.engine import Engine, Plan, Request
from steps_py.frontend.stretches import stretches_around
from tests.sounds import babble

RATE = 2000


def chain(text, **values):
    plugins = {"echo": f"{Path(__file__).with_name('toy_steps.py')}:Echo"}
    return split_options(FrontendOptions, {"plugins": plugins}, values)[1].chain(text)


@pytest.mark.parametrize(
    ("wanted", "stretches"),
    [
        ([(100, 150), (200, 300)], [(98, 302)]),
        ([(0, 100), (221, 300)], [(0, 102), (219, 302)]),
        ([(500, 502)], [(471, 531)]),
        ([(990, 1000)], [(965, 1000)]),
        ([(50, 900)], [(0, 1000)]),
    ],
)
def test_stretches_hold_what_is_wanted_with_room_to_spare(wanted, stretches):
    source = ArraySource(np.zeros((1, 1000)), 1)
    assert stretches_around([Span(*span) for span in wanted], source) == stretches


@pytest.mark.parametrize(
    ("text", "values", "steps"),
    [
        ("beamformit", {}, 0),
        ("beamformit+nmf", {}, 0),
        ("wpe+rnmf", {}, 0),
        ("wpe+rnmf+mvdr+nmf", {}, 2),
        ("wpe+beamformit", {"beamformit": {"span_s": 60}}, 0),
    ],
)
def test_only_steps_before_an_analysis_of_everything_are_spared(text, values, steps):
    assert chain(text, **values).late_analysis == steps


def test_a_beamformer_takes_a_stretch_as_a_recording_and_the_step_before_it_does_no_more(tmp_path):
    source = ArraySource(babble(30, channels=3, rate=RATE), RATE)
    stretches = [Span(4 * RATE, 9 * RATE), Span(20 * RATE, 25 * RATE)]

    def enhanced(text, source, **request):
        with Engine(cache=tmp_path).run(chain(text), [Request({"x": source}, **request)]) as result:
            return result.outputs[0]["x"].read(Span(0, source.length))

    found = enhanced("echo+beamformit", source, spans=stretches, stretches=stretches)
    assert len(list(tmp_path.glob("echo/*/*.npy"))) == 14  # of 30: five in each, and the two that fade in
    echoed, expected = enhanced("echo", source), np.zeros_like(found)
    for span in stretches:
        alone = ArraySource(echoed[:, slice(*span)], RATE, str(span))
        expected[:, slice(*span)] = enhanced("beamformit", alone)
    np.testing.assert_allclose(found, expected, atol=1e-6)

    plan = Plan(tmp_path)
    plan.add(chain("echo+beamformit"), Request({"x": source}, spans=stretches))
    assert sum(job.path.parents[1].name == "echo" for job in plan.jobs) == 30
