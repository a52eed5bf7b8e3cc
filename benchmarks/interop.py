"""Export the starter, compare its greedy output elsewhere, and fine-tune the export."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import contestants
from common import TASKS, machine, run_nmt
from contestants import Folders
from sacrebleu.metrics import BLEU

import nmt
from nmt.search.hypotheses import SearchSettings
from nmt.store.finding import starter_folder
from nmt.system.lines import read_lines
from nmt.tokenization.tokenizer import encode_for_search


def greedy(model: Path, lines: list[str]) -> list[str]:
    """The model alone, in fp32: the other tools split no sentences and repair no numbers."""
    engine = nmt.Translator.load(model, engine="torch").engine
    sources = encode_for_search(engine.tokenizer, lines)
    settings = SearchSettings(beam=1)
    found = engine.search(engine.make_requests(sources, settings), settings)
    return [engine.tokenizer.decode(best.tokens) for best, *_ in found]


def agreement(folders: Folders, lines: list[str]) -> None:
    expected = greedy(folders.nmt, lines)
    for name, output in {
        "transformers": contestants.transformers(folders)(lines, 1),
        "CTranslate2 fp32": contestants.ctranslate2(folders, "float32", 1, 64)(lines, 1),
        "exported and imported": greedy(folders.huggingface, lines),
    }.items():
        others = [(a, b) for a, b in zip(expected, output, strict=True) if a != b]
        longer = sum(b.startswith(a) for a, b in others)
        print(
            f"{name}: {len(lines) - len(others):,} of {len(lines):,} agree; {longer} of the rest "
            "only run on past our length limit"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning-only", action="store_true", help="do not compare the exports")
    arguments = parser.parse_args()
    data = arguments.data
    tests = {
        task: [list(read_lines(path)) for path in TASKS[task].files(data, "test")]
        for task in ("multi30k", "tatoeba")
    }
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        exports = [
            nmt.export(output=folder / k, format=k).output for k in ("ctranslate2", "huggingface")
        ]
        if not arguments.tuning_only:
            agreement(Folders(starter_folder(), *exports, None), tests["tatoeba"][0])
        src, tgt = folder / "train.en", folder / "train.de"
        for whole, part in zip(TASKS["multi30k"].files(data, "train"), (src, tgt), strict=True):
            part.write_text("".join(f"{s}\n" for s in islice(read_lines(whole), 2000)), "utf-8")
        run_nmt(
            "train",
            "-q",
            "-m",
            exports[1],
            "--src",
            src,
            "--tgt",
            tgt,
            "--steps=600",
            "-o",
            folder / "tuned",
        )
        for task, (sources, references) in tests.items():
            before, after = (
                BLEU()
                .corpus_score(nmt.Translator.load(model).translate(sources), [references])
                .score
                for model in (exports[1], folder / "tuned")
            )
            print(f"{task}: BLEU {before:.2f} before, {after:.2f} after")


if __name__ == "__main__":
    main()
