"""A finished model: ours or one from Kaldi's own recipe, which have the same files."""

import logging
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from steps_py.config import packaged
from steps_py.errors import UserError
from steps_py.files import build, digest, fingerprint, read_text, stamp
from steps_py.jobs import Runner
from steps_py.kaldi.commands import Bench
from steps_py.kaldi.features import Features, Split
from steps_py.kaldi.settings import ExternalModel

log = logging.getLogger(__name__)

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
class Model:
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

    @property
    def key(self) -> str:
        folders = [self.folder, self.graph, *([self.extractor] if self.extractor else [])]
        if (key := stamp(self.folder)) and all(part.parent == self.folder for part in folders[1:]):
            return key
        patterns = ("final.*", "*_opts", "*cmvn*", "frame_subsampling_factor", "HCLG.fst", "words.txt")
        files = {path for folder in folders for p in patterns for path in folder.glob(p) if path.is_file()}
        return digest(sorted(map(fingerprint, files)))


def is_trained(folder: Path) -> bool:
    return stamp(folder / FINAL) is not None


def open_model(source: Path | ExternalModel) -> Model:
    """Find a model's files, and refuse it if any is missing."""
    if isinstance(source, Path):
        if not is_trained(source):
            raise UserError(f"{source}: this model has not been trained; run the stages before")
        source = ExternalModel(folder=source / FINAL)
    folder = source.folder
    if (folder / "format").exists() and read_text(folder / "format").strip() != FORMAT:
        raise UserError(f"{folder}: made by another version of this recipe; train it again")
    chain = (folder / "frame_subsampling_factor").exists()
    usual = packaged("conf/mfcc_hires.conf" if chain else "conf/mfcc.conf")
    model = Model(
        folder,
        source.graph or folder / "graph",
        source.extractor or (folder / "extractor" if (folder / "extractor").is_dir() else None),
        source.mfcc or (folder / "mfcc.conf" if (folder / "mfcc.conf").exists() else usual),
    )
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


def make_graph(bench: Bench, *, chain: bool) -> None:
    """Make `graph` from `lang` and the bench's `tree` and `final.mdl`."""
    (bench.folder / "graph" / "phones").mkdir(parents=True, exist_ok=True)
    bench.run(
        "graph",
        f"""
        fstcomposecontext --context-size={2 if chain else 3} --central-position=1
            \\ --read-disambig-syms=lang/phones/disambig.int graph/ilabels lang/LG.fst
            | fstarcsort --sort_type=ilabel - graph/CLG.fst
        make-h-transducer --disambig-syms-out=graph/disambig.int graph/ilabels tree final.mdl graph/H.fst
        fsttablecompose graph/H.fst graph/CLG.fst | fstdeterminizestar --use-log=true
            | fstrmsymbols graph/disambig.int | fstrmepslocal | fstminimizeencoded
            | add-self-loops --self-loop-scale={1 if chain else 0.1} --reorder=true final.mdl
            | fstconvert --fst_type=const - graph/HCLG.fst
        cp lang/words.txt lang/phones.txt graph
        cp lang/phones/silence.csl graph/phones
        rm graph/ilabels graph/CLG.fst graph/H.fst graph/disambig.int
        """,
        heavy=True,
    )


@dataclass(frozen=True)
class Stage:
    """A part of training, with a subfolder of its own. It reaches the parts before it by their names."""

    name: str
    key: str
    features: Features
    make: Callable[[Bench, Split], None]


def train_model(
    folder: Path, stages: Sequence[Stage], lang: Path, runner: Runner, gather: Callable[[Bench], None]
) -> None:
    """Run the stages, have `gather` put the model's files where decoding reads them, and add a graph."""
    final, links = folder / FINAL, {"lang": lang}
    if stamp(final) == stages[-1].key:
        return
    if earlier := stamp(final):  # it may have taken days, and nothing must decode with it by mistake
        aside = folder / f"{FINAL}.{earlier[:8]}"
        if aside.exists():  # the same model, from an earlier change of settings
            shutil.rmtree(aside)
        final.rename(aside)
        log.info("The model of other settings or inputs is kept as %s", aside)
    if stamp(kept := folder / f"{FINAL}.{stages[-1].key[:8]}") == stages[-1].key:
        log.info("Going back to the model that was kept as %s", kept)
        shutil.rmtree(final, ignore_errors=True)  # one that was never finished
        kept.rename(final)
        return

    def run(stage: Stage) -> None:
        log.info("Training %s", folder / stage.name)
        data = stage.features.compute(runner)
        if not data.jobs:
            raise UserError(f"{folder}: no utterance of the training set holds any sound")
        stage.make(data.bench(folder / stage.name, runner, **links), data)

    def finish() -> None:
        bench = Bench(final, runner)
        bench.link(lang=lang)
        bench.write("format", [FORMAT])
        bench.write("mfcc.conf", stages[-1].features.options)
        gather(bench)
        make_graph(bench, chain=(final / "frame_subsampling_factor").exists())

    for stage in stages:
        build(folder / stage.name, stage.key, partial(run, stage), resume=True)
        links[stage.name] = links["previous"] = folder / stage.name
    build(final, stages[-1].key, finish, resume=True)
