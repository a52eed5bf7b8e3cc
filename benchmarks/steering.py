"""What a memory gains with no training, and what it costs in time.

Each set is translated by `nmt translate`, without its memory and with it, on a first run: with
no index cached. `learning` has the new strings learned one by one, each after it was translated.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from common import machine, run_nmt
from pretrained import MODEL, catalogue_pairs, line_pairs, scores

import nmt
from nmt.system.lines import read_lines

SETS = "shotwell", "help", "transmission", "news", "learning"
Pairs = list[tuple[str, str]]


def pairs_of(stem: Path) -> Pairs:
    return line_pairs(Path(f"{stem}.en"), Path(f"{stem}.de"))


def text_and_memory(name: str, data: Path, folder: Path, every: int) -> tuple[Pairs, Path]:
    if name == "transmission":
        memory = shutil.copytree(data / "software/train/de", folder / name)
        return catalogue_pairs(data / "software/test/de"), memory
    stem = data / "memory" / ("help" if name == "help" else "shotwell")
    (memory := folder / f"{stem.name}-memory").mkdir(exist_ok=True)
    for language in "en", "de":
        shutil.copyfile(f"{stem}.old.{language}", memory / f"old.{language}")
    test = pairs_of(data / "ntrex/news")[::every] if name == "news" else pairs_of(f"{stem}.new")
    return test, memory


def compare(name: str, test: Pairs, memory: Path, model: list[str], folder: Path) -> None:
    source, output = folder / "source.txt", folder / "output.txt"
    source.write_text("".join(f"{line}\n" for line, _ in test), encoding="utf-8")
    command, times = ("translate", source, "-o", output, *model, "--to", "de", "-q"), []
    for label, options in ("none", ()), ("memory", ("--memory", memory)):
        output.unlink(missing_ok=True)
        times.append(run_nmt(*command, *options)[0])
        outputs = list(read_lines(output))
        print(f"{name:13}{label:7}{scores(outputs, test)}  {times[-1]:5.1f} s", flush=True)
        if name == "transmission":
            held = {source for source, _ in catalogue_pairs(memory)}
            new = [index for index, pair in enumerate(test) if pair[0] not in held]
            own = scores([outputs[index] for index in new], [test[index] for index in new])
            print(f"{'  not in it':13}{label:7}{own}", flush=True)
    print(f"{name:13}speed with the memory: {times[0] / times[1]:.2f}", flush=True)


def learn_in_order(test: Pairs, model: str | None) -> None:
    translator, outputs, times = nmt.Translator.load(model, target_language="de"), [], []
    print(f"learning     none   {scores(translator.translate(s for s, _ in test), test)}")
    for source, target in test:
        outputs += translator.translate([source])
        start = time.perf_counter()
        translator.learn(source, target)
        times.append(1000 * (time.perf_counter() - start))
    print(f"learning     each   {scores(outputs, test)}")
    print(
        f"Learning: {times[0]:.0f} ms at first, median {median(times):.1f}, most {max(times):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with the software catalogues unpacked")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--model", default=MODEL, help='or "starter"')
    parser.add_argument("--every", type=int, default=4, help="take every Nth line of the news")
    arguments = parser.parse_args()
    model = None if arguments.model == "starter" else arguments.model
    print(machine())
    nmt.Translator.load(model, target_language="de")  # converts the weights, before any timing
    with tempfile.TemporaryDirectory() as name:
        for each in arguments.sets:
            test, memory = text_and_memory(each, arguments.data, Path(name), arguments.every)
            if each == "learning":
                learn_in_order(test, model)
            else:
                compare(each, test, memory, ["-m", model] if model else [], Path(name))


if __name__ == "__main__":
    main()
