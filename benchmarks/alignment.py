"""Measure the sentence aligner on links that people made, and on corpora that are damaged here.

Strict F1 counts a pair only if it has exactly the right sentences on both sides. Sentences with
no counterpart earn nothing.
"""

import argparse
import json
import random
import resource
import time
from pathlib import Path

from nmt.alignment.sentences import DOUBTFUL, ModelEvidence, Sentence, align_sentences
from nmt.system.lines import read_lines
from nmt.translator import Translator

BOOK = 33_400  # pairs, which leave about 30,000 sentences a side


def damage(sources, targets, seed, dropped=0.1, joined=0.1):
    """Drop a share of the sentences from one side, and join a share to the next on one side."""
    draw, sides, gold = random.Random(seed), ([], []), set()
    pairs = iter(zip(sources, targets, strict=True))
    for pair in pairs:
        texts, chance, side = [[pair[0]], [pair[1]]], draw.random(), draw.randrange(2)
        if chance < dropped:
            texts[side] = []
        elif chance < dropped + joined and (following := next(pairs, None)):
            texts = [list(both) for both in zip(pair, following, strict=True)]
            texts[side] = [" ".join(texts[side])]
        if all(texts):
            starts = map(len, sides)
            gold.add(tuple(tuple(range(n, n + len(t))) for n, t in zip(starts, texts, strict=True)))
        for lines, more in zip(sides, texts, strict=True):
            lines += more
    return *sides, gold


def alps(data):
    links = (line.split(":") for line in read_lines(data / "alignment/alps.gold"))
    gold = {tuple(tuple(json.loads(side)) for side in link) for link in links}
    sides = (list(read_lines(data / f"alignment/alps.{language}")) for language in ("de", "fr"))
    return *sides, set(filter(all, gold))


def measure(name, sources, targets, gold, evidence=None):
    start = time.process_time()
    document = [Sentence(text) for text in sources], [Sentence(text) for text in targets]
    [alignment] = align_sentences([document], evidence)
    seconds = time.process_time() - start
    pairs = {(tuple(s), tuple(t)): score for s, t, score in alignment.beads if s and t}
    kept = {pair for pair, score in pairs.items() if score >= DOUBTFUL}
    f1 = 2 * len(gold & pairs.keys()) / (len(gold) + len(pairs))
    print(
        f"{name:24} F1 {f1:.3f}; {len(kept) / max(1, len(pairs)):.1%} of the pairs kept, of which "
        f"{len(kept & gold) / max(1, len(kept)):.1%} right; {len(sources):,} and {len(targets):,} "
        f"sentences in {seconds:.1f} CPU s{'' if alignment.is_related else '; refused'}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="also align English and German with this model")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    data, seed = arguments.data, arguments.seed
    measure("alps", *alps(data))
    news = {name: list(read_lines(data / f"ntrex/news.{name}")) for name in ("en", "de", "zh")}
    for language in "de", "zh":
        measure(f"ntrex en-{language}", *damage(news["en"], news[language], seed))
    book = [list(read_lines(data / f"europarl-en-fr/train.{n}.gz"))[:BOOK] for n in ("en", "fr")]
    measure("europarl, a book's worth", *damage(*book, seed))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    if arguments.model:
        translator = Translator.load(arguments.model, target_language="de", threads=1)
        evidence = ModelEvidence(lambda sources: translator.translate(sources, beam=1))
        measure("ntrex en-de with a model", *damage(news["en"], news["de"], seed), evidence)


if __name__ == "__main__":
    main()
