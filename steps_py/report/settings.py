"""What the tables and the report compare and show."""

from pathlib import Path

from pydantic import Field

from steps_py.core.config import Settings, packaged, parse, read_yaml
from steps_py.core.errors import UserError
from steps_py.scoring.normalisers import Norm


class PublishedRow(Settings):
    name: str
    """As the paper calls it."""
    wer: str = Field(pattern=r"^\d+(\.\d+)?$", coerce_numbers_to_str=True)
    """The paper's figure, with as many digits as it prints."""
    frontend: str
    """The front end of ours that stands for it."""
    set: str = "dev"
    """The test set."""
    party: str | None = None
    """Only this party."""
    room: str | None = None
    """Only this room."""
    model: str | None = None
    """The model of ours that stands for it, where that is not the table's."""


class PublishedTable(Settings):
    title: str
    """As shown above the table."""
    model: str
    """The model of ours that stands for the paper's."""
    baseline: tuple[str, str]
    """The model and the front end against which each row is tested."""
    rows: list[PublishedRow] = Field(min_length=1)
    """In the paper's order."""


class Published(Settings):
    """A paper's tables, and which of our systems stands for each row."""

    paper: str | None = None
    """Its name, as it should stand above its tables."""
    measured_on: str
    """The audio from which the paper's figures came."""
    tables: list[PublishedTable]
    """In the paper's order."""


class ScoringSettings(Settings):
    baseline: str = "raw"
    """The front end against which the others are tested. A model that did not decode it uses its first."""
    norm: Norm | None = None
    """The text normaliser: by default kaldi for Kaldi's models, and english or basic for a pretrained one."""
    published: str | None = None
    """A file of published tables to show beside ours, such as egs/chime5/published.yaml."""
    stretch_s: float = Field(30, ge=1)
    """Where segments are not the reference's, intervals and tests resample stretches of this many seconds."""
    seed_spread: float = Field(0, ge=0)
    """No smaller difference, in points, is marked as significant between Kaldi models with one seed each."""
    examples: int = Field(4, ge=0, le=50)
    """How many utterances the report lets you see and hear."""

    def read_published(self) -> Published | None:
        if self.published is None:
            return None
        path = Path(self.published)
        if not path.exists() and packaged(self.published).exists():
            path = packaged(self.published)
        values = read_yaml(path)
        try:
            return parse(Published, values)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
