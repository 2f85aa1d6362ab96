import pytest

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.core.errors import UserError


def test_a_failure_anywhere_in_a_pipe_names_the_program_and_the_log(tmp_path):
    with pytest.raises(UserError, match=r"^copy-feats failed; see .*log/copy.log$"):
        ExpDir(tmp_path).run("copy", "copy-feats ark:absent ark:- | cat")
    assert "absent" in (tmp_path / "log/copy.log").read_text()


def test_the_program_that_broke_the_pipe_is_blamed_not_the_one_that_fed_it(tmp_path):
    with pytest.raises(UserError, match=r"^false failed"):
        ExpDir(tmp_path).run("broken", "yes | false")


def test_a_full_disk_fails_the_step(tmp_path):
    (tmp_path / "in").write_text("a [ 1 2 ]\n")
    with pytest.raises(UserError, match=r"full\.log"):
        ExpDir(tmp_path).run("full", "copy-vector ark:in ark:/dev/full")


def test_only_unfinished_steps_run_again(tmp_path):
    exp = ExpDir(tmp_path)
    exp.run("first", "mkdir once")
    with pytest.raises(UserError):
        exp.run("second", "cp late copy")
    (tmp_path / "late").write_text("here")
    exp.run("first", "mkdir once")
    exp.run("second", "cp late copy")
    assert (tmp_path / "copy").read_text() == "here"


def test_lost_utterances_are_counted(tmp_path):
    (tmp_path / "in").write_text("a [ 1 ]\nb [ 2 ]\n")
    script = "copy-vector ark:in counted:out.JOB"
    assert ExpDir(tmp_path, sizes={1: 2}).each("all", script) == 0
    assert ExpDir(tmp_path, sizes={1: 3}).each("some", script, lossy=True) == 1
    with pytest.raises(UserError, match="strict lost 1 of 3"):
        ExpDir(tmp_path, sizes={1: 3}).each("strict", script)
    with pytest.raises(UserError, match="most lost 3 of 5"):
        ExpDir(tmp_path, sizes={1: 5}).each("most", script, lossy=True)


def test_input_that_fails_halfway_leaves_the_job_unfinished(tmp_path):
    def feed():
        yield b"half"
        raise UserError("a.wav: truncated")

    job = ExpDir(tmp_path).job("fed", "cat | cat", feed)
    with pytest.raises(UserError, match="truncated"):
        job.build()
    assert job.facts() is None
