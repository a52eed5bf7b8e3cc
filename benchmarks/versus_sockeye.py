"""Train Sockeye with an nmt model's shape and pieces, and compare scores and decoding speed."""

import argparse
import tempfile
import time
from pathlib import Path

from common import TASKS, machine
from peer import Sockeye
from quality import report

import nmt
from nmt.system.lines import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=[name for name, task in TASKS.items() if task.dev])
    parser.add_argument("model", type=Path, help="a folder that quality.py has trained")
    parser.add_argument("--minutes", type=float, default=10, help="of Sockeye's updates")
    parser.add_argument("--rounds", type=int, default=2, help="of decoding; the best counts")
    parser.add_argument("--batches", type=int, nargs="+", default=[32, 64], help="for Sockeye")
    arguments = parser.parse_args()
    task, data, sockeye = TASKS[arguments.task], arguments.data, Sockeye(arguments.model)
    print(machine())
    engines = {"nmt": nmt.Translator.load(arguments.model, device="cpu").translate}
    with tempfile.TemporaryDirectory() as folder:
        # Its schedule needs a number of updates, so a short run first finds how many fit.
        rate, _ = sockeye.train(task, data, Path(folder, "trial"), 100)
        updates = round(60 * arguments.minutes * rate)
        rate, tokens = sockeye.train(task, data, Path(folder, "model"), updates)
        print(
            f"Sockeye: {updates} updates in {updates / rate:.0f} s, {tokens:,.0f} target tokens "
            "a second"
        )
        for batch in arguments.batches:
            engines[f"Sockeye, batch {batch}"] = sockeye.translator(Path(folder, "model"), batch)

    sources, references = (list(read_lines(path)) for path in task.files(data, "test"))
    speeds, outputs = dict.fromkeys(engines, 0.0), {}
    for _ in range(arguments.rounds):
        for name, translate in engines.items():
            start = time.perf_counter()
            outputs[name] = translate(sources)
            speeds[name] = max(speeds[name], len(sources) / (time.perf_counter() - start))
    for name, output in outputs.items():
        print(f"\n{name}: {speeds[name]:.0f} sentences a second")
        report(task, output, references)
    ours = speeds.pop("nmt")
    print(f"\nDecoding speed against Sockeye's best: {ours / max(speeds.values()):.2f}")


if __name__ == "__main__":
    main()
