"""Corpora given as Kaldi or ESPnet data dirs. Each recording of `wav.scp` is a session."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from steps_py.core.audio import Recording
from steps_py.core.errors import UserError
from steps_py.core.wav_scp import read_table, read_wav_scp
from steps_py.corpus.drafts import Device, Draft, Listing
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SETS
from steps_py.corpus.sets import is_set_word, set_words, sets_by_word
from steps_py.segments.complete import UNTRANSCRIBED, as_name
from steps_py.segments.transcripts import Row

_CHANNEL_ID = re.compile(r"(.+?)[._-]CH(\d+)((?:[._-].*)?)", re.IGNORECASE)


def data_dirs(files: list[Path]) -> list[Path]:
    """The outermost folders with `wav.scp` and `text`. Deeper ones are `split4/1`, `local/train` or such."""
    folders = [path.parent for path in files if path.name == "wav.scp" and path.with_name("text").is_file()]
    depth = min((len(folder.parts) for folder in folders), default=0)
    return [folder for folder in folders if len(folder.parts) == depth]


def _by_set(folders: list[Path], notes: list[str]) -> dict[str, Path]:
    """Of `dev` and `dev_hires`, the plain name is taken. A single folder whose name says nothing is dev."""
    words = {folder: found[0] for folder in folders if len(found := set_words(folder.name)) == 1}
    if len(folders) == 1 and not words:
        return {"dev": folders[0]}
    sets, chosen = sets_by_word(words.values()), {}
    for name in filter(None, dict.fromkeys(sets.values())):
        own = [folder for folder, word in words.items() if sets[word] == name]
        own = [folder for folder in own if is_set_word(folder.name.lower())] or own
        if len(own) > 1:
            raise UserError(
                f"{own[0]} and {own[1]} could both be the {name} set; give --corpus one of them, "
                "or a folder with links named train, dev and eval"
            )
        chosen[name] = own[0]
    if unused := [folder.name for folder in folders if folder not in chosen.values()]:
        notes.append(f"data dirs that are not used as train, dev or eval: {', '.join(unused)}")
    return chosen


def _segments(folder: Path, recordings: Collection[str]) -> Iterator[tuple[str, str, str, str]]:
    """Each utterance's id, recording, start and end. As in Kaldi, an end of -1 is that of the recording."""
    if not (path := folder / "segments").exists():
        yield from ((name, name, "0", "-1") for name in recordings)
        return
    for name, rest in read_table(path).items():
        if len(fields := rest.split()) != 3:
            raise UserError(f"{path}: '{name}': expected UTTERANCE RECORDING START END")
        if fields[0] not in recordings:
            raise UserError(f"{path}: the recording '{fields[0]}' of '{name}' is not in wav.scp")
        yield name, fields[0], fields[1], fields[2]


def _rows(
    folder: Path, sources: dict[str, list[str]], imports: Imports, listing: Listing
) -> dict[str, list[Row]]:
    texts, rows = read_table(folder / "text"), defaultdict(list)
    speakers = read_table(folder / "utt2spk") if (folder / "utt2spk").exists() else None
    for name, recording, start, end in _segments(folder, sources):
        if name not in texts:
            listing.skipped[UNTRANSCRIBED] += 1
            continue
        if speakers is not None and name not in speakers:
            raise UserError(f"{folder / 'utt2spk'}: lacks the utterance '{name}'")
        if re.fullmatch(r"-1(\.0*)?", end):
            audio = Recording.open([imports.file(sources[recording][0], as_name(recording))])
            end = str(audio.seconds)
        row = {"start_time": start, "end_time": end, "speaker": speakers[name] if speakers else recording}
        rows[recording].append(row | {"words": texts.pop(name), "where": f"{folder}, utterance {name}"})
    if texts:
        raise UserError(f"{folder / 'text'}: '{next(iter(texts))}' has no audio in segments or wav.scp")
    return rows


def _drafts(folder: Path, imports: Imports, listing: Listing) -> Iterator[Draft]:
    """Recordings such as `S02_U01.CH1` and `S02_U01.CH2` are one array, if their transcripts are the same."""
    # Relative paths start from the recipe's folder, which holds data/dev or dump/raw/dev.
    above = [folder, *folder.parents[:3]]
    sources = {entry.id: entry.sources(above) for entry in read_wav_scp(folder / "wav.scp")}
    rows = _rows(folder, sources, imports, listing)
    arrays: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in sources:
        match = _CHANNEL_ID.fullmatch(name)
        arrays[match[1] + match[3] if match else name].append((int(match[2]) if match else -1, name))
    for array, members in sorted(arrays.items()):
        names = [name for _, name in sorted(members)]
        heard = [name for name in names if name in rows]
        transcripts = {tuple(sorted((r["start_time"], r["words"]) for r in rows[name])) for name in heard}
        if len(transcripts) == 1 and min(members)[0] >= 0:
            device = Device([source for name in names for source in sources[name]])
            yield Draft(as_name(array), rows[heard[0]], {"U01": device})
        else:
            yield from (Draft(as_name(name), rows[name], {"U01": Device(sources[name])}) for name in heard)


def list_data_dirs(folders: list[Path], imports: Imports) -> Listing:
    listing = Listing()
    chosen = _by_set(folders, listing.notes)
    listing.sets = {name: list(_drafts(chosen[name], imports, listing)) for name in SETS if name in chosen}
    return listing
