"""Transcript text as Kaldi's CHiME-5 recipe prepares it."""

import re
import unicodedata

# Curly quotes, which CHiME's transcripts lack, are treated as straight ones.
_PUNCTUATION = str.maketrans("\u2018\u2019", "''", '".?,:;!\u201c\u201d')
_INAUDIBLE = re.compile(r"\[inaudible[- 0-9]*\]")


def normalise(words: str) -> str:
    """Lower case without punctuation. Tags, apostrophes and the hyphens of words stay."""
    text = " ".join(unicodedata.normalize("NFC", words).translate(_PUNCTUATION).lower().split())
    text = _INAUDIBLE.sub("[inaudible]", text)
    # Kaldi filters whole lines, in which a space parts the id from the first word.
    return f" {text}".replace(" - ", " ").replace("mm-", "mm").strip()
