"""The same weights and text through nmt, CTranslate2 and transformers, from strings to strings.

Rounds are interleaved, and each figure is the median of its rounds. The task `base` has random
weights, so every engine makes a fixed number of steps, and nmt's shortcuts are off.
"""

import argparse
import os
import tempfile
from itertools import islice, product
from pathlib import Path
from statistics import median

import contestants
from contestants import CORES, Contestant, Folders
from sacrebleu.metrics import BLEU

STEPS = 16
SLOW_SHARE = 8  # transformers gets one in so many of the sentences, but 32 at least


def random_base(data: Path, folder: Path) -> Path:
    from common import TASKS

    from nmt.model.architecture import Architecture
    from nmt.model.transformer import Transformer
    from nmt.store.config import TOKENIZER, ModelConfig, write_config
    from nmt.store.weights import save_weights
    from nmt.system.lines import read_lines
    from nmt.tokenization.joint import learn_vocabulary

    files = TASKS["tatoeba"].files(data, "train")
    tokenizer = learn_vocabulary((s for f in files for s in islice(read_lines(f), 80_000)), 32_000)
    model = Transformer(Architecture(tokenizer.size, 6, 6, 512, 2048, 8)).initialise(1)
    model.output_bias.data[[tokenizer.end, *tokenizer.banned]] = -1e3
    save_weights(folder, model)
    (folder / TOKENIZER).write_bytes(tokenizer.serialised)
    write_config(folder, ModelConfig(model.architecture, ["en"], ["de"]))
    return folder


def best_ctranslate2(folders: Folders, kind: str, lines: list[str]) -> tuple[str, Contestant]:
    speeds = {}
    for setting in product({1, CORES}, (16, 32, 64)):
        contestant = Contestant(contestants.ctranslate2, folders, kind, *setting)
        contestant.run([lines[:8]], 4)
        speeds[setting] = contestant.run([lines], 4)[0]
        contestant.finish()
    workers, batch = max(speeds, key=speeds.__getitem__)
    name = f"CTranslate2 {kind} ({workers} workers, batch {batch})"
    return name, Contestant(contestants.ctranslate2, folders, kind, workers, batch)


def race(folders: Folders, lines: list[str], references: list[str], rounds: int) -> None:
    sample = lines[:: max(1, len(lines) // 256)]
    field = {"nmt": Contestant(contestants.ours, folders)}
    if not folders.steps:
        field["nmt without shortcuts"] = Contestant(contestants.ours, folders, "torch", False)
    Contestant(contestants.ours, folders, "ctranslate2").finish()  # which converts
    field["nmt --engine ctranslate2"] = Contestant(contestants.ours, folders, "ctranslate2")
    field.update(best_ctranslate2(folders, kind, sample) for kind in ("float32", "int8"))
    field["transformers"] = Contestant(contestants.transformers, folders)
    few = lines[:: max(1, min(SLOW_SHARE, len(lines) // 32))]
    single = [[line] for line in sorted(lines, key=len)[: 8 if folders.steps else 40]]
    rows = {name: [] for name in field}
    for calls, beam in ([lines], 4), ([lines], 1), (single, 4):
        runs = {name: [] for name in field}
        for _, (name, contestant) in product(range(rounds), field.items()):
            if name != "transformers":
                runs[name].append(contestant.run(calls, beam))
            elif not runs[name]:
                runs[name].append(contestant.run(single if calls is single else [few], beam))
        for name, found in runs.items():
            speed, output = median(speed for speed, _ in found), found[0][1]
            if calls is single:
                rows[name].append(f"{1000 / speed:8.1f}")
            else:
                scored = not folders.steps and len(output) == len(references)
                bleu = f"{BLEU().corpus_score(output, [references]).score:.2f}" if scored else "-"
                rows[name].append(f"{speed:9.1f} {bleu:>6}")
    print(f"{'':44} Beam 4/s   BLEU  Greedy/s   BLEU   One, ms     GB")
    for name, contestant in field.items():
        print(f"{name:44}{' '.join(rows[name])} {contestant.finish():7.2f}")


def main() -> None:
    from common import TASKS, machine

    import nmt
    from nmt.system.lines import read_lines

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=[*TASKS, "base"])
    parser.add_argument("model", type=Path, nargs="?", help="not for the task `base`")
    parser.add_argument("--sentences", type=int, help="at most")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    base = arguments.task == "base"
    files = TASKS["multi30k" if base else arguments.task].files(arguments.data, "test")
    distinct = dict(zip(*map(read_lines, files), strict=True))
    pairs = islice(distinct.items(), arguments.sentences or (64 if base else None))
    lines, references = map(list, zip(*pairs, strict=True))
    print(f"{machine()}\n{arguments.task}: {len(lines):,} sentences")
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = name
        model = random_base(arguments.data, Path(name, "base")) if base else arguments.model
        exports = (
            nmt.export(model=model, output=Path(name, kind), format=kind).output
            for kind in ("ctranslate2", "huggingface")
        )
        race(Folders(model, *exports, STEPS if base else None), lines, references, arguments.rounds)


if __name__ == "__main__":
    main()
