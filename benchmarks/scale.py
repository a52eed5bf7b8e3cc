"""Time and peak memory of a 20-step run as the corpus grows, and of resuming it.

Each corpus is made of distinct pairs, by joining two Tatoeba pairs at random.
"""

import argparse
import random
import tempfile
from pathlib import Path

from common import TASKS, machine, run_nmt

from nmt.system.lines import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, nargs="+", default=[200_000, 2_000_000])
    arguments = parser.parse_args()
    print(machine())
    for count in arguments.pairs:
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "train.en"), Path(folder, "train.de")
            for original, path in zip(
                TASKS["tatoeba"].files(arguments.data, "train"), files, strict=True
            ):
                lines, rng = list(read_lines(original)), random.Random(1)
                with path.open("w", encoding="utf-8") as file:
                    file.writelines(
                        f"{rng.choice(lines)} {rng.choice(lines)}\n" for _ in range(count)
                    )
            command = (
                "train",
                "--src",
                files[0],
                "--tgt",
                files[1],
                "-o",
                Path(folder, "model"),
                "--size=tiny",
                "--quiet",
            )
            seconds, peak = run_nmt(*command, "--steps=20")
            again, _ = run_nmt(*command, "--steps=40")
        print(f"{count:,} pairs: {seconds:.0f} s, peak {peak:.2f} GB; 20 more steps: {again:.0f} s")


if __name__ == "__main__":
    main()
