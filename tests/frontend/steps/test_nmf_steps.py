"""The four NMF steps. Silence, dead channels and other rates are in test_awkward_audio.py."""

import logging
import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.signal import csd, fftconvolve

from steps_py import api
from steps_py.core.audio import ArraySource, Span
from steps_py.core.errors import UserError
from steps_py.frontend.step import Context
from steps_py.frontend.steps.nmf_family.bases import Bases, Learning
from steps_py.frontend.steps.nmf_family.rnmf import RnmfNmf
from steps_py.scoring.cd import cepstral_distance
from steps_py.scoring.srmr import srmr

RATE = 16000
each_step = pytest.mark.parametrize("step", ["nmf", "rnmf", "rnmf_nmf", "cnmf"])
RESPONSE = np.random.default_rng(1).standard_normal(8000) * 10 ** (-3 * np.arange(8000) / 8000) / 25
RESPONSE[0] = 1


def talk(seconds):
    """A buzz that glides, in bursts with pauses."""
    time = np.arange(round(seconds * RATE)) / RATE
    buzz = np.cumsum(150 + 40 * np.sin(2 * np.pi * 0.7 * time)) / RATE % 1 - 0.5
    return 0.3 * buzz * (time % 0.3 < 0.15) * (time % 2 < 1.2) + hiss(len(time), 9) / 30


def hiss(length, seed=0):
    return 0.02 * np.random.default_rng(seed).standard_normal(length)


def heard(seconds):
    clean = talk(seconds)
    return fftconvolve(clean, RESPONSE)[: len(clean)] + hiss(len(clean))


def enhance(step, samples, rate=RATE, device="cpu", **settings):
    return api.enhance(samples, rate, step, {step: settings, "device": device})


def decibels(a, b):
    return 10 * np.log10(np.mean(a**2) / np.mean(b**2))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's $é")
    for name, samples in (("speech", talk(6)), ("noise", hiss(3 * RATE, 5))):
        Learning(rank=20).learn([ArraySource(samples[None], RATE)]).save(folder / f"{name}.npz")
    soundfile.write(folder / "response.wav", RESPONSE, RATE, "FLOAT")
    return {
        "speech_bases": folder / "speech.npz",
        "noise_bases": folder / "noise.npz",
        "response": folder / "response.wav",
    }


@pytest.mark.parametrize("supervised", [False, True])
def test_nmf_removes_noise_and_keeps_speech(files, supervised):
    clean = talk(4)
    noisy = clean + hiss(len(clean))
    bases = {name: files[name] for name in ("speech_bases", "noise_bases")} | {"noise_rank": 0}
    out = enhance("nmf", noisy, floor=0, exponent=1, smoothing_ms=0, **(bases if supervised else {}))[0]
    assert decibels(noisy - clean, out - clean) > 2
    assert decibels(out[21000:30000], noisy[21000:30000]) < -10


@pytest.mark.parametrize("step", ["rnmf", "rnmf_nmf", "cnmf"])
def test_dereverberation_lowers_the_tails_against_the_speech(files, step):
    x = fftconvolve(talk(4), RESPONSE)[: 4 * RATE]
    out = enhance(step, x, floor=0, exponent=1, smoothing_ms=0, speech_bases=files["speech_bases"])[0]
    phase = np.arange(RATE) / RATE % 0.3
    speech, tails = np.flatnonzero(phase < 0.15), np.flatnonzero(phase > 0.2)
    assert decibels(out[tails], out[speech]) < decibels(x[tails], x[speech]) - 2


def test_the_default_improves_both_measures_on_real_speech_with_no_training(shared):
    clean, x = (soundfile.read(shared / f"metrics/{n}.flac")[0] for n in ("clean", "room2_far_tap20db"))
    out = enhance("rnmf_nmf", x)[0]
    assert cepstral_distance(clean, out, RATE) < cepstral_distance(clean, x, RATE) - 0.1
    assert srmr(out, RATE) > srmr(x, RATE) + 0.5


@each_step
@pytest.mark.parametrize("output", ["gain", "resynthesis"])
def test_delays_between_channels_stay(step, output):
    x = heard(2)
    delayed = np.fft.irfft(np.fft.rfft(x) * np.exp(-2j * np.pi * np.fft.rfftfreq(len(x)) * 3.4))
    out = enhance(step, np.array([x, delayed + hiss(len(x), 3) / 3]), output=output, floor=0, exponent=1)
    cycles, cross = csd(out[1], out[0], nperseg=512)
    assert np.polyfit(2 * np.pi * cycles[:200], np.unwrap(np.angle(cross[:200])), 1)[0] == pytest.approx(
        3.4, abs=0.03
    )


