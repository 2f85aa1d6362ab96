"""`chime5 enhance`: from what the user named to recordings, guides and output files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from steps_py.core.audio import Recording, Source
from steps_py.core.errors import UserError, unknown
from steps_py.core.files import write_text
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import Utterance
from steps_py.core.wav_scp import WavEntry, archive_entry, read_wav_scp
from steps_py.corpus.imports import Imports, files_behind
from steps_py.frontend.blocks import Enhanced
from steps_py.frontend.chain import Chain
from steps_py.frontend.engine import Engine, Request
from steps_py.frontend.export import export
from steps_py.frontend.step import AnalysingStep
from steps_py.recipe.own_arrays import open_array, open_arrays
from steps_py.recipe.own_output import OutputDir, check_files, file_name
from steps_py.segments.alignment import align
from steps_py.segments.guide import to_guide
from steps_py.segments.rttm import read_rttm, recording_named, recording_of, refuse_late, within
from steps_py.segments.times import time_label

SUFFIXES = (".wav", ".flac")
"""The formats that the command writes."""


@dataclass(frozen=True)
class Arguments:
    """What the command line says."""

    chain: Chain
    inputs: Sequence[Path]
    output: Path
    rttm: Path | None = None
    arrays: int = 1
    delays: Path | None = None
    run_pipes: bool = False
    shard: slice | None = None
    channels: Sequence[int] | None = None
    """The microphones to use of each array, counted from 1."""
    subtype: str = "PCM_16"

    @property
    def is_batch(self) -> bool:
        return any(path.suffix == ".scp" for path in self.inputs)


@dataclass(frozen=True)
class _Item:
    """One recording."""

    name: str
    arrays: Mapping[str, Recording] = field(default_factory=dict)
    sources: Sequence[str] = ()
    """What a wav.scp lists. A command or an archive entry has no `arrays` until it is opened."""
    channels: Sequence[int] | None = None
    guide: Sequence[Segment] = ()

    @property
    def files(self) -> list[Path]:
        """The files that its line of wav.scp reads, whether or not `channels` uses them."""
        return [path for source in self.sources for path in files_behind(source)]

    @contextmanager
    def opened(self) -> Iterator[Mapping[str, Recording]]:
        if self.arrays:
            yield self.arrays
            return
        with TemporaryDirectory() as folder:
            imports = Imports(Path(folder), run_pipes=True)  # `_listed_item` has refused them otherwise
            yield _alone([imports.file(source, self.name) for source in self.sources], self.channels)


def _alone(paths: Sequence[Path], channels: Sequence[int] | None) -> dict[str, Recording]:
    """A wav.scp's entry is one array, with its channels in the order given."""
    audio = open_array(paths, channels)
    return {audio.paths[0].name: audio}


def _first(arrays: Mapping[str, Recording]) -> Recording:
    return next(iter(arrays.values()))


def _listed_item(entry: WavEntry, given: Arguments) -> _Item:
    name, sources = file_name(entry.id, given.inputs[0]), entry.sources()
    if entry.is_pipe and not given.run_pipes:
        raise UserError(f"{given.inputs[0]}: {name} is a command; add --run-pipes to run it")
    if entry.is_pipe or any(map(archive_entry, sources)):
        return _Item(name, sources=sources, channels=given.channels)
    return _Item(name, _alone([Path(source) for source in sources], given.channels), sources)


def _items(given: Arguments) -> list[_Item]:
    if given.is_batch:
        return [_listed_item(entry, given) for entry in read_wav_scp(given.inputs[0])]
    return [_Item(given.inputs[0].stem, open_arrays(given.inputs, given.arrays, given.channels))]


def _guided(items: list[_Item], rttm: Path, given: Arguments) -> list[_Item]:
    guides, guided = read_rttm(rttm), []
    for item in items:
        found = recording_named(item.name, guides) if given.is_batch else recording_of(given.inputs, guides)
        if found is None:
            raise UserError(f"{rttm}: {unknown('recording', item.name, guides)}")
        if item.arrays:  # before anything is written
            refuse_late(guides[found], _first(item.arrays).seconds, item.name)
        name = item.name if given.is_batch else file_name(found, rttm)
        turns = [replace(turn, speaker=file_name(turn.speaker, rttm)) for turn in guides[found]]
        turns = [replace(turn, id=f"{turn.speaker}-{name}-{time_label(turn.time)}") for turn in turns]
        guided.append(replace(item, name=name, guide=turns))
    return guided


