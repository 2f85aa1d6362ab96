from dataclasses import replace

import pytest

from steps_py.core.errors import UserError
from steps_py.core.utterances import Hypotheses
from steps_py.scoring.comparison import compare
from steps_py.scoring.results import score_systems


def grid(*lost):
    return {(7 + n, 0.5): lambda _, words=words: words for n, words in enumerate(lost)}


def test_weights_are_chosen_on_dev_for_each_system_and_reused_on_eval(decoded):
    dev = [decoded("raw", grid(3, 1, 1)), decoded("wpe", grid(3, 2, 1))]
    held_out = [decoded(name, grid(0, 2, 4), set="eval") for name in ("raw", "wpe")]
    found = [(system.weights[0], system.total.wer) for system in score_systems(dev + held_out)]
    assert found == [(8, 20), (9, 20), (8, 40), (9, 80)]


def test_eval_never_tunes_on_itself(decoded, caplog):
    (system,) = score_systems([decoded("raw", grid(0, 2, 4), set="eval")])
    assert system.total.wer == 40
    assert "no dev set to tune on" in caplog.text


def test_an_utterance_without_audio_is_deleted(decoded, caplog):
    whole = decoded("raw", lambda n: 0)
    heard = Hypotheses(whole.hypotheses.utterances[2:], {None: whole.hypotheses.words[None][2:]})
    (system,) = score_systems([whole._replace(hypotheses=heard)])
    assert (system.total.deletions, system.total.words) == (10, 120)
    assert "no hypothesis for 2 of 24" in caplog.text


def test_a_set_without_words_is_refused(decoded):
    with pytest.raises(UserError, match="the dev set has no words"):
        next(score_systems([decoded("raw", lambda n: 0, text="[noise]")]))


def test_tests_pair_utterances_by_id_whatever_their_order(decoded):
    same = decoded("wpe", lambda n: n % 5)
    raw, wpe = score_systems([decoded("raw", lambda n: n % 5), same._replace(reference=same.reference[::-1])])
    assert (wpe.against(raw).low, wpe.against(raw).high) == (0, 0)
    assert wpe.only(lambda r: r.session == "S07").against(raw) is None


def test_each_row_meets_its_own_baselines(decoded):
    decodes = [
        decoded("wpe", lambda n: 3),
        decoded("raw", lambda n: 4),
        decoded("worn", lambda n: 0, model="matched"),
        decoded("wpe", lambda n: 1, model="matched"),
    ]
    wpe, raw, worn, matched = compare(list(score_systems(decodes)), "raw", {"matched": "gmm"})
    assert (wpe.baseline, wpe.against_frontend.delta, wpe.against_model) == ("raw", -20, None)
    assert raw.against_frontend is None
    assert (worn.baseline, worn.against_model) == ("wpe", None)
    assert (matched.baseline_model, matched.against_model.delta) == ("gmm", -40)


def test_splits_add_up_to_the_total(decoded):
    (row,) = compare(list(score_systems([decoded("raw", lambda n: n % 4)])), "raw", {})
    by_overlap = {band: counts.wer for band, counts in row.splits["overlap"].items()}
    assert by_overlap == {"none": 0, "up to 1/3": 20, "1/3 to 2/3": 40, "over 2/3": 60}
    assert [len(groups) for groups in row.splits.values()] == [2, 3, 6, 4]
    for groups in row.splits.values():
        assert sum(counts.errors for counts in groups.values()) == row.system.total.errors


def by_time(decoded, stretch_s):
    return decoded._replace(system=replace(decoded.system, metric="tcpWER", stretch_s=stretch_s))


def test_weights_are_tuned_by_tcp_wer_where_that_is_the_metric(decoded):
    decodes = [decoded("raw", grid(3, 1, 2)), decoded("raw", grid(0, 2, 4), set="eval")]
    dev, evaluation = score_systems(by_time(one, 4) for one in decodes)
    assert (dev.total.wer, dev.cp.total.wer, evaluation.total.wer) == (20, 20, 40)
    assert evaluation.weights == dev.weights


def test_errors_that_come_together_weigh_as_one_stretch(decoded):
    """Six utterances in a row are lost. Taken as independent, they would be significant."""
    decodes = [decoded("raw", lambda n: 0), decoded("wpe", lambda n: 5 * (n < 6))]
    raw, wpe = score_systems(decodes)
    assert wpe.against(raw).significant
    raw, wpe = score_systems(by_time(one, 6) for one in decodes)
    assert len(wpe.units) == 4 and wpe.against(raw).delta == 25 and not wpe.against(raw).significant
