"""The lang folder, in Kaldi's layout: phones, topologies, the lexicon L and the trigram G."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.asr.kaldi.commands import ExpDir
from steps_py.asr.kaldi.features import VERSION
from steps_py.asr.kaldi.lexicon import SILENCES, SPEECH, UNKNOWN, Lexicon, Pronunciation, make_lexicon
from steps_py.asr.kaldi.ngram import END, ORDER, START, Trigram
from steps_py.asr.kaldi.settings import KaldiSettings
from steps_py.core.artefacts import FolderArtefact
from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.keys import digest

POSITIONS = ("_B", "_E", "_I", "_S")
LexiconEntry = tuple[str, Pronunciation]

COMPILE = """
    fstcompile --isymbols=phones.txt --osymbols=words.txt L.txt | fstarcsort --sort_type=olabel - L.fst
    fstcompile --isymbols=phones.txt --osymbols=words.txt L_disambig.txt
        | fstarcsort --sort_type=olabel - L_disambig.fst
    arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt lm.arpa G.fst
    fsttablecompose L_disambig.fst G.fst | fstdeterminizestar --use-log=true | fstminimizeencoded
        | fstpushspecial - LG.fst
"""


def _numbered(symbols: Iterable[str]) -> dict[str, int]:
    return {symbol: n for n, symbol in enumerate(("<eps>", *symbols))}


def read_symbols(path: Path) -> dict[str, int]:
    return {row[0]: int(row[1]) for line in read_text(path).splitlines() if (row := line.split())}


def _with_positions(phones: Pronunciation) -> Pronunciation:
    marks = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
    return tuple(phone + mark for phone, mark in zip(phones, marks, strict=True))


def disambiguate(entries: list[LexiconEntry]) -> tuple[list[LexiconEntry], int]:
    """Put #1, #2... after each pronunciation that is shared or begins another. Also the highest used."""
    uses = Counter(phones for _, phones in entries)
    prefixes = {phones[:n] for phones in uses for n in range(1, len(phones))}
    given: Counter[Pronunciation] = Counter()
    marked = []
    for word, phones in entries:
        if uses[phones] > 1 or phones in prefixes:
            given[phones] += 1
            phones = (*phones, f"#{given[phones]}")
        marked.append((word, phones))
    return marked, max(given.values(), default=0)


def _transducer(entries: list[LexiconEntry], after_silence: str) -> Iterator[str]:
    """L as text. Silence comes at the start and after each word with probability one half."""
    start, between, silence, state = 0, 1, 2, 3
    half = f"{math.log(2):.6f}"
    yield from (f"{start} {target} <eps> <eps> {half}" for target in (between, silence))
    if after_silence:
        yield f"{silence} {state} sil <eps>"
        yield f"{state} {between} {after_silence} <eps>"
        yield f"{between} {between} #0 #0"
    else:
        yield f"{silence} {between} sil <eps>"
    for word, phones in entries:
        source, output = between, word
        for phone in phones[:-1]:
            state += 1
            yield f"{source} {state} {phone} {output}"
            source, output = state, "<eps>"
        yield from (f"{source} {target} {phones[-1]} {output} {half}" for target in (between, silence))
    yield str(between)


def _topology(*entries: tuple[Iterable[int], list[str]]) -> Iterator[str]:
    yield "<Topology>"
    for phones, states in entries:
        yield f"<TopologyEntry> <ForPhones> {' '.join(map(str, sorted(phones)))} </ForPhones>"
        yield from (f"<State> {n} {state} </State>" for n, state in enumerate([*states, ""]))
        yield "</TopologyEntry>"
    yield "</Topology>"


def _write_topologies(exp: ExpDir, silent: list[int], spoken: list[int]) -> None:
    def forward(n: int) -> str:
        return f"<PdfClass> {n} <Transition> {n} 0.75 <Transition> {n + 1} 0.25"

    def anywhere(n: int) -> str:
        targets = range(1, 5) if n else range(4)
        return f"<PdfClass> {n} " + " ".join(f"<Transition> {target} 0.25" for target in targets)

    speech, silence = [forward(n) for n in range(3)], [*(anywhere(n) for n in range(4)), forward(4)]
    exp.write("topo", _topology((spoken, speech), (silent, silence)))
    chain = "<ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5"
    exp.write("topo_chain", _topology((silent + spoken, [chain])))


