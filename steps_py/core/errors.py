"""The error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Bad input or a failed job. The command prints it as one line, without a traceback."""


def unknown(kind: str, word: str, valid: Iterable[str]) -> UserError:
    """The refusal of a misspelt word, naming the nearest valid one."""
    choices = sorted(valid)
    nearest = get_close_matches(word, choices, n=1, cutoff=0.4)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"valid: {', '.join(choices) or 'none'}"
    return UserError(f"unknown {kind} '{word}'; {hint}")
