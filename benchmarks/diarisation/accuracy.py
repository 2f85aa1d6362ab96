"""DER, the count of talkers, and what found times cost in tcpWER."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.diarisation.parties import Party
from benchmarks.harness import samples
from steps_py import api
from steps_py.core.audio import Span
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import RATE
from steps_py.scoring.der import SpeakerTime, der
from steps_py.scoring.meeting import tcp_wer
from steps_py.scoring.wer import Counts
from steps_py.segments.formats import read_segments

RECOGNISER = "hf:nvidia/parakeet-ctc-0.6b"


@dataclass(frozen=True)
class Result:
    speakers: int
    times: dict[str, SpeakerTime]
    words: dict[str, Counts]


def _speakers(segments: Sequence[Segment]) -> int:
    return len({(segment.session, segment.speaker) for segment in segments})


def _judge(recognised: Sequence[str], party: Party) -> Result:
    audio, truth = party.array.read(Span(0, party.array.length)), party.transcript
    found, on_one_channel = api.diarise(audio, RATE), api.diarise(audio[0], RATE)
    times = {"array": der(truth, found), "one channel": der(truth, on_one_channel)}
    systems = {
        "true times, gss": (truth, "gss"),
        "found times, gss": (found, "gss"),
        "one channel's times, beamformit": (on_one_channel, "beamformit"),
    }
    words = {}
    for name, (segments, frontend) in systems.items() if party.name in recognised else ():
        turns = [(segment.speaker, *segment.time) for segment in segments]
        heard = api.transcribe(audio, RATE, turns, frontend=frontend, asr=RECOGNISER)
        words[name] = tcp_wer(truth, heard.segments)
    result = Result(_speakers(found), times, words)
    print(_row(party.name, [party], [result]), flush=True)
    return result


def _parts(time: SpeakerTime) -> str:
    missed, false, confused = (100 * x / time.speech for x in (time.missed, time.false_alarm, time.confusion))
    return f"{time.der:.1f} (missed {missed:.1f}, false {false:.1f}, confused {confused:.1f})"


def _row(name: str, parties: Sequence[Party], results: Sequence[Result]) -> str:
    right = sum(party.talkers == result.speakers for party, result in zip(parties, results, strict=True))
    times: dict[str, SpeakerTime] = defaultdict(SpeakerTime)
    words: dict[str, Counts] = defaultdict(Counts)
    for result in results:
        times.update({system: times[system] + time for system, time in result.times.items()})
        words.update({system: words[system] + counts for system, counts in result.words.items()})
    cells = [f"{name}: count right in {right} of {len(parties)}"]
    cells += [f"DER, {system} {_parts(time)}" for system, time in times.items()]
    cells += [f"{system} {c.wer:.1f} ({c.errors} of {c.words})" for system, c in words.items()]
    return " | ".join(cells)


def on_parties(parties: Sequence[Party], recognised: Sequence[Party], nj: int) -> None:
    results = Runner(nj).map(partial(_judge, [party.name for party in recognised]), parties)
    for room in dict.fromkeys(party.room for party in parties):
        chosen = [n for n, party in enumerate(parties) if party.room == room]
        print(_row(room, [parties[n] for n in chosen], [results[n] for n in chosen]))
    print(_row("all", parties, results))


def on_ami(data: Path) -> None:
    for folder, reference in (("ami", "ES2004a.stm"), ("ami_turns", "turns.rttm")):
        truth = read_segments(data / folder / reference)
        for is_told in (False, True):
            found = []
            for path in sorted((data / folder).glob("*.flac")):
                speakers = _speakers([segment for segment in truth if segment.session == path.stem])
                segments = api.diarise(samples(path), RATE, speakers if is_told else None)
                found += [replace(segment, session=path.stem) for segment in segments]
            counts = f"{_speakers(found)} of {_speakers(truth)} speakers{', told' if is_told else ''}"
            print(f"{folder}, {counts}: DER {_parts(der(truth, found))}")
