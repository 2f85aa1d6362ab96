"""The metrics of whole sessions, against cases worked out by hand and against the libraries used directly."""

import random
from dataclasses import replace

import meeteval
import pytest
from pyannote import core
from pyannote.metrics.diarization import DiarizationErrorRate

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.scoring import meeting
from steps_py.scoring.attribution import attribute_errors
from steps_py.scoring.der import SpeakerTime, der, score_session
from steps_py.scoring.meeting import cp_wer, orc_wer, tcp_wer
from steps_py.scoring.sessions import SessionPair
from steps_py.scoring.timed_wer import timed_wer
from steps_py.scoring.wer import Counts, count, total

WORD_METRICS = [timed_wer, cp_wer, tcp_wer, lambda *arguments: orc_wer(*arguments).counts]


def talk(seed, speakers, session="S1", turns=6):
    rng, segments = random.Random(seed), []
    for speaker in speakers:
        end = 0
        for _ in range(turns):
            start = end + round(rng.uniform(0.1, 9), 2)
            end = start + round(rng.uniform(0.6, 5), 2)
            words = " ".join(rng.choices(["a", "bb", "ccc", "dddd"], k=rng.randint(0, 4)))
            segments.append(Segment(speaker, start, end, words, session=session))
    rng.shuffle(segments)
    return segments


def as_seglst(segments):
    rows = zip(segments, meeting.seglst(segments), strict=True)
    return meeteval.io.SegLST([row | {"session_id": segment.session} for segment, row in rows])


@pytest.mark.parametrize("seed", range(3))
def test_word_metrics_equal_meetevals_own_over_two_sessions(seed):
    said = talk(seed, "AB") + talk(seed + 10, "ABC", "S2")
    heard = talk(seed + 20, "xyz") + talk(seed + 30, "Ax", "S2")
    files = as_seglst(said), as_seglst(heard)
    for ours, theirs in [
        (cp_wer(said, heard), meeteval.wer.cpwer(*files)),
        (tcp_wer(said, heard), meeteval.wer.tcpwer(*files, collar=5)),
        (tcp_wer(said, heard, collar=1), meeteval.wer.tcpwer(*files, collar=1)),
        (orc_wer(said, heard).counts, meeteval.wer.orcwer(*files)),
    ]:
        summed = sum(theirs.values())
        assert (ours.errors, ours.words) == (summed.errors, summed.length)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("collar", "metric"), [(5, tcp_wer), (None, cp_wer)])
def test_the_utterances_shares_add_up_to_the_metric(seed, collar, metric):
    said = talk(seed, "ABA") + talk(seed + 10, "ABC", "S2") + talk(seed + 20, "A", "S3")
    said[0] = replace(said[0], words="(uh) a { bb / ccc }")
    heard = talk(seed + 30, "xyzx") + talk(seed + 40, "x", "S2")
    shares = [share.scored for share in attribute_errors(said, heard, "kaldi", collar)]
    ours, whole = total(shares), metric(said, heard)
    assert len(shares) == len(said) and (ours.errors, ours.words) == (whole.errors, whole.words)


def test_an_inserted_word_goes_to_the_nearest_utterance_and_its_own_speakers_first():
    said = [Segment("ann", 0, 4, "pass the salt"), Segment("bob", 1, 5, "no"), Segment("cy", 90, 91, "bye")]
    heard = [*said[:1], replace(said[1], words="oh no"), said[2], Segment("other", 80, 81, "noise")]
    shares = attribute_errors(said, heard, "kaldi", 5)
    assert [share.scored.hypothesis for share in shares] == ["pass the salt", "oh no", "noise bye"]


@pytest.mark.parametrize("metric", WORD_METRICS)
def test_what_is_missing_is_deleted_and_an_unknown_session_is_refused(metric):
    said = [Segment("ann", 0, 2, "pass the salt", session="S1"), Segment("ann", 0, 1, "no", session="S2")]
    assert metric(said, []) == Counts(4, deletions=4)
    assert metric(said, said[1:]) == Counts(4, deletions=3)
    assert metric([replace(said[0], words="[noise]")], said[:1]) == Counts(0, insertions=3)
    assert metric(said[:1], [replace(said[0], session="")]) == Counts(3)
    with pytest.raises(UserError, match="unknown session in the hypothesis: 'S11'; did you mean 'S1'"):
        metric(said, [replace(said[0], session="S11")])


