"""Training speed with each set of compiled kernels, and with oneDNN, as ratios to plain torch."""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median
from unittest.mock import patch

from common import TASKS, machine, run_nmt

import nmt
from nmt.pictures.curves import read_log
from nmt.training.step import onednn
from nmt.training.step.native.choice import KERNELS_VARIABLE, usable_kernels

STEPS = {"tiny": 300, "small": 100}
FINE_TUNING_STEPS = 60
OPTIONS = "--device=cpu", "--quiet", "--set=validations=1", "--set=dev_sentences=1"


def tokens_per_second(data: Path, size: str, kernels: str) -> float:
    os.environ[KERNELS_VARIABLE] = kernels
    src, tgt = TASKS["multi30k"].files(data, "train")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        corpus = "--src", src, "--tgt", tgt
        run_nmt("train", *corpus, "-o", model, f"--size={size}", f"--steps={STEPS[size]}", *OPTIONS)
        return logged_speed(model)


def logged_speed(model: Path) -> float:
    """Leave out the first rate, which includes warming up."""
    rates = [entry["tokens_per_second"] for entry in read_log(model) if "loss" in entry]
    return median(rates[1:] or rates)


def fine_tuning_speed(data: Path, base: str, through_onednn: bool) -> float:
    """In fp32, since oneDNN is given no other products."""
    src, tgt = TASKS["multi30k"].files(data, "train")
    settings = {"precision": "fp32", "rehearsal": 0, "validations": 1, "dev_sentences": 1}
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(onednn, "is_used", lambda: through_onednn),
    ):
        model = Path(folder, "model")
        nmt.train(
            src=src,
            tgt=tgt,
            model=base,
            output=model,
            steps=FINE_TUNING_STEPS,
            set=settings,
            device="cpu",
        )
        return logged_speed(model)


def compare_onednn(data: Path, base: str) -> None:
    if not onednn.is_used():
        print("oneDNN: cannot run here. It needs an AMD processor with AVX-512.")
        return
    os.environ.pop(KERNELS_VARIABLE, None)
    for _ in range(2):  # in turns, since a machine's speed drifts
        plain, ours = (fine_tuning_speed(data, base, choice) for choice in (False, True))
        print(f"{base}, torch: {plain:,.0f} target tokens a second; 1.00")
        print(f"{base}, oneDNN: {ours:,.0f} target tokens a second; {ours / plain:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="google-t5/t5-small", help="to fine-tune with oneDNN")
    arguments = parser.parse_args()
    data, contestants = arguments.data, ["torch", *usable_kernels()]
    print(machine())
    for size in STEPS:
        speeds = {name: tokens_per_second(data, size, name) for name in contestants}
        for name, speed in speeds.items():
            ratio = speed / speeds["torch"]
            print(f"{size}, {name}: {speed:,.0f} target tokens a second; {ratio:.2f}")
    compare_onednn(data, arguments.model)


if __name__ == "__main__":
    main()