def _write_phones(exp: ExpDir, positions: bool, last_mark: int) -> None:
    """The phones and their numbers do not depend on the text, so a model can be given another vocabulary."""
    quiet, loud = (("", *POSITIONS), POSITIONS) if positions else (("",), ("",))
    sets = [[p + mark for mark in quiet] for p in SILENCES] + [[p + mark for mark in loud] for p in SPEECH]
    silent = [phone for variants in sets[: len(SILENCES)] for phone in variants]
    spoken = [phone for variants in sets[len(SILENCES) :] for phone in variants]
    marks = [f"#{n}" for n in range(last_mark + 1)]
    numbers = _numbered([*silent, *spoken, *marks])
    questions = [silent]
    if positions:
        questions += [[p + mark for p in SPEECH] for mark in loud]
        questions += [[p + mark for p in SILENCES] for mark in quiet]

    def row(phones: list[str], separator: str = " ") -> str:
        return separator.join(str(numbers[phone]) for phone in phones)

    exp.write("phones.txt", (f"{phone} {n}" for phone, n in numbers.items()))
    exp.write("phones/sets.int", map(row, sets))
    exp.write("phones/roots.int", (f"shared split {row(variants)}" for variants in sets))
    exp.write("phones/extra_questions.int", map(row, questions))
    exp.write("phones/disambig.int", [row(marks, "\n")])
    exp.write("phones/silence.csl", [row(silent, ":")])
    _write_topologies(exp, [numbers[p] for p in silent], [numbers[p] for p in spoken])


def _write_lexicon(exp: ExpDir, lexicon: Lexicon, positions: bool) -> None:
    entries = [(word, phones) for word, ways in lexicon.items() for phones in ways]
    exp.write("lexicon.txt", (" ".join((word, *phones)) for word, phones in entries))
    if positions:
        entries = [(word, _with_positions(phones)) for word, phones in entries]
    marked, last_mark = disambiguate(entries)
    _write_phones(exp, positions, last_mark + 1)
    exp.write("words.txt", (f"{word} {n}" for word, n in _numbered([*lexicon, "#0", START, END]).items()))
    exp.write("L.txt", _transducer(entries, ""))
    exp.write("L_disambig.txt", _transducer(marked, f"#{last_mark + 1}"))


def alignment_lexicon(folder: Path) -> Iterator[str]:
    """What lattice-align-words-lexicon reads: each word's number twice, then those of its phones."""
    words, phones = read_symbols(folder / "words.txt"), read_symbols(folder / "phones.txt")
    has_positions = SPEECH[0] not in phones
    yield f"0 0 {phones['sil']}"
    for word, *said in map(str.split, read_text(folder / "lexicon.txt").splitlines()):
        numbers = (phones[phone] for phone in (_with_positions(tuple(said)) if has_positions else said))
        yield f"{words[word]} {words[word]} {' '.join(map(str, numbers))}"


def declare_lang(texts: Sequence[str], settings: KaldiSettings, folder: Path) -> FolderArtefact:
    """The lexicon and the trigram, from the training transcripts, each given once."""

    def make() -> None:
        sentences = [words for text in texts if (words := text.split())]
        if not sentences:
            raise UserError("the training set has no words to make a lexicon and language model from")
        spoken = {word for words in sentences for word in words}
        lexicon = make_lexicon(spoken, whole_dictionary=settings.lang.vocabulary == "cmudict")
        exp = ExpDir(folder)
        _write_lexicon(exp, lexicon, settings.lang.word_positions)
        known = ([word if word in lexicon else UNKNOWN for word in words] for words in sentences)
        exp.write("lm.arpa", Trigram.train(known, lexicon).to_arpa())
        exp.run("compile", COMPILE)
        exp.remove("L.txt", "L_disambig.txt")

    return FolderArtefact(folder, make, digest(VERSION, sorted(texts), settings.lang))


@dataclass(frozen=True)
class Fit:
    """How well a lang folder suits some text. Tags count as words."""

    words: int
    unknown: int
    perplexity: float
    """Over the known words and the ends of utterances."""


def evaluate(folder: Path, texts: Iterable[str]) -> Fit:
    model = Trigram.from_arpa(read_text(folder / "lm.arpa").splitlines())
    total, unknown, logs = 0, 0, []
    for sentence in filter(None, map(str.split, texts)):
        words = (START, *sentence, END)
        total += len(sentence)
        for n in range(1, len(words)):
            if (words[n],) in model.probabilities:
                logs.append(math.log(model.probability(words[max(0, n + 1 - ORDER) : n + 1])))
            else:
                unknown += 1
    return Fit(total, unknown, math.exp(-math.fsum(logs) / len(logs)) if logs else math.nan)
