"""`nmt evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import nmt
from nmt.commands.console import Bar
from nmt.commands.options import Device, Encoding, From, Json, Quiet, Threads, To, file_option
from nmt.text.lines import DEFAULT_ENCODING

if TYPE_CHECKING:
    from nmt.evaluation.evaluate import Evaluation


def evaluate(
    *,
    src: Annotated[
        Path | None, file_option(help="Source sentences, for a model to translate.")
    ] = None,
    ref: Annotated[
        list[Path] | None, file_option(help="Reference translations. Repeatable.")
    ] = None,
    corpus: Annotated[
        list[Path] | None,
        file_option(help="Sources and references in one file, in place of --src and --ref."),
    ] = None,
    hyp: Annotated[
        list[Path] | None, file_option(help="Translations to score. Repeatable.")
    ] = None,
    model: Annotated[
        list[Path] | None,
        file_option(
            "--model",
            "-m",
            help="A model to score. Repeatable. With no --hyp either, the starter.",
            metavar="MODEL",
        ),
    ] = None,
    source_language: From = None,
    target_language: To = None,
    as_json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Score translations, or a model, against references with sacreBLEU's BLEU and chrF."""
    with Bar("{percentage:3.0f}% |{bar}| translating, {remaining} left", total=1) as bar:
        result = nmt.evaluate(
            src=src,
            ref=ref,
            corpus=corpus,
            hyp=hyp,
            model=model,
            source_language=source_language,
            target_language=target_language,
            device=device,
            threads=threads,
            encoding=encoding,
            progress=bar.advance,
        )
    print(json.dumps(asdict(result), ensure_ascii=False) if as_json else _table(result))


def _table(result: "Evaluation") -> str:
    width = max(len("System"), *(len(system.name) for system in result.systems))
    rows = [f"{'System':{width}}    BLEU    chrF  Length"]
    rows += [
        f"{each.name:{width}}  {each.bleu.score:6.2f}  {each.chrf.score:6.2f}  "
        f"{each.length_ratio:6.3f}"
        for each in result.systems
    ]
    first = result.systems[0]
    return "\n".join([*rows, "", f"BLEU  {first.bleu.signature}", f"chrF  {first.chrf.signature}"])
