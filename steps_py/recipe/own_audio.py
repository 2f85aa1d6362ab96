"""`chime5 enhance`: from what the user named to recordings, guides and output files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from steps_py.audio import Recording, Span, to_samples
from steps_py.corpus.devices import in_numeric_order
from steps_py.corpus.entries import as_name
from steps_py.corpus.imports import Imports, files_behind
from steps_py.corpus.rttm import RttmTurn, read_rttm, recording_named, recording_of, refuse_late, within
from steps_py.corpus.times import time_label
from steps_py.errors import UserError, unknown
from steps_py.frontend.plain import Enhancer
from steps_py.frontend.step import Turn
from steps_py.jobs import Runner
from steps_py.kaldi.wav_scp import WavEntry, archive_entry, read_wav_scp
from steps_py.recipe.own_output import OutputDir, check_files
from steps_py.utterances import Utterance

SUFFIXES = (".wav", ".flac")
"""Of the output."""


@dataclass(frozen=True)
class Request:
    inputs: Sequence[Path]
    output: Path
    rttm: Path | None = None
    arrays: int = 1
    delays: Path | None = None
    run_pipes: bool = False
    shard: slice | None = None
    channels: Sequence[int] | None = None
    """The microphones to use of each array, counted from 1."""

    @property
    def is_batch(self) -> bool:
        return any(path.suffix == ".scp" for path in self.inputs)


@dataclass(frozen=True)
class _Item:
    """One recording."""

    name: str
    arrays: tuple[Recording, ...] = ()
    sources: Sequence[str] = ()
    """What a wav.scp lists. A command or an archive entry has no `arrays` until it is opened."""
    channels: Sequence[int] | None = None
    guide: Sequence[RttmTurn] = ()

    @property
    def files(self) -> list[Path]:
        """That a wav.scp's line reads, whether or not `channels` uses them."""
        return [path for source in self.sources for path in files_behind(source)]

    @contextmanager
    def opened(self) -> Iterator[tuple[Recording, ...]]:
        if self.arrays:
            yield self.arrays
            return
        with TemporaryDirectory() as folder:
            imports = Imports(Path(folder), run_pipes=True)  # `_listed_item` has refused them otherwise
            yield (_open([imports.file(source, self.name) for source in self.sources], self.channels),)


def _open(paths: Sequence[Path], channels: Sequence[int] | None) -> Recording:
    whole = Recording.open(paths)
    return whole if channels is None else whole.only([n - 1 for n in channels])


def _file_name(name: str, origin: Path) -> str:
    if "/" in name or name.startswith("."):
        raise UserError(f"{origin}: '{name}' cannot be part of a file name")
    return as_name(name)


def _listed_item(entry: WavEntry, request: Request) -> _Item:
    name, sources = _file_name(entry.id, request.inputs[0]), entry.sources()
    if entry.is_pipe and not request.run_pipes:
        raise UserError(f"{request.inputs[0]}: {name} is a command; add --run-pipes to run it")
    if entry.is_pipe or any(map(archive_entry, sources)):
        return _Item(name, sources=sources, channels=request.channels)
    return _Item(name, (_open([Path(source) for source in sources], request.channels),), sources)


def _items(request: Request) -> list[_Item]:
    if request.is_batch:
        return [_listed_item(entry, request) for entry in read_wav_scp(request.inputs[0])]
    inputs = request.inputs
    size, rest = divmod(len(inputs), request.arrays)
    if rest:
        raise UserError(f"{len(inputs)} files do not divide into {request.arrays} arrays")
    files = [in_numeric_order(inputs[n : n + size]) for n in range(0, len(inputs), size)]
    arrays = tuple(_open(paths, request.channels) for paths in files)
    for other in arrays:
        if other.rate != arrays[0].rate:
            raise UserError(
                f"{other.paths[0]}: sampled at {other.rate} Hz, {inputs[0]} at {arrays[0].rate} Hz"
            )
    return [_Item(inputs[0].stem, arrays)]


