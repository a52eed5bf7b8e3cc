"""What a glossary gains, and how many of its terms are used, on a test set that has one.

The folder holds NAME.en, NAME.de and NAME.glossary.tsv. Settings were chosen on the even lines.
A term counts as used if each of its words has a word with the same Snowball stem in the line, which
is checked here, and not by the product. "In compounds" also counts the stem inside a longer word.
"""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import snowballstemmer
from sacrebleu.metrics import BLEU, CHRF

import nmt
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.spans.marked import Marked
from nmt.system.lines import read_lines
from nmt.translating.glossary import read_glossary

STEMMER = snowballstemmer.stemmer("german")


def stems(text: str) -> list[str]:
    return list(STEMMER.stemWords(re.findall(r"\w+", text.lower())))


def count_used(terms: Sequence[str], translation: str) -> tuple[int, int]:
    """Return how many of the terms are there as whole words, and how many in any way."""
    words = stems(translation)
    letters = translation.lower().translate(
        str.maketrans({"ä": "a", "ö": "o", "ü": "u", "ß": "ss"})
    )
    whole = anywhere = 0
    for term, wanted in Counter(terms).items():
        found = min(words.count(stem) for stem in stems(term))
        whole += min(wanted, found)
        anywhere += min(wanted, max(found, min(letters.count(stem) for stem in stems(term))))
    return whole, anywhere


def row(terms: Sequence[list[str]], output: Sequence[str], references: Sequence[str]) -> str:
    whole, anywhere = map(sum, zip(*map(count_used, terms, output), strict=True))
    bleu, chrf = (metric.corpus_score(output, [references]).score for metric in (BLEU(), CHRF()))
    total = sum(map(len, terms))
    return (
        f"BLEU {bleu:.1f}  chrF {chrf:.1f}  of {total} terms {whole / total:.1%} used, "
        f"{anywhere / total:.1%} with those in compounds"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--name", default="cars")
    parser.add_argument("--model", help="else the starter")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--no-glossary", action="store_true")
    parser.add_argument("--score", type=Path, help="score these translations, and make none")
    arguments = parser.parse_args()
    sources, references = (
        list(read_lines(arguments.data / f"{arguments.name}.{side}")) for side in ("en", "de")
    )
    path = arguments.data / f"{arguments.name}.glossary.tsv"
    glossary = read_glossary([path], CorpusOptions(source_language="en", target_language="de"))
    terms = [[span.text for span in glossary.mark_terms(Marked(line)).spans] for line in sources]
    if arguments.score:
        output = list(read_lines(arguments.score))
    else:
        output = nmt.Translator.load(
            arguments.model,
            source_language="en",
            target_language="de",
            glossary=None if arguments.no_glossary else path,
            threads=arguments.threads,
        ).translate(sources)
    for name, lines in (
        ("even", slice(1, None, 2)),
        ("odd", slice(0, None, 2)),
        ("all", slice(None)),
    ):
        print(f"{name:4}  {row(terms[lines], output[lines], references[lines])}")


if __name__ == "__main__":
    main()
