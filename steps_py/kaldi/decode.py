"""Decoding: lattices from any model, then hypotheses for every LM weight and insertion penalty."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import build, digest, read_text, write_text
from steps_py.jobs import Runner
from steps_py.kaldi import ivectors
from steps_py.kaldi.commands import Bench
from steps_py.kaldi.features import Features, Split, normalised, projected
from steps_py.kaldi.lang import read_symbols
from steps_py.kaldi.lattices import Point, best_paths, read_lattices
from steps_py.kaldi.model import Model, open_model, read_silences
from steps_py.kaldi.settings import DecodeSettings, ExternalModel, KaldiSettings, Search
from steps_py.kaldi.training import fmllr
from steps_py.utterances import Utterance

log = logging.getLogger(__name__)

SCALE = "--acoustic-scale=0.083333"
SILENCE_WEIGHT = 0.01


def _beams(search: Search) -> str:
    return (
        f"--beam={search.beam} --lattice-beam={search.lattice_beam} --max-active={search.max_active} "
        f"--min-active={min(200, search.max_active // 10)} --allow-partial=true"
    )


def _gmm_script(model: Model, settings: DecodeSettings) -> str:
    """Each of these scripts ends in a pipe that gives the lattices."""
    cmvn = model.options("cmvn_opts")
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


def _chain_script(model: Model, settings: DecodeSettings, bench: Bench) -> str:
    cmvn = model.options("cmvn_opts")
    features = normalised(cmvn)
    if model.has("online_cmvn"):
        features = f"""apply-cmvn-online {cmvn} --spk2utt=ark:data/spk2utt.JOB model/global_cmvn.stats
            \\ ark,s,cs:data/mfcc.JOB ark:-"""
    if model.extractor:
        bench.link(extractor=model.extractor)
        ivectors.extract(bench, "data/spk2utt.JOB")
    factor = int(read_text(model.folder / "frame_subsampling_factor"))
    return f"""{features}
        | nnet3-latgen-faster --acoustic-scale=1 {_beams(settings.tdnn)} --frames-per-chunk=140
        \\ --frame-subsampling-factor={factor} {ivectors.OPTIONS if model.extractor else ""}
        \\ model/final.mdl graph/HCLG.fst ark:- ark:-
        | lattice-scale --acoustic-scale=10 ark:- ark:-"""


def _make_lattices(model: Model, data: Split, settings: DecodeSettings, folder: Path, runner: Runner) -> None:
    bench = data.bench(folder, runner, model=model.folder, graph=model.graph)
    script = _chain_script(model, settings, bench) if model.is_chain else _gmm_script(model, settings)
    bench.each(
        "decode",
        f"""{script} | lattice-rmali ark:- counted:lat.JOB
        rm -f plain.JOB adapted.JOB readapted.JOB states.JOB fmllr.JOB""",
    )


def _search_grid(grid: list[Point], lattices: Path, folder: Path, job: int) -> None:
    bench = Bench(folder)
    bench.run(f"text.{job}", f"lattice-copy ark:../{lattices.name}/lat.{job} ark,t:lat.{job}")
    with (folder / f"lat.{job}").open(encoding="utf-8") as lines:
        paths = {key: best_paths(rows, grid) for key, rows in read_lattices(lines)}
    write_text(folder / f"paths.{job}", json.dumps(paths))


def decode(
    model: Path | ExternalModel,
    utterances: Sequence[Utterance],
    settings: KaldiSettings,
    folder: Path,
    work: Path,
    runner: Runner,
) -> dict[Point, dict[str, str]]:
    """The words of every utterance, by LM weight and penalty. One that is silent or too short has none."""
    opened, options = open_model(model), settings.decode
    features = Features(utterances, opened.mfcc, work)
    grid = list(product(options.lm_weights, options.penalties))
    searches = [options.tdnn] if opened.is_chain else [options.gmm, opened.is_sat and options.first_pass]
    key = digest(opened.key, features.key, searches)
    lattices, best = folder / "lattices", folder / "best"

    def make() -> None:
        data = features.compute(runner)
        build(lattices, key, lambda: _make_lattices(opened, data, options, lattices, runner), resume=True)
        runner.map(partial(_search_grid, grid, lattices, best), list(data.jobs), "best paths", best / "log")
        words = {n: word for word, n in read_symbols(opened.graph / "words.txt").items()}
        found = {}
        for job, items in data.jobs.items():
            paths = json.loads(read_text(best / f"paths.{job}"))
            if paths.keys() != {item.key for item in items}:
                raise UserError(f"{lattices}/lat.{job} does not hold the utterances that were decoded")
            for item in items:
                found[item.utterance.id] = [" ".join(words[n] for n in path) for path in paths[item.key]]
        if empty := len(utterances) - len(found):
            log.warning(
                "%s: %d utterances are silent or shorter than a frame, and get no words", folder, empty
            )
        write_text(best / "hypotheses.json", json.dumps(found))
        Bench(best).remove("lat.*", "paths.*")

    build(best, digest(key, grid), make)
    found = json.loads(read_text(best / "hypotheses.json"))
    return {
        point: {u.id: found[u.id][n] if u.id in found else "" for u in utterances}
        for n, point in enumerate(grid)
    }
