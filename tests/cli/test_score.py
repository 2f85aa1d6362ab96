import json

import pytest
from click.testing import CliRunner

from steps_py.cli.score import command
from steps_py.core.errors import UserError


@pytest.fixture
def run(tmp_path):
    def invoke(ref, hyp, *options):
        paths = tmp_path / "réf $1 'a'", tmp_path / "hyp"
        for path, text in zip(paths, (ref, hyp), strict=True):
            path.write_bytes(text.encode())
        arguments = ["--ref", str(paths[0]), "--hyp", str(paths[1]), *options]
        return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout

    return invoke


def test_it_prints_kaldis_line_or_json(run):
    ref, hyp = "u pass the salt\nv yes\n", "v\nu pass a salt please\n"
    assert run(ref, hyp) == "%WER 75.00 [ 3 / 4, 1 ins, 1 del, 1 sub ]\n"
    assert {"errors": 3, "words": 4, "wer": 75}.items() <= json.loads(run(ref, hyp, "--json")).items()


def test_a_file_saved_on_windows_reads_the_same(run):
    assert run("\ufeffu\tpass  the salt \r\n\r\nv\tyes", "u pass the salt\nv yes\n").startswith(
        "%WER 0.00 [ 0 / 4"
    )


@pytest.mark.parametrize(
    ("ref", "hyp", "message"),
    [
        ("u a\n", "u a\n\nu b\n", "hyp, line 3: 'u' is listed twice"),
        ("u a\n", "u a\nv b\n", "hyp: utterance 'v' is not in the reference"),
        ("u [noise]\n", "u a\n", "holds no words to score"),
    ],
)
def test_refusals(run, ref, hyp, message):
    with pytest.raises(UserError, match=message):
        run(ref, hyp)
