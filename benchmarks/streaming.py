"""Time and peak memory of `nmt translate` as its input grows, and of the span patterns."""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

from common import TASKS, machine, run_nmt

from nmt.spans.protection import protect
from nmt.system.lines import read_lines

# Each begins a span again and again, and never finishes one.
HOSTILE = (
    "<",
    "<a ",
    '<a "',
    "{",
    "{{ ",
    "%",
    "%(",
    "`",
    "``a",
    "a.",
    "a@",
    "a-",
    "www.",
    "[",
    "&",
    "$(",
    " /a",
    "/a",
    "|[",
    "--a",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    source, _ = TASKS["tatoeba"].files(parser.parse_args().data, "train")
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "lines.txt"
        for count in (10_000, 100_000):
            lines = islice(read_lines(source), count)
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
            seconds, peak = run_nmt("translate", "-q", path, "-o", path.with_suffix(".de"))
            print(f"{count:,} lines: {seconds:.1f} s, {peak:.2f} GB")
    for length in (100_000, 1_000_000):
        times = {}
        for unit in HOSTILE:
            start = time.perf_counter()
            protect(unit * (length // len(unit)))
            times[unit] = time.perf_counter() - start
        worst = max(times, key=times.__getitem__)
        print(f"Spans in {length:,} characters: {times[worst]:.2f} s at worst, for {worst!r}")


if __name__ == "__main__":
    main()
