"""Time a large translation memory's answers, beside comparing a sentence with all that it holds.

The memory has the training pairs of three tasks, and then pairs of Tatoeba's joined at random.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from common import TASKS, machine, run_nmt
from rapidfuzz import fuzz, process

import nmt
from nmt.spans.protection import protect
from nmt.system.lines import read_lines
from nmt.translating.memory.close_matches import LEAST_PERCENT
from nmt.translating.pipeline import Pipeline

NAMES = "tatoeba", "multi30k", "europarl"
COMPARED = 50  # sentences of each task, with the whole memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, default=500_000)
    arguments = parser.parse_args()
    corpora = [
        list(zip(*map(read_lines, TASKS[name].files(arguments.data, "train")), strict=True))
        for name in NAMES
    ]
    pairs, rng = dict(pair for corpus in corpora for pair in corpus), random.Random(0)
    while len(pairs) < arguments.pairs:
        source, target = map(" ".join, zip(*rng.sample(corpora[0], 2), strict=True))
        pairs[source] = target
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.tsv")
        path.write_text("".join(f"{s}\t{t}\n" for s, t in pairs.items()), encoding="utf-8")
        os.environ["XDG_CACHE_HOME"] = folder
        (line := Path(folder, "line.txt")).write_text("Ask Zebedee about the dog.\n")
        first, second = (run_nmt("translate", line, "--memory", path) for _ in range(2))
        print(f"{len(pairs):,} pairs, one line: {first[0]:.0f} s at first, then {second[0]:.1f} s")
        time_answers(nmt.Translator.load(memory=path)._pipeline, list(pairs), arguments.data)


def time_answers(pipeline: Pipeline, sources: list[str], data: Path) -> None:
    memory = pipeline.memory
    for name in NAMES:
        lines = list(read_lines(TASKS[name].files(data, "dev")[0]))
        times, found = [], []
        for line in lines:
            start, text = time.perf_counter(), protect(line)
            memory.recall(text, pipeline._context.placer.place)
            memory.examples(text)
            found.append(memory.matches(text))
            times.append(1000 * (time.perf_counter() - start))
        start = time.perf_counter()
        best = [
            process.extractOne(line, sources, scorer=fuzz.ratio, score_cutoff=LEAST_PERCENT)
            for line in lines[:COMPARED]
        ]
        whole = 1000 * (time.perf_counter() - start) / COMPARED
        same = [m[:1] and m[0].percent >= int(b[1]) for m, b in zip(found, best, strict=False) if b]
        print(
            f"{name}: mean {np.mean(times):.2f} ms, 99% within {np.percentile(times, 99):.2f} ms; "
            f"comparing with all takes {whole:.0f} ms. The best match was found for "
            f"{sum(map(bool, same))} of {len(same)}"
        )


if __name__ == "__main__":
    main()
