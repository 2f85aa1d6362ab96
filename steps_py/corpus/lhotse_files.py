"""lhotse's manifest files: what their names say, and loading them."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steps_py.core.errors import UserError
from steps_py.corpus.sets import is_set_word, name_words, set_words, sets_by_word

_KINDS = {"recordings", "supervisions", "cuts", "json", "jsonl", "gz"}
_LHOTSE_ERRORS = (
    KeyError,
    ValueError,
    TypeError,
    AttributeError,
    AssertionError,
    OSError,
    EOFError,
    zlib.error,
)
_WORN_ROLES = {"ihm", "near"}
_ROLES = {"mdm", "sdm", "far", "mix", "bf"} | _WORN_ROLES


@dataclass(frozen=True)
class Manifest:
    """Recordings, and the supervisions that go with them."""

    name: str
    """For messages."""
    corpus: str
    """Sessions of different corpora are never merged, even under the same id."""
    role: frozenset[str]
    """The words of its name that say which microphones it holds, such as `mdm`."""
    recordings: dict[str, Any]
    supervisions: list[Any]

    @property
    def is_worn(self) -> bool:
        return bool(self.role & _WORN_ROLES) and "mix" not in self.role


def is_manifest(path: Path) -> bool:
    return bool(re.search(r"(recordings|supervisions|(?<![a-z])cuts).*\.jsonl?(\.gz)?$", path.name))


def _is_cuts(path: Path) -> bool:
    return "recordings" not in path.name and "supervisions" not in path.name


def _recordings_of(supervisions: Path) -> Path:
    """lhotse's `chime6-mdm-ref_supervisions_dev` goes with `chime6-mdm_recordings_dev`."""
    exact = supervisions.with_name(supervisions.name.replace("supervisions", "recordings"))
    shared = exact.with_name(exact.name.replace("-ref_", "_"))
    return shared if shared.exists() and not exact.exists() else exact


def _supervisions_of(recordings: Path) -> Path:
    exact = recordings.with_name(recordings.name.replace("recordings", "supervisions"))
    with_references = exact.with_name(exact.name.replace("_supervisions", "-ref_supervisions"))
    return with_references if with_references.exists() else exact


def with_partners(paths: Iterable[Path]) -> list[Path]:
    """These manifests, and the recordings or supervisions that go with each, where they exist."""
    found = {file for path in paths for file in (path, _recordings_of(path), _supervisions_of(path))}
    return sorted(path for path in found if path.exists())


def _corpus_of(path: Path, root: Path) -> str:
    """The start of the name, as in `dipco-mdm_...`; or else the folder, as in `dipco/recordings.jsonl`."""

    def says_more(name: str) -> bool:
        return any(word not in _KINDS | _ROLES and not is_set_word(word) for word in name_words(name))

    first = re.split(r"[._-]", path.name)[0]
    return first if says_more(first) else "_".join(filter(says_more, path.relative_to(root).parent.parts))


def _set_word(path: Path) -> str:
    """From the file's name, or else its folder's."""
    words, folder = set_words(path.name), path.parent.name.lower()
    if len(words) > 1:
        raise UserError(f"{path}: its name fits the sets {' and '.join(words)}; rename it")
    return words[0] if words else folder if is_set_word(folder) else "dev"


def by_set(paths: list[Path], root: Path, notes: list[str]) -> dict[str, list[Path]]:
    """The files that hold supervisions. Cuts count only where their corpus and set have no others."""
    corpora: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted({_supervisions_of(path) for path in paths}):
        corpora[_corpus_of(path, root)][_set_word(path)].append(path)
    sets: dict[str, list[Path]] = defaultdict(list)
    for corpus, files in corpora.items():
        # AliMeeting tunes on its Eval set, even where its Test set is not at hand.
        names = sets_by_word([*files, "test"] if corpus == "alimeeting" else files)
        for word, own in files.items():
            if name := names[word]:
                sets[name] += [path for path in own if not _is_cuts(path)] or own
            else:
                notes.append(f"{own[0].name} is not used: eval is the test set")
    return sets


def _items(path: Path, kinds: type | tuple[type, ...]) -> Iterator[Any]:
    """Unlike lhotse's `load_manifest`, it takes blank lines and a byte-order mark, and names the fault."""
    from lhotse.serialization import deserialize_item, open_best

    try:
        with open_best(path.absolute(), "rb") as file:
            lines = (json.loads(line) for line in file if line.strip())
            dicts = lines if ".jsonl" in path.suffixes else json.loads(file.read())
            for item in map(deserialize_item, dicts):
                if not isinstance(item, kinds):
                    raise ValueError(f"it holds a {type(item).__name__}")
                yield item
    except _LHOTSE_ERRORS as error:
        raise UserError(f"{path}: not readable as a lhotse manifest ({error})") from None


def _located(recording: Any, manifest: Path) -> Any:
    """lhotse takes a relative path from the current folder. We also look beside the manifest."""
    for source in recording.sources:
        if (
            source.type == "file"
            and not Path(source.source).exists()
            and (manifest.parent / source.source).exists()
        ):
            source.source = str(manifest.parent / source.source)
    return recording


def load(path: Path, root: Path) -> Manifest:
    """From a file of cuts, or from one of supervisions and its partner."""
    from lhotse import MonoCut, MultiCut, Recording, SupervisionSegment

    if _is_cuts(path):
        cuts = list(_items(path, (MonoCut, MultiCut)))
        if bare := [cut.id for cut in cuts if not cut.has_recording]:
            raise UserError(f"{path}: the cut '{bare[0]}' has features, but no recording")
        recordings = [cut.recording for cut in cuts]
        # Overlapping cuts repeat supervisions, with times from the start of each cut.
        whole = {s.id: s.with_offset(cut.start) for cut in cuts for s in cut.supervisions}
        supervisions = list(whole.values())
    else:
        if not path.exists():
            raise UserError(f"{path}: no such file, but the recordings beside it need their supervisions")
        if not (partner := _recordings_of(path)).exists():
            raise UserError(f"{partner}: no such file, but {path.name} needs it")
        recordings, supervisions = list(_items(partner, Recording)), list(_items(path, SupervisionSegment))
    by_id = {str(recording.id): recording for recording in recordings}
    for supervision in supervisions:
        if str(supervision.recording_id) not in by_id:
            listed = _recordings_of(path).name
            raise UserError(f"{path}: its recording '{supervision.recording_id}' is not in {listed}")
    located = {name: _located(recording, path) for name, recording in by_id.items()}
    role = frozenset(_ROLES.intersection([*name_words(path.name), path.parent.name.lower()]))
    return Manifest(str(path), _corpus_of(path, root), role, located, supervisions)
