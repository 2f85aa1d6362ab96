"""A plain folder of recordings with STM or SegLST transcripts. It becomes a dev set."""

from collections import defaultdict
from pathlib import Path
from unicodedata import normalize

from steps_py.corpus.devices import SUFFIXES, as_arrays, audio_files, label_after
from steps_py.corpus.entries import as_name
from steps_py.corpus.model import SUPPLIED, Corpus
from steps_py.corpus.parties import assemble
from steps_py.corpus.transcripts import Row, json_rows, read_json, read_rows
from steps_py.errors import UserError

TRANSCRIPTS = (".stm", ".json", ".seglst")


def _rows(path: Path, notes: list[str]) -> list[Row]:
    if path.suffix.lower() == ".stm":
        return read_rows(path)
    content = read_json(path)
    if isinstance(content, dict):
        notes.append(f"{path} is not used: a SegLST transcript is a JSON list")
        return []
    return json_rows(path, content)


def _by_recording(transcripts: list[Path], notes: list[str]) -> dict[str, list[Row]]:
    recordings: dict[str, list[Row]] = defaultdict(list)
    origins: dict[str, Path] = {}
    for path in transcripts:
        for row in _rows(path, notes):
            file = Path(normalize("NFC", str(row.get("session_id", path.name.split(".")[0])).strip()))
            name = file.stem if file.suffix.lower() in SUFFIXES else file.name
            if origins.setdefault(name, path) != path:
                raise UserError(
                    f"{origins[name]} and {path} both transcribe '{name}'; give --corpus one of them"
                )
            recordings[name].append(row)
    return recordings


def read_folder(root: Path, transcripts: list[Path]) -> Corpus:
    corpus = Corpus(SUPPLIED, False, {})
    recordings = _by_recording(transcripts, corpus.notes)
    if not recordings:
        raise UserError(f"{transcripts[0]}: holds no utterances in STM or SegLST form")
    files: dict[str, dict[Path, str]] = {name: {} for name in recordings}
    unused = []
    for path in audio_files(root):
        stem = normalize("NFC", path.relative_to(root).with_suffix("").as_posix())  # macOS splits accents off
        labels = {
            name: label
            for name in recordings
            if name in stem and (label := label_after(name, stem)) is not None
        }
        if labels:
            name = max(labels, key=len)  # talk_2.wav is the recording talk_2 before it is talk's channel 2
            files[name][path] = labels[name]
        else:
            unused.append(path.name)
    if unused:
        corpus.notes.append(
            f"{len(unused)} audio files match no transcript and are not used: {unused[0]} ..."
        )

    corpus.sets["dev"] = []
    for name, rows in sorted(recordings.items()):
        talkers = {as_name(row.get("speaker")) for row in rows}
        # A number after the recording's name is a channel, even where the talkers are numbered too.
        worn = {label: [p] for p, label in files[name].items() if label in talkers and not label.isdigit()}
        distant = {path: label for path, label in files[name].items() if label not in worn}
        arrays = as_arrays(distant) if distant else {"U01": [root / f"{name}.wav"]}
        party = assemble(as_name(name), rows, arrays, worn, True, corpus)
        party.missing.update({talker: [root / f"{name}_{talker}.wav"] for talker in talkers - set(worn)})
        corpus.sets["dev"].append(party)
    return corpus
