"""One session, from its plan to its audio files and transcript."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import signal

from steps_py.core.audio import FULL_SCALE, Samples, Span, to_samples, write_audio
from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.tools import require
from steps_py.core.utterances import RATE
from steps_py.segments.times import format_time
from steps_py.simulate import conversation, noise
from steps_py.simulate.acoustics import Acoustics, Listener, Sound
from steps_py.simulate.clock import DeviceClock
from steps_py.simulate.conversation import Speech, Voice
from steps_py.simulate.flite import VOICES, FliteVoice
from steps_py.simulate.librispeech import RecordedVoice
from steps_py.simulate.measured import MeasuredAcoustics, MeasuredRoom
from steps_py.simulate.plans import SessionPlan
from steps_py.simulate.room import ARRAYS, Points, Room, Walk, walks

ARRAY_GAIN, WORN_GAIN = 0.015, 0.05
"""From a talker's unit power to the files' scale."""
DOOR_GAIN, OPEN_PLAN_GAIN = 0.25, 0.5
WORN_OFFSET = 0.01
"""The worn devices are cut with the transcriber's times, so their clocks stay this close to those."""
PAUSE = RATE // 2
"""Nobody talks for this long at each end of a visit."""
STEP, FADE = 3 * RATE // 2, RATE // 50
"""A talker's position is renewed at least every `STEP` samples, with a cross-fade."""


@dataclass(frozen=True)
class Visit:
    """The part of a session that is spent in one room. Its times count from `span.start`."""

    room: Room | MeasuredRoom
    span: Span
    speeches: list[Speech]
    sounds: list[Sound]
    acoustics: dict[str, Listener]
    heard: dict[str, Samples]
    """By each of the room's arrays, without the background."""

    @property
    def reference(self) -> str:
        return ARRAYS[self.room.name][0]


def _rng(plan: SessionPlan, *purpose: object) -> np.random.Generator:
    """A stream for each purpose, so that changing one setting leaves the rest of the session as it was."""
    stream = zlib.crc32(f"{plan.set} {plan.index} {purpose}".encode())
    return np.random.default_rng([plan.settings.seed, stream])


def _voices(plan: SessionPlan) -> Sequence[Voice]:
    if plan.phrases:
        return [RecordedVoice(phrases) for phrases in plan.phrases]
    require("flite")
    voices = []
    for talker in range(len(plan.talkers)):
        used_before, index = divmod(talker, len(VOICES))
        voice, n = list(VOICES)[index], 100 * plan.settings.seed + plan.number + 75 * used_before
        voices.append(FliteVoice.nth(voice, n, plan.set, _rng(plan, voice + "+" * used_before)))
    return voices


