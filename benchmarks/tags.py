"""How often a pair of tags lands on exactly the words that a translator put it round.

The translation is given, without its tags, so only their placing is judged.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import regex

import nmt
from nmt.spans.marked import HOLE, Marked, Role, Span, partners
from nmt.spans.projection import word_places
from nmt.system.lines import read_lines
from nmt.translating.links import Linker
from nmt.translating.tags import SpanPlacer

TAG = regex.compile(r"(</?\w[^<>]*>)")
LONGEST = 400  # characters; a longer line is a paragraph, which is never placed whole


def parse(line: str) -> Marked:
    pieces = TAG.split(line)
    return Marked.of(tag(piece) if index % 2 else piece for index, piece in enumerate(pieces))


def tag(text: str) -> Span:
    role = Role.MARK if text.endswith("/>") else Role.CLOSE if text[1] == "/" else Role.OPEN
    return Span(text, role, text.strip("</>").split()[0])


def enclosed_words(text: Marked) -> dict[str, list[int]]:
    """The words in each pair that holds no other, by its opening tag, if that occurs once."""
    words = word_places(text.text.replace(HOLE, ""))
    offsets = [at - index for index, at in enumerate(text.holes())]
    counts = Counter(span.text for span in text.spans)
    return {
        text.spans[first].text: [
            index for index, (a, b) in enumerate(words) if a < offsets[last] and b > offsets[first]
        ]
        for first, last in partners(text.spans).items()
        if last == first + 1 and counts[text.spans[first].text] == 1
    }


def measure(placer: SpanPlacer, pairs: list[tuple[str, str]], show: bool) -> str:
    results, seconds = [], []
    for source, reference in (map(parse, pair) for pair in pairs):
        plain, right = source.text.replace(HOLE, ""), enclosed_words(reference)
        # A pair round a whole line cannot go wrong.
        size, enclosed = len(word_places(plain)), enclosed_words(source)
        judged = [name for name in enclosed if 0 < len(enclosed[name]) < size and right.get(name)]
        if not judged or len(plain) >= LONGEST:
            continue
        start = time.perf_counter()
        placed, _ = placer.place(source, reference.text.replace(HOLE, ""), [])
        seconds.append(time.perf_counter() - start)
        found = enclosed_words(placed)
        results += (hits := [found.get(name) == right[name] for name in judged])
        if show and not all(hits):
            print(source.render(), reference.render(), placed.render(), "", sep="\n")
    share, each = sum(results) / len(results), 1000 * sum(seconds) / len(seconds)
    return f"{share:.1%} of {len(results)} pairs, {each:.0f} ms a line"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with NAME.en and NAME.de for each set")
    parser.add_argument("--model", help="else the starter")
    parser.add_argument("--to", default="de")
    parser.add_argument("--engine", default="native")
    parser.add_argument("--show", action="store_true", help="print each line with a miss")
    arguments = parser.parse_args()
    translator = nmt.Translator.load(
        arguments.model, target_language=arguments.to, engine=arguments.engine, threads=1
    )
    placer = SpanPlacer(Linker(translator.engine))
    for targets in sorted(arguments.data.glob(f"*.{arguments.to}")):
        pairs = list(zip(read_lines(targets.with_suffix(".en")), read_lines(targets), strict=True))
        print(f"{targets.stem}: {measure(placer, pairs, arguments.show)}", flush=True)


if __name__ == "__main__":
    main()
