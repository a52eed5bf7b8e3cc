"""Train on a task with no tuning flags, translate its test set, and score it.

Options that this script does not know, such as --time 10m or --both-ways, go to `nmt train`.
Without any, the model folder is scored as it is. A model with aids is scored without each too.

A task with no dev set takes the even lines of its test set for one, and is scored on the odd.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import TASKS, Task, machine, run_nmt
from drawn_dictionary import draw_dictionary
from sacrebleu.metrics import BLEU, CHRF

import nmt
from nmt.formats.corpora.pairs import Pair
from nmt.store.aids import Aids, WordList, read_aids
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


def pairs_of(task: Task, data: Path, part: str) -> list[Pair]:
    if task.dev or part == "train":
        return list(zip(*map(read_lines, task.files(data, part)), strict=True))
    return list(zip(*map(read_lines, task.files(data, "test")), strict=True))[part == "dev" :: 2]


def report_model(task: Task, model: Path, pairs: list[Pair]) -> None:
    sources, references = map(list, zip(*pairs, strict=True))
    loaded = nmt.Translator.load(model, target_language=task.target)
    aids = read_aids(model, loaded.config)
    no_dictionary = replace(aids, words=WordList(aids.words.known_starts))
    variants = {"With all its aids": aids} if aids.files else {}
    variants |= {"Without its dictionary": no_dictionary} if aids.words.entries else {}
    variants |= {"Without its memory too": Aids(words=no_dictionary.words)} if aids.memory else {}
    for name, used in (variants | {"The weights alone": Aids()}).items():
        translator = nmt.Translator(loaded.config, loaded.engine, aids=used)
        start = time.perf_counter()
        results = translator.translate_in_detail(sources)
        print(f"{name}, {len(sources) / (time.perf_counter() - start):.0f} lines a second:")
        report(task, [each.translation for each in results], references)
        report_lines(results, references)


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
    if arguments.dev_as_dictionary:
        entries = draw_dictionary(*(pairs_of(task, arguments.data, p) for p in ("dev", "train")))
        rows = map("\t".join, [(task.source, task.target), *entries])
        (path := scratch / "dictionary.tsv").write_text("\n".join(rows), encoding="utf-8")
        options += ["--dictionary", path]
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
    parser.add_argument("--dev-as-dictionary", action="store_true", help="draw one from it")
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
        report_model(task, arguments.model, pairs_of(task, arguments.data, arguments.part))


if __name__ == "__main__":
    main()
