"""The whole experiment, from its inputs to its tables and figures."""

import json
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from steps_py.core.artefacts import FolderArtefact
from steps_py.core.files import lock, write_results
from steps_py.core.jobs import Runner
from steps_py.core.keys import content, digest
from steps_py.core.tools import require
from steps_py.report.markdown import markdown_table
from steps_py.reverb_nmf import material
from steps_py.reverb_nmf.figures import figures
from steps_py.reverb_nmf.material import NOISES, Noise
from steps_py.reverb_nmf.tables import LEGEND, records, tables
from steps_py.reverb_nmf.trials import Trials

FORMAT = 1
_BUILT_IN_NOISES = {"steady": "a simulated fan", "unsteady": "simulated clatter over a quieter fan"}


@dataclass(frozen=True)
class ReverbExperiment:
    speech: Path | None
    responses: tuple[Path, ...]
    noises: dict[str, Path | None]
    """By the names in `NOISES`."""
    speakers: int = 16
    snrs: tuple[float, ...] = (10, 20)
    tuning: bool = False

    def run(self, output: Path, runner: Runner) -> str:
        """Write RESULTS.md, results.json and the figures, and return the tables."""
        speakers = material.find_speakers(self.speech, self.speakers, self.tuning)
        paths = material.find_responses(self.responses)
        noises = {kind: Noise.load(kind, self.noises[kind], self.tuning) for kind in NOISES}
        trials = Trials(output.resolve() / "work", material.load_responses(paths), noises, self.snrs)
        inputs = [*paths, *self.noises.values(), *(path for speaker in speakers for path in speaker.files)]
        key = digest(FORMAT, self.tuning, [path and content(path) for path in inputs])
        if self.speech is None:
            require("flite")

        def save_responses() -> None:
            for index, response in enumerate(trials.responses):
                material.save_response(trials.response_path(index), response)

        output.mkdir(parents=True, exist_ok=True)
        with (output / ".lock").open("a") as file:
            lock(file.fileno(), output)
            FolderArtefact(trials.folder, save_responses, key).build()
            for kind, noise in noises.items():
                trials.learn("noise", kind, [noise.training])
            runner.build(list(map(trials.declare_scores, speakers)), "speakers", trials.folder / "log")
            return self._publish(trials, speakers, paths, output)

    def _publish(
        self, trials: Trials, speakers: list[material.Speaker], paths: list[Path], output: Path
    ) -> str:
        scores, names = trials.scores(speakers), [speaker.name for speaker in speakers]
        noises = {kind: path.name if path else _BUILT_IN_NOISES[kind] for kind, path in self.noises.items()}
        synthetic = f"{len(names)} synthetic voices (flite)"
        voices = f"the speakers {', '.join(names)}" if self.speech else synthetic
        rooms = ", ".join(f"{n}: {path.name}" for n, path in enumerate(paths, 1))
        about = (
            f"Speech: {voices}, one test utterance each{', for tuning' if self.tuning else ''}. Responses "
            f"{rooms or 'are simulated, near and then far: 1 and 2 at a T60 of 0.6 s, 3 and 4 at 0.7 s'}."
        )
        text = "\n".join([f"{about}\n\n{LEGEND}\n", *map(markdown_table, tables(scores, self.snrs, noises))])
        results = {"format": FORMAT, "about": about, "rows": list(records(scores, self.snrs, names))}
        files = {"results.json": json.dumps(results).encode()}
        files["RESULTS.md"] = f"# Cepstral distance and SRMR\n\n{text}".encode()
        for name, figure in figures(trials, speakers[0]):
            figure.savefig(image := BytesIO(), format="png", dpi=110)
            files[f"{name}.png"] = image.getvalue()
        write_results(output, files)
        return text
