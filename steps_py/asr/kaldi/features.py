"""MFCCs of a list of utterances, split into jobs and cached by content."""

import io
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.audio import Samples, to_pcm16
from steps_py.core.errors import UserError
from steps_py.core.files import read_text, write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import digest
from steps_py.core.utterances import RATE, Utterance, audio_key, resample

VERSION = 1
"""Part of every key of the back end. Raise it when the same inputs come to give other results."""
PIECE_SECONDS = 180
JOB_SECONDS = 1800
MAX_JOBS = 64
FRAME, HOP = 400, 160
FRAMES_A_SECOND = RATE // HOP
VOLUMES = (0.125, 2.0)
SPLICE = "--left-context=3 --right-context=3"


@dataclass(frozen=True)
class KaldiUtterance:
    """An utterance at one speed and volume, under the id and the speaker that Kaldi's programs see."""

    piece: int
    """Kaldi's speaker number. Each real speaker is cut into pieces of up to three minutes, at each speed."""
    utterance: Utterance
    speed: float = 1
    volume: float = 1

    @property
    def speaker(self) -> str:
        return f"{self.piece:06d}"

    @property
    def key(self) -> str:
        return f"{self.speaker}-{self.utterance.id}"


def cut_speakers(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Each speaker's utterances, in order of id, in pieces of about equal length within the limit."""
    speakers = defaultdict(list)
    for utterance in sorted(utterances, key=lambda u: u.id):
        speakers[utterance.speaker].append(utterance)
    pieces: list[list[Utterance]] = []
    for spoken in speakers.values():
        left, filled, target = sum(u.end - u.start for u in spoken), math.inf, 0.0
        for utterance in spoken:
            seconds = utterance.end - utterance.start
            if filled >= target or filled + seconds > PIECE_SECONDS:
                pieces.append([])
                filled, target = 0, left / max(1, math.ceil(left / PIECE_SECONDS))
            pieces[-1].append(utterance)
            filled += seconds
            left -= seconds
    return pieces


def _waves(items: list[KaldiUtterance], multiple: int, skipped: int, listing: Path) -> Iterator[bytes]:
    """An archive of the audio. What is silent or shorter than a frame is left out, also of `listing`."""

    def entry(key: str, samples: Samples) -> bytes:
        wave = io.BytesIO()
        soundfile.write(wave, to_pcm16(samples), RATE, format="WAV")
        return f"{key} ".encode() + wave.getvalue()

    kept = []
    for item in items:
        samples = resample(item.utterance.read()[skipped:], RATE * item.speed, RATE)
        frames = 1 + (len(samples) - FRAME) // HOP
        if frames > multiple:
            samples = samples[: len(samples) - frames % multiple * HOP]
        if frames > 0 and to_pcm16(samples).any():
            yield entry(item.key, samples * np.float32(item.volume))
            kept.append(item.key)
    if not kept:  # Kaldi fails on an empty archive; nothing reads this job's features
        yield entry("none", np.zeros(FRAME, np.float32))
    write_text(listing, "".join(f"{key}\n" for key in kept))


def speaker_lines(items: Sequence[KaldiUtterance], most: int | None = None) -> Iterator[str]:
    """Lines of spk2utt; with `most`, of speakers cut further, to that many utterances."""
    for speaker, group in groupby(items, key=lambda item: item.speaker):
        keys = [item.key for item in group]
        for n in range(0, len(keys), most or len(keys)):
            yield " ".join([f"{speaker}-{n:06d}", *keys[n : n + most]] if most else [speaker, *keys])


@dataclass(frozen=True)
class Split:
    """Finished features. The folder has mfcc.JOB, cmvn.JOB, utt2spk.JOB and spk2utt.JOB."""

    folder: Path
    jobs: dict[int, list[KaldiUtterance]]
    frames: dict[str, int]

    @property
    def dim(self) -> int:
        return int(read_text(self.folder / "dim").split()[-1])

    def exp_dir(self, folder: Path, runner: Runner, **links: Path) -> ExpDir:
        """An experiment folder with these jobs, in which the link `data` leads to the features."""
        exp = ExpDir(folder, runner, {job: len(items) for job, items in self.jobs.items()})
        exp.link(data=self.folder, **links)
        return exp


@dataclass(frozen=True)
class Features:
    """Features that are computed when first needed."""

    utterances: Sequence[Utterance]
    config: Path
    work: Path
    speeds: tuple[float, ...] = (1.0,)
    volume_seed: int | None = None
    """If given, each piece gets a random volume."""
    multiple: int = 1
    """Each utterance's end is trimmed to make its number of frames a multiple of this."""
    repeat: int = 0
    """So many samples are skipped at each utterance's start.

    That is enough to set a repeated training on another course where no step has a seed, as in a GMM that
    has an aligner.
    """

    @cached_property
    def options(self) -> list[str]:
        return [text for line in read_text(self.config).splitlines() if (text := line.split("#")[0].strip())]

    @cached_property
    def key(self) -> str:
        audio = audio_key(self.utterances)
        key = digest(VERSION, audio, self.options, self.speeds, self.volume_seed, self.multiple)
        return digest(key, self.repeat) if self.repeat else key

    def _plan(self) -> dict[int, list[KaldiUtterance]]:
        """Deal the pieces out to a number of jobs that follows from the amount of audio alone."""
        if len({u.id for u in self.utterances}) < len(self.utterances):
            raise UserError("two utterances for the recogniser have the same id")
        pieces = [(piece, speed) for piece in cut_speakers(self.utterances) for speed in self.speeds]
        seconds = sum(u.end - u.start for u in self.utterances) * len(self.speeds)
        count = min(MAX_JOBS, 2 * max(1, math.ceil(seconds / JOB_SECONDS / 2)))
        volumes = random.Random(self.volume_seed)
        jobs: dict[int, list[KaldiUtterance]] = defaultdict(list)
        for n, (piece, speed) in enumerate(pieces):
            volume = 1 if self.volume_seed is None else volumes.uniform(*VOLUMES)
            jobs[n % count + 1] += [KaldiUtterance(n, utterance, speed, volume) for utterance in piece]
        return jobs

    def compute(self, runner: Runner) -> Split:
        folder, plan = self.work / self.key, self._plan()

        def collect() -> Split:
            split = Split(folder, {}, {})
            for job, items in plan.items():
                kept = set(read_text(folder / f"kept.{job}").split())
                rows = map(str.split, read_text(folder / f"frames.{job}").splitlines())
                frames = {key: int(length) for key, length in rows if int(length)}
                if lost := kept - frames.keys():
                    raise UserError(f"no features for {min(lost)}; see {folder}/log/mfcc.{job}.log")
                if kept:
                    split.jobs[job] = [item for item in items if item.key in kept]
                    split.frames.update(frames)
            return split

        def make() -> None:
            exp = ExpDir(folder, runner)
            exp.write("mfcc.conf", self.options)
            script = """compute-mfcc-feats --config=mfcc.conf ark:- ark:-
                | copy-feats --compress=true --write-num-frames=ark,t:frames.{0} ark:- ark:mfcc.{0}"""
            feeds = {
                n: partial(_waves, plan[n], self.multiple, self.repeat, folder / f"kept.{n}") for n in plan
            }
            exp.submit(
                "mfcc", [exp.job(f"mfcc.{n}", script.format(n), f) for n, f in feeds.items()], fed=True
            )
            jobs = collect().jobs
            for job, items in jobs.items():
                exp.write(f"utt2spk.{job}", (f"{item.key} {item.speaker}" for item in items))
                exp.write(f"spk2utt.{job}", speaker_lines(items))
            script = "compute-cmvn-stats --spk2utt=ark:spk2utt.JOB ark,s,cs:mfcc.JOB ark:cmvn.JOB"
            exp.parallel("cmvn", dict.fromkeys(jobs, script))
            if jobs:
                exp.run("dim", f"feat-to-dim ark:mfcc.{min(jobs)} dim")

        FolderArtefact(folder, make, self.key).build()
        return collect()


def normalised(options: str = "") -> str:
    """A pipe's start: a job's features, less each speaker's mean."""
    return f"apply-cmvn {options} --utt2spk=ark:data/utt2spk.JOB ark:data/cmvn.JOB ark:data/mfcc.JOB ark:-"


def projected(matrix: str, output: str, splice: str = SPLICE, cmvn: str = "") -> str:
    """The pipe that makes a job's LDA features."""
    return f"{normalised(cmvn)} | splice-feats {splice} ark:- ark:- | transform-feats {matrix} ark:- {output}"
