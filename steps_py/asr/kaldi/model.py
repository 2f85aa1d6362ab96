"""A finished model: ours or one from Kaldi's own recipe, which have the same files."""

import re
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


def read_options(path: Path) -> str:
    """A file such as `splice_opts`, which may be absent. Anything but options is refused."""
    words = read_text(path).split() if path.exists() else []
    if odd := [word for word in words if not re.fullmatch(r"--[\w-]+(=[\w.:,+-]+)?", word)]:
        raise UserError(f"{path}: expected options such as --left-context=3, not '{odd[0]}'")
    return " ".join(words)


@dataclass(frozen=True)
class TrainedModel:
    folder: Path
    graph: Path
    extractor: Path | None
    mfcc: Path

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def options(self, name: str) -> str:
        return read_options(self.folder / name)

    @property
    def is_chain(self) -> bool:
        return self.has("frame_subsampling_factor")

    @property
    def is_sat(self) -> bool:
        return self.has("final.alimdl")

    @cached_property
    def key(self) -> str:
        """From the content of the files that decoding and alignment read."""
        folders = [self.folder, self.graph, *([self.extractor] if self.extractor else [])]
        patterns = ("final.*", "*_opts", "*cmvn*", "frame_subsampling_factor", "HCLG.fst", "words.txt")
        files = [path for folder in folders for pattern in patterns for path in sorted(folder.glob(pattern))]
        return digest([(path.name, content(path)) for path in files if path.is_file()])


def open_model(source: Path | ExternalModel) -> TrainedModel:
    """Find a model's files, and refuse it if any is missing. A path is the `final` folder of one of ours."""
    if isinstance(source, Path):
        if not finished_key(source):
            raise UserError(f"{source}: this model has not been trained; run the stages before")
        source = ExternalModel(folder=source)
    folder = source.folder
    if (folder / "format").exists() and read_text(folder / "format").strip() != FORMAT:
        raise UserError(f"{folder}: made by another version of this recipe; train it again")
    chain = (folder / "frame_subsampling_factor").exists()
    usual = packaged("conf/mfcc_hires.conf" if chain else "conf/mfcc.conf")
    extractor = source.extractor or (folder / "extractor" if (folder / "extractor").is_dir() else None)
    mfcc = source.mfcc or (folder / "mfcc.conf" if (folder / "mfcc.conf").exists() else usual)
    model = TrainedModel(folder, source.graph or folder / "graph", extractor, mfcc)
    needed = [folder / "final.mdl", model.graph / "HCLG.fst", model.graph / "words.txt", model.mfcc]
    if model.is_sat:
        needed.append(model.graph / "phones" / "silence.csl")
    if model.extractor:
        needed += [model.extractor / name for name in (*EXTRACTOR_FILES, "splice_opts")]
    elif model.has("final.ie.id"):
        raise UserError(f"{folder}: this model reads i-vectors; name the folder of its extractor")
    for path in needed:
        if not path.is_file():
            raise UserError(f"{path}: no such file, and decoding with the model in {folder} needs it")
    for name in ("cmvn_opts", "splice_opts", "delta_opts"):
        model.options(name)
    return model


def read_silences(folder: Path) -> str:
    """The silence phones of a lang or graph folder, as Kaldi's programs take them."""
    return ":".join(re.findall(r"\d+", read_text(folder / "phones" / "silence.csl")))
