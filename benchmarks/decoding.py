"""The same weights and text through nmt and CTranslate2 int8, from strings to strings.

Rounds are interleaved, and each figure is the median of its rounds. The task `ntrex` is for T5.
`base` and `nllb` have random weights, so both make a fixed number of steps, and nmt does not prune.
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
ONLY_AVX2 = {
    "NMT_KERNELS": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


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


def pretrained(model: Path, steps: int | None) -> Folders:
    """CTranslate2's own converter makes the peer's weights, which the cache keeps."""
    import ctranslate2

    from nmt.engines.ctranslate2.engine import converted
    from nmt.store.finding import open_model

    folder = open_model(model).for_languages("en", "de")
    instruction = folder.prompt.instruction and f"{folder.prompt.instruction} "
    peer = converted(folder, ctranslate2.__version__)
    return Folders(folder.path, peer, Path(), steps, (instruction, folder.prompt.target_tag))


def best_ctranslate2(folders: Folders, calls: list[list[str]], beam: int) -> tuple[str, Contestant]:
    speeds = {}
    settings = product({1, CORES}, (16, 32, 64) if len(calls) == 1 else (1,))
    if folders.prompt:  # a trial takes long, and these are the settings that ever win
        settings = [(CORES, 8), (CORES, 16), (CORES, 32), (1, 32)]
    for setting in settings:
        contestant = Contestant(contestants.ctranslate2, folders, "int8", *setting)
        contestant.run([calls[0][:2]], beam)
        speeds[setting] = contestant.run(calls, beam)[0]
        contestant.finish()
    workers, batch = max(speeds, key=speeds.__getitem__)
    best = Contestant(contestants.ctranslate2, folders, "int8", workers, batch)
    return f"{workers} workers, batch {batch}", best


def race(
    folders: Folders, lines: list[str], references: list[str], rounds: int, exact: bool
) -> None:
    def bleu(output: list[str]) -> str:
        scored = not folders.steps and len(output) == len(references)
        return f", BLEU {BLEU().corpus_score(output, [references]).score:.2f}" if scored else ""

    sample = lines[:: max(1, len(lines) // (32 if folders.steps else 256))]
    single = [[line] for line in sample[: 8 if folders.steps else 100]]
    searches = [
        ("Beam 4", [lines], [sample], 4),
        ("Greedy", [lines], [sample], 1),
        ("One at a time", single, single, 4),
    ]
    if folders.prompt:  # lines of similar length, as the batches of a whole file are
        middle = sorted(lines, key=len)[max(0, len(lines) // 2 - 32) :][:64]
        searches = [("Beam 4", [lines], [middle], 4)]
    for work, calls, trial, beam in searches:
        setting, peer = best_ctranslate2(folders, trial, beam)
        field = {"nmt": Contestant(contestants.ours, folders), f"CTranslate2 ({setting})": peer}
        runs = {name: [] for name in field}
        for _, (name, contestant) in product(range(rounds), field.items()):
            runs[name].append(contestant.run(calls, beam))
        speeds = [median(speed for speed, _ in found) for found in runs.values()]
        print(f"{work}: {speeds[0] / speeds[1]:.2f} times")
        for (name, found), speed in zip(runs.items(), speeds, strict=True):
            print(
                f"  {name}: {speed:,.1f} a second{bleu(found[0][1])}, {field[name].finish():.2f} GB"
            )
    if exact:
        speed, output = Contestant(contestants.ours, folders, "torch").run([lines], 4)
        print(f"Beam 4, exact in fp32, by --engine torch: {speed:,.1f} a second{bleu(output)}")


def main() -> None:
    from common import TASKS, machine
    from pretrained import write_nllb

    import nmt
    from nmt.system.lines import read_lines

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=[*TASKS, "ntrex", "base", "nllb"])
    parser.add_argument("model", type=Path, nargs="?", help="`nllb` makes it; `base` needs none")
    parser.add_argument("--sentences", type=int, help="at most")
    parser.add_argument("--every", type=int, default=1, help="take every Nth sentence")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--avx2", action="store_true", help="limit both to those instructions")
    parser.add_argument("--exact", action="store_true", help="run the torch engine too")
    arguments = parser.parse_args()
    if arguments.avx2:
        os.environ.update(ONLY_AVX2)
    task, data, model = arguments.task, arguments.data, arguments.model
    steps = STEPS if task in ("base", "nllb") else None
    if task == "ntrex":
        files = data / "ntrex/news.en", data / "ntrex/news.de"
    else:
        files = TASKS["multi30k" if steps else task].files(data, "test")
    distinct = dict(zip(*map(read_lines, files), strict=True))
    most = arguments.sentences or (64 if steps else None)
    pairs = [*distinct.items()][:: arguments.every][:most]
    lines, references = map(list, zip(*pairs, strict=True))
    print(f"{machine()}\n{arguments.task}: {len(lines):,} sentences")
    with tempfile.TemporaryDirectory() as name:
        if task == "nllb" and not model.exists():
            write_nllb(data, model)
        if task in ("ntrex", "nllb"):
            folders = pretrained(model, steps)
        else:
            os.environ["XDG_CACHE_HOME"] = name
            model = random_base(data, Path(name, "base")) if steps else model
            peer = nmt.export(model=model, output=Path(name, "peer"), format="ctranslate2").output
            folders = Folders(model, peer, Path(), steps)
        Contestant(contestants.ours, folders).finish()  # so that no conversion counts in its peak
        race(folders, lines, references, arguments.rounds, arguments.exact)


if __name__ == "__main__":
    main()
