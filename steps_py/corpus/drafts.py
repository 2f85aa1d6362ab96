"""Sessions as the readers of each format describe them, before any audio is opened."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from steps_py.segments.transcripts import Row


@dataclass(frozen=True)
class Device:
    """An array or a worn microphone."""

    sources: list[str]
    """In order of channel, and as in a `wav.scp`: paths, `audio.ark:123`, or commands that end in `|`."""
    channels: list[int] | None = None
    """Which of their channels, counted from 0, if not all."""

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Device:
        return cls([str(path) for path in paths])


@dataclass
class Draft:
    name: str
    rows: list[Row] = field(default_factory=list)
    arrays: dict[str, Device] = field(default_factory=dict)
    worn: dict[str, Device] = field(default_factory=dict)
    """By talker."""


@dataclass
class Listing:
    """The drafts of a whole corpus, by set."""

    sets: dict[str, list[Draft]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    caveats: dict[str, str] = field(default_factory=dict)

    def has_all_files(self) -> bool:
        drafts = (draft for drafts in self.sets.values() for draft in drafts)
        devices = (device for draft in drafts for device in (*draft.arrays.values(), *draft.worn.values()))
        sources = (source for device in devices for source in device.sources)
        return all(source.endswith("|") or Path(source).is_file() for source in sources)


def kept_apart(corpora: Mapping[str, list[Draft]], set_name: str, notes: list[str]) -> list[Draft]:
    """One set's sessions from several corpora. If any share a name, all get their corpus's name in front."""
    names = Counter(draft.name for drafts in corpora.values() for draft in drafts)
    clash = any(count > 1 for count in names.values())
    if len(used := [corpus for corpus, drafts in corpora.items() if drafts]) > 1:
        notes.append(f"{set_name} pools the sessions of several corpora: {', '.join(used)}")
    pairs = [(corpus, draft) for corpus, drafts in corpora.items() for draft in drafts]
    return [replace(d, name=f"{corpus}-{d.name}") if clash and corpus else d for corpus, d in pairs]
