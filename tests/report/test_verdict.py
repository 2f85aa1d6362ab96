from dataclasses import replace

import pytest

from steps_py.report.publish import publish
from steps_py.report.settings import ScoringSettings


@pytest.fixture
def report(decoded, tmp_path, capsys):
    """Returns the first line that is printed, the table's rows, and those of results.json."""

    def report(errors, twins=(), **settings):
        decodes = [decoded(name, wrong) for name, wrong in errors.items()]
        keyed = [
            d._replace(system=replace(d.system, decode_key="same" * (d.system.frontend in twins)))
            for d in decodes
        ]
        records = publish(keyed, tmp_path, "Tones", ScoringSettings(examples=0, **settings))
        verdict = capsys.readouterr().out.strip().splitlines()[0]
        text = (tmp_path / "RESULTS.md").read_text()
        assert text.startswith(f"# Results\n\n**{verdict}**\n")
        lines = text.split("## WER on dev")[1].split("\n\n")[2].splitlines()[2:]
        return verdict, [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines], records

    return report


def test_a_clear_winner_is_named_with_its_leads(report):
    errors = {"worn": lambda n: 0, "raw": lambda n: 4, "gss": lambda n: 1, "wpe": lambda n: 3}
    verdict, rows, _ = report(errors)
    assert verdict == (
        "On dev, under gmm: gss is best, with 20.00% WER. "
        "It leads the baseline, raw, by 60.00 points (95% interval 60.0 to 60.0, p<0.001). "
        "It leads the runner-up, wpe, by 40.00 points (95% interval 40.0 to 40.0, p<0.001)."
    )
    assert [row[0] for row in rows] == ["gss", "wpe", "raw", "worn (close-talk reference)"]


def test_a_lead_within_chance_makes_no_winner(report):
    verdict, *_ = report({"raw": lambda n: 4, "wpe": lambda n: 1, "gss": lambda n: 1 - (n < 2)})
    assert "no clear winner. gss is lowest, with 18.33% WER, but cannot be told from wpe." in verdict
    assert "the runner-up, wpe, by 1.67 points" in verdict and verdict.endswith("which could be chance.")


def test_nor_does_a_lead_that_another_seed_could_give(report):
    verdict, *_ = report({"raw": lambda n: 1, "wpe": lambda n: 2}, seed_spread=25)
    assert "no clear winner. raw is lowest" in verdict and "It is the baseline." in verdict
    assert verdict.endswith("which another seed in training could give.")


def test_one_row_is_not_called_the_best(report):
    verdict, *_ = report({"worn": lambda n: 0, "gss": lambda n: 1})
    assert verdict.endswith("gss has 20.00% WER. No front end with other audio was run beside it.")


def test_twins_share_a_row_and_are_not_tested_against_each_other(report):
    errors = {"plain": lambda n: 2, "raw": lambda n: 2, "wpe": lambda n: 2 - (n < 7)}
    _, rows, (plain, raw, wpe) = report(errors, twins=("plain", "raw"))
    assert [row[0] for row in rows] == ["wpe", "raw = plain"] and rows[1][3] == "baseline"
    assert plain["against_frontend"] is None and (plain["same_audio_as"], raw["same_audio_as"]) == (
        ["raw"],
        ["plain"],
    )
    assert wpe["against_frontend"]["corrected_p"] == wpe["against_frontend"]["p"]


@pytest.mark.parametrize(("count", "named"), [(2, "r0 or r1."), (5, "r0, r1, r2 or 2 more.")])
def test_the_rivals_of_the_lowest_row_are_named(report, count, named):
    verdict, *_ = report({"raw": lambda n: 1} | {f"r{k}": lambda n: 1 + (n == 0) for k in range(count)})
    assert f"cannot be told from {named}" in verdict
