"""All that a run has to report, before it takes any one form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from steps_py.report.diarisation import diarisation_table, diarised_sets
from steps_py.report.frontends import Frontend, SweepPoint, frontend_tables
from steps_py.report.published import published_tables
from steps_py.report.settings import Published
from steps_py.report.tables import Table, by_set, main_table, split_tables
from steps_py.report.verdict import verdicts
from steps_py.scoring.comparison import Comparison


@dataclass(frozen=True)
class Contents:
    rows: Sequence[Comparison]
    corpus: str
    """What kind of audio this is, and how its words were counted. Every table carries it."""
    paper: Published | None = None
    frontends: Sequence[Frontend] = ()
    provenance: Mapping[str, str] = field(default_factory=dict)
    """How the run was made, by heading."""

    @cached_property
    def verdicts(self) -> list[str]:
        return verdicts(self.rows)

    def overall(self, *, details: bool = False, cp_wer: bool = True) -> list[Table]:
        """A table for each set. cpWER has a column in those, and with `cp_wer` tables of its own too."""
        groups = [*by_set(self.rows).values(), *by_set([r.cp for r in self.rows if r.cp and cp_wer]).values()]
        return [main_table(group, self.corpus, details=details) for group in groups]

    @cached_property
    def diarisation(self) -> list[Table]:
        return [diarisation_table(diarised, self.corpus) for diarised in diarised_sets(self.rows)]

    @cached_property
    def published(self) -> list[Table]:
        return published_tables(self.paper, self.rows, self.corpus) if self.paper else []

    @cached_property
    def splits(self) -> list[Table]:
        return [table for group in by_set(self.rows).values() for table in split_tables(group, self.corpus)]

    @property
    def descriptions(self) -> list[Table]:
        return frontend_tables(self.frontends)

    @property
    def sweep_points(self) -> dict[str, SweepPoint]:
        return {frontend.name: frontend.point for frontend in self.frontends if frontend.point}
