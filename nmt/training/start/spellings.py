"""Settle how a new run spells each language, and write all its text so."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from nmt.formats.corpora.pairs import Pair
from nmt.spans.respelling import respell
from nmt.store.config import SIDES, Direction, find_spelling, spelling_names
from nmt.store.folder import ModelFolder
from nmt.text.spelling import Spelling
from nmt.text.spelling_learning import learn_spelling
from nmt.training.data.base_text import BaseText
from nmt.training.data.cleaning import Corpus
from nmt.training.data.inputs import LanguagesAndDev, LoadedText

log = logging.getLogger(__name__)

_MOST_PAIRS = 50_000  # of one corpus, that are held in memory to learn from

_Way = Direction | LanguagesAndDev


@dataclass(frozen=True)
class RunSpellings:
    by_name: dict[str, Spelling]  # as `ModelConfig.spellings`

    def respell_pairs(self, pairs: Iterable[Pair], way: _Way) -> Iterator[Pair]:
        one, other = self._of(way)
        return ((respell(source, one), respell(target, other)) for source, target in pairs)

    def respell_corpus(self, corpus: Corpus, way: _Way, new_corpus: Callable[[], Corpus]) -> Corpus:
        """Call this before cleaning, so that two spellings of a pair are seen to be one."""
        one, other = self._of(way)
        pairs = corpus.as_given()
        if not any(one.may_have_variant(a) or other.may_have_variant(b) for a, b in pairs):
            return corpus
        respelled = new_corpus()
        respelled.add(self.respell_pairs(corpus.as_given(), way))
        return respelled

    def respell_text(self, text: LoadedText, base: BaseText | None, both_ways: bool) -> LoadedText:
        """Respell the dev sets, the dictionaries and --mono; and, in place, the base's text."""
        for each in base.directions if base else ():
            each.dev = [*self.respell_pairs(each.dev, each.direction)]
            each.pairs = [*self.respell_pairs(each.pairs, each.direction)]
        targets = [each.target for each in text.corpora]
        targets += [each.source for each in text.corpora if both_ways]
        mono = []
        for file, lines in text.mono:
            spelling = find_spelling(
                self.by_name, file.language_among(targets, both_ways), "target"
            )
            mono.append((file, [respell(line, spelling) for line in lines]))
        return replace(
            text,
            corpora=[replace(e, dev=[*self.respell_pairs(e.dev, e)]) for e in text.corpora],
            mono=mono,
            dictionaries=[
                replace(each, entries=[*self.respell_pairs(each.entries, each.direction)])
                for each in text.dictionaries
            ],
            spellings=self.by_name,
        )

    def _of(self, way: _Way) -> Iterator[Spelling]:
        names = spelling_names(way.source, way.target)
        return (
            find_spelling(self.by_name, name, side) for name, side in zip(names, SIDES, strict=True)
        )


def settle_spellings(
    corpora: Mapping[int, Corpus],
    text: LoadedText,
    base: ModelFolder | None,
    base_text: BaseText | None,
) -> RunSpellings:
    """A base model keeps the spellings that it has. Each other is learned from the run's pairs."""
    stored = base.config.spellings if base else {}
    settled = {name: spelling for name, spelling in stored.items() if name not in SIDES}
    lines: defaultdict[str, list[Pair]] = defaultdict(list)
    for index, way in enumerate(text.corpora):
        stride = 1 + corpora[index].total // _MOST_PAIRS
        pairs = [*islice(corpora[index].as_given(), 0, None, stride)]
        # A base without a spelling is used to its own corpus's, however a few new pairs are typed.
        if base_text and (same := base_text.matching(Direction(way.source, way.target))):
            pairs += same.pairs[::stride]
        names, turned = spelling_names(way.source, way.target), [(b, a) for a, b in pairs]
        for name, side, sample in zip(names, SIDES, (pairs, turned), strict=True):
            if kept := find_spelling(stored, name, "" if index else side):
                settled[name] = kept
            else:
                lines[name] += sample
    is_known: Callable[[str], bool] = _known_forms(base) if base and lines else bool
    for name in lines.keys() - settled.keys():
        settled[name] = learn_spelling(lines[name], is_known)
    for name in lines:
        if letters := " ".join(settled[name].letters):
            where = f"the {name}" if name in SIDES else name
            log.info(f"In {where}, these signs are taken for letters: {letters}")
    return RunSpellings(dict(sorted(settled.items())))


def _known_forms(base: ModelFolder) -> Callable[[str], bool]:
    tokenizer = base.in_direction(base.config.each_direction[0]).load_tokenizer()
    return {*"".join([*tokenizer.pieces, *tokenizer.source_pieces])}.issuperset
