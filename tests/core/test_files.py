import pytest

from steps_py.core.errors import UserError
from steps_py.core.files import atomic, read_text, write_results


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "out") as partial:
        partial.write_text("new")
        raise OSError("full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out", "old")]


def test_results_that_would_change_are_kept_first(tmp_path):
    for text in (b"one", b"one", b"two"):
        write_results(tmp_path, {"a": text, "b": b"same"})
    (kept,) = (tmp_path / "results").iterdir()
    assert {path.name: path.read_text() for path in kept.iterdir()} == {"a": "one", "b": "same"}
    assert (tmp_path / "a").read_text() == "two"


def test_text_that_is_not_utf8_is_refused_by_name(tmp_path):
    (tmp_path / "text").write_text("café", encoding="utf-16")
    with pytest.raises(UserError, match="text: not UTF-8"):
        read_text(tmp_path / "text")
