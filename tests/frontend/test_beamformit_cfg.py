import pytest

from steps_py.core.config import packaged, parse
from steps_py.core.errors import UserError
from steps_py.frontend.steps.beamformers.beamformit import Beamformit
from steps_py.frontend.steps.beamformers.mvdr import Mvdr


def load(tmp_path, text, **settings):
    path = tmp_path / "my é$'.cfg"
    path.write_bytes(text.encode())
    return parse(Beamformit, {"cfg": str(path)} | settings)


@pytest.mark.parametrize("kind", [Beamformit, Mvdr])
def test_the_packaged_file_holds_the_defaults(kind):
    path = packaged("conf/beamformit.cfg")
    step = parse(kind, {"cfg": path})
    assert step.model_dump(exclude={"cfg"}) == kind().model_dump(exclude={"cfg"})
    assert step.side_inputs() == [path]


def test_settings_win_over_the_file_and_the_programs_defaults_fill_it(tmp_path):
    step = load(tmp_path, "scroll_size = 100\nnbest_amount = 6\n", nbest_amount=3)
    assert (step.scroll_size, step.nbest_amount) == (100, 3)
    assert (step.do_noise_threshold, step.do_avoid_bad_frames) == (0, 0)


def test_any_spacing_comments_and_harmless_options_are_accepted(tmp_path):
    text = (
        "\ufeff# a\r\n\r\n\tscroll_size\t=100 # b\r\nshow_id = x y\r\ndo_compute_skew=0\r\nnoise_percent 7.5"
    )
    step = load(tmp_path, text)
    assert (step.scroll_size, step.noise_percent) == (100, 7.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nscrol_size = 1", "line 2: unknown option 'scrol_size'; did you mean 'scroll_size'"),
        ("do_compute_skew = 1", "skew estimation is not supported"),
        ("do_use_uem_file = 1", "UEM"),
        ("do_compute_reference = 2", "do_compute_reference: .* less than or equal to 1"),
        ("window_size = soon", "window_size: .*integer"),
        ("nbest_amount = 2\nnbest_amount = 3", "set twice"),
        ("# nothing", "holds no settings"),
        ("scroll_size", "expected 'key = value'"),
    ],
)
def test_what_would_be_misread_is_refused_with_the_files_name(tmp_path, text, cause):
    with pytest.raises(UserError, match=rf"\.cfg.*{cause}"):
        load(tmp_path, text)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        parse(Beamformit, {"cfg": tmp_path / "none.cfg"})
