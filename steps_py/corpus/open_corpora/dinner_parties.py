"""CHiME-6 and DiPCo, which come in CHiME's layout."""

from pathlib import Path

from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SETS, Corpus
from steps_py.corpus.open_corpora.base import OpenCorpus, archive
from steps_py.corpus.read import read_corpus

_OPENSLR = "https://www.openslr.org/resources/150"
_TRANSCRIPTS = archive("CHiME6_transcriptions", f"{_OPENSLR}/CHiME6_transcriptions.tar.gz")
_DIPCO = archive("DiPCo", "https://zenodo.org/records/8122551/files/DipCo.tgz")


def _read(root: Path, imports: Imports) -> Corpus:
    """Our own reader takes the archives as they unpack. lhotse's recipes need them merged into one tree."""
    return read_corpus(root, imports=imports)


CHIME6 = OpenCorpus(
    "CHiME-6 (Barker et al. 2018, Watanabe et al. 2020)",
    "CC BY-SA 4.0",
    {name: [_TRANSCRIPTS, archive(f"CHiME6_{name}", f"{_OPENSLR}/CHiME6_{name}.tar.gz")] for name in SETS},
    _read,
)
DIPCO = OpenCorpus(
    "DiPCo (Van Segbroeck et al. 2020)", "CDLA-Permissive-1.0", {"dev": [_DIPCO], "eval": [_DIPCO]}, _read
)
