"""The diariser's parts, and the whole of it on synthetic voices in a simulated room."""

import os
from dataclasses import replace

import numpy as np
import pytest

from steps_py import api
from steps_py.core.audio import ArraySource, Span
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.core.tools import require
from steps_py.core.utterances import RATE, resample
from steps_py.frontend.step import Context
from steps_py.scoring.der import der
from steps_py.segments.diariser.blocks import block_spans
from steps_py.segments.diariser.local_talkers import group_cells
from steps_py.segments.diariser.microphones import clearest_arrays, read_groups
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.settings import DiarisationSettings
from steps_py.segments.diariser.turns import find_turns
from steps_py.simulate import noise
from steps_py.simulate.acoustics import Acoustics, Sound
from steps_py.simulate.flite import FliteVoice
from steps_py.simulate.room import Room

MICROPHONES = [2.5, 2, 0.8] + 0.08 * np.array([[np.cos(a), np.sin(a), 0] for a in np.arange(8) * np.pi / 4])
ROOM = Room("room", np.array([5, 4, 2.6]), 0.3, {}, MICROPHONES[0])
WINDOW, STOVE, DOOR = np.array([[1, 1, 1.4], [4, 1.2, 1.5], [2.4, 3.3, 1.3]])


@pytest.fixture(scope="module")
def record():
    """(microphones, N) and the true turns, of a script of (voice, start, place)."""
    try:
        Models.find(DiarisationSettings())
    except UserError as error:
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_HUB") else pytest.skip)(str(error))
    require("flite")

    def record(script, seconds, microphones=MICROPHONES[::2], sounds=()):
        rng = np.random.default_rng(0)
        acoustics, turns, sounds = Acoustics(rng, ROOM, microphones), [], list(sounds)
        for voice, start, place in script:
            _, said = FliteVoice(voice, 1, 1, 1, "dev", rng).say(3)
            sounds.append(Sound(int(start * RATE), place, said / said.std()))
            turns.append(Segment(voice, start, min(seconds, start + len(said) / RATE)))
        heard = noise.background(rng, ROOM, acoustics, seconds * RATE)
        acoustics.add(heard, sounds)
        return 0.02 * heard, turns

    return record


@pytest.fixture(scope="module")
def three_talkers(record):
    seats = [("slt", WINDOW), ("rms", STOVE), ("awb", DOOR)]
    script = [(seats[n % 3][0], 0.5 + 2 * n, seats[n % 3][1]) for n in range(7)]
    return record(script, 17, MICROPHONES)


def speakers(segments):
    return list(dict.fromkeys(segment.speaker for segment in segments))


@pytest.mark.parametrize("channels", [slice(0, 8, 2), slice(None), [0, 3]], ids=["four", "eight", "two"])
def test_overlapping_talkers_are_counted_and_found(three_talkers, channels):
    heard, truth = three_talkers
    found = api.diarise(heard[channels], RATE)
    assert speakers(found) == ["speaker1", "speaker2", "speaker3"]
    assert der(truth, found).der < 10


def test_the_number_of_speakers_can_be_given(three_talkers):
    assert speakers(api.diarise(three_talkers[0][::2], RATE, 2)) == ["speaker1", "speaker2"]


def test_rate_level_offset_and_a_dead_channel_change_little(three_talkers):
    heard, truth = three_talkers
    awkward = np.stack([resample(x, RATE, 44100) for x in heard[::2]]) * 0.01 + 0.005
    awkward[0] = 0
    assert der(truth, api.diarise(awkward, 44100)).der < 10


def test_talkers_who_swap_places_keep_their_names(record):
    places = {"slt": (WINDOW, STOVE), "rms": (STOVE, WINDOW)}
    script = [(voice, 3 * n, places[voice][n >= 8]) for n, voice in enumerate(["slt", "rms"] * 8)]
    heard, truth = record(script, 49)
    found = api.diarise(heard, RATE)
    names = [{s.speaker for s in found if s.start < turn.start + 1 < s.end} for turn in truth]
    assert names[:4] == names[-4:] == [{"speaker1"}, {"speaker2"}] * 2


