"""Decoding: lattices from any model, then hypotheses for every LM weight and insertion penalty."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from steps_py.asr.kaldi import ivectors
from steps_py.asr.kaldi.alignment import fmllr
from steps_py.asr.kaldi.commands import ExpDir, run_script
from steps_py.asr.kaldi.features import Features, normalised, projected
from steps_py.asr.kaldi.lang import read_symbols
from steps_py.asr.kaldi.lattices import best_paths, read_lattices
from steps_py.asr.kaldi.model import TrainedModel, read_silences
from steps_py.asr.kaldi.settings import DecodeSettings, Search
from steps_py.asr.recogniser import HYPOTHESES, Recogniser
from steps_py.core.artefacts import Artefact, FolderArtefact
from steps_py.core.errors import UserError
from steps_py.core.files import read_text, write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import digest
from steps_py.core.utterances import Utterance, Weights

log = logging.getLogger(__name__)

SCALE = "--acoustic-scale=0.083333"
SILENCE_WEIGHT = 0.01


def _beams(search: Search) -> str:
    return f"{search.options} --allow-partial=true"


def _gmm_script(model: TrainedModel, settings: DecodeSettings) -> str:
    """Like `_chain_script`, it ends in a pipe that gives the lattices."""
    cmvn = model.cmvn
    if model.has("final.mat"):
        features = projected("model/final.mat", "ark:plain.JOB", model.options("splice_opts"), cmvn)
    else:
        features = f"{normalised(cmvn)} | add-deltas {model.options('delta_opts')} ark:- ark:plain.JOB"
    final, first = "model/final.mdl", "model/final.alimdl"
    search = f"gmm-latgen-faster {SCALE} {_beams(settings.gmm)}"
    if not model.is_sat:
        return f"{features}\n{search} {final} graph/HCLG.fst ark:plain.JOB ark:-"
    adapt = partial(fmllr, read_silences(model.graph), SILENCE_WEIGHT, model=final, feats="plain.JOB")
    return f"""
        {features}
        gmm-latgen-faster {SCALE} {_beams(settings.first_pass)} {first} graph/HCLG.fst ark:plain.JOB ark:-
            | lattice-to-post {SCALE} ark:- ark:- | {adapt((first, "plain.JOB"), output="ark:adapted.JOB")}
        {search} --determinize-lattice=false {final} graph/HCLG.fst ark:adapted.JOB ark:states.JOB
        lattice-determinize-pruned {SCALE} --beam=4 ark:states.JOB ark:- | lattice-to-post {SCALE} ark:- ark:-
            | {adapt((final, "adapted.JOB"), output="ark:readapted.JOB")}
        gmm-rescore-lattice {final} ark:states.JOB ark,s,cs:readapted.JOB ark:-
            | lattice-determinize-pruned {SCALE} --beam={settings.gmm.lattice_beam} ark:- ark:-"""


def _chain_script(model: TrainedModel, settings: DecodeSettings, exp: ExpDir) -> str:
    features = normalised(model.cmvn)
    if model.has("online_cmvn"):
        features = f"""apply-cmvn-online {model.cmvn} --spk2utt=ark:data/spk2utt.JOB
            \\ model/global_cmvn.stats ark,s,cs:data/mfcc.JOB ark:-"""
    if model.extractor:
        exp.link(extractor=model.extractor)
        ivectors.extract(exp, "data/spk2utt.JOB")
    return f"""{features}
        | nnet3-latgen-faster --acoustic-scale=1 {_beams(settings.tdnn)} --frames-per-chunk=140
        \\ --frame-subsampling-factor={model.subsampling} {ivectors.OPTIONS if model.extractor else ""}
        \\ model/final.mdl graph/HCLG.fst ark:- ark:-
        | lattice-scale --acoustic-scale=10 ark:- ark:-"""


def _search_grid(grid: list[Weights], lattices: Path, folder: Path, job: int) -> None:
    run_script(folder, f"text.{job}", f"lattice-copy ark:../{lattices.name}/lat.{job} ark,t:lat.{job}")
    with (folder / f"lat.{job}").open(encoding="utf-8") as lines:
        paths = {key: best_paths(rows, grid) for key, rows in read_lattices(lines)}
    write_text(folder / f"paths.{job}", json.dumps(paths))


@dataclass(frozen=True)
class KaldiRecogniser(Recogniser):
    model: TrainedModel
    settings: DecodeSettings
    work: Path
    """The folder for features."""

    @property
    def key(self) -> str:
        return self.model.key

    @property
    def weights(self) -> list[Weights]:
        return list(product(self.settings.lm_weights, self.settings.penalties))

    def declare_decoding(
        self, utterances: Sequence[Utterance], folder: Path, runner: Runner
    ) -> FolderArtefact:
        model, settings = self.model, self.settings
        features = Features(utterances, model.mfcc, self.work)
        searches = [settings.tdnn] if model.is_chain else [settings.gmm, model.is_sat and settings.first_pass]
        key, lattices = digest(model.key, features.key, searches), folder / "lattices"
        part = FolderArtefact(lattices, partial(self._lattices, features, lattices, runner), key, share=True)
        search = partial(self._best_paths, features, lattices, folder / "best", runner)
        return FolderArtefact(
            folder / "best", search, digest(key, self.weights), [part], [HYPOTHESES], share=True
        )

    def _lattices(self, features: Features, folder: Path, runner: Runner) -> None:
        log.info("Decoding %s with %s", folder.parent.name, folder.parents[1].name)
        model, settings = self.model, self.settings
        exp = features.compute(runner).exp_dir(folder, runner, model=model.folder, graph=model.graph)
        script = _chain_script(model, settings, exp) if model.is_chain else _gmm_script(model, settings)
        exp.each(
            "decode",
            f"""{script} | lattice-rmali ark:- counted:lat.JOB
            rm -f plain.JOB adapted.JOB readapted.JOB states.JOB fmllr.JOB""",
        )

    def _best_paths(self, features: Features, lattices: Path, folder: Path, runner: Runner) -> None:
        jobs, search = features.compute(runner).jobs, partial(_search_grid, self.weights, lattices, folder)
        searches = [Artefact(folder / f"paths.{job}", partial(search, job)) for job in jobs]
        runner.build(searches, "best paths", folder / "log")
        words = {n: word for word, n in read_symbols(self.model.graph / "words.txt").items()}
        found = {}
        for job, items in jobs.items():
            paths = json.loads(read_text(folder / f"paths.{job}"))
            if paths.keys() != {item.key for item in items}:
                raise UserError(f"{lattices}/lat.{job} does not hold the utterances that were decoded")
            for item in items:
                found[item.utterance.id] = [" ".join(words[n] for n in path) for path in paths[item.key]]
        if empty := len(features.utterances) - len(found):
            log.warning("%s: %d utterances are silent or shorter than a frame: no words", folder, empty)
        write_text(folder / HYPOTHESES, json.dumps(found))
        ExpDir(folder).remove("lat.*", "paths.*", ".paths.*")