def moving_sounds(speech: Speech, walk: Walk) -> Iterator[Sound]:
    """An utterance in pieces, each from where the talker then is."""
    length = len(speech.samples)
    edges = np.linspace(0, length, -(-length // STEP) + 1).astype(int).tolist()
    ramp = (np.arange(FADE, dtype=np.float32) + 0.5) / FADE
    for start, stop in pairwise(edges):
        piece = speech.samples[start : stop + FADE].copy()
        if start > 0:
            piece[:FADE] *= ramp
        if stop < length:
            piece[-FADE:] *= 1 - ramp
        yield Sound(speech.start + start, walk.at((speech.start + (start + stop) / 2) / RATE), piece)


def _noises(
    plan: SessionPlan, room: Room | MeasuredRoom, taken: list[Points], length: int
) -> Iterator[Sound]:
    rng, settings = _rng(plan, room.name, "noise"), plan.settings
    gain = np.float32(10 ** (-rng.uniform(*settings.snr) / 20) / np.sqrt(2))
    for path, synthetic in ((settings.steady_noise, noise.steady), (settings.clatter, noise.clatter)):
        position = room.spot(rng, taken) * (1, 1, 0.6)
        samples = noise.recorded(rng, length, path) if path else synthetic(rng, length)
        yield Sound(0, position, gain * samples)


def _room(plan: SessionPlan, part: int) -> Room | MeasuredRoom:
    settings, name = plan.settings, list(ARRAYS)[part]
    if measured := settings.measured_rooms:
        return MeasuredRoom.read(name, measured[(plan.number * settings.rooms + part) % len(measured)])
    # One room from each third of the range, so that even a single session has dry and lively rooms.
    rng = _rng(plan, "t60")
    t60s = np.interp(rng.permutation(3) + rng.uniform(size=3), (0, 3), settings.t60)
    return Room.draw(_rng(plan, name), name, float(t60s[part]), settings.arrays_per_room)


def visit_room(plan: SessionPlan, voices: Sequence[Voice], room: Room | MeasuredRoom, span: Span) -> Visit:
    settings, name, talkers = plan.settings, room.name, len(plan.talkers)
    levels = _rng(plan, "levels").uniform(-2, 2, talkers).tolist()
    rng, talk = _rng(plan, name, "turns"), span.size - 2 * PAUSE
    if settings.turns:
        model = conversation.read_turns(settings.turns[plan.number % len(settings.turns)])
        turns = conversation.copied_turns(rng, talk / RATE, model, list(ARRAYS).index(name))
    else:
        turns = conversation.synthetic_turns(rng, talk / RATE, settings.overlap)
    said = conversation.converse(rng, conversation.dealt_out(rng, turns, talkers), voices, levels, talk)
    speeches = [speech._replace(start=speech.start + PAUSE) for speech in said]

    rng = _rng(plan, name, "walks")
    acoustics: dict[str, Listener]
    if isinstance(room, Room):
        ways = walks(rng, room, talkers, span.size / RATE, settings.move_seconds, settings.sway)
        acoustics = {a: Acoustics(_rng(plan, a), room, points) for a, points in room.arrays.items()}
        channels, taken = {array: len(points) for array, points in room.arrays.items()}, []
    else:
        ways = room.walks(rng, talkers, span.size / RATE, settings.move_seconds)
        acoustics = {array: MeasuredAcoustics(responses) for array, responses in room.arrays.items()}
        channels = {array: responses.shape[1] for array, responses in room.arrays.items()}
        taken = [way.at(0) for way in ways]
    sounds = [
        sound._replace(directivity=settings.directivity, talker=speech.talker)
        for speech in speeches
        for sound in moving_sounds(speech, ways[speech.talker])
    ]
    sounds += _noises(plan, room, taken, span.size)
    heard = {array: np.zeros((count, span.size), np.float32) for array, count in channels.items()}
    for array in room.arrays:
        acoustics[array].add(heard[array], sounds)
    return Visit(room, span, speeches, sounds, acoustics, heard)


def visit_rooms(plan: SessionPlan) -> Iterator[Visit]:
    voices, rooms = _voices(plan), plan.settings.rooms
    length = to_samples(getattr(plan.settings, plan.set).seconds, RATE)
    for part in range(rooms):
        span = Span(length * part // rooms, length * (part + 1) // rooms)
        yield visit_room(plan, voices, _room(plan, part), span)


def _level(samples: Samples, gain: float) -> np.float32:
    """`gain`, or less if that would clip."""
    return np.float32(min(gain, 0.9 * FULL_SCALE / max(float(samples.max()), -float(samples.min()), 1e-9)))


def _array_sound(plan: SessionPlan, visits: list[Visit], home: Visit, array: str, lead: int) -> Samples:
    """An array hears the session in its own room, and more faintly from the others."""
    acoustics = home.acoustics[array]
    sound = noise.background(
        _rng(plan, array, "background"), home.room, acoustics, lead + visits[-1].span.stop
    )
    session = sound[:, lead:]
    session[:, slice(*home.span)] += home.heard[array]
    muffle = (DOOR_GAIN * np.array([0.25, 0.5, 0.25])).astype(np.float32)
    for visit in visits:
        if visit is home:
            continue
        if plan.settings.open_plan and isinstance(home.room, Room) and isinstance(visit.room, Room):
            scale, gain = home.room.size / visit.room.size, np.float32(OPEN_PLAN_GAIN)
            start = visit.span.start
            moved = (Sound(start + s.start, s.position * scale, s.samples * gain) for s in visit.sounds)
            acoustics.add(session, moved)
        else:
            leak = signal.convolve(visit.heard[visit.reference][0], muffle, "same", "direct")
            acoustics.add(session, [Sound(visit.span.start, home.room.door, leak)])
    return sound


def _worn_sound(plan: SessionPlan, visits: list[Visit], talker: int, lead: int) -> Samples:
    """The wearer's dry voice at both ears, over the room as two microphones of its array hear it."""
    sound = np.zeros((2, lead + visits[-1].span.stop), np.float32)
    ears = _rng(plan, "ears", talker).uniform(0.85, 1.15, (2, 1)).astype(np.float32)
    for visit in visits:
        stretch, room = sound[:, lead:][:, slice(*visit.span)], visit.heard[visit.reference][[0, -1]]
        response = visit.acoustics[visit.reference].response(visit.room.middle, plan.settings.directivity)
        talker_power = np.square(response[0]).sum()
        stretch += room * np.float32(10 ** (-plan.settings.crosstalk / 20) / np.sqrt(talker_power))
        for speech in visit.speeches:
            if speech.talker == talker:
                stretch[:, speech.start : speech.start + len(speech.samples)] += ears * speech.samples
    return sound


def _transcript(plan: SessionPlan, visits: list[Visit], clocks: dict[str, DeviceClock]) -> str:
    rows = []
    for visit in visits:
        place = {} if plan.set == "train" else {"ref": visit.reference, "location": visit.room.name}
        for speech in visit.speeches:
            start = (visit.span.start + speech.start) / RATE
            times = {
                key: {device: format_time(clock.time(time)) for device, clock in clocks.items()}
                for key, time in (("end_time", start + len(speech.samples) / RATE), ("start_time", start))
            }
            said = {"words": speech.words, "speaker": plan.talkers[speech.talker]}
            rows.append({**times, **said, **place, "session_id": plan.name})
    if not rows:
        raise UserError(f"nothing that the talkers can say fits into {plan.name}; raise {plan.set}.seconds")
    return json.dumps(rows, indent=4) + "\n"


def write_session(plan: SessionPlan) -> None:
    settings, folder = plan.settings, plan.root / "audio" / plan.set
    seconds = getattr(settings, plan.set).seconds
    visits = list(visit_rooms(plan))
    clocks = {"original": DeviceClock(0)}
    faults = settings.clock_offset, settings.clock_drift, settings.drops_per_minute
    for array, home in sorted({array: visit for visit in visits for array in visit.heard}.items()):
        clock = clocks[array] = DeviceClock.draw(_rng(plan, array, "clock"), seconds, *faults)
        sound = _array_sound(plan, visits, home, array, clock.lead)
        gain = _level(sound, ARRAY_GAIN)
        for n, channel in enumerate(sound, 1):
            write_audio(folder / f"{plan.name}_{array}.CH{n}.wav", [clock.record(channel * gain)[None]], RATE)
    for talker, name in enumerate(plan.talkers):
        clock = clocks[name] = DeviceClock.draw(_rng(plan, talker, "clock"), seconds, WORN_OFFSET)
        sound = _worn_sound(plan, visits, talker, clock.lead)
        write_audio(folder / f"{plan.name}_{name}.wav", [sound * _level(sound, WORN_GAIN)], RATE, 2)
    write_text(plan.transcript, _transcript(plan, visits, clocks))
