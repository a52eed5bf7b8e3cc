"""JSON lines: flat objects, or Hugging Face's `{"translation": {"en": ..., "de": ...}}`."""

import json
import re
from collections.abc import Iterable, Iterator

from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, Pairs
from nmt.formats.corpora.records import Record, read_records

_SURROGATE = re.compile("[\ud800-\udfff]")


def read_jsonl(lines: Iterable[str], options: CorpusOptions, place: str) -> Pairs:
    return read_records(_records(lines, place), options, place)


def _records(lines: Iterable[str], place: str) -> Iterator[tuple[int, Record]]:
    advice = 'Write one object on each line, such as {"en": "Hello", "de": "Hallo"}.'
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # A number stays as it is written.
            entry = json.loads(line, strict=False, parse_int=str, parse_float=str)
        except (ValueError, RecursionError) as error:
            raise NmtError(
                f"{place}, line {number}: not valid JSON on its own. {advice}"
            ) from error
        if not isinstance(entry, dict):
            raise NmtError(f"{place}, line {number}: not a JSON object. {advice}")
        if isinstance(entry.get("translation"), dict):
            entry = entry["translation"]
        record = {key: text or "" for key, text in entry.items() if isinstance(text, str | None)}
        if any(map(_SURROGATE.search, record.values())):
            raise NmtError(
                f"{place}, line {number}: half of a \\u surrogate pair. Mend or remove the line."
            )
        yield number, record
