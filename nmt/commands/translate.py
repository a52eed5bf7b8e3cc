"""`nmt translate`."""

import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, cast

from typer import Argument, Option

import nmt
from nmt.commands.console import Bar, log
from nmt.commands.options import Device, Encoding, From, Model, Quiet, Threads, To
from nmt.config import find_model
from nmt.files import replacing
from nmt.jobs import Job, plan_jobs
from nmt.search.hypotheses import DEFAULT_BEAM, MAX_BEAM
from nmt.text.lines import DEFAULT_ENCODING, read_blocks, stream_blocks
from nmt.translation import Translation

if TYPE_CHECKING:
    from nmt.translator import Translator


def translate(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", readable=False, help="Text files or folders of them; else stdin."),
    ] = None,
    *,
    model: Model = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            help="The file to write, or a folder for several; else stdout.",
            metavar="PATH",
        ),
    ] = None,
    source_language: From = None,
    target_language: To = None,
    beam: Annotated[
        int, Option(min=1, max=MAX_BEAM, metavar="N", help="Beam width; 1 is greedy.")
    ] = DEFAULT_BEAM,
    n_best: Annotated[
        int | None,
        Option(
            min=1,
            max=MAX_BEAM,
            metavar="N",
            help="Give N alternatives for each line. Implies --json.",
        ),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="One JSON object for each line, with its score and warnings.")
    ] = False,
    device: Device = "auto",
    threads: Threads = None,
    encoding: Encoding = DEFAULT_ENCODING,
    quiet: Quiet = False,
) -> None:
    """Translate text: one line out for each line in, in order."""
    folder = find_model(model)
    jobs = plan_jobs(paths or [], output, folder)
    # A file is read through first, so that a fault in its last line costs no waiting.
    counts = [_count_lines(job, encoding) for job in jobs]
    translator = nmt.Translator.load(
        folder,
        source_language=source_language,
        target_language=target_language,
        device=device,
        threads=threads,
    )
    typed = jobs[0].source is None and sys.stdin.isatty()
    if typed:
        log.info("Type a line to translate it. Ctrl-D ends.")
    total = None if None in counts else sum(filter(None, counts))
    layout = "{percentage:3.0f}% |{bar}| {n:,.0f} of {total:,} lines, {remaining} left"
    style = _Style(beam, n_best, as_json or n_best is not None, encoding)
    with Bar(layout if total else "{n:,.0f} lines", total, hidden=typed) as bar:
        for job in jobs:
            _run(job, translator, style, bar)


@dataclass(frozen=True)
class _Style:
    beam: int
    n_best: int | None
    as_json: bool
    encoding: str

    def render(self, result: Translation) -> str:
        if not self.as_json:
            return result.translation
        fields = asdict(result)
        if self.n_best is None:
            del fields["alternatives"]
        # Some readers of JSON lines break at these too.
        return json.dumps(fields, ensure_ascii=False).translate(_ESCAPED_SEPARATORS)


_ESCAPED_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _run(job: Job, translator: "Translator", style: _Style, bar: Bar) -> None:
    done = 0
    with _opened(job.target) as file:
        for block in _blocks(job, style.encoding):
            results = translator.translate_in_detail(
                block, style.beam, style.n_best or 1, bar.advance
            )
            for number, result in enumerate(results, done + 1):
                for warning in result.warnings:
                    log.warning(f"{job.name}, line {number}: {warning}.")
            file.write("".join(f"{style.render(result)}\n" for result in results).encode())
            file.flush()
            done += len(block)


def _count_lines(job: Job, encoding: str) -> int | None:
    """None for a pipe, which can be read only once."""
    if job.source is None or not job.source.is_file():
        return None
    return sum(map(len, _blocks(job, encoding)))


def _blocks(job: Job, encoding: str) -> Iterator[list[str]]:
    if job.source is None:
        return stream_blocks(cast(BufferedIOBase, sys.stdin.buffer), job.name, encoding)
    return read_blocks(job.source, encoding)


def _opened(target: Path | None) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdout.buffer) if target is None else replacing(target)
