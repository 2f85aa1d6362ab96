import numpy as np
import pytest
import soundfile

from steps_py.scoring.results import Decoded, Reference
from steps_py.utterances import Utterance


@pytest.fixture
def decoded(tmp_path):
    """Makes a decode of 24 utterances of one sentence. `wrong(n)` is how many of the nth's words are lost."""
    path = tmp_path / "party.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.1, 0.1, 16000 * 3), 16000)

    def make(frontend, wrong, *, set="dev", model="gmm", cpu=None, text="could you pass the salt"):
        references = [
            Reference(
                f"u{n:02}",
                text,
                ("S07", "S08")[n // 12],
                ("kitchen", "dining", "living")[n % 3],
                (0, 0.2, 0.5, 1)[n % 4],
                Utterance(f"{frontend}-{n}", "P01", text, "party", str(path), 0, n / 24, n / 24 + 1),
            )
            for n in range(24)
        ]
        grid = {
            point: {f"{frontend}-{n}": " ".join(text.split()[lost(n) :]) for n in range(24)}
            for point, lost in (wrong if isinstance(wrong, dict) else {None: wrong}).items()
        }
        return Decoded(set, frontend, model, references, grid, cpu, 100)

    return make
