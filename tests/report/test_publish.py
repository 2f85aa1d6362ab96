import json
from dataclasses import replace

import pytest

from steps_py.core.errors import UserError
from steps_py.report.publish import publish
from steps_py.report.settings import ScoringSettings

CORPUS = "Simulated parties, not CHiME audio."
PAPER = ScoringSettings(published="egs/chime5/published.yaml", examples=0)


def tables(exp):
    """The cells of each table in RESULTS.md, by title."""
    sections = [section.splitlines() for section in (exp / "RESULTS.md").read_text().split("\n## ")[1:]]
    assert all(CORPUS in lines[2] for lines in sections)
    return {
        lines[0]: [[c.strip() for c in line[2:-2].split(" | ")] for line in lines[4:]] for lines in sections
    }


def test_the_files_and_the_terminal_agree(decoded, tmp_path, capsys):
    decodes = [decoded("raw", lambda n: 3, cpu=0), decoded("wpe", {(9, 0.5): lambda n: 1}, cpu=2)]
    rows = publish(decodes, tmp_path, CORPUS, ScoringSettings())
    assert rows == json.loads((tmp_path / "results.json").read_text())
    expected = {"set": "dev", "frontend": "wpe", "model": "gmm", "errors": 24, "words": 120, "wer": 20}
    assert (expected | {"lm_weight": 9, "corpus": CORPUS, "format": 1}).items() <= rows[1].items()
    assert rows[1]["against_frontend"]["p"] < 0.05
    assert rows[1]["by_party_room"]["S08 living"]["words"] == 20
    line = ["gmm", "wpe", "20.00", "20.0 to 20.0", "-40.00* p<0.001", "0.0200"]
    assert tables(tmp_path)["WER on dev"][2] == [*line, "0 / 24 / 0", "9, 0.5"]
    printed = " ".join(capsys.readouterr().out.split())
    assert " ".join(line) in printed and CORPUS in printed


