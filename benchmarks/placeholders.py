"""What placeholders cost: Tatoeba's test sentences with a name or number replaced by one.

The names and numbers are put back before scoring, so both rows have the same references.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from common import TASKS, machine
from sacrebleu.metrics import BLEU

import nmt
from nmt.system.lines import read_lines

STYLES = "{name}", "%s", "%(user)s", "{0}", "{{ who }}", "%1$s"
CANDIDATE = re.compile(r"(?<![\w'’.,:])(?:[A-Z][a-z]+|\d+)(?![\w'’]|[.,:]\d)")


def replaceable(source: str, reference: str, ordinary: set[str]) -> str | None:
    """The first name or number that stands once on each side."""
    sources, targets = (Counter(CANDIDATE.findall(side)) for side in (source, reference))
    shared = (word for word in sources if sources[word] == targets[word] == 1)
    return next((word for word in shared if word.lower() not in ordinary), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="else the starter")
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    arguments = parser.parse_args()
    files = TASKS["tatoeba"].files(arguments.data, arguments.part)
    pairs = list(zip(*map(read_lines, files), strict=True))
    ordinary = {word for source, _ in pairs for word in re.findall(r"\b[a-z]+\b", source)}
    cases = [(*pair, word) for pair in pairs if (word := replaceable(*pair, ordinary))]
    sources, references, words = zip(*cases, strict=True)
    spans = [STYLES[index % len(STYLES)] for index in range(len(cases))]

    translator = nmt.Translator.load(arguments.model, source_language="en", target_language="de")
    masked = translator.translate(
        re.sub(rf"\b{word}\b", span, source, count=1)
        for source, word, span in zip(sources, words, spans, strict=True)
    )
    kept = sum(output.count(span) == 1 for output, span in zip(masked, spans, strict=True))
    restored = list(map(str.replace, masked, spans, words))
    print(f"{machine()}\n{len(cases)} sentences; {kept / len(cases):.1%} of placeholders kept")
    for name, output in (("unchanged", translator.translate(sources)), ("replaced", restored)):
        print(f"BLEU {BLEU().corpus_score(output, [references]).score:.2f}  {name}")


if __name__ == "__main__":
    main()
