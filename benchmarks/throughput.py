"""Training speed beside Sockeye's, on the same shape, pieces, batch size and dropout."""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import TASKS, machine, run_nmt
from peer import BATCH_TOKENS, DROPOUT, Sockeye

from nmt.inspection import read_log

STEPS, ROUNDS = 200, 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, task = parser.parse_args().data, TASKS["multi30k"]
    src, tgt = task.files(data, "train")
    plan = {"vocabulary": 4000, "batch_tokens": BATCH_TOKENS, "dropout": DROPOUT, "validations": 1}
    options = [
        "--size=tiny",
        "--device=cpu",
        "--quiet",
        *(f"--set={k}={v}" for k, v in plan.items()),
    ]
    ours, theirs = [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "nmt")
            run_nmt("train", "--src", src, "--tgt", tgt, "-o", model, "--steps", STEPS, *options)
            # Each logged rate spans the 90 steps before it. Sockeye's skip its first 50 steps.
            rates = {e["step"]: e["tokens_per_second"] for e in read_log(model) if "loss" in e}
            ours.append(statistics.harmonic_mean([rates[STEPS - 90], rates[STEPS]]))
            theirs.append(Sockeye(model).train(task, data, Path(folder, "sockeye"), STEPS)[1])
    print(machine())
    for name, rates in ("nmt", ours), ("Sockeye", theirs):
        print(f"{name}: {', '.join(f'{rate:,.0f}' for rate in rates)} target tokens a second")
    print(f"Ratio of the means: {sum(ours) / sum(theirs):.2f}")


if __name__ == "__main__":
    main()