def test_each_channel_depends_on_itself_alone():
    x = heard(1)
    np.testing.assert_array_equal(
        enhance("rnmf_nmf", np.array([hiss(RATE), x]))[1], enhance("rnmf_nmf", x)[0]
    )


def test_block_edges_leave_no_seam(files):
    x, settings = heard(4), files | {"noise_rank": 0, "floor": 0, "exponent": 1}
    whole, blocks = (enhance("rnmf_nmf", x, block_s=seconds, **settings)[0] for seconds in (4, 1))
    for edge in (RATE, 2 * RATE, 3 * RATE):
        near = slice(edge - 800, edge + 800)
        assert decibels(blocks[near] - whole[near], whole[near]) < -15


@each_step
def test_torch_gives_the_same(step):
    extra = {"coupling": 1} if step.startswith("rnmf") else {}
    ours, theirs = (enhance(step, heard(1), device=d, iterations=10, **extra) for d in ("cpu", "torch"))
    assert decibels(theirs - ours, ours) < -50


@each_step
def test_level_does_not_matter_and_a_burst_does_not_grow(step):
    x = heard(1.5)
    x[9000:9400] *= 25
    out = enhance(step, x)
    assert decibels(1e6 * enhance(step, 1e-6 * x) - out, out) < -40
    assert abs(out).max() < 2 * abs(x).max()


@pytest.mark.parametrize("length", [16, 4800, RATE])
@pytest.mark.parametrize("step", ["rnmf_nmf", "cnmf"])
def test_short_or_silent_audio_at_the_harshest_settings(files, step, length):
    settings = {"output": "resynthesis", "floor": 0, "exponent": 1, "speech_bases": files["speech_bases"]}
    settings |= {"coupling": 1, "equalise": True, "early_ms": 32} if step == "rnmf_nmf" else {}
    out = enhance(step, np.array([heard(1)[:length], np.zeros(length)]), **settings)
    assert out.shape == (2, length) and out[0].any() and not out[1].any()
    assert abs(out).max() < 2


def test_the_vads_fallback_is_logged_once(caplog):
    with caplog.at_level(logging.WARNING):
        enhance("nmf", hiss(3 * RATE), block_s=1)
    assert len(caplog.messages) == 1 and "nothing but silence" in caplog.text


def test_many_channels_take_little_more_than_their_output():
    source = ArraySource(np.tile(heard(1).astype(np.float32), (32, 30)), RATE)
    step = RnmfNmf(iterations=1, speech_rank=2, noise_rank=1, hop_ms=32)
    tracemalloc.start()
    out = step.process(source, Span(0, source.length), {}, Context())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * out.nbytes


def test_blocks_too_large_for_memory_are_refused_with_a_length_that_fits():
    source = ArraySource(np.broadcast_to(np.float32(0), (32, 48000 * 600)), 48000)
    RnmfNmf().check(source)
    with pytest.raises(UserError, match="block_s to 63"):
        RnmfNmf(block_s=120).check(source)


def test_refuses_bases_and_responses_that_do_not_fit(files, tmp_path):
    for name, path in files.items():
        with pytest.raises(UserError, match=f"8000 Hz, but .*{path.name}"):
            enhance("rnmf_nmf", hiss(8000), 8000, **{name: path})
    with pytest.raises(UserError, match=r"window_ms is 32, but .* with 64"):
        enhance("nmf", hiss(8000), window_ms=32, speech_bases=files["speech_bases"])
    with pytest.raises(UserError, match="noise_rank may be 0 only"):
        enhance("nmf", hiss(8000), noise_rank=0)
    soundfile.write(tmp_path / "silent.wav", np.zeros(100), RATE)
    with pytest.raises(UserError, match="response is silent"):
        enhance("rnmf", hiss(8000), response=tmp_path / "silent.wav")


def test_refuses_files_that_are_not_bases(files, tmp_path):
    path, good = tmp_path / "bases.npz", dict(np.load(files["speech_bases"]))
    for content in (b"", b"text", files["speech_bases"].read_bytes()[:500]):
        path.write_bytes(content)
        with pytest.raises(UserError, match="not a file of bases"):
            Bases.load(path)
    for change, cause in (
        ({"format": 2}, "format 2"),
        ({"bases": -good["bases"]}, "damaged"),
        ({"size": 8}, "damaged"),
    ):
        np.savez(path, **good | change)
        with pytest.raises(UserError, match=cause):
            Bases.load(path)


def test_new_bases_in_the_same_file_change_the_output(files, tmp_path):
    path, outputs = tmp_path / "bases.npz", []
    for name in ("speech_bases", "noise_bases"):
        path.write_bytes(files[name].read_bytes())
        assert RnmfNmf(speech_bases=path).side_inputs() == [path]
        outputs.append(enhance("nmf", heard(1), speech_bases=path))
    assert decibels(outputs[0] - outputs[1], outputs[0]) > -30
