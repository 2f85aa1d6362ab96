"""What a user waits for in every command but the steps of `enhance`, on a small and a large input.

    python -m benchmarks.features DATA [FEATURE]...

The audio is a party of recorded speech, heard by two arrays. The texts are CHiME-5's dev transcripts.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.sweep import timed
from steps_py import api
from steps_py.core.audio import Samples, Span
from steps_py.core.jobs import Runner
from steps_py.core.utterances import RATE
from steps_py.corpus.model import Session
from steps_py.corpus.read import read_corpus
from steps_py.segments.formats import read_segments
from steps_py.segments.writers import to_rttm, to_stm
from steps_py.simulate.build import declare_corpus
from steps_py.simulate.settings import SimulationSettings

ASR = "hf:nvidia/parakeet-ctc-0.6b"


@dataclass(frozen=True)
class Case:
    """Inputs of one size. Each is made when it is first asked for, before the clock starts."""

    data: Path
    folder: Path
    seconds: int
    utterances: int | None

    @cached_property
    def corpus(self) -> Path:
        sets = {
            "train": {"parties": 0},
            "dev": {"parties": 1, "seconds": self.seconds},
            "eval": {"parties": 0},
        }
        talk = {"speech": self.data / "speech", "turns": [self.data / "transcriptions/dev/S02.json"]}
        settings = SimulationSettings.model_validate(sets | talk | {"rooms": 1, "arrays_per_room": 2})
        declare_corpus(settings, self.folder / "party", Runner()).build()
        return self.folder / "party"

    @cached_property
    def session(self) -> Session:
        return read_corpus(self.corpus).sets["dev"][0]

    def files(self, *arrays: str) -> list[Path]:
        return [path for array in arrays for path in self.session.arrays[array].paths]

    @cached_property
    def samples(self) -> Samples:
        return self.session.arrays["U01"].read(Span(0, self.seconds * RATE))

    @cached_property
    def texts(self) -> Path:
        """Holds `ref` and `hyp` as STM and RTTM. The hypothesis is late, and lacks each third word."""
        paths = sorted(self.data.glob("transcriptions/dev/*.json"))
        said = [segment for path in paths for segment in read_segments(path)]
        said, heard = said[: self.utterances], []
        for segment in said:
            words = " ".join(word for n, word in enumerate(segment.words.split()) if n % 3 != 2)
            heard.append(replace(segment, start=segment.start + 0.3, end=segment.end + 0.3, words=words))
        for name, segments in (("ref", said), ("hyp", heard)):
            (self.folder / f"{name}.stm").write_text(to_stm(segments))
            (self.folder / f"{name}.rttm").write_text(to_rttm(segments))
        return self.folder

    def score(self, metric: str, ending: str = "stm") -> str:
        ref, hyp = (self.texts / f"{name}.{ending}" for name in ("ref", "hyp"))
        return timed("score", "--ref", ref, "--hyp", hyp, "--metric", metric)

    def write(self, *command: object, output: str = "out") -> str:
        return timed(*command, "-o", self.folder / output)

    def run(self, *options: object) -> str:
        where = "--corpus", self.corpus, "--workdir", self.folder / "work"
        return timed(
            "run", *where, "--asr", ASR, "--frontends", "beamformit,gss", "--set", "worn=false", *options
        )

    def call(self, function: Callable[[Samples], object]) -> str:
        """A first call on two seconds pays for the imports and the models."""
        function(self.samples[:, : 2 * RATE])
        began = time.perf_counter()
        function(self.samples)
        return f"{time.perf_counter() - began:.2f} s"


def _separate_fragments(samples: Samples) -> object:
    """Four talkers take turns of 20 ms."""
    turns = [(f"P{n % 4}", n / 50, (n + 1) / 50) for n in range(50 * samples.shape[1] // RATE)]
    return api.separate(samples, RATE, turns)


FEATURES: dict[str, Callable[[Case], str]] = {
    "score cpwer": lambda case: case.score("cpwer"),
    "score tcpwer": lambda case: case.score("tcpwer"),
    "score der": lambda case: case.score("der", "rttm"),
    "measure": lambda case: timed("measure", case.files("U01")[0]),
    "gss, 50 turns a second, API": lambda case: case.call(_separate_fragments),
    "diarise": lambda case: case.write("diarise", *case.files("U01"), output="out.rttm"),
    "diarise, API": lambda case: case.call(lambda x: api.diarise(x, RATE)),
    "diarise, two devices": lambda case: case.write(
        "diarise", *case.files("U01", "U02"), "--arrays", 2, output="two.rttm"
    ),
    "transcribe": lambda case: case.write("transcribe", *case.files("U01"), "--asr", ASR),
    "transcribe, API": lambda case: case.call(lambda x: api.transcribe(x, RATE, asr=ASR)),
    "run, stages 0 and 1": lambda case: case.run("--stop-stage", 1),
    "run, two rows": lambda case: case.run(),
    "run again": lambda case: case.run(),
    "compare": lambda case: timed("compare", 1, 1, "--workdir", case.folder / "work"),
}
"""The last four follow one another in one work folder."""


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("features", nargs=-1, type=click.Choice(list(FEATURES)))
@click.option("--seconds", default=180, help="Of the large recording.")
def main(data: Path, features: Sequence[str], seconds: int) -> None:
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        cases = Case(data, Path(small), 15, 20), Case(data, Path(large), seconds, None)
        click.echo(f"| feature | 15 s, or 20 utterances | {seconds} s, or all of dev |\n|---|---:|---:|")
        for name in features or FEATURES:
            click.echo(f"| {name} | {' | '.join(map(FEATURES[name], cases))} |")


if __name__ == "__main__":
    main()
