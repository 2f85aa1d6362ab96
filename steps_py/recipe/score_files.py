"""What `chime5 score` does: one metric, between a reference file and a hypothesis file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.core.wav_scp import read_table
from steps_py.scoring import meeting, wer
from steps_py.scoring.der import DER_COLLAR, SpeakerTime, der
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.regions import Regions, scored_parts, without
from steps_py.scoring.sessions import SessionPair, paired_sessions, warn_of_missing
from steps_py.scoring.timed_wer import timed_wer
from steps_py.segments.formats import Need, format_of, read_segments, session_name
from steps_py.segments.transcripts import ignored_stretches
from steps_py.segments.uem import check_coverage, read_uem

_NEEDS: dict[str, set[Need]] = {
    "wer": {"words"},
    "cpwer": {"words", "speakers"},
    "tcpwer": {"words", "speakers", "times"},
    "orcwer": {"words"},
    "der": {"speakers", "times"},
}
"""What each metric must find in the files."""


class Outcome(NamedTuple):
    line: str
    facts: dict[str, Any]
    """For --json."""


def _word_outcome(name: str, total: wer.Counts, ref: Path, **facts: Any) -> Outcome:
    if total.wer is None:
        raise UserError(f"{ref}: holds no words to score")
    edits = f"{total.insertions} ins, {total.deletions} del, {total.substitutions} sub"
    line = f"%{name} {total.wer:.2f} [ {total.errors} / {total.words}, {edits} ]"
    return Outcome(line, total.as_dict() | facts)


def _der_outcome(total: SpeakerTime, ref: Path, **facts: Any) -> Outcome:
    if total.der is None:
        raise UserError(f"{ref}: holds no speech to score, once collars and unscored parts are left out")
    kinds = f"{total.missed:.2f} missed, {total.false_alarm:.2f} false alarm, {total.confusion:.2f} confusion"
    line = f"%DER {total.der:.2f} [ {total.errors:.2f} / {total.speech:.2f} s, {kinds} ]"
    return Outcome(line, total.as_dict() | facts)


def _score_kaldi_text(ref: Path, hyp: Path, norm: Norm) -> Outcome:
    references, hypotheses = (  # these files give neither speakers nor times
        [Segment("", 0, 0, words, name) for name, words in read_table(path).items()] for path in (ref, hyp)
    )
    total = wer.total(wer.score(references, hypotheses, hyp, norm))
    return _word_outcome("WER", total, ref, utterances=len(references), norm=norm)


def _regions(ref: Path, uem: Path | None, sessions: Sequence[SessionPair]) -> Regions:
    """Those of the UEM file, less the stretches that an STM reference marks as not to be scored."""
    regions = {}
    if uem:
        regions = {session_name(name): intervals for name, intervals in read_uem(uem).items()}
        check_coverage(uem, regions, [session.name for session in sessions])
    gaps = ignored_stretches(ref) if format_of(ref) == "STM" else {}
    return without(regions, {session_name(name): intervals for name, intervals in gaps.items()})


def score_files(
    ref: Path, hyp: Path, metric: str | None, norm: Norm, collar: float | None, uem: Path | None
) -> Outcome:
    formats = {format_of(ref), format_of(hyp)}
    metric = metric or ("der" if "RTTM" in formats else "wer")
    if collar is not None and "times" not in _NEEDS[metric]:
        raise UserError("--collar goes with --metric tcpwer or der")
    if formats == {None} and metric == "wer" and not uem:
        return _score_kaldi_text(ref, hyp, norm)
    if metric not in ("wer", "der"):
        meeting.require_meeteval()

    needs: set[Need] = {*_NEEDS[metric], "times"} if uem else _NEEDS[metric]
    reference, hypothesis = (read_segments(path, needs, norm) for path in (ref, hyp))
    if not reference:
        raise UserError(f"{ref}: holds nothing to score")
    sessions = paired_sessions(reference, hypothesis)
    warn_of_missing(sessions, hyp)
    regions = _regions(ref, uem, sessions)
    facts = {"metric": metric, "sessions": len(sessions)}
    if metric == "der":
        collar = DER_COLLAR if collar is None else collar
        return _der_outcome(der(reference, hypothesis, collar, regions), ref, **facts, collar=collar)

    reference, hypothesis = scored_parts(sessions, regions)
    facts["norm"] = norm
    if metric == "wer":
        return _word_outcome("WER", timed_wer(reference, hypothesis, norm), ref, **facts)
    if metric == "cpwer":
        return _word_outcome("cpWER", meeting.cp_wer(reference, hypothesis, norm), ref, **facts)
    if metric == "tcpwer":
        collar = meeting.TCP_COLLAR if collar is None else collar
        total = meeting.tcp_wer(reference, hypothesis, norm, collar)
        return _word_outcome("tcpWER", total, ref, **facts, collar=collar)
    total, is_exact = meeting.orc_wer(reference, hypothesis, norm)
    return _word_outcome("ORC-WER" if is_exact else "greedy-ORC-WER", total, ref, **facts, exact=is_exact)
