"""Each shortcut that saves Python's time gives what the long way does."""

import random

import regex

import nmt
from nmt.spans.patterns import PATTERNS, any_span

LINES = [
    "The dog is sleeping.",
    "",
    "  12 \x07 ",
    "Open <b>%s</b> at www.example.org, and pay $20. THEN GO HOME!",
    "I waited; nobody came... so I left: it was late; it was cold; it was dark.",
    "Das ist nicht ein Hund und auch nicht eine Katze.",
    "We like FoxyProxy and 中文, " * 9,
]


def test_bare_translations_are_those_of_the_detailed_results():
    translator = nmt.Translator.load()
    for beam in 1, 4:
        detailed = translator.translate_in_detail(LINES, beam)
        assert translator.translate(LINES, beam) == [each.translation for each in detailed]
        assert translator.translate_in_detail(LINES, beam) == detailed


def test_a_batch_is_decoded_as_each_of_its_targets_is():
    tokenizer = nmt.Translator.load().engine.tokenizer
    targets = tokenizer.encode_targets(LINES)
    for start in range(len(targets) + 1):
        assert tokenizer.decode_all(targets[start:]) == list(map(tokenizer.decode, targets[start:]))


def test_no_span_starts_where_the_search_for_one_skips():
    everywhere = regex.compile("|".join(f"(?P<{kind}>{body})" for kind, body in PATTERNS.items()))
    parts = [*"abX1   .,:-_()'@/\\%$<>[]{}*`é", "www.", ".com", ".txt", "Foo", "C:", "--", "://"]
    chance = random.Random(0)
    for _ in range(5000):
        text = "".join(chance.choices(parts, k=8))
        ours, expected = (
            [(found.span(), found.lastgroup) for found in pattern.finditer(text)]
            for pattern in (any_span(), everywhere)
        )
        assert ours == expected
