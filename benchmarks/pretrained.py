"""A pretrained model: what 8 bits cost it, how soon it starts, and what fine-tuning does.

quality DATA          NTREX's news in the native engine, and in fp32
start DATA            one line in a new process: with the conversion, and after it
tuning DATA TASK DIR  fine-tunes into DIR (a finished run there is only scored)
memory DATA           the peak memory of fine-tuning random weights of NLLB-600M's shape
"""

import argparse
import json
import multiprocessing
import os
import re
import tempfile
from pathlib import Path
from statistics import median

import polib
from common import TASKS, machine, run_nmt
from contestants import ENGLISH_TO_GERMAN
from huggingface_hub.constants import HF_HOME
from sacrebleu import corpus_bleu, corpus_chrf, sentence_chrf

import nmt
from nmt.system.lines import read_lines

MODEL = "google-t5/t5-small"
DIRECTION = "--from", "en", "--to", "de"
_ACCESS_KEY = re.compile(r"\(_\w\)|(?<![A-Za-z0-9]_)[_&](?=\w)(?!\w*[_;])")


def scores(outputs: list[str], pairs: list[tuple[str, str]]) -> str:
    references = [[target for _, target in pairs]]
    bleu, chrf = (metric(outputs, references).score for metric in (corpus_bleu, corpus_chrf))
    return f"{len(pairs):5} lines  BLEU {bleu:5.2f}  chrF {chrf:5.2f}"


def line_pairs(source: Path, target: Path) -> list[tuple[str, str]]:
    return list(zip(read_lines(source), read_lines(target), strict=True))


def catalogue_pairs(folder: Path) -> list[tuple[str, str]]:
    """Return the distinct singular entries, as plain text without access keys."""
    entries = (
        e for file in sorted(folder.glob("*.po")) for e in polib.pofile(file).translated_entries()
    )
    pairs = (
        tuple(" ".join(_ACCESS_KEY.sub("", side).split()) for side in (entry.msgid, entry.msgstr))
        for entry in entries
        if entry.msgstr
    )
    return list(dict.fromkeys(pairs))


def quality(model: str, news: list[tuple[str, str]]) -> None:
    outputs = {}
    for engine in "native", "torch":
        translator = nmt.Translator.load(model, engine=engine, **ENGLISH_TO_GERMAN)
        outputs[engine] = translator.translate(source for source, _ in news)
        print(f"{engine:7}{scores(outputs[engine], news)}", flush=True)
    pairs = list(zip(*outputs.values(), strict=True))
    print(f"{sum(ours == exact for ours, exact in pairs)} lines are the same. The least alike:")
    for pair in sorted(pairs, key=lambda pair: sentence_chrf(pair[0], [pair[1]]).score)[:5]:
        print("  native {}\n  torch  {}".format(*pair))


def start(model: str, folder: Path) -> None:
    """The first run converts the weights. The others take turns with the starter."""
    os.environ["HF_HOME"] = HF_HOME
    os.environ["XDG_CACHE_HOME"] = str(folder)
    (line := folder / "line.txt").write_text("The dog is sleeping in the garden.\n")
    commands = ("translate", line, "-m", model, *DIRECTION), ("translate", line)
    seconds, peak = run_nmt(*commands[0])
    each = peak * 1e9 / nmt.info(model).parameters
    print(f"Converting: {seconds:.1f} s, {peak:.2f} GB, {each:.2f} bytes for each parameter")
    rounds = [[run_nmt(*command)[0] for command in commands] for _ in range(9)]
    ours, starter = map(median, zip(*rounds, strict=True))
    print(f"One line: {ours:.2f} s, and {starter:.2f} s with the starter: {ours / starter:.2f}")


def tuning(arguments: argparse.Namespace, news: list[tuple[str, str]]) -> None:
    data = arguments.data
    if arguments.task == "software":
        train, test = (
            catalogue_pairs(data / "software" / part / "de") for part in ("train", "test")
        )
        corpus = "--corpus", data / "software/train/de"
    else:
        task = TASKS[arguments.task]
        train, test = (line_pairs(*task.files(data, part)) for part in ("train", "test"))
        source, target = task.files(data, "train")
        corpus = "--src", source, "--tgt", target
    seen = {source for source, _ in train}
    test = [pair for pair in test if pair[0] not in seen]
    seconds, peak = run_nmt(
        "train", "-m", MODEL, *corpus, *DIRECTION, "-o", arguments.output, "--time", arguments.time
    )
    print(f"Training took {seconds:.0f} s, and {peak:.2f} GB")
    for model in [arguments.output] if arguments.tuned_only else [MODEL, arguments.output]:
        translator = nmt.Translator.load(model, target_language="de")
        for name, pairs in (arguments.task, test), ("news", news):
            outputs = translator.translate(source for source, _ in pairs)
            print(f"{model}  {name:9} {scores(outputs, pairs)}", flush=True)


def memory(data: Path, folder: Path) -> None:
    """Adds a language, which costs the most. A random model never stops, so dev is kept small."""
    writer = multiprocessing.get_context("spawn").Process(
        target=write_nllb, args=(data, folder / "base")
    )
    writer.start()  # in a process of its own, or its memory would count as the command's
    writer.join()
    source, target = TASKS["multi30k"].files(data, "train")
    options = "--from", "en", "--to", "hch", "--steps=3", "--set=dev_sentences=4"
    seconds, peak = run_nmt(
        "train",
        "-m",
        folder / "base",
        "--src",
        source,
        "--tgt",
        target,
        "-o",
        folder / "tuned",
        *options,
    )
    print(f"{nmt.info(folder / 'base').parameters:,} parameters: {peak:.2f} GB, {seconds:.0f} s")


def write_nllb(data: Path, folder: Path) -> None:
    import transformers
    from tokenizers import SentencePieceBPETokenizer

    learned, special = SentencePieceBPETokenizer(), ["<s>", "<pad>", "</s>", "<unk>"]
    lines = (line for path in TASKS["multi30k"].files(data, "train") for line in read_lines(path))
    learned.train_from_iterator(lines, 30_000, special_tokens=special, show_progress=False)
    model = json.loads(learned.to_str())["model"]
    vocabulary = model["vocab"] | {f"spare{i}": i for i in range(len(model["vocab"]), 256_000)}
    merges = list(map(tuple, model["merges"]))
    tags = ["eng_Latn", "deu_Latn"]
    transformers.NllbTokenizer(vocabulary, merges, extra_special_tokens=tags).save_pretrained(
        folder
    )
    config = transformers.M2M100Config(vocab_size=256_206)  # whose other defaults are NLLB-600M's
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=("quality", "start", "tuning", "memory"))
    parser.add_argument("data", type=Path)
    parser.add_argument("task", nargs="?", choices=("software", "multi30k", "tatoeba"))
    parser.add_argument("output", nargs="?", type=Path)
    parser.add_argument("--model", default=MODEL, help="for `quality` and `start`")
    parser.add_argument("--time", default="10m")
    parser.add_argument("--every", type=int, default=1, help="take every Nth line of the news")
    parser.add_argument("--tuned-only", action="store_true", help="do not score the base")
    arguments = parser.parse_args()
    news = line_pairs(*(arguments.data / f"ntrex/news.{side}" for side in ("en", "de")))
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "quality":
            quality(arguments.model, news[:: arguments.every])
        elif arguments.what == "start":
            start(arguments.model, Path(folder))
        elif arguments.what == "memory":
            memory(arguments.data, Path(folder))
        else:
            tuning(arguments, news[:: arguments.every])


if __name__ == "__main__":
    main()
