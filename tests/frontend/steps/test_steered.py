"""The `beamformit` and `mvdr` steps, and the delay analysis that they share."""

from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.harness import agreement_db, samples
from steps_py import api
from steps_py.core.audio import ArraySource, Recording, Span, write_audio
from steps_py.frontend import bands
from steps_py.frontend.chain import FrontendOptions, split_options
from steps_py.frontend.engine import Engine
from steps_py.frontend.step import Context
from steps_py.frontend.steps.beamformers import delays
from steps_py.frontend.steps.beamformers.beamformit import Beamformit
from steps_py.frontend.steps.beamformers.mvdr import Mvdr
from steps_py.frontend.steps.wpe import Wpe
from steps_py.recipe import own_audio
from tests.sounds import babble

RATE = 4000
LAGS = [0, 3, -4, 7]
FIRST_IS_REFERENCE = {"do_compute_reference": 0}


def enhance(chain, recording, output, settings, delays=None):
    chain = split_options(FrontendOptions, {}, settings)[1].chain(chain)
    own_audio.enhance(own_audio.Arguments(chain, recording.paths, output, delays=delays), Engine())


def talker(seconds, lags=LAGS, noise=0.01):
    """Bursts of noise from one place, and what the channels hear of them."""
    rng, length = np.random.default_rng(0), round(seconds * RATE)
    sound = 0.05 * rng.standard_normal(length) * (np.arange(length) % RATE < 0.7 * RATE)
    heard = np.array([np.roll(sound, lag) for lag in lags])
    return sound, (heard + noise * rng.standard_normal(heard.shape)).astype(np.float32)


def analyse(step, x, threads=1):
    return step.analyse(ArraySource(x, RATE), Span(0, x.shape[1]), Context(threads=threads))


def snr(out, sound):
    return agreement_db(out * (out @ sound) / (out @ out), sound)


