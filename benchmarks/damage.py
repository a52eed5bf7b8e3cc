"""How much damage the warnings catch, and how often they speak of a model's untouched output.

The news is translated once. Then each translation is damaged, and given back to `nmt` as if the
model had written it, at every try. The thresholds were set on `--part dev`.
"""

import argparse
import random
import re
from collections.abc import Iterator
from pathlib import Path

import nmt
from nmt.engines.interface import Engine
from nmt.search.hypotheses import Hypothesis
from nmt.system.lines import read_lines


class Replay(Engine):
    """An engine that gives the same answer to whatever it is asked."""

    def __init__(self, real: Engine) -> None:
        self.tokenizer, self.trace, self.answer = real.tokenizer, real.trace, ""

    def search(self, requests: list, *_: object) -> list[list[Hypothesis]]:
        (tokens,) = self.tokenizer.encode_targets([self.answer])
        return [[Hypothesis(tokens, -1.0)] for _ in requests]


def damaged(pairs: list[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    """Yield the kind of damage, a source, and its damaged translation."""
    rng = random.Random(0)
    for (first, one), (second, other) in zip(pairs[::2], pairs[1::2], strict=False):
        yield "a dropped sentence", f"{first} {second}", rng.choice([one, other])
    for source, output in pairs:
        words = output.split()
        if middle := len(words) // 2:
            yield "a dropped half", source, " ".join(rng.choice([words[:middle], words[middle:]]))
        if shared := [n for n in re.finditer(r"\d+", output) if n[0] in re.findall(r"\d+", source)]:
            at = rng.randrange(*rng.choice(shared).span())
            digit = rng.choice([d for d in "0123456789" if d != output[at]])
            yield "a changed number", source, output[:at] + digit + output[at + 1 :]
        if middle:
            yield "an added number", source, " ".join([*words[:middle], "83", *words[middle:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    arguments = parser.parse_args()
    lines = list(read_lines(arguments.data / "ntrex/news.en"))
    lines = lines[:1000] if arguments.part == "dev" else lines[1000:]
    translator = nmt.Translator.load(arguments.model, source_language="en", target_language="de")
    results = translator.translate_in_detail(lines)
    flagged = sum(bool(result.warnings) for result in results)
    print(f"untouched: {flagged} of {len(lines)} flagged, {flagged / len(lines):.1%}")

    # Only lines without a warning are damaged, so that any warning is about the damage.
    pairs = [(result.source, result.translation) for result in results if not result.warnings]
    engine = Replay(translator.engine)
    replaying, caught = nmt.Translator(translator.config, engine, split=False), {}
    for kind, source, engine.answer in damaged(pairs):
        (result,) = replaying.translate_in_detail([source])
        caught.setdefault(kind, []).append(bool(result.warnings))
    for kind, flags in caught.items():
        print(f"{kind}: {sum(flags)} of {len(flags)} flagged, {sum(flags) / len(flags):.1%}")


if __name__ == "__main__":
    main()
