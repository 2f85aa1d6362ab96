"""A copy of the built-in corpus with a fifth of the training utterances wrong, to measure clean-up."""

import json
from pathlib import Path

import click
import numpy as np

from steps_py.core.files import write_text
from steps_py.segments.times import format_time, parse_time
from steps_py.segments.transcripts import Row, read_json

SHARE = 0.2
SHIFT_SECONDS = (0.5, 1.5)


def spoil(rows: list[Row], rng: np.random.Generator) -> None:
    """Half of the spoilt utterances get another's words, and half are moved to a later time."""
    texts = [row["words"] for row in rows]
    chosen = rng.choice(len(rows) - 1, round(SHARE * len(rows)), replace=False)
    for n in chosen[::2]:
        rows[n]["words"] = texts[(n + rng.integers(1, len(rows))) % len(rows)]
    for n in chosen[1::2]:
        shift = rng.uniform(*SHIFT_SECONDS)
        for key in ("start_time", "end_time"):
            rows[n][key] = {
                name: format_time(parse_time(time) + shift) for name, time in rows[n][key].items()
            }


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
def main(corpus: Path, out: Path) -> None:
    """OUT, a new folder, gets the transcripts and a link to the audio of CORPUS."""
    out.mkdir(parents=True)
    (out / "audio").symlink_to((corpus / "audio").absolute())
    rng = np.random.default_rng(0)
    for path in sorted(corpus.glob("transcriptions/*/*.json")):
        rows = read_json(path)
        if path.parent.name == "train":
            spoil(rows, rng)
        write_text(out / path.relative_to(corpus), json.dumps(rows, indent=4))


if __name__ == "__main__":
    main()
