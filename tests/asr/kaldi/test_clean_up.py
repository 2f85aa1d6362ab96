from dataclasses import replace

import pytest

from steps_py.asr.kaldi.biased_lm import biased_grammar
from steps_py.asr.kaldi.clean_up import cleaned, declare_clean_up
from steps_py.asr.kaldi.confirmed import HeardWord, confirmed_pieces


def pieces(said, heard):
    """Each heard word takes half of a second, and is followed by as much silence."""
    words = [HeardWord(word, n + 0.25, n + 0.75) for n, word in enumerate(heard.split())]
    return [(round(a, 2), round(b, 2), text) for a, b, text in confirmed_pieces(said.split(), words, 9, 1)]


@pytest.mark.parametrize(
    ("said", "heard", "kept"),
    [
        ("a b", "a b", [(0, 9, "a b")]),
        ("a [laughs] b", "a b [noise]", [(0, 9, "a b [noise]")]),
        ("[noise]", "", [(0, 9, "[noise]")]),
        ("a b c d e", "a b x d e", [(0.05, 1.95, "a b"), (3.05, 4.95, "d e")]),
        ("a b c d", "a b d", [(0.05, 1.95, "a b")]),
        ("c d", "a b c d", [(2.05, 3.95, "c d")]),
        ("a b", "x y", []),
        ("a b", "", []),
    ],
)
def test_only_long_runs_of_agreeing_words_are_kept(said, heard, kept):
    assert pieces(said, heard) == kept


def test_the_biased_grammar_is_deterministic_and_has_the_common_words():
    arcs = [line.split() for line in biased_grammar([[1, 2, 1, 3], [2, 1]], {7: 1.0}, 9)]
    leaving = [(arc[0], arc[2]) for arc in arcs if len(arc) > 2]
    assert len(leaving) == len(set(leaving))
    assert {word for state, word in leaving if state == arcs[0][0]} == {"1", "2", "9"}
    assert sum(word == "7" for _, word in leaving) == 1


def test_wrong_words_and_times_are_cut_away_and_right_utterances_stay_whole(world, gmm, tmp_path):
    right = world.train
    spoilt = {
        3: replace(right[3], text="oven oven oven oven oven"),
        9: replace(right[9], text=" ".join(right[9].text.split()[:3])),
        50: replace(right[50], end=right[51].end),
    }
    train = [spoilt.get(n, utterance) for n, utterance in enumerate(right)]
    declare_clean_up(replace(world, train=train).aligned_by(gmm), tmp_path / "clean").build()
    kept = cleaned(train, tmp_path / "clean")

    def of(n):
        return [piece for piece in kept if piece.id.startswith(right[n].id)]

    whole = [n for n, u in enumerate(right) if [(p.text, p.start) for p in of(n)] == [(u.text, u.start)]]
    assert len(set(whole) - spoilt.keys()) >= len(right) - len(spoilt) - 4
    assert all(piece.text in right[3].text for piece in of(3))
    (start,), (first,) = of(9), of(50)
    assert start.text == spoilt[9].text and start.end < right[9].end - 0.5
    assert first.text == right[50].text and first.end == pytest.approx(right[50].end, abs=0.3)
