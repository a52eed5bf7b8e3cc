"""Training speed with each set of compiled kernels, as a ratio to plain torch in the same run."""

import argparse
import os
import tempfile
from pathlib import Path

from common import TASKS, machine, run_nmt

from nmt.pictures.curves import read_log
from nmt.training.step.native.choice import KERNELS_VARIABLE, usable_kernels

STEPS = 60
OPTIONS = "--device=cpu", "--quiet", "--set=validations=1", "--set=dev_sentences=1"


def tokens_per_second(data: Path, size: str, kernels: str) -> float:
    os.environ[KERNELS_VARIABLE] = kernels
    src, tgt = TASKS["multi30k"].files(data, "train")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        corpus = "--src", src, "--tgt", tgt
        run_nmt("train", *corpus, "-o", model, f"--size={size}", f"--steps={STEPS}", *OPTIONS)
        return [entry["tokens_per_second"] for entry in read_log(model) if "loss" in entry][-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, contestants = parser.parse_args().data, ["torch", *usable_kernels()]
    print(machine())
    for size in "tiny", "small":
        speeds = {name: tokens_per_second(data, size, name) for name in contestants}
        for name, speed in speeds.items():
            ratio = speed / speeds["torch"]
            print(f"{size}, {name}: {speed:,.0f} target tokens a second; {ratio:.2f}")


if __name__ == "__main__":
    main()
