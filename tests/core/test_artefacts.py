import os
from functools import partial
from pathlib import Path

import pytest

from steps_py.core import keys
from steps_py.core.artefacts import Artefact, FolderArtefact, finished_key, is_set_aside
from steps_py.core.errors import UserError


@pytest.fixture
def made():
    return []


@pytest.fixture
def declare(tmp_path, made):
    """A folder that holds its own key in a file."""

    def declare(key, name="one/out", **options):
        def make():
            made.append(key)
            (tmp_path / name / "text").write_text(key)

        return FolderArtefact(tmp_path / name, make, key, **options)

    return declare


def test_other_work_is_set_aside_and_comes_back(declare, made, tmp_path):
    for key in "aabab":
        declare(key).build()
        assert (tmp_path / "one/out/text").read_text() == key
    assert made == ["a", "b"]
    assert declare("a").found() == tmp_path / "one/out.a" and is_set_aside(tmp_path / "one/out.a")


def test_parts_come_back_with_the_whole(declare, made, tmp_path):
    for key in "aba":
        declare(key, parts=[declare(key * 2, "one/part")]).build()
    assert made == ["aa", "a", "bb", "b"] and (tmp_path / "one/part/text").read_text() == "aa"


def test_unfinished_work_survives_a_run_with_another_key(declare, tmp_path):
    def interrupted():
        (tmp_path / "one/out/half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        FolderArtefact(tmp_path / "one/out", interrupted, "a").build()
    assert finished_key(tmp_path / "one/out") is None and declare("a").found() is None
    declare("b").build()
    assert not (tmp_path / "one/out/half").exists()
    declare("a").build()
    assert (tmp_path / "one/out/half").exists()


def test_equal_work_under_another_name_is_copied(declare, made, tmp_path):
    for name in ("one/out", "two/out"):
        declare("a", name, share=True).build()
    assert made == ["a"] and (tmp_path / "two/out/text").read_text() == "a"


def test_a_copy_that_was_interrupted_is_finished(declare, made, tmp_path):
    declare("a", "one/out", share=True).build()
    (tmp_path / "one/out/lang").symlink_to("../../lang")
    declare("a", "two/out", share=True).build()
    for name in (".done", "text"):
        (tmp_path / "two/out" / name).unlink()
    (tmp_path / "two/out/mine").symlink_to("text")
    declare("a", "two/out", share=True).build()
    assert made == ["a"] and (tmp_path / "two/out/text").read_text() == "a"
    assert (tmp_path / "two/out/lang").is_symlink() and (tmp_path / "two/out/mine").is_symlink()


def test_a_copy_marks_no_job_as_done_so_half_of_one_cannot_pass_for_work(declare, tmp_path):
    declare("a", "one/out", share=True).build()
    Artefact(tmp_path / "one/out/text", lambda: None).build()
    declare("a", "two/out", share=True).build()
    assert Artefact(tmp_path / "two/out/text", lambda: None).facts() is None


@pytest.mark.parametrize("theirs", [None, "feats.scp", "text"])
def test_cheap_work_is_replaced_unless_the_user_added_to_it_or_edited_it(declare, tmp_path, caplog, theirs):
    declare("a", keep=False).build()
    if theirs:  # as old as `cp -p` may leave it, and no longer than what it replaces
        (tmp_path / "one/out" / theirs).write_text("x")
        os.utime(tmp_path / "one/out" / theirs, (0, 0))
    declare("b", keep=False).build()
    assert sorted(path.name for path in (tmp_path / "one").iterdir()) == ["out", "out.a"][: 1 + bool(theirs)]
    assert not theirs or ((tmp_path / "one/out.a" / theirs).read_text() == "x" and "out.a" in caplog.text)


def test_a_folder_of_the_users_is_never_touched(declare, tmp_path):
    (tmp_path / "one/out").mkdir(parents=True)
    (tmp_path / "one/out/text").write_text("mine")
    with pytest.raises(UserError, match="did not make"):
        declare("a").build()
    assert (tmp_path / "one/out/text").read_text() == "mine"


def test_a_folder_that_lost_a_needed_file_is_made_again(declare, made, tmp_path):
    declare("a", needs=["text"]).build()
    for lose in (Path.unlink, lambda path: path.write_text("")):
        lose(tmp_path / "one/out/text")
        declare("a", needs=["text"]).build()
    assert made == ["a"] * 3


def test_a_file_is_done_only_while_it_is_whole_and_of_its_key(tmp_path, made):
    def make():
        made.append((tmp_path / "f").write_text("whole"))
        return {"cost": 3}

    artefact = partial(Artefact, tmp_path / "f", make)
    assert artefact("a").build() == artefact("a").build() == {"cost": 3, "size": 5} and len(made) == 1
    assert artefact("b").facts() is None
    (tmp_path / "f").write_text("cut")
    assert artefact("a").facts() is None


def test_content_is_read_once_and_again_after_a_change_that_keeps_size_and_time(tmp_path, monkeypatch):
    path, reads, hash_file = tmp_path / "a", [], keys.hash_file
    monkeypatch.setattr(keys, "_SETTLED_SECONDS", 0)
    monkeypatch.setattr(keys, "_memory_file", None)
    monkeypatch.setattr(keys, "hash_file", lambda path: reads.append(path) or hash_file(path))
    path.write_text("one")
    keys.remember_contents_in(tmp_path / "hashes")
    first, status = keys.content(path), path.stat()

    monkeypatch.setattr(keys, "_remembered", {})  # as in the next process
    keys.remember_contents_in(tmp_path / "hashes")
    assert keys.content(path) == first and len(reads) == 1

    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert keys.content(path) != first