@pytest.mark.parametrize("metric", WORD_METRICS)
@pytest.mark.parametrize(
    "words", ["uh pass the salt", "pass uh the salt now", "pass salt", "um it is the salt"]
)
@pytest.mark.parametrize("start", [0, 598])
def test_markup_counts_as_it_does_for_one_utterance(metric, words, start):
    marked = "<o,f0,male> { @ / um / uh } { pass / it is } (uh) the salt [door slam] (now)"
    texts = [("well then", "well then"), (marked, words), ("thank you", "thank you")]
    said = [Segment("ann", start + 2 * n, start + 2 * n + 2, text) for n, (text, _) in enumerate(texts)]
    heard = [
        Segment("1", start + 2 * n + 0.1, start + 2 * n + 1.9, text) for n, (_, text) in enumerate(texts)
    ]
    assert metric(said, heard) == count(marked, words) + Counts(4)


def test_wer_keeps_overlapping_utterances_apart_where_the_times_are_the_references(caplog):
    said = [Segment("ann", 0, 2, "pass the salt"), Segment("bob", 0, 2, "no"), Segment("bob", 3, 4, "never")]
    assert timed_wer(said, [said[1], said[0]]) == Counts(5, deletions=1) and not caplog.text
    assert timed_wer(said, [Segment("x", 0, 4, "pass no the salt never")]).errors == 2
    assert "talkers overlap" in caplog.text


def test_orc_wer_turns_greedy_on_a_long_session_and_says_so(caplog):
    said = talk(0, "ABCD", turns=60)
    heard = [replace(segment, speaker=segment.speaker.lower()) for segment in said]
    counts, is_exact = orc_wer(said, heard)
    assert (counts.errors, is_exact) == (0, False) and "upper bound" in caplog.text
    assert orc_wer(said[:6], heard[:6]).is_exact


def test_too_many_speakers_and_a_missing_meeteval_are_clear_errors(monkeypatch):
    crowd = [Segment(str(n), n, n + 1, "hello", session="S1") for n in range(21)]
    with pytest.raises(UserError, match="'S1' has 21 speakers; meeteval scores up to 20"):
        cp_wer(crowd[:1], crowd)
    with pytest.raises(UserError, match="up to 10"):
        orc_wer(crowd[:1], crowd[:11])
    monkeypatch.setattr(meeting, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="need the 'meeting' extra"):
        tcp_wer(crowd[:1], crowd[:1])


def annotation(segments):
    found = core.Annotation()
    for segment in segments:
        found[core.Segment(*segment.time), segment.speaker] = segment.speaker
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("regions", [[(0, 99)], [(5, 20), (31.5, 40)]])
def test_der_equals_pyannotes_own_however_the_session_is_cut(seed, regions):
    true, found = talk(seed, "ABC"), talk(seed + 10, "CBxA")  # names in common must not count as right
    uem = core.Timeline([core.Segment(*region) for region in regions])
    theirs = 100 * DiarizationErrorRate(collar=0.5)(annotation(true), annotation(found), uem=uem)
    assert der(true, found, regions={"S1": regions}).der == pytest.approx(theirs)
    cut = score_session(SessionPair("S1", true, found), {"S1": regions}, stretch_s=7)
    assert len(cut.stretches) > 3 and cut.total.der == pytest.approx(theirs)


def test_the_collar_holds_on_each_side_and_overlap_is_scored():
    true = [Segment("ann", 1, 11)]
    assert der(true, [Segment("x", 1.25, 11.25)]) == SpeakerTime(9.5)
    assert der(true, [Segment("x", 1.5, 11.5)]) == SpeakerTime(9.5, missed=0.25, false_alarm=0.25)
    assert der([*true, Segment("bob", 5, 7)], true, collar=0) == SpeakerTime(12, missed=2)
    assert der(true, []).der == 100


def test_a_speaker_who_overlaps_with_themself_counts_once():
    whole, pieces = [Segment("ann", 0, 10)], [Segment("ann", 0, 6), Segment("ann", 4, 10)]
    assert der(whole, pieces) == der(pieces, whole) == SpeakerTime(9.5)


def test_turns_of_no_length_hold_no_speech():
    instant = [Segment("ann", 0, 0)]
    assert der(instant, instant) == der(instant, []) == SpeakerTime()
    assert der([*instant, Segment("bob", 0, 2)], instant, collar=0) == SpeakerTime(2, missed=2)
