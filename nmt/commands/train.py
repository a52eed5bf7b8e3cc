"""`nmt train`."""

import os
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

import nmt
from nmt.commands.console import Bar, log
from nmt.commands.options import (
    Corpora,
    Device,
    Encoding,
    From,
    Quiet,
    Sources,
    Targets,
    Threads,
    file_option,
    given_words,
)
from nmt.commands.verdict import verdict_rows
from nmt.errors import Interrupted
from nmt.store.verdict import Advice
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.training.plan.budget import duration
from nmt.training.plan.options import DEFAULT_SEED

if TYPE_CHECKING:
    from nmt.training.run.progress import TrainingProgress

EXAMPLES = (
    "nmt train --src train.en --tgt train.de -o my-model --time 10m",
    "nmt train --corpus pairs.tsv --both-ways --mono stories.de -o my-model",
    "nmt train -m google-t5/t5-small --corpus po/ --from en --to de -o ours",
)


def train(
    context: Context,
    *,
    output: Annotated[
        Path,
        file_option(
            "--output", "-o", help="The model folder to write, or to resume.", metavar="DIR"
        ),
    ],
    src: Sources = None,
    tgt: Targets = None,
    corpus: Corpora = None,
    dev_src: Annotated[
        list[Path] | None,
        file_option(help="Sources to measure progress on. By default, some pairs are set aside."),
    ] = None,
    dev_tgt: Annotated[list[Path] | None, file_option(help="Their translations.")] = None,
    dev: Annotated[
        list[Path] | None, file_option(help="A dev set with both sides in one file. Repeatable.")
    ] = None,
    source_language: From = None,
    target_language: Annotated[
        list[str] | None,
        Option(
            "--to",
            metavar="LANG",
            help="The target language, or the corpus column that holds it. Repeatable.",
        ),
    ] = None,
    both_ways: Annotated[
        bool, Option("--both-ways", help="Also learn to translate back, in the same model.")
    ] = False,
    mono: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Untranslated text or documents in a target language. Also LANG=FILE. Repeatable.",
        ),
    ] = None,
    dictionary: Annotated[
        list[Path] | None,
        file_option(help="A word list in the two languages: a table, TBX or LIFT. Repeatable."),
    ] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="How long to train, such as 10m or 1h30m. By default, chosen from the corpus.",
        ),
    ] = None,
    epochs: Annotated[
        float | None,
        Option(metavar="N", help="Train for this many passes over the corpus, in place of --time."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Train for this many updates, in place of --time.")
    ] = None,
    size: Annotated[str, Option(metavar="NAME", help="auto, tiny, small, base or big.")] = "auto",
    model: Annotated[
        Path | None,
        file_option(
            "--model",
            "-m",
            help="A model to fine-tune: a folder, or a name on the Hugging Face hub.",
            metavar="MODEL",
        ),
    ] = None,
    tokenizer: Annotated[Path | None, file_option(help="A SentencePiece model to reuse.")] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Override a setting that `nmt info` shows. Repeatable.",
        ),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", help="The seed of every random choice.")
    ] = DEFAULT_SEED,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Train a model on sentences and their translations.

    The same command resumes a run that was stopped, and a larger budget trains it further.
    """
    is_leader = os.environ.get("RANK", "0") == "0"
    try:
        with Bar("{percentage:3.0f}% |{bar}| {desc}", total=1) as bar:
            result = nmt.train(
                output=output,
                src=src,
                tgt=tgt,
                corpus=corpus,
                dev_src=dev_src,
                dev_tgt=dev_tgt,
                dev=dev,
                source_language=source_language,
                target_language=target_language,
                both_ways=both_ways,
                mono=mono,
                dictionary=dictionary,
                time=time,
                epochs=epochs,
                steps=steps,
                size=size,
                model=model,
                tokenizer=tokenizer,
                set=settings,
                seed=seed,
                device=device,
                threads=threads,
                encoding=encoding,
                progress=lambda now: bar.move_to(now.done, _figures(now)),
            )
    except Interrupted:
        if is_leader:
            log.info("Stopped, with any training so far saved. The same command resumes.")
        raise
    if is_leader:
        print(
            f"{output}: {result.steps:,} steps ({result.epochs:.1f} epochs) in "
            f"{duration(result.seconds)}. Kept step {result.best_step:,}, with dev BLEU "
            f"{result.dev_bleu:.1f} and chrF {result.dev_chrf:.1f}."
        )
        if result.verdict:
            log.info(verdict_rows(result.verdict, partial(_command, context)))
        targets = [*dict.fromkeys(each.target for each in result.scores)]
        choice = f" --to {targets[0]}" if len(targets) > 1 else ""
        log.info(f"Translate with: nmt translate -m {shlex.quote(str(output))}{choice} FILE")


def _command(context: Context, advice: Advice) -> str:
    """Return the command that was given, changed as `advice` says."""
    replaced = ["time", "epochs", "steps"]
    if advice.kind == "base":  # which has its own shape, and is best left its own budget
        replaced += ["size", "tokenizer", "settings"]
    changed = {"output": f"{Path(context.params['output'])}-2"} if advice.needs_new_folder else {}
    return shlex.join([*given_words(context, replaced, **changed), *advice.options])


def _figures(now: "TrainingProgress") -> str:
    best = (
        "" if now.best_bleu is None else f", best BLEU {now.best_bleu:.1f} chrF {now.best_chrf:.1f}"
    )
    speed = f"{now.tokens_per_second:,.0f} tok/s"
    return f"loss {now.loss:.2f}, {speed}{best}, {duration(now.seconds_left)} left"