def _separate(given: Arguments, engine: Engine, folder: Path, item: _Item) -> list[Utterance]:
    utterances = []
    with item.opened() as recordings:
        seconds, alignment = _first(recordings).seconds, align(recordings, engine.runner)
        arrays = alignment.at_first_rate(recordings)
        guide = [replace(turn, end=min(turn.end, seconds)) for turn in within(item.guide, seconds, item.name)]
        turns = {turn.id: turn for turn in alignment.with_array_times(guide)}
        with engine.run(given.chain, [Request(arrays, to_guide(turns.values(), arrays))]) as result:
            for name, signal in result.outputs[0].items():
                export(signal, path := folder / f"{name}.wav", given.subtype)
                end = signal.length / signal.rate
                utterances.append(Utterance(name, turns[name].speaker, "", name, str(path), 0, 0.0, end))
    return utterances


def _enhance_file(given: Arguments, engine: Engine, recording: Recording, path: Path) -> None:
    name = str(recording.paths[0])
    mixes = any(link.step.beamformer for link in given.chain.links)
    if path.suffix.lower() == ".flac" and recording.channels > 8 and not mixes:
        raise UserError(f"{path}: FLAC holds 8 channels, not {recording.channels}; use .wav")
    with engine.run(given.chain, [Request({name: recording})]) as result:
        export(output := result.outputs[0][name], path, given.subtype)
        if given.delays:
            write_text(given.delays, "".join(line.rstrip("\n") + "\n" for line in _delay_lines(output)))


def _delay_lines(source: Source) -> Iterator[str]:
    """From the last step of the chain that analyses."""
    while isinstance(source, Enhanced):
        if isinstance(source.step, AnalysingStep):
            for index in range(source.analyses.count):
                yield from source.step.delay_lines(source.analysis(index))
            return
        source = source.source


def _enhance(given: Arguments, engine: Engine, folder: Path, item: _Item) -> list[Utterance]:
    if given.chain.separates:
        return _separate(given, engine, folder, item)
    with item.opened() as arrays:
        _enhance_file(given, engine, _first(arrays), folder / f"{item.name}.wav")
    return []


def _check(given: Arguments) -> None:
    separates, name, output = given.chain.separates, given.chain.name, given.output
    analyses = any(isinstance(link.step, AnalysingStep) for link in given.chain.links)
    to_folder = separates or given.is_batch
    faults = {
        f"{name} needs to know who speaks when: give --rttm FILE": separates and not given.rttm,
        f"--rttm and --arrays are for gss, and {name} would ignore them": not separates
        and (given.rttm or given.arrays > 1),
        "give one wav.scp, and no other input": given.is_batch and len(given.inputs) * given.arrays > 1,
        "--shard divides a wav.scp, and none was given": given.shard and not given.is_batch,
        "--delays is for one recording through beamformit or mvdr": given.delays and to_folder,
        f"--delays: no step of {name} estimates delays": given.delays and not analyses,
        f"{output}: must be a folder here": to_folder
        and (output.is_file() or output.suffix.lower() in SUFFIXES),
        f"{output}: must be a file whose name ends in {' or '.join(SUFFIXES)}": not to_folder
        and (output.is_dir() or output.suffix.lower() not in SUFFIXES),
        f"{output}: FLAC holds no floats": output.suffix.lower() == ".flac" and given.subtype == "FLOAT",
    }
    for message, faulty in faults.items():
        if faulty:
            raise UserError(message)


def enhance(given: Arguments, engine: Engine) -> None:
    _check(given)
    items, folder = _items(given), given.output.absolute()
    # Beside the output, since the system's temporary folder may be small, or held in memory.
    engine = replace(engine, scratch=next(path for path in (folder, *folder.parents) if path.is_dir()))
    if not (given.is_batch or given.rttm):
        check_files(given.output, given.delays, given.inputs)
        _enhance_file(given, engine, _first(items[0].arrays), given.output)
        return
    if given.rttm:
        items = _guided(items, given.rttm, given)
    read = [*given.inputs, *(path for item in items for path in item.files), *filter(None, [given.rttm])]
    if given.shard:
        items, folder = items[given.shard], folder / str(given.shard.start + 1)
    recordings = {turn.id: item.name for item in items for turn in item.guide}
    recordings = recordings or {item.name: item.name for item in items}
    output = OutputDir(folder)
    output.claim(recordings, read)
    runner = engine.runner.on(engine.device if any(n.step.uses_device for n in given.chain.links) else "cpu")
    if len(items) >= 2 * runner.nj:  # a job for each recording then keeps every worker busy
        job = partial(_enhance, given, replace(engine, runner=Runner()), folder / "wav")
        made = runner.map(job, items, "enhancing")
    else:
        made = [_enhance(given, engine, folder / "wav", item) for item in items]
    turns = [utterance for utterances in made for utterance in utterances]
    runner.wait_for([Path(turn.path) for turn in turns] or [*map(output.path, recordings)])
    output.finish(recordings, turns)
