"""The engine, with steps simple enough that the right output is known."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from steps_py.core.audio import ArraySource, Recording, Span, to_pcm16
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.frontend import cache
from steps_py.frontend.chain import FrontendOptions, split_options
from steps_py.frontend.engine import Engine, Request
from steps_py.frontend.export import export, export_sparse, whole_seconds

TOYS = Path(__file__).with_name("toy_steps.py")
RATE = 1000


def chain(text, **values):
    plugins = {name.lower(): f"{TOYS}:{name}" for name in ("Echo", "Level", "Faulty", "Blockwise", "Network")}
    return split_options(FrontendOptions, {"plugins": plugins}, values)[1].chain(text)


def noise(seconds, channels=2):
    samples = np.random.default_rng(0).standard_normal((channels, round(seconds * RATE)), np.float32)
    return ArraySource(samples / 10, RATE)


def run(folder, text, source, spans=None, nj=1, mono=False, **values):
    engine = Engine(Runner(nj), cache=folder, logs=folder.parent / "log")
    with engine.run(chain(text, **values), [Request({"x": source}, spans=spans, mono=mono)]) as result:
        return result.outputs[0]["x"]


def outputs(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.np?")}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(length=st.integers(1, 5000), block=st.floats(0.01, 3), lag=st.integers(0, 700), data=st.data())
def test_any_span_in_any_blocks_equals_the_whole_at_once(tmp_path_factory, length, block, lag, data):
    source = noise(length / RATE)
    start = data.draw(st.integers(-50, length))
    span = Span(start, start + data.draw(st.integers(1, 2000)))
    folder = tmp_path_factory.mktemp("cache")
    output = run(folder, "echo+echo", source, [span], echo={"block_s": block, "lag": lag})
    whole = source.samples
    for _ in range(2):
        whole = whole + np.pad(whole, ((0, 0), (lag, 0)))[:, :length]
    np.testing.assert_allclose(output.read(span), ArraySource(whole, RATE).read(span), atol=1e-6)


def test_samples_depend_on_neither_jobs_nor_what_else_was_asked_for(tmp_path):
    source, span = noise(12), Span(4200, 5100)
    alone = run(tmp_path / "a", "echo+level+blockwise", source, [span]).read(span)
    among_all = run(tmp_path / "b", "echo+level+blockwise", source, nj=2).read(span)
    np.testing.assert_array_equal(alone, among_all)
    assert len(outputs(tmp_path / "a")) < len(outputs(tmp_path / "b")) / 1.5


def test_blocks_that_disagree_are_cross_faded(tmp_path):
    output = run(tmp_path, "blockwise", noise(3)).read(Span(0, 3000))
    assert np.ptp(output) > 1.9
    assert np.abs(np.diff(output)).max() < 0.04


def test_an_analysis_covers_its_own_stretch(tmp_path):
    source = noise(8)
    source.samples[:, 4100:] *= 100
    output = run(tmp_path, "level", source).read(Span(0, 8000))
    assert np.abs(output[:, :3900]).max() == pytest.approx(1, abs=0.2)
    assert np.abs(output[:, 4100:]).max() == pytest.approx(1)


def test_chains_share_a_prefix_and_a_changed_setting_redoes_only_what_follows(tmp_path):
    source = noise(4)
    run(tmp_path, "echo", source)
    first = outputs(tmp_path)
    run(tmp_path, "echo+level", source)
    second = outputs(tmp_path)
    changed = run(tmp_path, "echo+level", source, level={"peak": 0.5})
    third = outputs(tmp_path)
    assert first.items() < second.items() < third.items()
    assert {path.parents[1].name for path in third.keys() - first.keys()} == {"echo+level"}
    assert np.abs(changed.read(Span(0, 4000))).max() == pytest.approx(0.5)


def test_a_changed_file_never_meets_stale_audio(tmp_path):
    for level in (0.25, 0.5):
        soundfile.write(tmp_path / "in.wav", np.full(100, level), RATE)
        output = run(tmp_path / "cache", "echo", Recording.open([tmp_path / "in.wav"]), echo={"lag": 0})
        assert output.read(Span(50, 51)).item() == 2 * level


def test_unused_channels_are_not_enhanced(tmp_path):
    source = noise(2, channels=4)
    first = run(tmp_path / "a", "echo", source, mono=True).read(Span(0, 2000))
    np.testing.assert_array_equal(first, run(tmp_path / "b", "echo", source).read(Span(0, 2000))[:1])
    assert cache.usage(tmp_path / "a").total() < cache.usage(tmp_path / "b").total() / 3


@pytest.mark.parametrize("nj", [1, 2])
def test_a_failed_job_names_its_log_and_the_rerun_keeps_what_finished(tmp_path, nj):
    source, trigger = noise(4), tmp_path / "trigger"
    trigger.touch()
    with pytest.raises(UserError, match="No space left") as error:
        run(tmp_path / "cache", "faulty", source, nj=nj, faulty={"trigger": trigger})
    assert "Traceback" in Path(str(error.value).rpartition("see ")[2]).read_text()
    before = outputs(tmp_path)
    trigger.unlink()
    output = run(tmp_path / "cache", "faulty", source, nj=nj, faulty={"trigger": trigger})
    assert before and before.items() < outputs(tmp_path).items()
    np.testing.assert_allclose(output.read(Span(0, 4000)), source.samples, atol=1e-6)


@pytest.mark.parametrize("nj", [1, 2])
def test_a_step_may_change_the_number_of_channels_and_loads_its_model_once_a_worker(tmp_path, nj):
    source, log = noise(8), tmp_path / "loads"
    output = run(
        tmp_path / "cache", "network+echo", source, nj=nj, network={"log": str(log)}, echo={"lag": 0}
    )
    expected = [[2], [4], [6]] * source.samples.mean(axis=0)
    np.testing.assert_allclose(output.read(Span(0, 8000)), expected, atol=1e-6)
    assert 1 <= len(loads := log.read_text().split()) == len(set(loads)) <= nj


def test_a_side_input_counts_by_its_content_wherever_it_lies(tmp_path):
    def key(name, text):
        (tmp_path / name).write_text(text)
        return chain("beamformit", beamformit={"cfg": str(tmp_path / name)}).key

    assert (
        key("a.cfg", "scroll_size = 100")
        == key("b.cfg", "scroll_size = 100")
        != key("b.cfg", "scroll_size = 200")
    )


def test_nan_never_enters_the_cache(tmp_path):
    with pytest.raises(UserError, match="faulty gave NaN"):
        run(tmp_path, "faulty", noise(1), faulty={"nan": True})
    assert not outputs(tmp_path)


def test_a_fallback_is_logged_once(tmp_path, caplog):
    run(tmp_path, "blockwise", noise(5))
    assert caplog.messages == ["blockwise: ignored its input"]


def test_pruning_spares_a_kept_chain_and_its_prefix(tmp_path):
    for text in ("echo+level", "echo+blockwise", "level"):
        run(tmp_path, text, noise(2))
    assert cache.prune(tmp_path, ["echo+level"]) > 0
    assert set(cache.usage(tmp_path)) == {"echo", "echo+level"}


def test_export_scales_a_burst_in_place_of_clipping_it(tmp_path):
    source = noise(3)
    source.samples[:, 1000:1100] *= 25
    export(source, tmp_path / "out.wav")
    written = soundfile.read(tmp_path / "out.wav")[0].T
    np.testing.assert_allclose(written, source.samples * 0.99 / np.abs(source.samples).max(), atol=1e-4)


def test_a_sparse_file_holds_the_spans_at_their_own_times(tmp_path):
    source = noise(20.5, channels=1)
    spans = whole_seconds([Span(2300, 3100), Span(3500, 3600), Span(19900, 20500)], source)
    assert spans == [Span(2000, 4000), Span(19000, 20500)]
    export_sparse(source, spans, tmp_path / "out.wav", RATE)
    expected = to_pcm16(source.samples[0])
    expected[:2000] = expected[4000:19000] = 0
    np.testing.assert_array_equal(soundfile.read(tmp_path / "out.wav", dtype="int16")[0], expected)


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_a_sparse_file_is_resampled_without_a_shift(tmp_path, rate):
    def tone(at):
        return np.sin(2 * np.pi * 437 * np.arange(6 * at) / at).astype(np.float32) / 2

    source = ArraySource(tone(rate)[None], rate)
    export_sparse(source, whole_seconds([Span(3 * rate, 4 * rate)], source), tmp_path / "out.wav", 16000)
    written, written_rate = soundfile.read(tmp_path / "out.wav")
    assert (written_rate, len(written)) == (16000, 96000)
    np.testing.assert_allclose(written[48000:64000], tone(16000)[48000:64000], atol=1e-3)
