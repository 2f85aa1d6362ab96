"""Transcript text as Kaldi's CHiME-5 recipe prepares it."""

import re

_PUNCTUATION = str.maketrans("", "", '".?,:;!')
_INAUDIBLE = re.compile(r"\[inaudible[- 0-9]*\]")


def normalise(words: str) -> str:
    """Lower case without punctuation. Tags, apostrophes and the hyphens of words stay."""
    text = " ".join(words.translate(_PUNCTUATION).lower().split())
    text = _INAUDIBLE.sub("[inaudible]", text)
    # Kaldi filters whole lines, in which a space parts the id from the first word.
    return f" {text}".replace(" - ", " ").replace("mm-", "mm").strip()
