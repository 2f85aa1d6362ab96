from collections import Counter
from pathlib import Path

import pytest

from steps_py.corpus import select
from steps_py.corpus.read import read_corpus
from steps_py.errors import UserError


def only_party(root):
    ((party,),) = read_corpus(root).sets.values()
    return party


def test_ids_are_those_of_kaldis_recipe(chime, row):
    start, end = {"original": "0:00:01.92", "U02": "0:00:02.00"}, {"original": "3.5", "U02": "3.58"}
    party = only_party(chime([row(start, end)]))
    (worn,), (far,) = select.worn_segments(party, test=True), select.reference_segments(party)
    made = [worn.worn(1), far.channel(2), far.enhanced(Path("all.wav")), far.separated(Path("one.wav"))]
    enhanced = "P05_S02_U02_KITCHEN.ENH-0000200-0000358"
    assert [(u.id, u.speaker, u.recording) for u in made] == [
        ("P05_S02_KITCHEN.R-0000192-0000350", "P05", "P05_S02.R"),
        ("P05_S02_U02_KITCHEN.CH3-0000200-0000358", "P05", "S02_U02.CH3"),
        (enhanced, "P05_U02", "S02_U02.ENH"),
        (enhanced, "P05_U02", enhanced),
    ]
    assert [(Path(u.path).name, u.channel, u.start, u.end) for u in made] == [
        ("S02_P05.wav", 1, 1.92, 3.5),
        ("S02_U02.CH3.wav", 0, 2.0, 3.58),
        ("all.wav", 0, 2.0, 3.58),
        ("one.wav", 0, 0.0, 1.58),
    ]
    index = select.entries_by_utterance([party])
    assert all(index[u.id] == ("S02", party.entries[0]) and u.text == "pass the salt" for u in made)


def test_training_ids_have_no_location(chime, row):
    party = only_party(chime([row(location=None)], "train"))
    assert (
        select.array_segments(party, "U01")[0].channel(0).id == "P05_S02_U01_NOLOCATION.CH1-0000100-0000200"
    )
    assert select.array_segments(party, "U03") == []


def test_entries_with_the_same_talker_and_times_stay_apart(chime, row):
    party = only_party(chime([row(words="one"), row(words="two")]))
    segments, index = select.reference_segments(party), select.entries_by_utterance([party])
    assert len({entry.id for entry in party.entries}) == 2
    assert [index[segment.enhanced_id][1].text for segment in segments] == ["one", "two"]


def test_segments_past_the_end_are_trimmed_and_then_dropped_or_kept_for_scoring(chime, row):
    party = only_party(chime([row(1, 2), row(9, 10.2), row(11, 12)], seconds=10))
    test, train = Counter(), Counter()
    assert [s.span.size for s in select.reference_segments(party, test)] == [16000, 16000, 0]
    assert [s.span.size for s in select.array_segments(party, "U02", train)] == [16000, 16000]
    assert test == {select.TRIMMED: 1, select.DELETED: 1}
    assert train == {select.TRIMMED: 1, select.DROPPED: 1}
    assert len(select.worn_segments(party, test=True)) == 3
    assert len(select.worn_segments(party, test=False)) == 2


def test_times_that_run_backwards_on_one_array_cost_only_that_array(chime, row):
    start, end = {"original": 1, "U01": 5, "U02": 1}, {"original": 2, "U01": 4, "U02": 2}
    party, counts = only_party(chime([row(start, end)], "train")), Counter()
    assert [len(select.array_segments(party, array, counts)) for array in ("U01", "U02")] == [0, 1]
    assert counts == {select.UNTIMED: 1}


def test_missing_test_audio_is_refused_with_its_files(chime, row):
    party = only_party(chime([row(), row(3, 4, "P07", ref="U06")]))
    with pytest.raises(UserError, match=r"S02_U06\.CH1\.wav, .*S02_U06\.CH4\.wav$"):
        select.reference_segments(party)
    with pytest.raises(UserError, match=r"S02_P07\.wav$"):
        select.worn_segments(party, test=True)
    assert len(select.worn_segments(party, test=False)) == 1


def test_a_test_party_with_no_audio_at_all_is_refused(chime, row):
    chime([row()])
    root = chime([row(ref=None)], party="S09", arrays=[], worn=[])
    with pytest.raises(UserError, match=r"S09_U01\.CH1\.wav"):
        select.reference_segments(read_corpus(root).sets["dev"][1])
