"""Which set a manifest, a folder or a data dir belongs to, going by its name."""

import re
from collections.abc import Iterable

_SETS = {
    **dict.fromkeys(["train", "training", "tr05"], "train"),
    **dict.fromkeys(["dev", "development", "valid", "validation", "val", "dt05"], "dev"),
    **dict.fromkeys(["eval", "evaluation", "test", "et05"], "eval"),
}


def name_words(name: str) -> list[str]:
    """`ami-mdm_dev1` has ami, mdm and dev. CHiME-4's tr05, dt05 and et05 keep their digits."""
    return re.findall(r"(?:tr|dt|et)05|[a-z]+", name.lower())


def set_words(name: str) -> list[str]:
    """Those of its words that name a set, one for each set."""
    return list({_SETS[word]: word for word in name_words(name) if word in _SETS}.values())


def is_set_word(word: str) -> bool:
    return word in _SETS


def sets_by_word(used: Iterable[str]) -> dict[str, str | None]:
    """The set that each of one corpus's words stands for.

    A corpus with both an `eval` and a `test` set tunes on the first, as AliMeeting does. If it also has a
    `dev` set, there is no place for `test`, which must not be pooled with another.
    """
    sets: dict[str, str | None] = {word: _SETS[word] for word in used}
    if {"eval", "test"} <= sets.keys():
        sets |= {"test": None} if "dev" in sets.values() else {"eval": "dev"}
    return sets
