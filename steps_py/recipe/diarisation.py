"""One session's diarisation as an artefact. It is given the arrays' audio, and nothing of the transcript."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from steps_py.core.artefacts import FolderArtefact, files_in
from steps_py.core.audio import Source
from steps_py.core.files import write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import content, digest
from steps_py.core.segment import Segment
from steps_py.segments import diariser
from steps_py.segments.diariser.settings import DiarisationSettings
from steps_py.segments.transcripts import read_json
from steps_py.segments.writers import in_session, to_rttm

SEGMENTS = "segments.json"


def _settings_key(settings: DiarisationSettings) -> str:
    """A model in a folder counts by its files, wherever that folder is."""
    values = settings.model_dump(mode="json", include=set(DiarisationSettings.model_fields))
    for model in [name for name in values if name.endswith("_model")]:
        if files := {name: content(path) for name, path in files_in(Path(values[model]))}:
            values[model] = files
    return digest(values)


def declare_diarisation(
    session: str, arrays: Mapping[str, Source], settings: DiarisationSettings, folder: Path, runner: Runner
) -> FolderArtefact:
    """`SEGMENTS` is what later stages read. `speakers.rttm` is for the user, on the first array's clock."""
    first = next(iter(arrays))

    def with_array(segment: Segment) -> Segment:
        """The diariser names no array where there is only one."""
        times = segment.array_times or {first: segment.time}
        return replace(segment, array_times=times, reference_array=segment.reference_array or first)

    def make() -> None:
        print(f"diarising {folder.name} from {', '.join(arrays)}", flush=True)
        segments = [with_array(segment) for segment in diariser.diarise(arrays, settings, runner)]
        write_text(folder / "speakers.rttm", to_rttm(in_session(segments, f"{session}_{first}")))
        write_text(folder / SEGMENTS, json.dumps([asdict(segment) for segment in segments], default=float))

    key = digest(diariser.VERSION, _settings_key(settings), [(name, a.key) for name, a in arrays.items()])
    return FolderArtefact(folder, make, key, needs=[SEGMENTS])


def read_diarisation(folder: Path) -> list[Segment]:
    segments = []
    for row in read_json(folder / SEGMENTS):
        row["array_times"] = {array: tuple(time) for array, time in row["array_times"].items()}
        segments.append(Segment(**row))
    return segments
