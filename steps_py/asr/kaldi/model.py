"""A finished model: ours or one from Kaldi's own recipe, which have the same files."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from steps_py.asr.kaldi.settings import ExternalModel
from steps_py.core.artefacts import finished_key
from steps_py.core.config import packaged
from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.keys import content, digest

FORMAT = "1"
FINAL = "final"
"""The subfolder of one of our models that has all that decoding needs."""
EXTRACTOR_FILES = ("final.ie", "final.dubm", "final.mat", "global_cmvn.stats", "online_cmvn.conf")
NO_CMVN = "--norm-means=false --norm-vars=false"
ONLINE_CMVN = "online_cmvn.conf"


def read_options(path: Path, find_config: Callable[[Path], Path] | None = None) -> str:
    """A file such as `splice_opts`, which may be absent. Anything but options is refused.

    With `find_config`, `--config=FILE` gives way to the options in that file, which the others outrank.
    """
    words = re.sub(r"#.*", "", read_text(path)).split() if path.exists() else []
    configs = [word for word in words if word.startswith("--config=")]
    words = [word for word in words if word not in configs]
    odd = [word for word in words if not re.fullmatch(r"--[\w-]+(=[\w.:,+-]+)?", word)]
    if odd := odd + ([] if find_config else configs):
        raise UserError(f"{path}: expected options such as --left-context=3, not '{odd[0]}'")
    included = [read_options(find_config(Path(word.partition("=")[2]))) for word in configs if find_config]
    return " ".join(filter(None, included + words))


def _subsampling(folder: Path) -> int | None:
    """A chain model's frames for each output. Kaldi's `chain2` scripts keep it in init/info.txt."""
    if (path := folder / "frame_subsampling_factor").exists():
        if not (text := read_text(path).strip()).isdecimal():
            raise UserError(f"{path}: expected a number, such as 3")
        return int(text)
    info = read_text(path) if (path := folder / "init/info.txt").exists() else ""
    found = re.search(r"^frame_subsampling_factor\s+(\d+)", info, re.MULTILINE)
    return int(found[1]) if found else None


@dataclass(frozen=True)
class TrainedModel:
    folder: Path
    graph: Path
    extractor: Path | None
    mfcc: Path
    subsampling: int | None
    """None for a GMM."""

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def options(self, name: str) -> str:
        return read_options(self.folder / name, self._find_config)

    def _find_config(self, name: Path) -> Path:
        """A relative path starts at the recipe's folder, above the model. Extractors keep a copy of one."""
        places = [parent / name for parent in (self.folder, *self.folder.absolute().parents)]
        if self.extractor and name.name == ONLINE_CMVN:
            places.append(self.extractor / ONLINE_CMVN)
        if found := next(filter(Path.is_file, places), None):
            return found
        raise UserError(f"{self.folder}: its options name {name}, which is not in it or in a folder above it")

    @property
    def cmvn(self) -> str:
        """The options that normalise its features. Without any, a GMM subtracts means and a network not."""
        if self.has("cmvn_opts") or not self.is_chain:
            return self.options("cmvn_opts")
        return self.options(f"conf/{ONLINE_CMVN}") if self.has("online_cmvn") else NO_CMVN

    @property
    def is_chain(self) -> bool:
        return self.subsampling is not None

    @property
    def is_sat(self) -> bool:
        return self.has("final.alimdl")

    @cached_property
    def key(self) -> str:
        """From the content of the files that decoding and alignment read."""
        folders = [self.folder, self.graph, *([self.extractor] if self.extractor else [])]
        patterns = ("final.*", "*_opts", "*cmvn*", "frame_subsampling_factor", "HCLG.fst", "words.txt")
        files = [path for folder in folders for pattern in patterns for path in sorted(folder.glob(pattern))]
        listed = [(path.name, content(path)) for path in files if path.is_file()]
        own_cmvn = read_text(self.folder / "cmvn_opts").split() if self.has("cmvn_opts") else []
        if self.cmvn.split() == own_cmvn and self.is_chain == self.has("frame_subsampling_factor"):
            return digest(listed)
        return digest(listed, self.cmvn, self.subsampling)  # these came from other files, or by default