def _guided(items: list[_Item], rttm: Path, request: Request) -> list[_Item]:
    guides, guided = read_rttm(rttm), []
    for item in items:
        found = (
            recording_named(item.name, guides) if request.is_batch else recording_of(request.inputs, guides)
        )
        if found is None:
            raise UserError(f"{rttm}: {unknown('recording', item.name, guides)}")
        for audio in item.arrays[:1]:  # before anything is written
            refuse_late(guides[found], audio.length / audio.rate, item.name)
        turns = [turn._replace(speaker=_file_name(turn.speaker, rttm)) for turn in guides[found]]
        guided.append(
            replace(item, name=item.name if request.is_batch else _file_name(found, rttm), guide=turns)
        )
    return guided


def _turn_id(item: _Item, turn: RttmTurn) -> str:
    return f"{turn.speaker}-{item.name}-{time_label((turn.start, turn.end))}"


def _separate(enhancer: Enhancer, folder: Path, item: _Item) -> list[Utterance]:
    with item.opened() as recordings:
        arrays: Mapping[str, Recording] = {f"{r.paths[0]}": r for r in recordings}
        rate, whole = recordings[0].rate, Span(0, recordings[0].length)
        turns, utterances = {}, {}
        for turn in within(item.guide, whole.stop / rate, item.name):
            name, span = _turn_id(item, turn), Span(to_samples(turn.start, rate), to_samples(turn.end, rate))
            if span.clip(whole).size:
                turns[name] = Turn(name, turn.speaker, dict.fromkeys(arrays, span))
                path, seconds = str(folder / f"{name}.wav"), span.clip(whole).size / rate
                utterances[name] = Utterance(name, turn.speaker, "", name, path, 0, 0.0, seconds)
        enhancer.separate_files(arrays, list(turns.values()), folder)
    return list(utterances.values())


def _enhance(enhancer: Enhancer, folder: Path, item: _Item) -> list[Utterance]:
    if enhancer.chain.separates:
        return _separate(enhancer, folder, item)
    with item.opened() as (recording,):
        enhancer.enhance_file(recording, folder / f"{item.name}.wav")
    return []


def _check(enhancer: Enhancer, request: Request) -> None:
    separates, name, output = enhancer.chain.separates, enhancer.chain.name, request.output
    to_folder = separates or request.is_batch
    faults = {
        f"{name} needs to know who speaks when: give --rttm FILE": separates and not request.rttm,
        f"--rttm and --arrays are for gss, and {name} would ignore them": not separates
        and (request.rttm or request.arrays > 1),
        "give one wav.scp, and no other input": request.is_batch and len(request.inputs) * request.arrays > 1,
        "--shard divides a wav.scp, and none was given": request.shard and not request.is_batch,
        "--delays is for one recording through beamformit or mvdr": request.delays and to_folder,
        f"{output}: must be a folder here": to_folder
        and (output.is_file() or output.suffix.lower() in SUFFIXES),
        f"{output}: must be a file whose name ends in {' or '.join(SUFFIXES)}": not to_folder
        and (output.is_dir() or output.suffix.lower() not in SUFFIXES),
        f"{output}: FLAC holds no floats": output.suffix.lower() == ".flac" and enhancer.subtype == "FLOAT",
    }
    for message, faulty in faults.items():
        if faulty:
            raise UserError(message)


def enhance(enhancer: Enhancer, request: Request) -> None:
    _check(enhancer, request)
    items, folder = _items(request), request.output.absolute()
    if not (request.is_batch or request.rttm):
        check_files(request.output, request.delays, request.inputs)
        enhancer.enhance_file(items[0].arrays[0], request.output, request.delays)
        return
    if request.rttm:
        items = _guided(items, request.rttm, request)
    read = [*request.inputs, *(path for item in items for path in item.files), *filter(None, [request.rttm])]
    if request.shard:
        items, folder = items[request.shard], folder / str(request.shard.start + 1)
    recordings = {_turn_id(item, turn): item.name for item in items for turn in item.guide}
    recordings = recordings or {item.name: item.name for item in items}
    output = OutputDir(folder)
    output.claim(recordings, read)
    if len(items) >= 2 * enhancer.runner.nj:  # a job for each recording then keeps every core busy
        alone = replace(enhancer, runner=Runner())
        made = enhancer.runner.map(partial(_enhance, alone, folder / "wav"), items, "enhancing")
    else:
        made = [_enhance(enhancer, folder / "wav", item) for item in items]
    output.finish(recordings, [utterance for utterances in made for utterance in utterances])
