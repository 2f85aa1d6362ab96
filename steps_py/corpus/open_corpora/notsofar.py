"""The recorded meetings of NOTSOFAR-1: their arrays and close-talk microphones."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import quote

from steps_py.core.devices import visible_files
from steps_py.core.errors import UserError
from steps_py.corpus.assemble import assemble_all
from steps_py.corpus.drafts import Listing
from steps_py.corpus.from_lhotse import add_set
from steps_py.corpus.imports import Imports
from steps_py.corpus.lhotse_files import Manifest
from steps_py.corpus.model import Corpus
from steps_py.corpus.open_corpora.base import Download, OpenCorpus, quiet_lhotse
from steps_py.corpus.open_corpora.download import RemoteFile, request

_HUB, _DATA_SET = "https://huggingface.co", "datasets/microsoft/NOTSOFAR"
_VERSIONS = {"train": "240825.1_train", "dev": "240825.1_dev1", "eval": "240629.1_eval_small_with_GT"}
_WANTED = re.compile(r"MTG/[^/]+/([^/]+\.json|(mc_[^/]+|close_talk)/[^/]+\.wav)")


def _folder(set_name: str) -> str:
    return f"benchmark-datasets/{set_name}_set/{_VERSIONS[set_name]}"


def _files(set_name: str) -> list[RemoteFile]:
    folder, files = _folder(set_name), []
    page: str | None = f"{_HUB}/api/{_DATA_SET}/tree/main/{folder}?recursive=true"
    while page:
        with request("GET", page) as response:
            items, page = response.json(), response.links.get("next", {}).get("url")
        for item in items:
            name = item["path"].removeprefix(f"{folder}/")
            if item["type"] == "file" and _WANTED.fullmatch(name):
                url = f"{_HUB}/{_DATA_SET}/resolve/main/{quote(item['path'])}"
                files.append(RemoteFile(url, name, item["size"], item["oid"]))
    if not files:
        raise UserError(f"{_HUB}/{_DATA_SET} lists no meetings in {folder}")
    return files


def _list(folders: dict[str, Path]) -> Listing:
    from lhotse.recipes.notsofar1 import process_data

    listing = Listing()
    for name, folder in folders.items():
        manifests = []
        for role in ("mdm", "ihm"):
            with quiet_lhotse():
                cuts = process_data(folder, mic=role, create_word_alignment=False)
            recordings = {cut.recording.id: cut.recording for cut in cuts}
            supervisions = [supervision for cut in cuts for supervision in cut.supervisions]
            manifests.append(Manifest(str(folder), "notsofar1", frozenset([role]), recordings, supervisions))
        add_set(listing, name, manifests)
        listing.caveats[name] = f"Version {folder.parent.name} of the {name} set."
    return listing


def _read(root: Path, imports: Imports) -> Corpus:
    """A copy may hold several versions of a set. Ours is taken, or else the only one with transcripts."""
    files = visible_files(root)
    versions = sorted({path.parents[1] for path in files if path.name == "gt_transcription.json"})
    folders = {}
    for name, ours in _VERSIONS.items():
        own = [folder for folder in versions if folder.parent.parent.name == f"{name}_set"]
        own = [folder for folder in own if folder.parent.name == ours] or own
        if len(own) > 1:
            raise UserError(f"{own[0]} and {own[1]} are both {name} sets, but not {ours}; move one away")
        if own:
            folders[name] = own[0]
    if not folders:
        example = f"{_folder('dev')}/MTG/MTG_30860/gt_transcription.json"
        raise UserError(f"{root}: holds no meetings like {example}")
    return assemble_all(imports.listing(files, "notsofar1", partial(_list, folders)), imports)


NOTSOFAR1 = OpenCorpus(
    "NOTSOFAR-1 (Vinnikov et al. 2024)",
    "CC BY 4.0",
    {name: [Download(_folder(name), partial(_files, name))] for name in _VERSIONS},
    _read,
)