@pytest.mark.parametrize(
    ("name", "files"), [("kinect", "kinect/kinect.CH*.wav"), ("party", "beamformit/party.input.flac")]
)
def test_the_original_program_is_matched(shared, tmp_path, name, files):
    enhance(
        "beamformit", Recording.open(sorted(shared.glob(files))), tmp_path / "o.wav", {}, tmp_path / "o.del"
    )
    ours, theirs = (
        np.loadtxt(path, usecols=[0, *range(2, 10)])
        for path in (tmp_path / "o.del", shared / "beamformit" / f"{name}.del")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    expected = samples(shared / "beamformit" / f"{name}.output.flac")
    assert agreement_db(samples(tmp_path / "o.wav"), expected) > 45


@pytest.mark.parametrize("channels", [2, 4, 7, 32])
def test_channels_are_aligned_and_their_noise_averages_out(channels):
    lags = [d * 5 % 23 for d in range(channels)]
    sound, x = talker(4, lags, noise=0.03)
    out = api.enhance(x, RATE, "beamformit", {"beamformit": FIRST_IS_REFERENCE})[0]
    middle = slice(RATE, 3 * RATE)
    gain = snr(out[middle], sound[middle]) - agreement_db(x[0, middle], sound[middle])
    assert gain > 10 * np.log10(channels) - 1


@pytest.mark.parametrize("seconds", [0.3, 0.4, 0.6])
def test_a_clip_too_short_for_the_program_is_aligned_and_not_faded(seconds):
    sound, x = talker(seconds, noise=0.001)
    assert snr(api.enhance(x, RATE, "beamformit", {"beamformit": FIRST_IS_REFERENCE})[0], sound) > 20


def test_a_loud_burst_neither_wraps_nor_clips(tmp_path):
    sound, x = talker(40, noise=0.001)
    for signal in (sound, x):
        signal[..., 20 * RATE : 20 * RATE + 2000] *= 25
    write_audio(tmp_path / "in.wav", [x / 8], RATE, 4)
    settings = {"beamformit": FIRST_IS_REFERENCE}
    enhance("beamformit", Recording.open([tmp_path / "in.wav"]), tmp_path / "out.wav", settings)
    out = samples(tmp_path / "out.wav")[0]
    assert 0.9 < abs(out).max() < 1
    assert snr(out[RATE:-RATE], sound[RATE:-RATE]) > 25


def test_threads_and_pieces_do_not_change_the_analysis(monkeypatch):
    _, x = talker(20, noise=0.05)
    monkeypatch.setattr(delays, "PIECE", 30000)
    one, two = analyse(Beamformit(), x), analyse(Beamformit(), x, threads=2)
    monkeypatch.undo()
    for name, whole in analyse(Beamformit(), x).items():
        np.testing.assert_array_equal(one[name], two[name])
        np.testing.assert_allclose(one[name], whole, atol=1e-6)


@pytest.mark.parametrize("scroll_size", [20, 250, 333])
def test_shorter_spans_give_the_same_del_file_for_a_still_talker(tmp_path, scroll_size):
    write_audio(tmp_path / "in.wav", [talker(62)[1][:2]], RATE, 2)
    columns = []
    for span_s in (0, 30):
        settings = {"beamformit": FIRST_IS_REFERENCE | {"span_s": span_s, "scroll_size": scroll_size}}
        enhance(
            "beamformit", Recording.open([tmp_path / "in.wav"]), tmp_path / "o.wav", settings, tmp_path / "d"
        )
        columns.append(np.loadtxt(tmp_path / "d", usecols=[0, 2, 4]))
    np.testing.assert_array_equal(*columns)
    np.testing.assert_array_equal(np.diff(columns[0][:, 0]), scroll_size)


@pytest.mark.parametrize(
    "settings",
    [
        {"do_optimum_delays": 0},
        {"do_acoustic_modelling": 0},
        {"nbest_amount": 1},
        {"do_noise_threshold": 2, "min_xcorr": 0.3},
        {"do_adapt_weights": 0, "do_avoid_bad_frames": 0, "window_size": 1000},
    ],
)
def test_other_options_find_the_delays_too(settings):
    analysis = analyse(Beamformit(do_compute_reference=0, reference_channel=1, **settings), talker(5)[1])
    assert (analysis["delays"][1:] == np.subtract(LAGS, 3)).all()


def test_a_reference_channel_that_does_not_exist_is_refused():
    with pytest.raises(api.UserError, match="reference_channel is 4, but the last is 3"):
        api.enhance(talker(1)[1], RATE, "mvdr", {"mvdr": FIRST_IS_REFERENCE | {"reference_channel": 4}})


@dataclass(frozen=True)
class Fenced(ArraySource):
    allowed: Span = None

    def read(self, span):
        assert span.clip(self.allowed) == span
        return super().read(span)


@pytest.mark.parametrize("step", [Beamformit(), Beamformit(window_size=2000), Mvdr(), Wpe()])
@pytest.mark.parametrize("span", [Span(0, 9000), Span(12345, 20001), Span(39900, 40000)])
def test_nothing_beyond_the_reach_is_read(step, span):
    _, x = talker(10)
    source = Fenced(x, RATE, allowed=step.reach(span, ArraySource(x, RATE)))
    analysis = {} if isinstance(step, Wpe) else step.analyse(source, span, Context())
    assert step.process(source, span, analysis, Context()).shape[1] == span.size


@pytest.mark.parametrize("chain", ["mvdr", "paper_mvdr"])
def test_mvdr_rejects_a_point_noise_that_delay_and_sum_lets_in(chain):
    sound, x = talker(12, noise=0.0005)
    hum = 0.015 * np.random.default_rng(1).standard_normal(len(sound))
    x += np.array([np.roll(hum, lag) for lag in (0, -6, 5, -9)])
    settings = {"beamformit": FIRST_IS_REFERENCE, "mvdr": FIRST_IS_REFERENCE}
    summed, out = (api.enhance(x, RATE, name, settings)[0, RATE:-RATE] for name in ("beamformit", chain))
    assert agreement_db(out, sound[RATE:-RATE]) > snr(summed, sound[RATE:-RATE]) + 3


def test_mvdr_says_when_it_finds_no_silence():
    source, context = (
        ArraySource(np.random.default_rng(0).standard_normal((2, 8000), np.float32), RATE),
        Context(),
    )
    Mvdr().process(source, Span(0, 8000), analyse(Mvdr(), source.samples), context)
    assert "silence" in context.notes.pop()


def test_mvdr_gives_the_same_samples_from_ranges_of_bands(monkeypatch):
    _, x = talker(5)
    expected = api.enhance(x, RATE, "mvdr")
    monkeypatch.setattr(bands, "MOST_VALUES", 50000)
    assert agreement_db(api.enhance(x, RATE, "mvdr"), expected) > 80


@pytest.mark.parametrize("seconds", [2, 4, 9])
def test_a_short_recording_gets_the_reference_that_all_excerpts_give(seconds, monkeypatch):
    def references():
        rooms = (ArraySource(babble(seconds, 4, RATE, seed), RATE) for seed in range(5))
        return [Beamformit()._reference(room, Span(0, room.length), Context()) for room in rooms]

    quick = references()
    monkeypatch.setattr(delays, "_CLEAR_LEAD", np.inf)
    assert quick == references() and len(set(quick)) > 1
