"""The segment: the one type for who speaks when, and for what they say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    """A stretch of a session during which one speaker talks, like a lhotse supervision.

    It holds no audio. A reference transcript, an RTTM file and a recogniser's output are all lists of
    segments; those of an RTTM file have no words.
    """

    speaker: str
    start: float
    end: float
    """In seconds on the transcriber's clock, which is also that of the worn microphones."""
    words: str = ""
    """As they were written or recognised, before any normalisation."""
    id: str = ""
    """The same on every device, and unique in the corpus: `P05_S02-0004060-0004382`."""
    session: str = ""
    array_times: dict[str, tuple[float, float]] | None = None
    """The start and end on the clock of each array that has them. None: all arrays share one clock."""
    reference_array: str | None = None
    """The array on which a segment of a test set is recognised."""
    room: str | None = None
    overlap: float = 0.0
    """The share of its time during which another speaker talks."""

    @property
    def time(self) -> tuple[float, float]:
        return self.start, self.end

    def time_on(self, array: str) -> tuple[float, float] | None:
        return self.time if self.array_times is None else self.array_times.get(array)