@pytest.mark.parametrize("channels", [4, 1])
def test_one_talker_who_walks_about_has_one_name(record, channels):
    heard, truth = record([("awb", 3.5 * n, (WINDOW, DOOR)[n // 4]) for n in range(8)], 29)
    found = api.diarise(heard[:channels], RATE)
    assert speakers(found) == ["speaker1"] and der(truth, found).der < 10


@pytest.mark.parametrize("channels", [4, 1])
def test_noise_and_music_are_nobody(record, channels):
    rng, times = np.random.default_rng(1), np.arange(RATE // 2) / RATE
    notes = [
        sum(np.sin(2 * np.pi * 196 * 2 ** (step / 12) * n * times) / n**2 for n in range(1, 9))
        * np.exp(-5 * times)
        for step in rng.choice([0, 2, 4, 7, 9, 12], 16)
    ]
    for sound in (noise.steady(rng, 8 * RATE), noise.clatter(rng, 8 * RATE), np.concatenate(notes)):
        heard, _ = record([], 8, sounds=[Sound(0, STOVE, sound.astype(np.float32))])
        assert api.diarise(heard[:channels], RATE) == []


def test_a_folder_without_the_model_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"has no onnx/model\.onnx"):
        api.diarise(np.ones((2, RATE)), RATE, settings={"diarisation": {"segmentation_model": str(tmp_path)}})


@pytest.mark.parametrize("cells", [8, 200, 201, 399, 401, 70313])
def test_main_blocks_cover_the_recording_once_and_the_others_bridge_them(cells):
    spans = block_spans(cells, 160)
    main = spans[::2]
    assert [span.start for span in main] + [cells] == [0] + [span.stop for span in main]
    assert all(
        span.start < after.start < span.stop for span, after in zip(spans[1::2], main[1:], strict=True)
    )
    assert max(span.size for span in spans) <= 200


def test_a_large_array_is_heard_through_two_groups_spread_over_it():
    rng = np.random.default_rng(0)
    common = rng.standard_normal(RATE) * np.repeat(rng.uniform(0, 1, 20) ** 3, RATE // 20)
    samples = np.stack([np.roll(common, n) + 0.02 * rng.standard_normal(RATE) for n in range(32)])
    channels, groups = read_groups(ArraySource(samples.astype(np.float32), RATE), Span(0, RATE), Context())
    assert channels == (0, 9, 18, 27) and [group.shape for group in groups] == [(4, RATE)] * 2


def test_the_array_changes_only_for_a_lasting_gain():
    assert clearest_arrays([[1, 0.5], [1, 1.2], [1, 0.5], [0, 1], [0, 1]]) == [0, 0, 0, 1, 1]


def test_cells_with_one_leader_make_a_talker_who_also_talks_where_another_leads():
    leader = np.repeat([0, 1], 10)
    talks = np.array([np.arange(20) < 14, np.arange(20) >= 10])
    odds = 20 * np.stack([talks[leader], leader == leader[:, None]]).astype(np.float32) - 10
    found = sorted(group_cells(odds, np.full((4, 20), 10, np.float32)), key=lambda t: t.leads.argmax())
    assert [(talker.talks > 0.5).tolist() for talker in found] == talks.tolist()


def test_short_pauses_are_bridged_and_doubtful_turns_dropped():
    activity = np.array([0, 1, 1, 0, 1, 1, 0, 0, 0, 0, 0.5, 0.5, 0.5, 0, 0, 0, 1, 1, 1])
    assert list(find_turns(activity, 2.4)) == [(0.13, 0.77), (2.05, 2.4)]


def test_each_turn_names_the_array_of_the_room_in_which_it_is_said(record):
    """The second device stands in the next room, until the talkers go there."""
    script = [(("slt", "rms")[n % 2], 3 * n, (WINDOW, STOVE)[n % 2]) for n in range(13)]
    near, truth = record(script, 40)
    far = noise.background(
        rng := np.random.default_rng(2), ROOM, Acoustics(rng, ROOM, MICROPHONES[::2]), 40 * RATE
    )
    far *= 0.02
    Acoustics(rng, replace(ROOM, t60=0.6), MICROPHONES[::2]).add(far, [Sound(0, DOOR, 0.25 * near[0])])
    is_early = np.arange(40 * RATE) < 20 * RATE
    found = api.diarise({"a": np.where(is_early, near, far), "b": np.where(is_early, far, near)}, RATE)
    assert {segment.reference_array for segment in found if segment.end < 19} == {"a"}
    assert {segment.reference_array for segment in found if segment.start > 21} == {"b"}
    assert der(truth, found).der < 10
