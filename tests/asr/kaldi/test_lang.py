import math
import random
from itertools import product

import pytest

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.lang import declare_lang, disambiguate, evaluate
from steps_py.asr.kaldi.lexicon import make_lexicon
from steps_py.asr.kaldi.ngram import END, START, Trigram
from steps_py.asr.kaldi.settings import KaldiSettings
from steps_py.core.config import parse
from steps_py.core.errors import UserError

SETTINGS = parse(KaldiSettings, {"lang": {"vocabulary": "training"}})


def test_pronunciations_come_from_cmudict_then_flite():
    lexicon = make_lexicon(
        ["read", "zorblax", "-café-", "[laughs]", "[cough]", "中", "#0"], whole_dictionary=False
    )
    assert lexicon["read"] == [("r", "eh", "d"), ("r", "iy", "d")]
    assert lexicon["zorblax"] == [("z", "ao", "r", "b", "l", "ae", "k", "s")]
    assert lexicon["-café-"][0][0] == "k"
    assert lexicon["[laughs]"] == [("laughs",)]
    assert lexicon["[cough]"] == lexicon["中"] == lexicon["<unk>"] == [("spn",)]
    assert "#0" not in lexicon and "salt" not in lexicon


def test_homophones_and_prefixes_are_told_apart():
    entries = [("to", ("t", "uw")), ("two", ("t", "uw")), ("a", ("ah",)), ("up", ("ah", "p"))]
    marked, highest = disambiguate(entries)
    assert [phones[-1] for _, phones in marked] == ["#1", "#2", "#1", "p"]
    assert highest == 2


@pytest.mark.parametrize("count", [2, 60, 2000])
def test_every_history_has_probabilities_that_sum_to_one(count):
    chooser, words = random.Random(0), list("abcdefghijkl")
    weights = [1 / n**2 for n in range(1, 12)] + [0]
    sentences = [chooser.choices(words, weights, k=chooser.randint(1, 6)) for _ in range(count)]
    model = Trigram.from_arpa(Trigram.train(sentences, words).to_arpa())
    for history in [(START,), *product([START, *words], words)]:
        assert sum(model.probability((*history, word)) for word in [*words, END]) == pytest.approx(
            1, abs=1e-5
        )


def test_a_frequent_word_with_one_predecessor_is_unlikely_elsewhere():
    sentences = [["san", "francisco"]] * 9 + [[word, "salt"] for word in ("more", "the", "some")]
    model = Trigram.train(sentences, {word for sentence in sentences for word in sentence})
    assert model.probability(("salt", "francisco")) < model.probability(("salt", "salt"))


def test_perplexity_agrees_with_the_cost_that_kaldi_finds_in_g(tmp_path):
    lang, sentence = tmp_path / "lang", ["the", "salt", "pass", "the", "bread"]
    declare_lang(
        ["pass the salt", "pass the bread", "the salt <s>", "more bread", ""], SETTINGS, lang
    ).build()
    exp = ExpDir(lang)
    arcs = [f"{n} {n + 1} {word}" for n, word in enumerate(sentence)]
    exp.write("sentence.txt", [*arcs, str(len(sentence))])
    exp.run(
        "cost",
        """fstcompile --acceptor --isymbols=words.txt sentence.txt sentence.fst
        fstcompose G.fst sentence.fst | fstshortestdistance --reverse""",
    )
    cost = float((lang / "log/cost.log").read_text().splitlines()[2].split()[1])
    assert evaluate(lang, [" ".join(sentence)]).perplexity == pytest.approx(math.exp(cost / 6), rel=1e-4)
    fit = evaluate(lang, ["pass the pepper please", ""])
    assert (fit.unknown, fit.words) == (2, 4)


def test_training_text_without_words_is_refused(tmp_path):
    with pytest.raises(UserError, match="no words"):
        declare_lang(["", " "], SETTINGS, tmp_path / "lang").build()
