import pytest

from steps_py.errors import UserError
from steps_py.files import atomic, build, read_text, stamp


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "out") as partial:
        partial.write_text("new")
        raise OSError("full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out", "old")]


def test_build_redoes_only_a_changed_key_and_clears_what_is_stale(tmp_path):
    folder = tmp_path / "made"
    assert build(folder, "1", lambda: (folder / "a").touch())
    assert not build(folder, "1", lambda: (folder / "b").touch())
    assert build(folder, "2", lambda: (folder / "c").touch())
    assert [p.name for p in folder.glob("[!.]*")] == ["c"]


@pytest.mark.parametrize(
    ("resume", "key", "kept"), [(True, "1", True), (True, "2", False), (False, "1", False)]
)
def test_an_interrupted_build_is_kept_only_for_the_same_key(tmp_path, resume, key, kept):
    def interrupted():
        (tmp_path / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(tmp_path, "1", interrupted, resume=resume)
    assert stamp(tmp_path) is None
    build(tmp_path, key, lambda: None, resume=resume)
    assert (tmp_path / "half").exists() == kept


def test_build_never_clears_a_folder_of_the_users(tmp_path):
    (tmp_path / "wav.scp").write_text("mine")
    with pytest.raises(UserError, match="did not make"):
        build(tmp_path, "1", lambda: None)
    assert (tmp_path / "wav.scp").read_text() == "mine"


def test_text_that_is_not_utf8_is_refused_by_name(tmp_path):
    (tmp_path / "text").write_text("café", encoding="utf-16")
    with pytest.raises(UserError, match="text: not UTF-8"):
        read_text(tmp_path / "text")
