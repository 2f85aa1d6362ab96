"""Finding a close-talk microphone that is filed as channel 0 of an array, as CHiME-3 and 4 file theirs.

Many real arrays also count from 0, so the number alone does not decide.
"""

import re
from itertools import chain

from steps_py.core.audio import Recording, Span
from steps_py.core.devices import split_channel
from steps_py.corpus.model import Corpus

_CHIME4_FILE = re.compile(r"[FM]\d\d_\w{8}_(BUS|CAF|PED|STR|BTH)\.CH0")
_LISTENED_TO, _SECONDS = 5, 60
_SWING_DB = 2.0  # reverberation and noise fill the pauses of a distant microphone, so its level varies less


def _sounds_close(audio: Recording) -> bool:
    from steps_py.frontend.faulty_channels import profile

    half = _SECONDS * audio.rate // 2
    heard = profile(audio, Span(audio.length // 2 - half, audio.length // 2 + half))
    return heard.energy.size > 0 and bool(heard.swing[0] > heard.swing[1:].max() + _SWING_DB)


def leave_out_close_talk(corpus: Corpus) -> None:
    """CHiME-4's files are known by name. Otherwise a few recordings are listened to, and decide for all."""
    suspects = [
        (session, array, audio)
        for session in chain.from_iterable(corpus.sets.values())
        for array, audio in session.arrays.items()
        if len(audio.paths) == audio.channels > 1 and split_channel(audio.paths[0])[1] == 0
    ]
    if not suspects:
        return
    named = all(_CHIME4_FILE.fullmatch(audio.paths[0].stem) for *_, audio in suspects)
    sample = suspects[:: -(-len(suspects) // _LISTENED_TO)]
    if not named and 2 * sum(_sounds_close(audio) for *_, audio in sample) <= len(sample):
        return
    for session, array, audio in suspects:
        session.arrays[array] = audio.only(range(1, audio.channels))
        if named and len(talkers := {segment.speaker for segment in session.transcript}) == 1:
            session.worn.setdefault(talkers.pop(), audio.only([0]))
    why = "is the close-talk microphone" if named else "sounds like a close-talk or a processed channel"
    others = f", and so is CH0 of {len(suspects) - 1:,} more" if len(suspects) > 1 else ""
    corpus.notes.append(f"{suspects[0][2].paths[0].name} {why}: it is left out of its array{others}")
