import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steps_py.core.errors import UserError
from steps_py.core.wav_scp import read_table
from steps_py.scoring.normalisers import scored_words
from steps_py.scoring.wer import Counts, align, count

sentences = st.lists(st.sampled_from(["a", "b", "c", "it's", "é"]), max_size=12)
seeded = settings(derandomize=True, deadline=None, database=None)


def plain_distance(ref, hyp):
    row = list(range(len(hyp) + 1))
    for i, said in enumerate(ref, 1):
        above, row = row, [i]
        for j, got in enumerate(hyp, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (said != got)))
    return row[-1]


def test_a_real_kaldi_decode_scores_as_kaldi_scored_it(shared, total_of):
    ref, hyp, csid = (read_table(shared / "scoring" / f"{name}.txt") for name in ("ref", "hyp", "csid"))
    total = total_of(ref, hyp)
    assert (total.errors, total.words) == (359, 456)
    for id, line in csid.items():
        assert count(ref[id], hyp[id]).errors == sum(map(int, line.split()[1:]))


@seeded
@given(sentences, sentences)
def test_errors_are_the_edit_distance(ref, hyp):
    counts = count(" ".join(ref), " ".join(hyp))
    assert counts.errors == plain_distance(ref, hyp)
    assert counts.words == len(ref)
    assert len(ref) - counts.deletions + counts.insertions == len(hyp)


@seeded
@given(sentences, sentences)
def test_the_alignment_holds_both_sentences_and_their_errors(ref, hyp):
    pairs = align(" ".join(ref), " ".join(hyp))
    assert [said for said, _ in pairs if said] == ref
    assert [got for _, got in pairs if got] == hyp
    assert sum(said != got for said, got in pairs) == plain_distance(ref, hyp)


def test_the_filter_drops_tags_and_unifies_hums():
    assert scored_words("Mhm [noise] MM mmm mmhmm wa- [laughs]") == ("hmm", "hmm", "hmm", "mmhmm", "wa-")
    assert count("mm it's [noise]", "[laughs] MHM it\u2019s") == Counts(2)


def test_counts_add_where_rates_would_mislead():
    assert (count("a", "b") + count("a b c d", "a b c d")).wer == 20


def test_an_empty_reference_makes_insertions():
    assert count("[noise]", "oh no") == Counts(insertions=2)
    assert Counts(insertions=2).wer is None


def test_a_missing_hypothesis_is_deleted_with_a_warning(caplog, total_of):
    assert total_of({"u": "a b", "v": "c"}, {"v": "c"}) == Counts(3, deletions=2)
    assert "no hypothesis for 1 of 2" in caplog.text


def test_an_unknown_id_is_refused(total_of):
    with pytest.raises(UserError, match="mine: utterance 'w' is not in the reference"):
        total_of({"u": "a"}, {"w": "a"}, "mine")
