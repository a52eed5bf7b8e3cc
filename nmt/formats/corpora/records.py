"""Pairs from records that name each of their texts, as TMX units and JSON objects do."""

import logging
from collections.abc import Iterator
from itertools import chain, islice

from nmt.formats.corpora.columns import choose, is_clear, matching
from nmt.formats.corpora.pairs import CorpusOptions, Pairs, placed

log = logging.getLogger(__name__)

Record = dict[str, str]

_SAMPLE = 5000


def read_records(
    records: Iterator[tuple[int, Record]], options: CorpusOptions, place: str
) -> Pairs:
    """Yield a pair for each (line number, record). Skip, and warn of, those that lack a side."""
    names: dict[str, None] = {}
    sample: list[tuple[int, Record]] = []
    lacking, first = 0, 0
    # A translation memory may be sorted by language, so read on until both languages appear.
    while more := list(islice(records, _SAMPLE)):
        lacking, first = lacking + len(sample), first or (sample[0][0] if sample else 0)
        sample = more
        # The order of names is the default direction, so a record that lacks one must not set it.
        fullest_first = sorted((record for _, record in more), key=len, reverse=True)
        names |= dict.fromkeys(name for record in fullest_first for name in record)
        if is_clear(list(names), options) or not (options.source and options.target):
            break
    if not names:
        return
    sources, targets = choose(list(names), options, place)
    for line, record in chain(sample, records):
        if not record.keys() <= names.keys():
            # Another region of a language that is wanted, seen for the first time.
            names |= dict.fromkeys(record)
            for side, language in (
                (sources, options.source_language),
                (targets, options.target_language),
            ):
                side += [
                    n for n in matching(language or "", list(names)) if n not in sources + targets
                ]
        source, target = (
            next((record[n] for n in side if n in record), None) for side in (sources, targets)
        )
        if source is None or target is None:
            lacking, first = lacking + 1, first or line
        else:
            yield placed((source, target), place, line)
    if lacking:
        log.warning(
            f"{place}: left out {lacking:,} entries that lack {sources[0]} or {targets[0]}, the "
            f"first on line {first}."
        )
