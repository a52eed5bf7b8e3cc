"""Train on a task with no tuning flags, translate its test set, and score it.

TrainingOptions that this script does not know, such as --time 10m, go to `nmt train`. Without any,
the model folder is scored as it is.
"""

import argparse
from pathlib import Path

from common import TASKS, Task, machine, run_nmt
from sacrebleu.metrics import BLEU, CHRF

import nmt
from nmt.system.lines import read_lines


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("model", type=Path, help="the model folder")
    arguments, training = parser.parse_known_args()
    task, data = TASKS[arguments.task], arguments.data
    print(machine())
    if training:
        src, tgt = task.files(data, "train")
        if task.dev:
            dev_src, dev_tgt = task.files(data, "dev")
            training += ["--dev-src", dev_src, "--dev-tgt", dev_tgt]
        seconds, peak = run_nmt(
            "train", "--src", src, "--tgt", tgt, "-o", arguments.model, *training
        )
        print(f"Trained in {seconds:.0f} s, with a peak of {peak:.2f} GB")
    sources, references = (list(read_lines(path)) for path in task.files(data, "test"))
    report(task, nmt.Translator.load(arguments.model).translate(sources), references)


if __name__ == "__main__":
    main()
