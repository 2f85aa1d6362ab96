import unicodedata

import pytest

from steps_py.scoring.normalisers import scored_words, training_text
from steps_py.scoring.wer import Counts, count

NORMS = ["kaldi", "english", "basic"]


@pytest.mark.parametrize("norm", NORMS)
def test_case_punctuation_tags_and_unicode_forms_are_no_errors(norm):
    assert count("Pass the salt, please.", "pass the salt please", norm) == Counts(4)
    assert count(
        "pass the salt please", "[door slam] \u201cPass the salt\u2026 please!\u201d", norm
    ) == Counts(4)
    composed, split = (unicodedata.normalize(form, "pâté café") for form in ("NFC", "NFD"))
    assert count(composed, split, norm) == count(split, composed, norm) == Counts(2)
    assert count("Pass the salt.", "Pass the pepper.", norm) == Counts(3, substitutions=1)


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Okay, that's 12 dollars, Dr. Lee.", "OK that is twelve dollars doctor Lee"),
        ("Mm-hmm, the flavour is gonna go.", "mhm the flavor is going to go"),
        ("forty-two, or 1.5", "forty two or one point five"),
        ("Uh, I don't know. Ah. [laughs]", "i do not know"),
        ("Ohh, room 205", "oh room two oh five"),
    ],
)
def test_english_unifies_spellings_numbers_and_contractions(written, spoken):
    assert scored_words(written, "english") == scored_words(spoken, "english") != ()
    assert count(written, spoken, "kaldi").errors


def test_the_exclamation_oh_is_no_digit():
    assert scored_words("Oh, one more.", "english") == ("oh", "one", "more")


def test_basic_keeps_accents_and_scores_unspaced_scripts_by_character():
    assert count("¿Qué año es?", "que año es", "basic") == Counts(3, substitutions=1)
    assert count("今天很好。", "今天 不 好", "basic") == Counts(4, substitutions=1)
    assert scored_words("नमस्ते दुनिया।", "basic") == ("नमस्ते", "दुनिया")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "counts"),
    [  # as `sclite -D` counts them
        ("{ um / uh / @ } pass (uh) the salt", "pass the salt", Counts(4)),
        ("{ um / uh / @ } pass (uh) the salt", "um pass uh the salt", Counts(5)),
        ("{ um / uh / @ } pass (uh) the salt", "er pass er the salt", Counts(4, 1, 0, 1)),
        ("{ going to / gonna } go (now)", "went", Counts(3, 1, 1, 0)),
    ],
)
def test_alternations_and_optional_words(reference, hypothesis, counts):
    assert count(reference, hypothesis) == counts


@pytest.mark.parametrize("norm", NORMS)
def test_tags_are_no_words_but_what_they_enclose_is(norm):
    reference = "<female> <ST/> Well, <FILL/> call <PName> Ann </PName> (%hesitation) today. [cup clinks]"
    for hypothesis in ("well call ann today", "well call ann uh today"):
        assert count(reference, hypothesis, norm).errors == 0
    assert count(reference, "well call today", norm).errors == 1


def test_training_text_has_no_markup():
    assert (
        training_text("<ST/> { Um / uh / @ } pass (the) salt [noise] <unk>")
        == "um pass the salt [noise] <unk>"
    )
