"""The migration of work folders of format 1.

There, a receipt held a bare key, and keys stood for audio by its path, size and time of change. The corpus
and the lang folder have the same keys as before. Trained models are given their new keys here, and all
else is made again.
"""

import filecmp
import logging
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from steps_py.asr.kaldi.datadir import TABLES
from steps_py.asr.kaldi.features import VERSION as FEATURES_VERSION
from steps_py.asr.kaldi.features import Features
from steps_py.asr.kaldi.gmm import GmmSize, gmm_features
from steps_py.asr.kaldi.network import network_of
from steps_py.asr.kaldi.phases import Training
from steps_py.asr.kaldi.tdnn import tdnn_features
from steps_py.core import artefacts
from steps_py.core.artefacts import RECEIPT, FolderArtefact, read_receipt, write_receipt
from steps_py.core.files import write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import digest, hash_file
from steps_py.recipe.workspace import Workspace

log = logging.getLogger(__name__)


def upgrade_receipts(space: Workspace) -> None:
    """Add to each receipt the list of the folder's own files, so that the user's can be told from them."""
    if not (marks := space.exp / ".finished").exists():
        return
    log.info("Upgrading the work folder (once)")
    for folder in space.folders():
        key, facts = read_receipt(folder / RECEIPT)
        if key and not facts:
            made = (folder / RECEIPT).stat().st_mtime_ns
            files = {n: path for n, path in artefacts.files_in(folder) if path.stat().st_mtime_ns <= made}
            own = {name: hash_file(files[name]) for name in files if name in TABLES or "wav.scp" not in files}
            write_receipt(folder / RECEIPT, key, {"format": 1, "files": own})
    shutil.rmtree(marks, ignore_errors=True)


def adopt_model(model: FolderArtefact, kind: str, training: Training) -> None:
    """If a model of format 1 was trained from the same inputs and settings, give it the key of `model`."""
    old = _of_format_1(model.path.parent)
    if not old or kind == "tdnnf" or training.repeat or model.found():
        return
    features = tdnn_features(training, training.settings.tdnn) if kind == "tdnn" else [gmm_features(training)]
    for former_key in (_key_by_paths, partial(_key_by_content, training.runner)):
        key = _model_key(training, *map(former_key, features))
        if folder := old.get(key):
            files = read_receipt(folder / RECEIPT)[1]["files"]
            if folder != model.path:
                folder = folder.rename(artefacts.set_aside_as(model.path, model.key))
            write_text(folder / artefacts.STARTED, model.key)
            write_receipt(folder / RECEIPT, model.key, {"former_key": key, "files": files})
            log.info("%s was trained by an earlier version, and is still good", folder)
            return


def _of_format_1(parent: Path, pattern: str = "final*") -> dict[str | None, Path]:
    receipts = {path.parent: read_receipt(path) for path in parent.glob(f"{pattern}/{RECEIPT}")}
    return {key: folder for folder, (key, facts) in receipts.items() if facts.get("format") == 1}


def _key_by_paths(features: Features) -> str | None:
    """The key that these features had, if their audio has been neither moved nor written again."""
    fields = ("id", "speaker", "recording", "path", "channel", "start", "end")
    utterances = [{name: getattr(u, name) for name in fields} | {"text": ""} for u in features.utterances]
    paths = map(Path, sorted({u.path for u in features.utterances}))
    files = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    options = features.options, features.speeds, features.volume_seed, features.multiple
    return digest(FEATURES_VERSION, digest(utterances, files), *options)


def _key_by_content(runner: Runner, features: Features) -> str | None:
    """The key of the old features that equal these, byte for byte."""
    folder = features.compute(runner).folder
    names = [path.name for path in folder.glob("mfcc.*")]
    old = _of_format_1(features.work, "*").items()
    return next((key for key, f in old if filecmp.cmpfiles(folder, f, names, False)[0] == names), None)


def _model_key(training: Training, features: str | None, hires: str | None = None) -> str:
    settings, gmm, tdnn = training.settings, training.settings.gmm, training.settings.tdnn
    texts, lang = [u.text for u in training.utterances], artefacts.finished_key(training.lang)
    aligner = training.aligner and read_receipt(training.aligner.folder / RECEIPT)[1].get("former_key", "")
    if hires:
        beams = gmm.beam, tdnn.lattice_beam
        supervision = digest(features, (aligner, lang, digest(texts), *beams, tdnn.leaves))
        shape = tdnn.phone_lm_states, tdnn.frames_per_job, network_of(tdnn).context
        examples = digest(hires, (supervision, digest(hires, [tdnn.ivector]), *shape))
        return digest(hires, (examples, tdnn.model_dump(exclude={"gpu"})))
    sizes = zip((0, *gmm.leaves), gmm.gaussians, gmm.iterations, strict=True)
    mono, tri1, tri2, tri3 = (GmmSize(*size, gmm.realignments, gmm.beam) for size in sizes)
    first = {"mono": [replace(mono, realignments=0), gmm.mono_utterances, settings.seed], "tri1": [tri1]}
    key = digest(features, texts, lang, aligner)
    phases = [("ali", [gmm.beam])] if training.aligner else first.items()
    for name, arguments in (*phases, ("tri2", [tri2]), ("tri3", [tri3])):
        key = digest(key, name, arguments)
    return key
