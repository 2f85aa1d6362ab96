from pathlib import Path

import pytest

from steps_py.core.errors import UserError
from steps_py.corpus import cuts
from steps_py.corpus.read import read_corpus


def only_session(root):
    ((session,),) = read_corpus(root).sets.values()
    return session


def test_ids_are_those_of_kaldis_recipe(chime, row):
    start, end = {"original": "0:00:01.92", "U02": "0:00:02.00"}, {"original": "3.5", "U02": "3.58"}
    session = only_session(chime([row(start, end)]))
    (worn,), (far,) = cuts.worn_cuts(session, test=True), cuts.reference_cuts(session)
    made = [worn.recorded(1), far.recorded(2), far.enhanced(Path("all.wav")), far.separated(Path("one.wav"))]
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
    assert all(u.segment == session.transcript[0] and u.text == "pass the salt" for u in made)


def test_training_ids_have_no_location(chime, row):
    session = only_session(chime([row(location=None)], "train"))
    assert cuts.array_cuts(session, "U01")[0].recorded(0).id == "P05_S02_U01_NOLOCATION.CH1-0000100-0000200"
    assert cuts.array_cuts(session, "U03") == []


def test_entries_with_the_same_talker_and_times_stay_apart(chime, row):
    session = only_session(chime([row(words="one"), row(words="two")]))
    made = [cut.recorded(0) for cut in cuts.reference_cuts(session)]
    assert len({segment.id for segment in session.transcript}) == 2
    assert list({u.id: u.text for u in made}.values()) == ["one", "two"]


def test_segments_past_the_end_are_trimmed_or_empty(chime, row):
    session = only_session(chime([row(1, 2), row(9, 10.2), row(11, 12)], seconds=10))
    for made in (cuts.reference_cuts(session), cuts.array_cuts(session, "U02"), cuts.worn_cuts(session)):
        assert [(cut.span.size, cut.is_trimmed) for cut in made] == [(16000, False), (16000, True), (0, True)]


def test_times_that_run_backwards_on_one_array_cost_only_that_array(chime, row):
    start, end = {"original": 1, "U01": 5, "U02": 1}, {"original": 2, "U01": 4, "U02": 2}
    corpus = read_corpus(chime([row(start, end)], "train"))
    assert [len(cuts.array_cuts(corpus.sets["train"][0], array)) for array in ("U01", "U02")] == [0, 1]
    assert "S02: 1 times are missing or run backwards, over all its arrays" in corpus.notes


def test_missing_test_audio_is_refused_with_its_files(chime, row):
    session = only_session(chime([row(), row(3, 4, "P07", ref="U06")]))
    with pytest.raises(UserError, match=r"S02_U06\.CH1\.wav, .*S02_U06\.CH4\.wav$"):
        cuts.reference_cuts(session)
    with pytest.raises(UserError, match=r"S02_P07\.wav$"):
        cuts.worn_cuts(session, test=True)
    assert len(cuts.worn_cuts(session)) == 1


def test_a_test_party_with_no_audio_at_all_is_refused(chime, row):
    chime([row()])
    root = chime([row(ref=None)], session="S09", arrays=[], worn=[])
    with pytest.raises(UserError, match=r"S09_U01\.CH1\.wav"):
        cuts.reference_cuts(read_corpus(root).sets["dev"][1])
