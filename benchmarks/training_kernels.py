"""Training and fine-tuning speed with each set of compiled kernels, as ratios to plain torch."""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median

from common import TASKS, machine, run_nmt

from nmt.pictures.curves import read_log
from nmt.training.step.native.choice import KERNELS_VARIABLE, usable_kernels

OPTIONS = "--device=cpu", "--quiet", "--set=validations=1", "--set=dev_sentences=1"
FINE_TUNING = "--from=en", "--to=de", "--steps=40", "--set=rehearsal=0", "--set=batch_tokens=768"


def tokens_per_second(data: Path, options: list[str], kernels: str) -> float:
    """Leave out the first rate, which includes warming up."""
    os.environ[KERNELS_VARIABLE] = kernels
    src, tgt = TASKS["multi30k"].files(data, "train")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        run_nmt("train", "--src", src, "--tgt", tgt, "-o", model, *options, *OPTIONS)
        rates = [entry["tokens_per_second"] for entry in read_log(model) if "loss" in entry]
    return median(rates[1:] or rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="google-t5/t5-small", help="to fine-tune")
    arguments = parser.parse_args()
    runs = {
        "tiny": ["--size=tiny", "--steps=300"],
        "small": ["--size=small", "--steps=100"],
        arguments.model: ["-m", arguments.model, *FINE_TUNING],
    }
    print(machine())
    for run, options in runs.items():
        names = "torch", *usable_kernels()
        speeds = {name: tokens_per_second(arguments.data, options, name) for name in names}
        del os.environ[KERNELS_VARIABLE]
        for name, speed in speeds.items():
            ratio = speed / speeds["torch"]
            print(f"{run}, {name}: {speed:,.0f} target tokens a second; {ratio:.2f}")


if __name__ == "__main__":
    main()
