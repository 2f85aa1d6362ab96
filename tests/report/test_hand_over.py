"""Other programs read what we write, and count the errors that we count."""

import csv
import os
import re
import shutil
import subprocess
from dataclasses import replace

import meeteval
import pytest

from steps_py.core import tools
from steps_py.recipe.score_files import score_files
from steps_py.report.publish import publish
from steps_py.report.settings import ScoringSettings


@pytest.fixture
def written(decoded, tmp_path):
    """Two talkers who overlap, and a third of whom nothing is heard. 31 of 120 words are wrong."""
    whole = decoded("wpe+mvdr", lambda n: 5 if n < 2 else n % 3, text="Could you [noise] pass the SALT?")
    speakers = ["P03"] * 2 + ["P01", "P02"] * 11
    said = [
        replace(s, speaker=who, end=s.end + 0.7 * (who != "P03"))
        for s, who in zip(whole.reference, speakers, strict=True)
    ]
    heard = [replace(u, segment=s) for u, s in zip(whole.hypotheses.utterances, said, strict=True)]
    words = [
        "",
        "",
        *(["could you pass the salt", "Could you pass a salt.", "you pass the salt now"] * 8)[:22],
    ]
    hypotheses = replace(whole.hypotheses, utterances=heard, words={None: words})
    (row,) = publish(
        [whole._replace(reference=said, hypotheses=hypotheses)],
        tmp_path,
        "Tones",
        ScoringSettings(examples=0),
    )
    assert (row["errors"], row["words"]) == (31, 120)
    return tmp_path / "hypotheses/dev"


def output(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout


def test_kaldi_counts_the_same(written):
    tools.require("kaldi")
    assert "[ 31 / 120," in output(
        "compute-wer", "--text", "ark:ref.txt", "ark:gmm/wpe+mvdr.txt", cwd=written
    )


def test_sclite_counts_the_same(written):
    if not shutil.which("sctk"):
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_SCTK") else pytest.skip)("needs SCTK")
    files = ["-r", "ref.stm", "stm", "-h", "gmm/wpe+mvdr.ctm", "ctm"]
    summary = output("sctk", "sclite", *files, "-o", "rsum", "stdout", cwd=written)
    _, words, *_, errors, _ = re.findall(r"\d+", re.search(r"\| Sum .*", summary)[0])
    assert (errors, words) == ("31", "120")


@pytest.mark.parametrize("ending", ["json", "stm"])
def test_meeteval_and_our_own_scorer_count_the_same(written, ending):
    reference, hypothesis = written / f"ref.{ending}", written / f"gmm/wpe+mvdr.{ending}"
    total = sum(meeteval.wer.tcpwer(reference, hypothesis, collar=5).values())
    assert (total.errors, total.length) == (31, 120)
    assert len(meeteval.io.load(hypothesis.with_suffix(".ctm")).to_seglst()) == 110
    assert score_files(reference, hypothesis, "wer", "kaldi", None, None).facts["errors"] == 31


def test_the_tables_come_as_csv_and_latex(decoded, tmp_path):
    name = r"files:a_b&c%d\e"
    decodes = [decoded("raw", lambda n: 3, cpu=0), decoded(name, lambda n: 1, cpu=2)]
    publish(decodes, tmp_path, 'Tones, "pure"', ScoringSettings(examples=0))
    with (tmp_path / "results.csv").open() as file:
        best, _ = csv.DictReader(file)
    expected = {"frontend": name, "wer": "20.0", "baseline_delta": "-40.0", "cpu": "0.02"}
    assert (expected | {"baseline_significant": "True", "corpus": 'Tones, "pure"'}).items() <= best.items()
    line = (
        r"gmm & files:a\_b\&c\%d\textbackslash{}e & 20.00 & 20.0 to 20.0 & $-$40.00$^*$ p$<$0.001 & 0.0200 \\"
    )
    assert line in (tmp_path / "results.tex").read_text().splitlines()
