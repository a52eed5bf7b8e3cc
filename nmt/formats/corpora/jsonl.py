"""JSON lines: flat objects, or Hugging Face's `{"translation": {"en": ..., "de": ...}}`."""

import json
import re
from collections.abc import Iterable, Iterator

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.records import Record, read_records

_SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY = re.compile(r"\s*\[\s*(?:\{|$)")
_BEFORE_OBJECT = re.compile(r"\s*[\[,]\s*(?=\{)")
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)  # 1.0 stays as written
_ADVICE = 'Write one object on each line, such as {"en": "Hello", "de": "Hallo"}.'


def read_jsonl(lines: Iterable[str], options: CorpusOptions, place: str) -> Pairs:
    return read_records(_records(lines, place), options, place)


def _entries(lines: Iterable[str], place: str) -> Iterator[tuple[int, object]]:
    """Yield the value on each line; or each item of an array, which is read whole."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for index, (number, line) in enumerate(numbered):
        if not index and _ARRAY.match(line):
            numbers, texts = zip((number, line), *numbered, strict=True)
            yield from ((numbers[at], item) for at, item in _items("\n".join(texts), place))
            return
        try:
            yield number, _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            raise NmtError(
                f"{place}, line {number}: not valid JSON on its own. {_ADVICE}"
            ) from error


def _items(array: str, place: str) -> Iterator[tuple[int, object]]:
    """Yield each object of an array, with the index of the line on which it starts."""
    start = end = line = 0
    try:
        while gap := _BEFORE_OBJECT.match(array, end):
            line += array.count("\n", start, gap.end())
            start = gap.end()
            item, end = _DECODER.raw_decode(array, start)
            yield line, item
        if array[end:].strip() != "]":
            raise ValueError("it does not end after an object")
    except (ValueError, RecursionError) as error:
        raise NmtError(f"{place}: not an array of JSON objects ({error}). {_ADVICE}") from error


def _records(lines: Iterable[str], place: str) -> Iterator[tuple[int, Record]]:
    for number, entry in _entries(lines, place):
        if not isinstance(entry, dict):
            raise NmtError(f"{place}, line {number}: not a JSON object. {_ADVICE}")
        if isinstance(entry.get("translation"), dict):
            entry = entry["translation"]
        record = {key: text or "" for key, text in entry.items() if isinstance(text, str | None)}
        if any(map(_SURROGATE.search, record.values())):
            raise NmtError(
                f"{place}, line {number}: half of a \\u surrogate pair. Mend or remove the line."
            )
        yield number, record
