"""The work folder: where things go, and who may write there."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.core.artefacts import STARTED, is_set_aside


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def enhanced_manifests(self) -> Path:
        return self.data / "enhanced_manifests"

    @property
    def exp(self) -> Path:
        return self.root / "exp"

    @property
    def cache(self) -> Path:
        return self.exp / "cache"

    @property
    def features(self) -> Path:
        return self.exp / "features"

    @property
    def diarisation(self) -> Path:
        return self.exp / "diarisation"

    @property
    def clean_up(self) -> Path:
        return self.exp / "clean_up"

    def folders(self) -> list[Path]:
        """The folders of all artefacts, whatever settings they were made with."""
        places = [
            "data/*",
            "data/enhanced_manifests/*",
            "exp/*",
            "exp/diarisation/*",
            "exp/audio/*",
            "exp/features/*",
        ]
        places += ["exp/clean_up/*", "exp/models/*/*", "exp/decode/*/*/*"]
        return sorted(path.parent for place in places for path in self.root.glob(f"{place}/{STARTED}"))

    def unused(self) -> list[Path]:
        """The folders that were set aside, and the features that no other folder has a link to."""
        folders = self.folders()
        linked = {(folder / "data").resolve() for folder in folders if not is_set_aside(folder)}
        features = [f for f in folders if f.parent == self.features and f.resolve() not in linked]
        return [*filter(is_set_aside, folders), *features]
