"""Transcript text as Kaldi's models are trained on it."""

from steps_py.scoring.markup import first_reading
from steps_py.scoring.normalisers import kaldi_text


def normalise(words: str) -> str:
    """Lower case without punctuation or markup. Tags such as [noise] stay."""
    return kaldi_text(first_reading(words))
