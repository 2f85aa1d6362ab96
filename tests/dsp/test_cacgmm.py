import numpy as np
import pytest
import soundfile

from steps_py.dsp import cacgmm
from steps_py.dsp.backend import to_device, to_numpy
from steps_py.dsp.stft import Stft

BOTH = pytest.mark.parametrize("fit", [cacgmm.posteriors, cacgmm.adaptive_posteriors])


def plain_posteriors(y, activity, iterations):
    """One band (D, T), in double, straight from the equations."""
    z = y.astype(complex) / np.linalg.norm(y.astype(complex), axis=0)
    masks, forms = activity / activity.sum(0), np.ones(activity.shape)
    for left in reversed(range(iterations)):
        B = np.einsum("kt,dt,et->kde", masks / forms, z, z.conj())
        B = B / np.einsum("kdd->k", B)[:, None, None] + 1e-10 * np.eye(len(z))
        forms = np.einsum("dt,kde,et->kt", z.conj(), np.linalg.inv(B), z).real
        logs = (np.log(masks.mean(1)) - np.linalg.slogdet(B)[1])[:, None] - len(z) * np.log(forms)
        masks = np.exp(logs - logs.max(0)) * (activity if left else 1)
        masks /= masks.sum(0)
    return masks


def mixture(channels=4, bands=24, frames=600, moves=0, seed=0):
    """Two sparse talkers who overlap in the middle, and faint noise: spectra, activity, who is louder."""
    rng = np.random.default_rng(seed)

    def gaussian(*shape):
        return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)

    activity = np.ones((3, frames), bool)
    activity[0, 3 * frames // 4 :] = activity[1, : frames // 4] = False
    sources = gaussian(bands, 2, frames) * rng.random((bands, 2, frames)) ** 4 * activity[:2]
    places = gaussian(bands, channels, 2, 1) + moves * gaussian(bands, channels, 2, frames).cumsum(-1)
    Y = (places * sources[:, None]).sum(2) + 0.01 * gaussian(bands, channels, frames)
    return Y.astype(np.complex64), activity, abs(sources)


def accuracy(masks, levels):
    """Over the bins in which one talker is clearly the louder."""
    clear = (levels.max(1) > 0.2) & (levels.max(1) > 5 * levels.min(1))
    return np.mean((masks.argmax(1) == levels.argmax(1))[clear])


@pytest.mark.parametrize("channels", [2, 4, 7, 24])
def test_the_masks_equal_the_plain_form(channels):
    Y, activity, _ = mixture(channels, bands=3)
    Y += 0.1 * np.random.default_rng(1).standard_normal(Y.shape, np.float32)
    plain = [plain_posteriors(y, activity, 5) for y in Y]
    assert abs(cacgmm.posteriors(Y, activity, 5) - plain).mean() < 5e-4


def test_single_precision_holds_in_the_low_bands_of_a_real_array(shared):
    x = np.stack(
        [soundfile.read(shared / f"kinect/kinect.CH{n}.wav", dtype="float32")[0] for n in range(1, 5)]
    )
    Y = Stft(1024, 256).forward(x)[1:16]
    activity = np.ones((3, Y.shape[-1]), bool)
    activity[0, 200:] = activity[1, :150] = False
    plain = [plain_posteriors(y, activity, 20) for y in Y]
    assert abs(cacgmm.posteriors(Y, activity, 20) - plain).mean() < 1e-3


@BOTH
def test_overlapped_talkers_are_told_apart(fit):
    Y, activity, levels = mixture()
    masks = fit(Y, activity)
    np.testing.assert_allclose(masks.sum(1), 1, atol=1e-5)
    assert accuracy(masks, levels) > 0.97


def test_the_adaptive_mixture_follows_talkers_who_move():
    Y, activity, levels = mixture(moves=0.25, frames=1000)
    following, fixed = (cacgmm.adaptive_posteriors(Y, activity, 8, segment) for segment in (32, 1000))
    assert accuracy(following, levels) > accuracy(fixed, levels) + 0.02


def test_the_phase_between_arrays_does_not_matter():
    Y, activity, levels = mixture(channels=8)
    masks = cacgmm.adaptive_posteriors(Y, activity, arrays=(4, 4))
    Y[:, 4:] *= np.exp(0.3j * np.arange(Y.shape[-1]))
    assert abs(cacgmm.adaptive_posteriors(Y, activity, arrays=(4, 4)) - masks).max() < 0.01
    assert accuracy(masks, levels) > 0.97


@BOTH
@pytest.mark.parametrize("silent", [slice(100, 300), slice(None)])
def test_silent_frames_have_no_masks_and_dead_bands_stay_finite(fit, silent):
    Y, activity, _ = mixture(bands=4)
    Y[0], Y[1, 2] = 0, Y[1, 3]
    Y[..., silent], activity[:, silent] = 0, False
    masks = fit(Y, activity)
    assert np.isfinite(masks).all()
    assert not masks[..., silent].any()


@BOTH
def test_torch_gives_the_same_masks(fit):
    Y, activity, _ = mixture(channels=5, bands=4, frames=203)
    tensor = fit(to_device(Y, "torch"), to_device(activity, "torch"), 5)
    assert abs(to_numpy(tensor) - fit(Y, activity, 5)).mean() < 1e-4


def test_guide_accuracy_is_low_when_all_talkers_come_from_one_place():
    Y, activity, _ = mixture()
    door = Y[:, :1] * Y[..., :1] + 0.001 * mixture(seed=1)[0][..., np.random.default_rng(0).permutation(600)]
    assert cacgmm.guide_accuracy(door, activity[:2]) < 0.2 < 0.5 < cacgmm.guide_accuracy(Y, activity[:2])
    assert cacgmm.guide_accuracy(Y, activity[:1]) == 0


def plain_adaptive_posteriors(Y, activity, iterations, segment, arrays):
    """The default mixture of `gss`, in double, straight from its docstring. `segment` must divide T."""
    Y, T = Y.astype(complex), Y.shape[-1]
    level = (abs(Y) ** 2).sum(1, keepdims=True)
    sample = np.sort(level[..., ::4])
    snr = level / sample[..., [int(cacgmm.NOISE_QUANTILE * sample.shape[-1])]]
    favour = np.ones((len(Y), *activity.shape))
    favour[:, -1:] = cacgmm.NOISE_PRIOR * (2 / (1 + snr)) ** cacgmm.NOISE_PRIOR_SLOPE

    def normalised(x):
        return x / x.sum(1, keepdims=True)

    directions, forms = [], []
    for y in np.split(Y, np.cumsum(arrays)[:-1], axis=1):  # B_k is loaded in the whitened space
        z = y / np.linalg.norm(y, axis=1, keepdims=True)
        white = np.linalg.solve(np.linalg.cholesky(z @ z.conj().mT / T), z)
        directions.append(white / np.linalg.norm(white, axis=1, keepdims=True))
        forms.append(np.linalg.norm(white, axis=1, keepdims=True) ** -2)

    segments = np.arange(T) // segment
    nearness = np.exp(-abs(segments[:, None] - segments)) + cacgmm.DISTANT_WEIGHT / (T // segment)
    masks, prior = normalised(activity * favour), 1
    for done in range(iterations):
        pooling = nearness if done >= cacgmm.STATIC_ITERATIONS else np.ones((T, T))
        weights, densities = masks * snr / (snr + cacgmm.HALF_WEIGHT_SNR), []
        for n, (z, D) in enumerate(zip(directions, arrays, strict=True)):
            B = np.einsum("st,fkt,fdt,fet->fksde", pooling, weights / forms[n], z, z.conj(), optimize=True)
            B = D * B / np.einsum("...dd->...", B)[..., None, None] + cacgmm.ADAPTIVE_LOADING * np.eye(D)
            B /= np.linalg.det(B)[..., None, None] ** (1 / D)
            forms[n] = np.einsum("fdt,fktde,fet->fkt", z.conj(), np.linalg.inv(B), z).real
            densities.append(activity / forms[n] ** D)
        if len(arrays) > 1:
            densities = [(normalised(p) + cacgmm.LEAST_SHARE) ** len(arrays) ** -0.5 for p in densities]
        masks = normalised(activity * np.prod(densities, axis=0) * prior * favour)
        prior = masks.mean(0) + cacgmm.LEAST_PRIOR
    return masks


@pytest.mark.parametrize("arrays", [(4,), (8,), (4, 3)])
def test_the_adaptive_mixture_matches_its_plain_form(arrays):
    Y, activity, _ = mixture(sum(arrays), bands=6, frames=240, moves=0.03)
    masks = cacgmm.adaptive_posteriors(Y, activity, 5, 40, arrays)
    assert abs(masks - plain_adaptive_posteriors(Y, activity, 5, 40, arrays)).max() < 1e-3
    assert abs(masks - plain_adaptive_posteriors(Y, activity, 5, 240, arrays)).max() > 0.1
