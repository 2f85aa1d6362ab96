"""The work folder: where things go, who may write there, and which stages are finished."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import digest, stamp, write_text


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def exp(self) -> Path:
        return self.root / "exp"

    @property
    def cache(self) -> Path:
        return self.exp / "cache"

    def lock(self, descriptor: int, *, shared: bool = False) -> None:
        """Lock exp/.lock, which stays locked until the last process that has it open ends."""
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{self.root}: another run is using this work folder") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        with (self.exp / ".lock").open("a") as file:
            self.lock(file.fileno())
            yield

    def _mark(self, folder: Path) -> Path:
        return self.exp / ".finished" / digest(folder.relative_to(self.root))

    def finish(self, folder: Path, key: str) -> None:
        """Note that `folder`, as it is now, is what the options behind `key` give."""
        assert stamp(folder), f"{folder} was not made by files.build"
        write_text(self._mark(folder), digest(key, stamp(folder)))

    def finished(self, folder: Path, key: str) -> bool:
        mark = self._mark(folder)
        return mark.exists() and mark.read_text() == digest(key, stamp(folder))

    def require(self, folder: Path, key: str, stage: int) -> None:
        if not self.finished(folder, key):
            state = "was made with other options or inputs" if stamp(folder) else "has not been made"
            raise UserError(f"{folder} {state}: run from --stage {stage}")
