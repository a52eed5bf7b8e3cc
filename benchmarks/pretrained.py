"""A pretrained model: its speed against CTranslate2 alone, and what fine-tuning gains and loses.

speed DATA            `nmt translate` on NTREX's news, and CTranslate2 int8 with nothing around it
tuning DATA TASK DIR  fine-tunes into DIR (a finished run there is only scored)
memory DATA           the peak memory of fine-tuning random weights of NLLB-600M's shape
"""

import argparse
import json
import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import polib
from common import TASKS, machine, run_nmt
from sacrebleu import corpus_bleu, corpus_chrf

import nmt
from nmt.system.lines import read_lines

MODEL, INSTRUCTION = "google-t5/t5-small", "translate English to German: "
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


def speed(news: list[tuple[str, str]], folder: Path) -> None:
    """Our time is the whole command's. The peer's leaves out its imports and its loading."""
    import ctranslate2
    from transformers import AutoTokenizer

    (folder / "news.en").write_text("".join(f"{line}\n" for line, _ in news), encoding="utf-8")
    nmt.Translator.load(MODEL, target_language="de")  # converts it, if that has not been done
    ctranslate2.converters.TransformersConverter(MODEL).convert(str(folder / "peer"))
    peer = ctranslate2.Translator(
        str(folder / "peer"), compute_type="int8", inter_threads=2, intra_threads=1
    )
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def alone(pairs: list[tuple[str, str]], batch: int) -> tuple[float, list[str]]:
        start = time.perf_counter()
        sources = [[*tokenizer.tokenize(INSTRUCTION + line), "</s>"] for line, _ in pairs]
        results = peer.translate_batch(sources, beam_size=4, max_batch_size=batch)
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        outputs = tokenizer.batch_decode(ids, skip_special_tokens=True)
        return time.perf_counter() - start, outputs

    # On lines of similar length, as the batches of a whole file are.
    middle = sorted(news, key=lambda pair: len(pair[0]))[len(news) // 2 :][:128]
    batch = min((16, 32, 64), key=lambda size: alone(middle, size)[0])
    peer_seconds, outputs = alone(news, batch)
    print(f"CTranslate2, batches of {batch}  {scores(outputs, news)}  {peer_seconds:.0f} s")
    seconds, _ = run_nmt(
        "translate", folder / "news.en", "-m", MODEL, *DIRECTION, "-o", folder / "news.de"
    )
    outputs = list(read_lines(folder / "news.de"))
    ratio = peer_seconds / seconds
    print(f"nmt translate  {scores(outputs, news)}  {seconds:.0f} s, {ratio:.2f} of its speed")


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
    parser.add_argument("what", choices=("speed", "tuning", "memory"))
    parser.add_argument("data", type=Path)
    parser.add_argument("task", nargs="?", choices=("software", "multi30k", "tatoeba"))
    parser.add_argument("output", nargs="?", type=Path)
    parser.add_argument("--time", default="10m")
    parser.add_argument("--every", type=int, default=1, help="take every Nth line of the news")
    parser.add_argument("--tuned-only", action="store_true", help="do not score the base")
    arguments = parser.parse_args()
    news = line_pairs(*(arguments.data / f"ntrex/news.{side}" for side in ("en", "de")))
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "speed":
            speed(news[:: arguments.every], Path(folder))
        elif arguments.what == "memory":
            memory(arguments.data, Path(folder))
        else:
            tuning(arguments, news[:: arguments.every])


if __name__ == "__main__":
    main()
