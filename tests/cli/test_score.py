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


TURNS = [("ann", 0, 3, "Pass the salt."), ("bob", 10, 12, "Twenty five"), ("ann", 20, 21, "thanks")]
WORDS = [
    (who, start + n, word) for who, start, _, text in TURNS for n, word in enumerate(text.split())
]  # a second each
FILES = {
    "stm": ";; a comment\n" + "".join("talk 1 {} {}.0 {}.0 {}\n".format(*turn) for turn in TURNS),
    "json": json.dumps(
        [
            {"session_id": "talk", "speaker": who, "start_time": str(start), "end_time": end, "words": text}
            for who, start, end, text in TURNS
        ]
    ),
    "ctm": "".join(f"talk 1 {start} 1.0 {word} 0.9 lex {who}\n" for who, start, word in WORDS),
    "rttm": "".join(f"SPEAKER talk 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for who, a, b, _ in TURNS),
}
METRICS = ["wer", "cpwer", "tcpwer", "orcwer", "der"]


@pytest.fixture
def score(tmp_path, monkeypatch):
    """Each file is given as its ending and its text."""
    monkeypatch.chdir(tmp_path)

    def invoke(ref, hyp, *options, uem=None):
        arguments = list(options)
        for name, (ending, text) in {
            "ref": ref,
            "hyp": hyp,
            **({"uem": ("uem", uem)} if uem else {}),
        }.items():
            (tmp_path / f"{name}.{ending}").write_bytes(text.encode())
            arguments.append(f"--{name}={name}.{ending}")
        line = CliRunner().invoke(command, arguments, catch_exceptions=False).output
        return json.loads(line) if "--json" in options else line

    return invoke


STM = "stm", FILES["stm"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("ending", FILES)
def test_every_format_reads_alike_when_saved_on_windows_and_when_empty(score, metric, ending):
    options = f"--metric={metric}", "--norm=english", "--json"
    windows = ending, "\ufeff" + FILES[ending].replace("\n", "\r\n\r\n")
    if ending == "rttm" and metric != "der":
        with pytest.raises(UserError, match=r"hyp\.rttm: an RTTM file has no words"):
            score(STM, windows, *options)
        return
    rate = "der" if metric == "der" else "wer"
    assert score(STM, windows, *options)[rate] == score(windows, STM, *options)[rate] == 0
    nothing = score(STM, (ending, ""), *options)
    assert nothing[rate] == 100 and (metric == "der" or nothing["errors"] == nothing["words"] == 5)


def test_the_metrics_tell_wrong_speakers_from_wrong_times(score):
    hyp = "stm", "talk 1 x 0.0 3.0 pass the salt\ntalk 1 y 10.0 12.0 twenty five\ntalk 1 x 40.0 41.0 thanks\n"
    assert score(STM, hyp, "--metric=cpwer") == "%cpWER 0.00 [ 0 / 6, 0 ins, 0 del, 0 sub ]\n"
    assert score(STM, hyp, "--metric=tcpwer") == "%tcpWER 33.33 [ 2 / 6, 1 ins, 1 del, 0 sub ]\n"
    assert score(STM, hyp, "--metric=tcpwer", "--collar=30", "--json")["errors"] == 0
    line = "%DER 33.33 [ 2.00 / 6.00 s, 1.00 missed, 1.00 false alarm, 0.00 confusion ]\n"
    assert score(("rttm", FILES["rttm"]), hyp, "--collar=0") == line
    with pytest.raises(UserError, match="--collar goes with"):
        score(STM, hyp, "--collar=1")


def test_a_ctm_without_speakers_has_one_for_each_channel(score, caplog):
    hyp = "ctm", "".join(f"talk A {start} 1.0 {word}\n" for _, start, word in WORDS)
    assert score(STM, hyp, "--json")["errors"] == score(STM, hyp, "--metric=orcwer", "--json")["errors"] == 0
    assert not caplog.text
    assert score(STM, hyp, "--metric=cpwer", "--json")["errors"] == 4 and "names no speakers" in caplog.text


@pytest.mark.parametrize("metric", METRICS)
def test_a_uem_file_and_stms_ignored_stretches_limit_what_is_scored(score, metric):
    options, rate = (f"--metric={metric}", "--json"), "der" if metric == "der" else "wer"
    hyp = "stm", FILES["stm"] + "talk 1 bob 14.0 16.0 not transcribed\n"
    assert score(STM, hyp, *options)[rate] > 0
    assert score(STM, hyp, *options, uem="talk 1 0 13\ntalk 1 17 30\n")[rate] == 0
    marked = "stm", FILES["stm"] + "talk 1 gap 13.0 17.0 IGNORE_TIME_SEGMENT_IN_SCORING\n"
    assert score(marked, hyp, *options)[rate] == 0


def test_a_missing_session_is_deleted_with_a_warning(score, caplog):
    counts = score(
        ("stm", FILES["stm"] + "other 1 cy 0.0 1.0 hello there\n"), STM, "--metric=tcpwer", "--json"
    )
    assert (counts["deletions"], counts["words"], counts["sessions"]) == (2, 8, 2)
    assert "hyp.stm: nothing for 1 of 2 sessions, such as 'other'" in caplog.text


def test_seglst_needs_times_only_where_the_metric_does(score):
    hyp = (
        "json",
        json.dumps([{"session_id": "talk", "speaker": who, "words": text} for who, *_, text in TURNS]),
    )
    assert score(STM, hyp, "--metric=cpwer", "--json")["errors"] == 0
    with pytest.raises(UserError, match=r"hyp\.json, entry 1: lacks 'start_time'"):
        score(STM, hyp, "--metric=tcpwer")


@pytest.mark.parametrize(
    ("hyp", "uem", "message"),
    [
        (("txt", "u hello\n"), None, r"hyp\.txt: expected a file with speakers and times"),
        (("stm", "tall 1 x 0.0 1.0 hello\n"), None, "'tall'; did you mean 'talk'"),
        (("ctm", "talk 1 0.0 1.0 two words\n"), None, r"hyp\.ctm, line 1: .* one word a line"),
        (("ctm", "talk 1 0,5 1,0 word\n"), None, "times in seconds"),
        (STM, "talk 1 5 2\n", r"uem\.uem, line 1: the end, 2 s, is not after"),
        (STM, "other 1 0 9\n", "lists none of the sessions, such as 'talk'"),
        (STM, "talk 1 50 60\n", "holds no words to score"),
    ],
)
def test_refusals_of_timed_files(score, hyp, uem, message):
    with pytest.raises(UserError, match=message):
        score(STM, hyp, uem=uem)
