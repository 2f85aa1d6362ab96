"""A plain folder of recordings with STM or SegLST transcripts."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from unicodedata import normalize

from steps_py.core.audio import Recording
from steps_py.core.devices import SUFFIXES, is_array, label_after, microphone_groups, named_arrays
from steps_py.core.errors import UserError
from steps_py.corpus.assemble import assemble
from steps_py.corpus.drafts import Device, Draft
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SUPPLIED, Corpus
from steps_py.corpus.sets import is_set_word, sets_by_word
from steps_py.segments.complete import as_name
from steps_py.segments.transcripts import Row, ignored_stretches, json_rows, read_json, read_rows

TRANSCRIPTS = (".stm", ".json", ".seglst")
_WORN_LABEL = re.compile(r"headset|lapel|lavalier|close.?talk|worn|(?<![a-z])ihm", re.IGNORECASE)

Labels = dict[Path, str]
"""A recording's files, each with what its name holds besides the recording's."""


def _rows(path: Path, notes: list[str]) -> list[Row]:
    if path.suffix.lower() == ".stm":
        return read_rows(path)
    content = read_json(path)
    if isinstance(content, dict):
        notes.append(f"{path} is not used: a SegLST transcript is a JSON list")
        return []
    return json_rows(path, content)


def _recording_name(label: object) -> str:
    file = Path(normalize("NFC", str(label).strip()))
    return file.stem if file.suffix.lower() in SUFFIXES else file.name


def _ignored(transcripts: Collection[Path]) -> dict[str, list[tuple[float, float]]]:
    marked = (ignored_stretches(path) for path in transcripts if path.suffix.lower() == ".stm")
    return {_recording_name(label): times for stretches in marked for label, times in stretches.items()}


def _by_recording(transcripts: list[Path], notes: list[str]) -> tuple[dict[str, list[Row]], dict[str, Path]]:
    """Each recording's rows, and the transcript that they came from."""
    recordings: dict[str, list[Row]] = defaultdict(list)
    origins: dict[str, Path] = {}
    for path in transcripts:
        for row in _rows(path, notes):
            name = _recording_name(row.get("session_id", path.name.split(".")[0]))
            if origins.setdefault(name, path) != path:
                raise UserError(f"{origins[name]} and {path} both transcribe '{name}'; give --corpus one")
            recordings[name].append(row)
    return recordings, origins


def _sets(root: Path, transcripts: set[Path]) -> dict[Path, str | None]:
    """`train/ref.stm` and `dev.stm` name their sets. Unless several sets are named, everything is dev."""
    words = {}
    for path in transcripts:
        names = [*path.relative_to(root).parent.parts, path.name.split(".")[0]]
        words[path] = next((name.lower() for name in names if is_set_word(name.lower())), "dev")
    sets = sets_by_word(words.values())
    return {path: sets[word] if len(sets) > 1 else "dev" for path, word in words.items()}


def _match_audio(
    root: Path, audio: list[Path], names: Collection[str], notes: list[str]
) -> dict[str, Labels]:
    files: dict[str, Labels] = {name: {} for name in names}
    # Where talk_1 is a recording, talk_2.wav is another, and no channel of talk.
    numbered = {match[1] for name in names if (match := re.fullmatch(r"(.+?)[._ -]+\d+", name))}
    unused = []
    for path in audio:
        stem = normalize("NFC", path.relative_to(root).with_suffix("").as_posix())  # macOS splits accents off
        starts = [0, *(match.end() for match in re.finditer("/", stem))]
        ends = [*(match.start() for match in re.finditer("[._/ -]", stem)), len(stem)]
        name = max((stem[a:b] for a in starts for b in ends if stem[a:b] in files), key=len, default=None)
        label = None if name is None else label_after(name, stem)
        if name is None or label is None or (name in numbered and re.match(r"\d+($|\D)", label)):
            unused.append(path.name)
        else:
            files[name][path] = label
    if unused:
        notes.append(f"{len(unused)} audio files match no transcript and are not used: {unused[0]} ...")
    return files


def _arrays(labels: Labels, imports: Imports, notes: list[str]) -> dict[str, Device]:
    """A recording's arrays. Headsets are left out, and so are lone files beside an array, such as a mix."""
    distant = {path: label for path, label in labels.items() if not _WORN_LABEL.search(label)} or labels
    mono = {path for path in distant if Recording.open([imports.file(str(path), path.name)]).channels == 1}
    groups = microphone_groups(distant, mono)
    arrays = {name: paths for name, paths in groups.items() if is_array(name, paths, mono)}
    if not arrays:  # left.wav and right.wav are an array; talk.wav and talk_b.wav are two versions
        arrays = groups if "" in groups else {"U01": list(distant)}
    used = {path for paths in arrays.values() for path in paths}
    notes += [f"{path.name} is left out: it is no part of an array" for path in labels if path not in used]
    return {name: Device.of(paths) for name, paths in named_arrays(arrays).items()}


def read_folder(root: Path, transcripts: list[Path], audio: list[Path], imports: Imports) -> Corpus:
    corpus = Corpus(SUPPLIED, False, {})
    recordings, origins = _by_recording(transcripts, corpus.notes)
    if not recordings:
        raise UserError(f"{transcripts[0]}: holds no utterances in STM or SegLST form")
    files, set_of = _match_audio(root, audio, recordings, corpus.notes), _sets(root, set(origins.values()))
    corpus.notes.extend(f"{path} is not used: eval is the test set" for path in set_of if not set_of[path])
    ignored = _ignored(set_of)
    for name, rows in sorted(recordings.items()):
        if not (set_name := set_of[origins[name]]):
            continue
        talkers = {as_name(row.get("speaker")) for row in rows}
        # A number after the recording's name is a channel, even where the talkers are numbered too.
        owners = {label: path for path, label in files[name].items() if not label.isdigit()}
        worn = {talker: Device.of([path]) for talker, path in owners.items() if talker in talkers}
        distant = {path: label for path, label in files[name].items() if label not in worn}
        expected = {"U01": Device.of([root / f"{name}.wav"])}
        arrays = _arrays(distant, imports, corpus.notes) if distant else expected
        session = assemble(Draft(as_name(name), rows, arrays, worn), set_name, corpus, imports)
        session.ignored.extend(ignored.get(name, []))
        session.missing.update({talker: [root / f"{name}_{talker}.wav"] for talker in talkers - set(worn)})
    return corpus
