"""Dinner-table talk from a small grammar, with free enough choices that a trigram cannot guess the words."""

import re
import zlib

import numpy as np

# Alternatives are parted by "|", or by spaces in a rule that has none. <name> stands for one of that rule's.
_RULES = {
    "sentence": """<clause> | <clause> | <clause> | <opener> <clause> | <clause> <when> | <request> |
        <request> <tag> | <opener> <request> | <question> | <opener> <question> | <question> <when> |
        <clause> <link> <clause> | <request> <link> <clause> | <reply> | <reply> <name> | <reply> <reply> |
        <opener> <thing> | <degree> <quality> | <opener> <reply>""",
    "clause": """<who> <did> <thing> | <who> <did> <thing> <place> | <who> <modal> <do> <thing> |
        <thing> <seems> <quality> | <thing> <seems> <degree> <quality> | <who> <went> <outing> |
        <who> <often> <did> <thing> | <who> <felt> <mood> | <who> <modal> <go> <outing> |
        <who> <said> <thing> <seems> <quality> | there is <amount> <food> <place> |
        <who> <did> <number> <pieces>""",
    "request": """<do> <thing> | <do> <thing> <place> | <ask> <do> <thing> | <ask> <do> <number> <pieces> |
        <name> <do> <thing> | let's <do> <thing> | don't <do> <thing> | let's <go> <outing>""",
    "question": """<wh> did <who> <do> <thing> | <wh> <modal> <who> <go> <outing> | is <thing> <quality> |
        who <did> <thing> | does <name> <want> <thing> | do you <want> <amount> <food> |
        how many <pieces> <modal> <who> <do> | what about <thing> | where is <thing>""",
    "thing": """<the> <food> | <the> <food> | <amount> <food> | <the> <kind> <food> | <the> <tool> |
        <the> <look> <tool> | <food> and <food> | <food> with <food> | <kind> <food> | it""",
    "who": "I | we | you | they | she | he | <name> | <name> | my <kin> | your <kin> | somebody | nobody",
    "place": "<at> the <spot> | <at> the <spot> | <at> the <spot> | over there | over here",
    "ask": "can you | could you | will you | please | shall we | may I | help me | try to",
    "outing": "to the <venue> | past the <venue> | home | outside | downtown | upstairs",
    "when": """today | tonight | tomorrow | yesterday | later | again | first | already | on <day> |
        last <period> | every <period> | next <period> | before <meal> | after <meal> | for <meal>""",
    "tag": "please | now | quickly | slowly | carefully | instead | too | for me | <name>",
    "reply": """yes | yeah | no | okay | sure | right | thanks | sorry | wow | great | exactly | maybe |
        cheers | perfect | really | of course | thank you | not yet | me too | never mind | I know""",
    "opener": "well | so | oh | and | but | actually | anyway | honestly | look | wait | hey | I think",
    "link": "and but because while when if so unless",
    "the": "the | the | the | this | that | my | your | our | his | her",
    "amount": "some | more | enough | less | no | any | a little | too much | plenty of",
    "food": """bread butter cheese chicken rice pasta soup salad sauce garlic onion pepper salt sugar flour
        milk cream coffee tea juice water wine beer fish salmon beef bacon ham steak turkey corn spinach
        cabbage lemon ginger honey jam cake pie pizza curry gravy mustard vinegar oil yogurt chocolate
        toast melon celery""",
    "pieces": """eggs apples carrots beans peas potatoes mushrooms cookies noodles peaches grapes olives
        plates glasses napkins chairs candles bottles slices sandwiches""",
    "tool": """knife fork spoon bowl cup pan pot lid tray jar kettle towel blender dish jug ladle bag box
        timer recipe""",
    "kind": "fresh frozen fried baked roasted sweet spicy cold hot warm plain raw french homemade",
    "look": "big small red blue green white black yellow wooden clean dirty empty heavy new old other",
    "quality": """good bad nice fine ready salty sour bitter dry soft sticky burnt lovely awful strange
        delicious expensive cheap thick sharp""",
    "degree": "very quite rather pretty almost really too so not",
    "seems": "is was looks smells tastes seems got stays",
    "do": """pass bring take cut chop stir wash mix cook boil heat taste pour serve grab hold move find buy
        check cover peel share leave""",
    "did": """made bought brought found dropped cooked washed tried ordered wanted needed liked loved hated
        forgot finished opened spilled ate took""",
    "want": "want need like have prefer remember",
    "modal": "can could should would will might must",
    "often": "always never just often finally nearly also only",
    "said": "said thought heard noticed",
    "felt": "felt looked sounded seemed",
    "mood": "hungry thirsty tired happy busy full sleepy worried",
    "go": "go walk drive run hurry",
    "went": "went walked drove ran came",
    "venue": "market shop park beach station office school library airport bakery",
    "at": "on in under near behind beside from by",
    "spot": "table counter shelf fridge oven stove sink floor window door sofa drawer cupboard garden",
    "wh": "why when where how",
    "name": "Anna Ben Chris David Emma Frank Grace Henry Jack Kate Lucy Mike Peter Sarah",
    "kin": "mother father sister brother friend uncle cousin neighbor",
    "number": "two three four five six seven nine ten twelve twenty",
    "day": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "period": "week month year summer winter night",
    "meal": "breakfast lunch dinner dessert",
}
RULES = {
    name: [" ".join(choice.split()) for choice in text.split("|")] if "|" in text else text.split()
    for name, text in _RULES.items()
}
_OWNERS = ("train", "train", "train", "dev", "eval")
_LONGEST = 12
_CANDIDATES = 8


def _expand(rng: np.random.Generator, rule: str) -> str:
    choices = RULES[rule]
    return re.sub(r"<(\w+)>", lambda match: _expand(rng, match[1]), choices[rng.integers(len(choices))])


def sentence(rng: np.random.Generator, name: str) -> str:
    """A sentence for the set `name`. A checksum gives each possible sentence to one set alone."""
    while True:
        words = _expand(rng, "sentence")
        if _OWNERS[zlib.crc32(words.lower().encode()) % len(_OWNERS)] == name:
            return words


def utterance(rng: np.random.Generator, name: str, length: float) -> str:
    """One or more sentences, of about `length` words in all."""
    sentences: list[str] = []
    while not sentences or length >= 3:
        candidates = [sentence(rng, name) for _ in range(_CANDIDATES)]
        best = min(candidates, key=lambda words: abs(len(words.split()) - min(length, _LONGEST)))
        sentences.append(f"{best[0].upper()}{best[1:]}.")
        length -= len(best.split())
    return " ".join(sentences)
