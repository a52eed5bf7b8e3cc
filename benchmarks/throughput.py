"""Training speed beside Sockeye's, on the same shape, pieces, batch size and dropout."""

import argparse
import tempfile
from pathlib import Path

from common import TASKS, machine, run_nmt
from peer import BATCH_TOKENS, DROPOUT, Sockeye

from nmt.pictures.curves import read_log

STEPS, MEASURED_AT, ROUNDS = 150, 120, 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, task = parser.parse_args().data, TASKS["multi30k"]
    src, tgt = task.files(data, "train")
    plan = {
        "vocabulary": 4000,
        "batch_tokens": BATCH_TOKENS,
        "dropout": DROPOUT,
        "validations": 1,
        "dev_sentences": 1,
    }
    options = [
        "--size=tiny",
        f"--steps={STEPS}",
        "--device=cpu",
        "--quiet",
        *(f"--set={k}={v}" for k, v in plan.items()),
    ]
    variants = {"nmt": [], "nmt, full softmax": ["--set=output_sampling=1"]}
    speeds: dict[str, list[float]] = {name: [] for name in [*variants, "Sockeye"]}
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            for name, more in variants.items():
                model = Path(folder, name)
                run_nmt("train", "--src", src, "--tgt", tgt, "-o", model, *options, *more)
                # A logged rate spans the 90 steps before it. Sockeye's skip its first 50 steps.
                rates = {e["step"]: e["tokens_per_second"] for e in read_log(model) if "loss" in e}
                speeds[name].append(rates[MEASURED_AT])
            speeds["Sockeye"].append(
                Sockeye(model).train(task, data, Path(folder, "peer"), STEPS)[1]
            )
    print(machine())
    for name, rates in speeds.items():
        ratio = sum(rates) / sum(speeds["Sockeye"])
        print(
            f"{name}: {', '.join(f'{rate:,.0f}' for rate in rates)} target tokens a second; "
            f"{ratio:.2f}"
        )


if __name__ == "__main__":
    main()
