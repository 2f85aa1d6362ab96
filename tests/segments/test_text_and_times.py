import random
from fractions import Fraction

import pytest

from steps_py.scoring.normalisers import training_text
from steps_py.segments.times import format_time, parse_time


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ('  He said: "Stop,  now!"\tOkay?; ', "he said stop now okay"),
        ("It's wa- uh-huh", "it's wa- uh-huh"),
        ("[laughs] So [inaudible 0:00:58.96] [inaudible  1:02:03.4]", "[laughs] so [inaudible] [inaudible]"),
        ("- I mean - but", "i mean but"),
        ("Mm-hmm. Mm- mm.", "mmhmm mm mm"),
        ("\u201cIt\u2019s pa\u0302té\u201d", "it's pâté"),
        ("...", ""),
    ],
)
def test_normalise(words, text):
    assert training_text(words) == text


def test_every_spelling_of_a_time_gives_the_nearest_float():
    rng = random.Random(0)
    for _ in range(5000):
        whole, digits = rng.randrange(24 * 3600), "".join(rng.choices("0123456789", k=rng.randrange(10)))
        exact = float(whole + Fraction(int(digits or 0), 10 ** len(digits)))
        h, m, s, tail = whole // 3600, whole // 60 % 60, whole % 60, f".{digits}" if digits else ""
        spellings = [f"{h}:{m:02d}:{s:02d}{tail}", f"{h:02d}:{m}:{s}{tail}", f"{whole}{tail}", exact]
        assert [parse_time(spelling) for spelling in spellings] == [exact] * 4


def test_written_times_read_back_to_the_centisecond():
    rng = random.Random(1)
    for seconds in [0, 59.999, 3599.996, *(rng.uniform(0, 40000) for _ in range(2000))]:
        assert parse_time(format_time(seconds)) == round(seconds * 100) / 100
    assert format_time(3599.996) == "1:00:00.00"


@pytest.mark.parametrize("value", ["", "1,5", "1:02", "-1", "nan", "inf", "0:00:01.5x", None, True, [1], {}])
def test_what_is_not_a_time_is_refused(value):
    with pytest.raises(ValueError, match="not a time"):
        parse_time(value)
