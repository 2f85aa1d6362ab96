import numpy as np
import pytest

from benchmarks.harness import agreement_db
from steps_py import api
from steps_py.core.audio import ArraySource, Recording, Span
from steps_py.frontend import bands
from steps_py.frontend.step import Context
from steps_py.frontend.steps.wpe import Wpe


@pytest.fixture(scope="module")
def kinect(shared):
    recording = Recording.open(sorted(shared.glob("kinect/kinect.CH*.wav")))
    return recording.read(Span(0, recording.length))


def echoing(seconds, rate=4000):
    """Two channels of bursts, and the same with a repeating echo 40 ms later."""
    rng, lag = np.random.default_rng(0), rate // 25
    dry = (
        rng.standard_normal((2, seconds * rate)) * np.exp(rng.standard_normal(seconds * 25)).repeat(lag) / 50
    )
    wet = dry.copy()
    for start in range(lag, wet.shape[1], lag):
        wet[:, start : start + lag] += 0.6 * wet[:, start - lag : start]
    return wet.astype(np.float32), dry


def test_the_engines_agree_on_a_real_array(kinect):
    ours, theirs = (api.enhance(kinect, 16000, "wpe", {"wpe": {"engine": e}}) for e in ("native", "nara_wpe"))
    assert agreement_db(kinect, theirs) < 20
    assert agreement_db(ours, theirs) > 60


def test_redacted_audio_does_not_spoil_the_rest_of_its_block(kinect):
    samples = np.hstack([kinect, kinect[::-1]])
    expected = api.enhance(samples, 16000, "wpe")[:, :70000]
    samples[:, 110000:118000] = 0
    assert agreement_db(api.enhance(samples, 16000, "wpe")[:, :70000], expected) > 15


@pytest.mark.parametrize("start", [0, 30000])
def test_a_short_clip_keeps_its_level_and_says_why(kinect, start):
    clip, context = kinect[:, start : start + 4800], Context()
    out = Wpe().process(ArraySource(clip, 16000), Span(0, 4800), {}, context)
    assert 20 * np.log10(out.std() / clip.std()) == pytest.approx(0, abs=3)
    assert "fewer" in context.notes.pop()


@pytest.mark.parametrize("settings", [{}, {"engine": "online", "warm_up_s": 4}])
def test_an_echo_is_removed_right_across_block_edges(settings):
    wet, dry = echoing(12)
    out = api.enhance(wet, 4000, "wpe", {"wpe": {"block_s": 6, "taps": 5} | settings})
    edge = np.s_[:, 23000:26000]
    assert agreement_db(out[edge], dry[edge]) > agreement_db(wet[edge], dry[edge]) + 6


def test_ranges_of_bands_give_the_same_samples(monkeypatch):
    wet, _ = echoing(4)
    expected = api.enhance(wet, 4000, "wpe")
    monkeypatch.setattr(bands, "MOST_VALUES", 20000)
    assert agreement_db(api.enhance(wet, 4000, "wpe"), expected) > 90


def test_the_device_setting_gives_the_same_samples():
    wet, _ = echoing(4)
    assert (
        agreement_db(api.enhance(wet, 4000, "wpe", {"device": "torch"}), api.enhance(wet, 4000, "wpe")) > 80
    )
