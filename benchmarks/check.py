"""Plant wrong pairs in a task's training set, and count those that `nmt check` lists first.

Two pairs of like length swap their targets, so that length gives nothing away.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import TASKS, machine

from nmt.system.lines import read_lines

PLANTED, LISTED = 100, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--pairs", type=int, help="use only so many")
    parser.add_argument("--seed", type=int, default=5)
    arguments = parser.parse_args()
    sides = map(read_lines, TASKS[arguments.task].files(arguments.data, "train"))
    pairs = list(dict.fromkeys(zip(*sides, strict=True)))[: arguments.pairs]
    sources, targets = map(list, zip(*pairs, strict=True))
    long = [index for index, source in enumerate(sources) if len(source.split()) >= 5]
    planted = random.Random(arguments.seed).sample(long, PLANTED)
    planted.sort(key=lambda index: len(sources[index]))
    for one, other in zip(planted[::2], planted[1::2], strict=True):
        targets[one], targets[other] = targets[other], targets[one]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "nmt", "check", "--json"]
        for option, lines in ("--src", sources), ("--tgt", targets):
            path = Path(folder, option[2:])
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
            command += [option, str(path)]
        start = time.perf_counter()
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - start
    listed = [json.loads(line)["line"] - 1 for line in output.splitlines()]
    print(machine())
    print(
        f"{len({*listed[:LISTED]} & {*planted})} of {PLANTED} among the first {LISTED} of "
        f"{len(listed):,} listed, from {len(pairs):,} pairs, in {seconds:.1f} s"
    )


if __name__ == "__main__":
    main()
