"""A made-up language with one special letter, which a test writes as it likes."""

import random
from functools import cache

from nmt.text.spelling_learning import learn_spelling

COMMON = ["yeQ", "ieQ", "iQ", "buaQ", "beQ", "diQ", "seQ", "tö", "kie"]


def made_up_pairs(count=300, seed=0, consonants="ptkmns", vowels="aeiu", endings=("", "", "Q")):
    """Q stands for the letter. The other side has one word for each word, and no such letter."""
    rng = random.Random(0)
    syllables = [one + other for one in consonants for other in vowels]
    stems = (rng.choice(["", "", "Q"]).join(rng.choices(syllables, k=2)) for _ in range(80))
    words = [stem + rng.choice(endings) for stem in dict.fromkeys(stems)]
    words += COMMON if "Q" in endings and vowels.isascii() else []
    meanings = {word: "".join(rng.choices("bdglrzao", k=6)) for word in words}
    rng.seed(seed)
    sentences = (rng.sample(words, rng.randint(4, 9)) for _ in range(count))
    return [(" ".join(each) + ".", " ".join(map(meanings.get, each)) + ".") for each in sentences]


def written(pairs, *forms):
    """Each line has the next of the forms."""
    return [(a.replace("Q", forms[at % len(forms)]), b) for at, (a, b) in enumerate(pairs)]


@cache
def spelling_with(*forms):
    return learn_spelling(written(made_up_pairs(), *forms))
