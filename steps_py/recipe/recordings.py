"""Finding a session among the recordings that an RTTM or UEM file names."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from steps_py.core.devices import split_channel
from steps_py.core.errors import UserError
from steps_py.corpus.model import Session
from steps_py.segments.formats import session_name
from steps_py.segments.rttm import recording_named


class Named(NamedTuple):
    recording: str
    array: str | None
    """The array on whose clock its times are; None for the transcriber's."""


def find_recording(session: Session, recordings: Collection[str], path: Path) -> Named | None:
    """`S02` names the session, and `S02_U06` or the name of an array's file names that array.

    `path` is the file that lists `recordings`.
    """
    spellings = {session_name(recording): recording for recording in recordings}
    if found := recording_named(session.name, spellings):
        return Named(spellings[found], None)
    matches = {}
    for array, audio in session.arrays.items():
        names = [f"{session.name}_{array}", session_name(split_channel(audio.paths[0])[0])]
        # A file's name counts only if it holds the session's: every session may have an array.wav.
        for name in (name for name in names if session.name in name):
            if found := recording_named(name, spellings):
                matches[array] = spellings[found]
    if len(matches) > 1:
        first, second, *_ = matches.values()
        raise UserError(f"{path}: '{first}' and '{second}' are both {session.name}; keep one of them")
    return next((Named(recording, array) for array, recording in matches.items()), None)