def test_a_rerun_writes_the_same_bytes(decoded, tmp_path):
    for name in "ab":
        decodes = [decoded("raw", lambda n: n % 5, cpu=0), decoded("wpe", lambda n: n % 3, cpu=2)]
        publish(decodes, tmp_path / name, CORPUS, ScoringSettings())
    for name in ("results.json", "RESULTS.md", "report.html"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_a_corpus_without_rooms_still_gets_its_tables(decoded, tmp_path):
    whole = decoded("raw", lambda n: 1)
    roomless = whole._replace(reference=[replace(r, room=None) for r in whole.reference])
    publish([roomless], tmp_path, CORPUS, ScoringSettings())
    assert len(tables(tmp_path)) == 3 and not any("room" in title for title in tables(tmp_path))


def test_published_figures_keep_to_their_own_column(decoded, tmp_path):
    decodes = [
        decoded("paper_beamformit", lambda n: 1),
        decoded("paper_rnmf_nmf_mvdr", lambda n: n % 3 + n // 12),
    ]
    publish(decodes, tmp_path, CORPUS, PAPER)
    found = [rows for title, rows in tables(tmp_path).items() if title.startswith("Table")]
    assert [len(rows) - 2 for rows in found] == [10, 14, 5, 2, 2]
    assert all(rows[0][-1] == "published WER % (real CHiME-5 audio)" for rows in found)
    figures = [{row[0]: (row[2], row[-1]) for row in rows} for rows in found]
    assert figures[0]["BeamformIt"] == ("20.00", "91.33")
    assert figures[0]["WPE"] == ("not run", "92.01")
    assert figures[1]["dev S02 dining"] == ("20.00", "96.47")
    assert figures[1]["dev S09 living"] == ("60.00", "94.43")
    assert "91.33" not in (tmp_path / "results.json").read_text()


def test_a_real_party_never_stands_in_for_another(decoded, tmp_path):
    whole = decoded("paper_rnmf_nmf_mvdr", lambda n: 1)
    publish(
        [whole._replace(reference=[replace(r, session="S09") for r in whole.reference])],
        tmp_path,
        CORPUS,
        PAPER,
    )
    (rows,) = (rows for title, rows in tables(tmp_path).items() if title.startswith("Table 2"))
    assert [row[2] for row in rows[2:8]] == ["no words"] * 3 + ["20.00"] * 3


def test_simulated_parties_fill_every_cell_even_if_one_shares_a_real_name(decoded, tmp_path):
    whole = decoded("paper_rnmf_nmf_mvdr", lambda n: 1)
    names = dict(zip(sorted({r.session for r in whole.reference}), ["S01", "S02"], strict=True))
    renamed = [replace(r, session=names[r.session]) for r in whole.reference]
    publish([whole._replace(reference=renamed)], tmp_path, CORPUS, PAPER)
    (rows,) = (rows for title, rows in tables(tmp_path).items() if title.startswith("Table 2"))
    assert [(row[1].split()[-1], row[2]) for row in rows[2:8]] == [("S01", "20.00")] * 3 + [
        ("S02", "20.00")
    ] * 3


def test_a_bad_file_of_published_tables_is_refused_by_name(tmp_path):
    (tmp_path / "mine.yaml").write_text("measured_on: tape\ntabels: []\n")
    with pytest.raises(UserError, match=r"mine\.yaml: .*did you mean 'tables'"):
        ScoringSettings(published=str(tmp_path / "mine.yaml")).read_published()
    with pytest.raises(UserError, match=r"nowhere\.yaml: No such file"):
        ScoringSettings(published="nowhere.yaml").read_published()


def test_a_model_with_seeds_has_one_row_with_their_mean(decoded, tmp_path):
    def trained(frontend, repeat, errors):
        one = decoded(frontend, lambda n: errors)
        return one._replace(system=replace(one.system, repeat=repeat))

    decodes = [trained("raw", n, 3) for n in range(3)] + [trained("wpe", n, n + 1) for n in range(3)]
    _, row = publish(decodes, tmp_path, CORPUS, ScoringSettings(examples=0))
    assert (row["wer"], row["wer_by_seed"], row["by_room"]["living"]["wer"]) == (40, [20, 40, 60], 40)
    assert (
        row["against_frontend"]["delta"] == pytest.approx(-20) and not row["against_frontend"]["significant"]
    )
    assert "20.0 to 60.0 of 3" in tables(tmp_path)["WER on dev"][2]
    assert "120 words in 24 utterances" in (tmp_path / "RESULTS.md").read_text()


def test_a_star_takes_the_corrected_p_and_the_spread_of_seeds(decoded, tmp_path):
    def test_of_wpe(others, **settings):
        decodes = [decoded("raw", lambda n: 2), decoded("wpe", lambda n: 2 - (n < 7))]
        decodes += [decoded(f"other{row}", lambda n: 2) for row in range(others)]
        found = publish(decodes, tmp_path, CORPUS, ScoringSettings(examples=0, **settings))
        test = found[1]["against_frontend"]
        assert ("* p" in "".join(tables(tmp_path)["WER on dev"][2])) == test["significant"]
        return test

    assert test_of_wpe(0)["significant"] and test_of_wpe(0, seed_spread=5)["significant"]
    assert not test_of_wpe(0, seed_spread=6)["significant"]
    among_many = test_of_wpe(9)
    assert among_many["corrected_p"] == pytest.approx(10 * among_many["p"]) and not among_many["significant"]


def test_a_published_ranking_is_compared_with_ours(decoded, tmp_path):
    rows = sorted(PAPER.read_published().tables[0].rows, key=lambda row: float(row.wer))
    decodes = [decoded(row.frontend, lambda n, rank=rank: int(n >= rank)) for rank, row in enumerate(rows)]
    publish(decodes, tmp_path, CORPUS, PAPER)
    assert (tmp_path / "RESULTS.md").read_text().count("ours and the paper's: -1.00.") == 1
