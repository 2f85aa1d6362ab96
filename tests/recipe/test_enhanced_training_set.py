import lhotse
import numpy as np
import pytest

from steps_py.core.errors import UserError
from tests.recipe.toy_run import RATE, TURNS, run, tone, write_corpus


@pytest.mark.parametrize("frontend", ["gain", "gss"])
def test_stage_2_hands_over_the_training_set_as_lhotse_reads_it(toy, frontend):
    for name in ("train", "dev"):
        write_corpus(toy / "sets" / name, f"{name}talk")
    options = ["--corpus=sets", "--frontends=raw", f"--set=train_frontends={frontend}", "--set=gain.by=0.5"]
    run(*options, stages=["corpus", "prepare", "enhance"])
    folder = toy / f"data/enhanced_manifests/train_{frontend}"
    kinds = ("recordings", "supervisions", "cuts")
    recordings, supervisions, cuts = (lhotse.load_manifest(folder / f"{kind}.jsonl.gz") for kind in kinds)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    lhotse.validate(cuts, read_data=True)
    listed = (toy / f"data/train_{frontend}/text").read_text().splitlines()
    assert sorted(f"{cut.id} {cut.supervisions[0].text}" for cut in cuts) == listed and len(listed) == 12
    assert [cut.supervisions[0].speaker for cut in cuts] == [who for who, *_ in TURNS]
    if frontend == "gain":
        assert np.allclose(cuts[0].load_audio()[0], tone(1.5, 0.25)[RATE // 2 :], atol=1e-4)


def test_a_corpus_without_one_is_refused(toy):
    with pytest.raises(UserError, match="the corpus has no training set"):
        run("--frontends=raw", "--set=train_frontends=gain", stages=["corpus"])
