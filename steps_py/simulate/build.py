"""The simulated corpus as an artefact."""

import json
from collections.abc import Collection
from functools import partial
from pathlib import Path

from steps_py.core.artefacts import Artefact, FolderArtefact
from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import content, digest
from steps_py.core.tools import require
from steps_py.simulate.plans import plan_sessions
from steps_py.simulate.settings import SimulationSettings

VERSION = 1
"""Raise it when the same settings begin to give other audio."""
MARKER = "simulation.json"
"""Left in the root of a simulated corpus, to say what it is."""
MARKER_FORMAT = 1
_KEYED_WHEN_SET = ("talkers", "rooms", "measured_rooms")
"""Stored corpora have keys without these settings, so at their defaults they stay out of the key."""


def declare_corpus(
    settings: SimulationSettings, folder: Path, runner: Runner, left_out: Collection[str] = ()
) -> FolderArtefact:
    """The sets that are `left_out` can be added later, and no other set depends on whether they are there."""
    plans = plan_sessions(settings, folder)
    inputs = [path for path in (*settings.turns, settings.steady_noise, settings.clatter) if path]
    inputs += [phrase.path for plan in plans for phrases in plan.phrases for phrase in phrases]
    inputs += [path for room in settings.measured_rooms for path in room.files()]
    for path in inputs:
        if not path.is_file():
            raise UserError(f"{path}: no such file")
    # The key says which input files are given, and holds their content, but not their paths.
    given = {name: True if isinstance(value, Path) else value for name, value in settings}
    given["turns"] = [True] * len(settings.turns)
    given["measured_rooms"] = tuple((len(room.files()), room.arrays) for room in settings.measured_rooms)
    for name in _KEYED_WHEN_SET:
        if given[name] == SimulationSettings.model_fields[name].default:
            del given[name]
    texts = [[[phrase.words for phrase in phrases] for phrases in plan.phrases] for plan in plans]
    wanted = [plan for plan in plans if plan.set not in left_out]

    def make() -> None:
        from steps_py.simulate.session import write_session

        if not settings.speech:
            require("flite")  # installed here, once, before the workers ask for it
        marker = {"format": MARKER_FORMAT, "description": settings.describe()}
        marker["settings"] = settings.model_dump(mode="json")
        write_text(folder / MARKER, json.dumps(marker, indent=2) + "\n")
        sessions = [Artefact(plan.transcript, partial(write_session, plan)) for plan in wanted]
        runner.build(sessions, "simulating sessions", folder / "log")

    key = digest(VERSION, given, texts, [content(path) for path in inputs])
    return FolderArtefact(folder, make, key, needs=[str(p.transcript.relative_to(folder)) for p in wanted])
