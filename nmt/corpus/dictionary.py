"""Read a bilingual word list, in any format, as pairs with one sense each."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmt.corpus.reading import read_corpus
from nmt.errors import NmtError, counted
from nmt.formats.corpora.folders import files_in, two_sided_among
from nmt.formats.corpora.lift import is_lift
from nmt.formats.corpora.pairs import CorpusOptions, Pair, Purpose
from nmt.formats.corpora.senses import ends_sentence, sense_pairs
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.text.languages import code_of

log = logging.getLogger(__name__)

_MOST_ENTRY_WORDS, _SHARE_OF_ENTRIES = 4, 0.8


def read_dictionary(
    path: Path,
    source_language: str | None,
    target_language: str | None,
    encoding: str = DEFAULT_ENCODING,
    corpus: Iterable[Pair] = (),
) -> list[Pair]:
    """Return each word with each of its translations, once, and any translated examples.

    A table with no header does not say which column is the source. It is taken to be the first,
    unless the words of `corpus`, some pairs in the wanted direction, show otherwise.
    """
    corpus = list(corpus)
    pairs: list[Pair] = []
    for file in two_sided_among(files_in(path)) if path.is_dir() else [path]:
        options = CorpusOptions(encoding=encoding, purpose=Purpose.DICTIONARY)
        options.found(code_of(source_language), code_of(target_language))
        entries = _read_entries(file, options)
        if _is_reversed(entries, corpus):
            log.info(
                f"{file}: its two sides are the other way round from the corpus's, so swapped."
            )
            entries = [(target, source) for source, target in entries]
        pairs += entries
    if not pairs:
        raise NmtError(f"{path} has no word with a translation. Give a table, TBX or LIFT.")
    return list(dict.fromkeys(pairs))


def is_word_list(pairs: Sequence[Pair]) -> bool:
    """Return whether nearly all of these pairs are a few words, with no end of a sentence."""
    entries = sum(
        all(len(side.split()) <= _MOST_ENTRY_WORDS and not ends_sentence(side) for side in pair)
        and min(len(side.split()) for side in pair) <= _MOST_ENTRY_WORDS / 2
        for pair in pairs
    )
    return entries > _SHARE_OF_ENTRIES * len(pairs)


def _read_entries(path: Path, options: CorpusOptions) -> list[Pair]:
    if is_lift(path):  # whose reader splits senses itself, since it knows which are examples
        return [(source, target) for source, target in read_corpus(path, options)]
    pairs, lines_left_out = [], []
    for entry in read_corpus(path, options):
        if senses := sense_pairs(*entry):
            pairs += senses
        else:
            lines_left_out.append(entry.line)
    if lines_left_out:
        log.info(
            f"{path}: left out {counted(len(lines_left_out), 'row')} with no word on one side, the "
            f"first on line {lines_left_out[0]}."
        )
    return pairs


def _is_reversed(entries: Sequence[Pair], corpus: Sequence[Pair]) -> bool:
    """Each of the dictionary's words votes for the side of the corpus that has it more often."""
    in_sources, in_targets = (_word_counts(corpus, side) for side in (0, 1))
    sources, targets = (_word_counts(entries, side) for side in (0, 1))
    source_words, target_words = (in_sources - in_targets).keys(), (in_targets - in_sources).keys()
    straight = len(sources.keys() & source_words) + len(targets.keys() & target_words)
    crossed = len(sources.keys() & target_words) + len(targets.keys() & source_words)
    return crossed > 2 * straight + 1


def _word_counts(pairs: Sequence[Pair], side: int) -> Counter[str]:
    words = (word for pair in pairs for word in pair[side].casefold().split())
    return Counter(word.strip('.,;:!?¡¿"()') for word in words)
