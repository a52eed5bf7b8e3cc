"""Write scored pairs as TMX, a table or a workbook, each of which reads back as the same pairs."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from nmt import __version__
from nmt.formats.core.format import Languages

SUFFIXES = ".tmx", ".tsv", ".csv", ".xlsx"

FORMULA_SIGNS = (*"=+-@＝＋－＠",)
# Controls, line separators and halves of characters, which XML or a row of a table cannot hold.
_UNWRITABLE = re.compile("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class ScoredPair(NamedTuple):
    source: str
    target: str
    score: float
    place: str  # of the source


def pairs_bytes(pairs: Iterable[ScoredPair], languages: Languages, suffix: str) -> bytes:
    rows = [
        ScoredPair(_writable(source), _writable(target), round(score, 3), _writable(place))
        for source, target, score, place in pairs
    ]
    if suffix == ".tmx":
        return _tmx(rows, languages).encode()
    roles = zip(("source", "target"), languages, strict=True)
    sides = [f"{role} ({language})" if language else role for role, language in roles]
    if suffix == ".xlsx":
        from nmt.formats.corpora.workbooks import Column, workbook_bytes

        return workbook_bytes([*sides, Column("score", 8), Column("place", 40)], rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t", lineterminator="\n")
    writer.writerow([*sides, "score", "place"])
    for source, target, score, place in rows:
        writer.writerow([_cell(source), _cell(target), score, _cell(place)])
    # Without the byte order mark, Excel takes the file for its locale's old encoding.
    return text.getvalue().encode("utf-8-sig" if suffix else "utf-8")


def _writable(text: str) -> str:
    return _UNWRITABLE.sub(" ", text).strip()


def _cell(text: str) -> str:
    """After a space, a spreadsheet sees no formula. The readers of corpora take it off again."""
    return f" {text}" if text.startswith(FORMULA_SIGNS) else text


def _tmx(pairs: Sequence[ScoredPair], languages: Languages) -> str:
    start, end = (quoteattr(str(language).replace("_", "-")) for language in languages)
    units = (
        "    <tu>\n"
        f'      <prop type="x-score">{score}</prop>\n'
        f'      <prop type="x-place">{escape(place)}</prop>\n'
        f"      <tuv xml:lang={start}><seg>{escape(source)}</seg></tuv>\n"
        f"      <tuv xml:lang={end}><seg>{escape(target)}</seg></tuv>\n"
        "    </tu>\n"
        for source, target, score, place in pairs
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
        f'  <header creationtool="nmt" creationtoolversion="{__version__}" segtype="sentence" '
        f'o-tmf="nmt" adminlang="en" srclang={start} datatype="plaintext"/>\n'
        f"  <body>\n{''.join(units)}  </body>\n</tmx>\n"
    )
