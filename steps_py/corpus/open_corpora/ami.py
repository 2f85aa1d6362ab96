"""The AMI meeting corpus: its first array and its headsets, in the sets of Kaldi's recipe."""

import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from steps_py.core.devices import visible_files
from steps_py.core.errors import UserError
from steps_py.corpus.assemble import assemble_all
from steps_py.corpus.drafts import Listing
from steps_py.corpus.from_lhotse import add_set
from steps_py.corpus.imports import Imports
from steps_py.corpus.lhotse_files import Manifest
from steps_py.corpus.model import SETS, Corpus
from steps_py.corpus.open_corpora.archives import unpack
from steps_py.corpus.open_corpora.base import Download, OpenCorpus, archive, quiet_lhotse
from steps_py.corpus.open_corpora.download import RemoteFile

_SERVER = "https://groups.inf.ed.ac.uk/ami"
_ANNOTATIONS = "ami_public_manual_1.6.2"
_FIVE_TALKERS = ("EN2001a", "EN2001d", "EN2001e")
_ROLES = {"mdm": re.compile(r"\w+\.Array1-0\d\.wav"), "ihm": re.compile(r"\w+\.Headset-\d\.wav")}


def _meetings(set_name: str) -> list[str]:
    from lhotse.recipes.ami import PARTITIONS

    return PARTITIONS["full-corpus-asr"]["test" if set_name == "eval" else set_name]


def _audio(set_name: str) -> list[RemoteFile]:
    """A few training meetings were recorded without the array."""
    files = []
    for meeting in _meetings(set_name):
        headsets = [f"Headset-{n}" for n in range(5 if meeting in _FIVE_TALKERS else 4)]
        for microphone in (*(f"Array1-0{n}" for n in range(1, 9)), *headsets):
            name = f"{meeting}/audio/{meeting}.{microphone}.wav"
            url = f"{_SERVER}/AMICorpusMirror/amicorpus/{name}"
            files.append(RemoteFile(url, name, optional=set_name == "train"))
    return files


def _recording(meeting: str, paths: list[Path]) -> Any:
    """Channels are numbered as in the files' names, by which the annotations give each talker a headset."""
    import lhotse

    first = lhotse.Recording.from_file(paths[0])
    sources = [lhotse.AudioSource("file", [int(path.stem[-1])], str(path)) for path in paths]
    return lhotse.Recording(meeting, sources, first.sampling_rate, first.num_samples, first.duration)


def _utterances(annotations: Path) -> Any:
    """From the archive, or from its `corpusResources/meetings.xml` where it has been unpacked."""
    from lhotse.recipes.ami import parse_ami_annotations

    if annotations.suffix != ".zip":
        return parse_ami_annotations(annotations.parents[1], normalize="kaldi")
    with TemporaryDirectory() as folder:  # lhotse would unpack it into the user's copy
        unpack(annotations, Path(folder))
        return parse_ami_annotations(Path(folder), normalize="kaldi")


def _manifest(role: str, set_name: str, audio: list[Path], utterances: Any) -> Manifest:
    from lhotse.recipes.ami import prepare_supervision_ihm, prepare_supervision_other

    meetings, files = _meetings(set_name), defaultdict(list)
    for path in audio:
        if _ROLES[role].fullmatch(path.name) and (meeting := path.name.split(".")[0]) in meetings:
            files[meeting].append(path)
    recordings = {meeting: _recording(meeting, paths) for meeting, paths in files.items()}
    prepare = prepare_supervision_ihm if role == "ihm" else prepare_supervision_other
    supervisions = list(prepare(recordings.values(), utterances))
    return Manifest(f"AMI's {set_name} set", "ami", frozenset([role]), recordings, supervisions)


def _list(annotations: Path, audio: list[Path]) -> Listing:
    listing = Listing()
    with quiet_lhotse():
        utterances = _utterances(annotations)
        for name in SETS:
            add_set(listing, name, [_manifest(role, name, audio, utterances) for role in _ROLES])
            if (found := len(listing.sets[name])) < (whole := len(_meetings(name))) and name != "train":
                listing.caveats[name] = f"Only {found} of the {whole} {name} meetings."
    return listing


def _read(root: Path, imports: Imports) -> Corpus:
    files = visible_files(root)
    unpacked = [path for path in files if path.parts[-2:] == ("corpusResources", "meetings.xml")]
    annotations = unpacked + [path for path in files if path.name == f"{_ANNOTATIONS}.zip"]
    audio = [path for path in files if any(pattern.fullmatch(path.name) for pattern in _ROLES.values())]
    if not annotations:
        raise UserError(f"{root}: holds neither {_ANNOTATIONS}.zip nor its content")
    if not any("Array1" in path.name for path in audio):
        raise UserError(f"{root}: holds no audio named like ES2004a.Array1-01.wav")
    if twice := [name for name, count in Counter(path.name for path in audio).items() if count > 1]:
        raise UserError(f"{root}: holds {twice[0]} twice; move one away")
    inputs = [annotations[0], *audio, *(path for path in files if path.parent.name in ("words", "segments"))]
    return assemble_all(imports.listing(inputs, "ami", partial(_list, annotations[0], audio)), imports)


_TRANSCRIPTS = archive(_ANNOTATIONS, f"{_SERVER}/AMICorpusAnnotations/{_ANNOTATIONS}.zip")
AMI = OpenCorpus(
    "AMI (Carletta et al. 2005), on its first array",
    "CC BY 4.0",
    {name: [_TRANSCRIPTS, Download(name, partial(_audio, name))] for name in SETS},
    _read,
)
