"""What decoding's shortcuts cost away from home: on news, and on rare names and numbers."""

import argparse
import random
import re
from pathlib import Path

from common import TASKS, machine
from contestants import Folders, ours
from sacrebleu.metrics import BLEU, CHRF

from nmt.store.finding import starter_folder
from nmt.system.lines import read_lines

SYLLABLES = "zor", "qui", "mba", "thel", "vik", "oxa", "ndu", "jyr", "kwe", "lix"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=starter_folder(), help="English to German")
    arguments = parser.parse_args()
    news, references = (list(read_lines(arguments.data / f"ntrex/news.{s}")) for s in ("en", "de"))
    rng, rare = random.Random(0), {}
    for line in read_lines(TASKS["tatoeba"].files(arguments.data, "dev")[0]):
        if re.search(r"\bTom\b(?!')", line):
            name = "".join(rng.sample(SYLLABLES, 3)).capitalize()
            word = name if len(rare) % 3 else f"number {rng.randrange(10**6)}"
            rare[line.replace("Tom", word, 1)] = word.split()[-1]
    print(machine())
    for shortcuts in (False, True):
        translate = ours(Folders(arguments.model, Path(), Path(), None), shortcuts=shortcuts)
        output = translate(news, 4)
        bleu, chrf = (m.corpus_score(output, [references]).score for m in (BLEU(), CHRF()))
        kept = sum(map(str.__contains__, translate(list(rare), 4), rare.values()))
        print(
            f"Shortcuts {'on' if shortcuts else 'off'}: NTREX BLEU {bleu:.2f}, chrF {chrf:.2f}; "
            f"{kept} of {len(rare)} made-up names and numbers kept"
        )


if __name__ == "__main__":
    main()
