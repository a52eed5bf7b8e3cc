"""`nmt evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import nmt
from nmt.commands.console import Bar
from nmt.commands.options import (
    Beam,
    Device,
    Encoding,
    From,
    Glossaries,
    Json,
    Memories,
    Quiet,
    Threads,
    To,
    file_option,
)
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.system.encodings import DEFAULT_ENCODING

if TYPE_CHECKING:
    from nmt.evaluation.evaluate import Evaluation

EXAMPLES = (
    "nmt evaluate -m my-model --src test.en --ref test.de",
    "nmt evaluate -m my-model --corpus test.tsv --memory approved.tmx --glossary terms.csv",
    "nmt evaluate --hyp old.de --hyp new.de --ref test.de --report report.html",
)


def evaluate(
    *,
    src: Annotated[
        Path | None, file_option(help="Source sentences or a document, for a model to translate.")
    ] = None,
    ref: Annotated[
        list[Path] | None, file_option(help="Reference translations. Repeatable.")
    ] = None,
    corpus: Annotated[
        list[Path] | None,
        file_option(
            help="A file, catalogue or folder with both sides, in place of --src and --ref."
        ),
    ] = None,
    hyp: Annotated[
        list[Path] | None,
        file_option(help="Translations to score: lines, or a catalogue. Repeatable."),
    ] = None,
    model: Annotated[
        list[Path] | None,
        file_option(
            "--model",
            "-m",
            help="A model to score. Repeatable. Without this or --hyp, the starter is scored.",
            metavar="MODEL",
        ),
    ] = None,
    source_language: From = None,
    target_language: To = None,
    glossary: Glossaries = None,
    memory: Memories = None,
    beam: Beam = DEFAULT_BEAM,
    tokenize: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="sacreBLEU's tokenizer for BLEU, such as 13a, intl, char, none or flores200. By "
            "default, the usual one for the language.",
        ),
    ] = None,
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore case, in every score.")] = False,
    as_json: Json = False,
    report: Annotated[
        Path | None,
        file_option(help="Write a page of scores, faults and sentences.", metavar="FILE.html"),
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Score and compare translations or models, with sacreBLEU's BLEU, chrF and chrF++."""
    with Bar("{percentage:3.0f}% |{bar}| translating, {remaining} left", total=1) as bar:
        result = nmt.evaluate(
            src=src,
            ref=ref,
            corpus=corpus,
            hyp=hyp,
            model=model,
            source_language=source_language,
            target_language=target_language,
            glossary=glossary,
            memory=memory,
            beam=beam,
            tokenize=tokenize,
            lowercase=lowercase,
            report=report,
            device=device,
            threads=threads,
            encoding=encoding,
            progress=bar.advance,
        )
    print(json.dumps(asdict(result), ensure_ascii=False) if as_json else _table(result))


def _table(result: "Evaluation") -> str:
    first = result.systems[0]
    rows = [["System", *first.metrics, "Length"]]
    for system in result.systems:
        scores = system.metrics.values()
        rows.append(
            [system.name, *(f"{s.score:.2f}" for s in scores), f"{system.length_ratio:.3f}"]
        )
        rows.append(["  95% interval", *("{:.1f}-{:.1f}".format(*s.interval) for s in scores)])
        tests = [s.p_value for s in scores if s.p_value is not None]
        if tests:
            rows.append(["  p-value", *(f"*{p:.3f}" if p < 0.05 else f"{p:.3f}" for p in tests)])
    width = max(len(row[0]) for row in rows)
    lines = [
        label.ljust(width) + "".join(cell.rjust(13) for cell in cells) for label, *cells in rows
    ]
    if notes := [note for system in result.systems for note in system.notes]:
        lines += ["", *notes]
    lines += ["", *(f"{name:7}{score.signature}" for name, score in first.metrics.items())]
    if len(result.systems) > 1:
        lines.append(
            f"p-values are from a paired bootstrap test against {first.name}; * is p < 0.05."
        )
    return "\n".join(lines)