def open_model(source: Path | ExternalModel) -> TrainedModel:
    """Find a model's files, and refuse it if any is missing. A path is the `final` folder of one of ours."""
    if isinstance(source, Path):
        if not finished_key(source):
            raise UserError(f"{source}: this model has not been trained; run the stages before")
        source = ExternalModel(folder=source)
    folder = source.folder
    if (folder / "format").exists() and read_text(folder / "format").strip() != FORMAT:
        raise UserError(f"{folder}: made by another version of this recipe; train it again")

    def own(*names: str) -> Path | None:
        """The first name is the one in our models, and the second that in Kaldi's `*_online` folders."""
        return next((folder / name for name in names if (folder / name).exists()), None)

    subsampling = _subsampling(folder)
    usual = packaged("conf/mfcc_hires.conf" if subsampling else "conf/mfcc.conf")
    extractor = source.extractor or own("extractor", "ivector_extractor")
    mfcc = source.mfcc or own("mfcc.conf", "conf/mfcc.conf") or usual
    model = TrainedModel(folder, source.graph or folder / "graph", extractor, mfcc, subsampling)
    _check_files(model)
    _check_parts_match(model)
    return model


def _check_files(model: TrainedModel) -> None:
    folder = model.folder
    needed = [folder / "final.mdl", model.graph / "HCLG.fst", model.graph / "words.txt", model.mfcc]
    if model.is_sat:
        needed.append(model.graph / "phones" / "silence.csl")
    if model.has("online_cmvn"):
        needed.append(folder / "global_cmvn.stats")
    if model.extractor:
        needed += [model.extractor / name for name in (*EXTRACTOR_FILES, "splice_opts")]
    elif model.has("final.ie.id"):
        raise UserError(f"{folder}: this model reads i-vectors; name the folder of its extractor")
    for path in needed:
        if not path.is_file():
            raise UserError(f"{path}: no such file, and decoding with the model in {folder} needs it")
    for name in ("cmvn_opts", "splice_opts", "delta_opts"):
        model.options(name)
    online = read_text(folder / "conf/online.conf") if model.has("conf/online.conf") else ""
    if other := re.search(r"^--(add-pitch=true|feature-type=(?!mfcc)\w+)", online, re.MULTILINE):
        raise UserError(f"{folder}/conf/online.conf: {other[0]} is not supported, only plain MFCCs")


def _check_parts_match(model: TrainedModel) -> None:
    """Another model's graph or extractor would decode without complaint, and give nonsense."""
    both_list_phones = model.has("phones.txt") and (model.graph / "phones.txt").exists()
    if both_list_phones and read_phones(model.folder) != read_phones(model.graph):
        raise UserError(f"{model.graph}: its phones.txt is not that of the model in {model.folder}")
    wanted = read_text(model.folder / "final.ie.id").strip() if model.has("final.ie.id") else ""
    if model.extractor and wanted and wanted != _extractor_id(model.extractor):
        raise UserError(f"{model.extractor}: not the extractor that {model.folder}/final.ie.id names")


def _extractor_id(folder: Path) -> str:
    if (folder / "final.ie.id").exists():
        return read_text(folder / "final.ie.id").strip()
    return hashlib.md5((folder / "final.ie").read_bytes(), usedforsecurity=False).hexdigest()


def read_phones(folder: Path) -> list[list[str]]:
    """The rows of phones.txt, less the disambiguation symbols, which depend on the lexicon."""
    rows = map(str.split, read_text(folder / "phones.txt").splitlines())
    return [row for row in rows if row and not row[0].startswith("#")]


def read_silences(folder: Path) -> str:
    """The silence phones of a lang or graph folder, as Kaldi's programs take them."""
    return ":".join(re.findall(r"\d+", read_text(folder / "phones" / "silence.csl")))
