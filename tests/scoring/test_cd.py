import csv

import numpy as np
import pytest
import soundfile

from steps_py.core.audio import Recording
from steps_py.core.errors import UserError
from steps_py.scoring import cd

NOISE = np.random.default_rng(0).standard_normal((2, 16000))


def test_matches_the_reverb_challenges_routine(shared):
    rows = list(
        csv.DictReader((shared / "metrics/cepstral_distance.tsv").read_text().splitlines(), delimiter="\t")
    )
    assert len(rows) == 3
    for row in rows:
        paths = [shared / "metrics" / row[name] for name in ("reference", "test")]
        mean = cd.cepstral_distance(*(soundfile.read(path)[0] for path in paths), 16000)
        assert mean == pytest.approx(float(row["cd_mean_db"]), abs=1e-5)
        median = np.median(cd.frame_distances(*(Recording.open([path]) for path in paths)))
        assert median == pytest.approx(float(row["cd_median_db"]), abs=1e-5)


def test_level_and_the_size_of_the_pieces_do_not_matter(monkeypatch):
    assert cd.cepstral_distance(NOISE[0], 1e-4 * NOISE[0], 16000) < 1e-4
    whole = cd.cepstral_distance(*NOISE, 16000)
    monkeypatch.setattr(cd, "_FRAMES_AT_A_TIME", 7)
    assert cd.cepstral_distance(*NOISE, 16000) == pytest.approx(whole)
    assert whole > 1


@pytest.mark.parametrize(
    ("test", "cause"), [(np.zeros(16000), "test: silent"), (NOISE[1, :399], "test: shorter")]
)
def test_refuses_what_has_no_distance(test, cause):
    with pytest.raises(UserError, match=cause):
        cd.cepstral_distance(NOISE[0], test, 16000)
