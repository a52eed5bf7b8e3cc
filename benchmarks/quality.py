"""Train on a task with no tuning flags, translate its test set, and score it.

Options that this script does not know, such as --time 10m or --both-ways, go to `nmt train`.
Without any, the model folder is scored as it is.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import TASKS, Task, machine, run_nmt
from sacrebleu.metrics import BLEU, CHRF

import nmt
from nmt.system.lines import read_lines
from nmt.training.run.calibration import rank_correlation


def report(task: Task, output: list[str], references: list[str]) -> None:
    bleu, chrf = BLEU(tokenize=task.tokenize, force=True), CHRF()
    print(f"BLEU {bleu.corpus_score(output, [references]).score:.2f}  {bleu.get_signature()}")
    # chrF pays for any fluent text of the right length, so score the same output misaligned:
    # half the file away, where neighbouring lines' shared topic is no help.
    half = len(output) // 2
    right, wrong = (
        chrf.corpus_score(lines, [references]).score
        for lines in (output, output[half:] + output[:half])
    )
    print(f"chrF {right:.2f}; against the wrong lines {wrong:.2f}; margin {right - wrong:.2f}")
    print(
        f"Length {sum(map(len, output)) / sum(map(len, references)):.2f} of the reference's, in "
        "characters"
    )


def report_lines(results: list[nmt.Translation], references: list[str]) -> None:
    loops = [any("loop" in note for note in each.repairs + each.warnings) for each in results]
    print(f"{np.mean(loops):.1%} of the lines loop at first")
    chrfs = [
        CHRF().sentence_score(each.translation, [reference]).score
        for each, reference in zip(results, references, strict=True)
    ]
    for name in "score", "confidence":
        lines = zip((getattr(each, name) for each in results), chrfs, strict=True)
        if known := [line for line in lines if line[0] is not None]:
            print(
                f"Rank correlation of {name} with chrF: {rank_correlation(*np.array(known).T):.2f}"
            )
        else:
            print(f"There is no {name}")


def train(task: Task, arguments: argparse.Namespace, options: list[object], scratch: Path) -> None:
    files = task.files(arguments.data, "train")
    if count := arguments.pairs:
        sources, targets = (list(read_lines(path)) for path in files)
        files = scratch / f"train.{task.source}", scratch / f"train.{task.target}"
        rest = scratch / f"rest.{task.target}"
        texts = {files[0]: sources[:count], files[1]: targets[:count], rest: targets[count:]}
        for path, lines in texts.items():
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        if arguments.rest_as_mono:
            options += ["--mono", rest]
    if task.dev:
        dev_src, dev_tgt = task.files(arguments.data, "dev")
        options += ["--dev-src", dev_src, "--dev-tgt", dev_tgt]
    seconds, peak = run_nmt(
        "train", "--src", files[0], "--tgt", files[1], "-o", arguments.model, *options
    )
    print(f"Trained in {seconds:.0f} s, with a peak of {peak:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("model", type=Path, help="the model folder")
    parser.add_argument("--backwards", action="store_true", help="swap the task's languages")
    parser.add_argument("--pairs", type=int, help="train on only so many")
    parser.add_argument("--rest-as-mono", action="store_true", help="with the other targets")
    parser.add_argument("--part", choices=["test", "dev"], default="test")
    arguments, training = parser.parse_known_args()
    given = TASKS[arguments.task]
    tasks = [given, replace(given, source=given.target, target=given.source)]
    print(machine())
    if training:
        with tempfile.TemporaryDirectory() as scratch:
            train(tasks[arguments.backwards], arguments, [*training], Path(scratch))
    for task in tasks if nmt.info(arguments.model).directions else [tasks[arguments.backwards]]:
        print(f"From {task.source} to {task.target}:")
        sources, references = (
            list(read_lines(p)) for p in task.files(arguments.data, arguments.part)
        )
        translator = nmt.Translator.load(arguments.model, target_language=task.target)
        results = translator.translate_in_detail(sources)
        report(task, [each.translation for each in results], references)
        report_lines(results, references)


if __name__ == "__main__":
    main()
