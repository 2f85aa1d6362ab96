"""From `lhotse:NAME[:DIR]` to a corpus on disk."""

import shutil
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from steps_py.core.errors import UserError, unknown
from steps_py.core.files import gigabytes
from steps_py.core.jobs import progress_bar
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SETS, Corpus
from steps_py.corpus.open_corpora.ami import AMI
from steps_py.corpus.open_corpora.archives import DamagedArchive, is_archive, unpack
from steps_py.corpus.open_corpora.base import Download, OpenCorpus, archive
from steps_py.corpus.open_corpora.download import RemoteFile, bytes_held, described, download
from steps_py.corpus.open_corpora.notsofar import NOTSOFAR1
from steps_py.corpus.read import DOWNLOADS_MARKER, read_corpus

_OPENSLR = "https://www.openslr.org/resources/150"
_TRANSCRIPTS = archive("CHiME6_transcriptions", f"{_OPENSLR}/CHiME6_transcriptions.tar.gz")
_DIPCO = archive("DiPCo", "https://zenodo.org/records/8122551/files/DipCo.tgz")

# Our own reader takes the archives as they unpack. lhotse's recipes need them merged into one tree.
CHIME6 = OpenCorpus(
    "CHiME-6 (Barker et al. 2018, Watanabe et al. 2020)",
    "CC BY-SA 4.0",
    {name: [_TRANSCRIPTS, archive(f"CHiME6_{name}", f"{_OPENSLR}/CHiME6_{name}.tar.gz")] for name in SETS},
    read_corpus,
)
DIPCO = OpenCorpus(
    "DiPCo (Van Segbroeck et al. 2020)",
    "CDLA-Permissive-1.0",
    {"dev": [_DIPCO], "eval": [_DIPCO]},
    read_corpus,
)


CORPORA = {"chime6": CHIME6, "dipco": DIPCO, "ami": AMI, "notsofar1": NOTSOFAR1}
_UNPACKED_RATIO = 1.8  # an allowance: gzip saves well under half of 16-bit audio


@dataclass(frozen=True)
class NamedCorpus:
    corpus: OpenCorpus
    folder: Path
    is_copy: bool
    """Whether the folder is the user's own, which is only ever read."""

    @classmethod
    def parse(cls, text: str, downloads: Path) -> NamedCorpus:
        name, _, copy = text.removeprefix("lhotse:").partition(":")
        if name not in CORPORA:
            others = "For another corpus, run lhotse's recipe and give --corpus the folder of its manifests"
            raise UserError(f"{unknown('corpus', name, CORPORA)} ({others})")
        if copy and not Path(copy).expanduser().is_dir():
            raise UserError(f"{copy}: no such folder")
        folder = Path(copy).expanduser().absolute() if copy else downloads / name
        return cls(CORPORA[name], folder, bool(copy))

    def read(self, imports: Imports) -> Corpus:
        if not self.is_copy and all(self._lacking([name]) for name in self.corpus.sets):
            raise UserError(f"{self.folder} has not been fetched: run from --stage 0")
        return replace(self.corpus.read(self.folder, imports), description=f"{self.corpus.title}.")

    def _lacking(self, sets: Collection[str]) -> list[Download]:
        needed = {part.folder: part for name in sets for part in self.corpus.sets.get(name, [])}
        return [part for folder, part in needed.items() if not (self.folder / folder).is_dir()]

    def _staging(self, part: Download) -> Path:
        """Hidden, so that no reader takes half a set for the whole."""
        return self.folder / ".incomplete" / part.folder

    def fetch(self, sets: Collection[str]) -> None:
        """Fetch what these sets still lack, after saying how large it is and under which licence."""
        if self.is_copy or not (parts := self._lacking(sets)):
            return
        with ThreadPoolExecutor(8) as pool:
            listed = [(part, list(filter(None, pool.map(described, part.files())))) for part in parts]
        files = [file for _, own in listed for file in own]
        total = sum(file.size or 0 for file in files)
        held = sum(bytes_held(file, self._staging(part)) for part, own in listed for file in own)
        packed = sum(file.size or 0 for file in files if is_archive(file.name))
        needed = total - held + _UNPACKED_RATIO * packed
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder.parent / DOWNLOADS_MARKER).touch()
        free = shutil.disk_usage(self.folder).free
        print(f"{self.corpus.title}: licence {self.corpus.licence}")
        size = f"{gigabytes(total)} in {len(files):,} file{'s' * (len(files) != 1)}"
        print(f"fetching {', '.join(sets)} into {self.folder}: {size}", flush=True)
        if needed > free:
            lack = f"that needs about {gigabytes(needed)} more, and {gigabytes(free)} is free"
            raise UserError(f"{self.folder}: {lack}")
        with progress_bar(total=total, initial=held, unit="B", unit_scale=True) as bar:
            for part, own in listed:
                self._fetch(part, own, bar)

    def _fetch(self, part: Download, files: list[RemoteFile], bar: tqdm) -> None:
        staging, whole = self._staging(part), self.folder / part.folder
        bar.set_description(f"fetching {whole.name}")
        paths = [download(file, staging, bar.update) for file in files]
        if not paths:
            raise UserError(f"the server has none of the files of {whole.name}")
        whole.parent.mkdir(parents=True, exist_ok=True)
        if is_archive(paths[0].name):
            bar.set_description(f"unpacking {whole.name}")
            shutil.rmtree(staging / "unpacked", ignore_errors=True)
            try:
                unpack(paths[0], staging / "unpacked")
            except DamagedArchive as error:
                paths[0].unlink()
                raise UserError(f"{error}; run again to fetch it anew") from None
            (staging / "unpacked").rename(whole)
            shutil.rmtree(staging)
        else:
            staging.rename(whole)
