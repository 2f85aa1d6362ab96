import numpy as np
import pytest
import soundfile

from steps_py.core.audio import Span
from steps_py.core.config import parse
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.corpus.read import read_corpus
from steps_py.simulate.build import declare_corpus
from steps_py.simulate.conversation import dealt_out, synthetic_turns
from steps_py.simulate.measured import LEAD, MeasuredRoom, read_responses
from steps_py.simulate.settings import SimulationSettings


@pytest.fixture
def room(tmp_path):
    """Five positions, late by 0.1 s. At position n, the third channel hears 3 * n samples after the first."""
    for n in range(5):
        response = np.zeros((4000, 3))
        response[[1600, 1601, 1600 + 3 * n], [0, 1, 2]] = 0.5
        soundfile.write(tmp_path / f"seat{n}.wav", response, 16000)
    return tmp_path


def declared(room, **values):
    sets = {"train": {"parties": 0}, "dev": {"parties": 1, "seconds": 30}, "eval": {"parties": 0}}
    measured = {"rooms": 1, "measured_rooms": [{"responses": [f"{room}/seat*.wav"], "arrays": [[1, 3]]}]}
    return declare_corpus(parse(SimulationSettings, sets | measured | values), room / "corpus", Runner(1))


def test_each_talker_is_heard_from_a_measured_position_of_their_own(room):
    declared(room, talkers=[5], overlap=0, move_seconds=1e9, snr=[60, 60], clock_offset=0).build()
    corpus = read_corpus(room / "corpus")
    (session,) = corpus.sets["dev"]
    assert (
        "measured rooms" in corpus.description and list(session.arrays) == ["U01"] and len(session.worn) == 5
    )
    delays = set()
    for segment in (segment for segment in session.transcript if not segment.overlap):
        first, third = session.arrays["U01"].read(Span.of_seconds(*segment.time, 16000))
        delays.add((segment.speaker, max(range(16), key=lambda lag: first @ np.roll(third, -lag))))
    assert len(delays) == len(dict(delays)) == len(set(dict(delays).values())) >= 3
    assert {delay % 3 for _, delay in delays} == {0}


def test_the_measurements_delay_is_removed_and_that_between_channels_kept(room):
    responses = read_responses([room / "seat4.wav"])
    assert responses[0].argmax(axis=1).tolist() == [LEAD, LEAD + 1, LEAD + 12]


def test_talkers_take_each_others_places_but_never_share_one():
    ways = MeasuredRoom("kitchen", {}, 4).walks(np.random.default_rng(0), 4, 600, 60)
    seats = np.array([[way.at(time)[0] for way in ways] for time in range(600)])
    assert (np.sort(seats, axis=1) == np.arange(4)).all() and set(seats[:, 0]) == {0, 1, 2, 3}


def test_the_key_follows_the_responses(room):
    before = declared(room).key
    soundfile.write(room / "seat0.wav", np.eye(3), 16000)
    assert declared(room).key != before


@pytest.mark.parametrize(
    ("measured", "talkers", "message"),
    [
        ({"responses": ["nowhere/*.wav"]}, 4, "no such file"),
        ({"arrays": [[1, 4]]}, 4, "no channel 4"),
        ({}, 6, "5 positions, too few for 6 talkers"),
    ],
)
def test_a_room_that_cannot_serve_is_refused(room, measured, talkers, message):
    with pytest.raises(UserError, match=message):
        declared(
            room, talkers=[talkers], measured_rooms=[{"responses": [f"{room}/seat*.wav"]} | measured]
        ).build()


@pytest.mark.parametrize("talkers", [1, 2, 6])
def test_turns_are_dealt_out_to_any_number_of_talkers(talkers):
    rng = np.random.default_rng(0)
    turns = synthetic_turns(rng, 200, 0.3)
    dealt = dealt_out(rng, turns, talkers)
    assert {turn.talker for turn in dealt} == set(range(talkers))
    assert (len(dealt) == len(turns)) == (talkers > 4)
    for talker in range(talkers):
        own = np.array([(turn.start, turn.start + turn.seconds) for turn in dealt if turn.talker == talker])
        assert (own[1:, 0] >= own[:-1, 1]).all()
