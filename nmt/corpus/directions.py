"""Sort corpus files by the direction that each translates in."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from nmt.corpus.dictionary import is_word_list
from nmt.corpus.reading import CorpusFiles, read_corpus, read_sides
from nmt.errors import NmtError
from nmt.formats.corpora.aligned import language_of_file
from nmt.formats.corpora.folders import named_languages, two_sided_among
from nmt.formats.corpora.lift import is_lift
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Pair, Pairs, Purpose
from nmt.text.languages import closest_language, code_of, same_language

log = logging.getLogger(__name__)

_COMPARED_PAIRS = 50

_Named = Sequence[str | None]  # the languages in the names of a source and a target


class DirectionReader:
    """Reads files, and keeps one `CorpusOptions` for each direction that it has met."""

    def __init__(self, options: CorpusOptions, targets: Sequence[str]) -> None:
        """`targets` has every `--to`, and takes the place of the one in `options`."""
        self._blank = replace(options, target=targets[0] if len(targets) == 1 else None)
        self._has_several_targets = len(targets) > 1
        self.directions = [replace(options, target=to) for to in targets] or [replace(options)]

    def read(self, files: CorpusFiles) -> Iterator[tuple[int, Pairs]]:
        """Yield the index of a direction, and pairs in it. Finish those before taking more."""
        word_lists, has_sentences = [], False
        for path, index, pairs in self._read_files(files):
            opening = list(islice(pairs, _COMPARED_PAIRS))
            # A catalogue's messages may be as short as a dictionary's entries.
            if two_sided_among([path]) and (is_lift(path) or is_word_list(opening)):
                word_lists.append(str(path))
            else:
                has_sentences = True
            yield index, chain(opening, pairs)
        if word_lists and has_sentences and self._blank.purpose is Purpose.CORPUS:
            log.warning(
                f"{', '.join(dict.fromkeys(word_lists))}: this looks like a word list. Give it as "
                "--dictionary, which splits its senses and keeps its words out of the dev set."
            )

    def _read_files(self, files: CorpusFiles) -> Iterator[tuple[Path, int, Pairs]]:
        for source, target in files.aligned:
            named = language_of_file(source), language_of_file(target)
            index = self._for_aligned(named, target)
            yield source, index, read_sides(source, target, self.directions[index])
        # One file's name is too weak a sign of which column is which.
        by_name = len({(*named_languages(path),) for path in files.corpora} - {()}) > 1
        for path in files.corpora:
            if self._has_several_targets:
                yield from ((path, *each) for each in self._in_every_direction(path))
            else:
                yield path, *self._in_one_direction(path, named_languages(path) if by_name else [])
        for options in self.directions:
            if self._has_several_targets and not options.target_language:
                raise NmtError(f"--to {options.target}: {files} has no pairs into that language.")

    def read_dev(self, files: CorpusFiles, both_ways: bool = False) -> Iterator[tuple[int, Pairs]]:
        """Yield what `read` would, but only in the directions that it has found.

        With `both_ways`, a direction and its reverse share a dev set, given as either.
        """
        for source, target in files.aligned:
            named = language_of_file(source), language_of_file(target)
            if both_ways and self._has(named[::-1]) and not self._has(named):
                source, target, named = target, source, (named[1], named[0])
            fitting = self._fitting(named) if len(self.directions) > 1 else [0]
            if len(fitting) != 1:
                raise NmtError(
                    f"{source} and {target}: their names do not say which of the corpus's "
                    "directions they are for. Name them as in dev.en and dev.de."
                )
            options = replace(self.directions[fitting[0]], first_target=None)
            yield fitting[0], read_sides(source, target, options)
        for path in files.corpora:
            yield from self._in_every_direction(path)

    def _has(self, named: _Named) -> bool:
        found = ((each.source_language, each.target_language) for each in self.directions)
        return any(all(map(_fits, named, languages)) for languages in found)

    def _fitting(self, named: _Named) -> list[int]:
        """Return the directions that files with these languages in their names may be in."""
        fitting = {
            index: target
            for index, options in enumerate(self.directions)
            for target in [options.target_language or code_of(options.target)]
            if (options.source or _fits(named[0], options.source_language))
            and (self._blank.target or _fits(named[1], target))
        }
        # zh-TW and zh-CN are one language, but may be two targets.
        closest = closest_language(named[1] or "", [code for code in fitting.values() if code])
        return [index for index, code in fitting.items() if code == closest or not closest]

    def _for_aligned(self, named: _Named, target: Path) -> int:
        fitting = self._fitting(named)
        if not self._has_several_targets:
            if fitting and (len(fitting) == 1 or any(named)):
                return fitting[0]
            if not fitting:
                asked = code_of(self._blank.source), code_of(self._blank.target)
                # A name that contradicts an option is a slip, which the reader points out.
                return self._added(replace(self._blank)) if all(map(_fits, named, asked)) else 0
        elif named[1] and fitting:
            return fitting[0]
        elif same_target := self._fitting((None, named[1])) if named[1] else []:
            return self._added(replace(self._blank, target=self.directions[same_target[0]].target))
        raise NmtError(
            f"{target}: its name does not say which of the target languages it is in. Name it as "
            "in train.de, and if you give --to, give one for each language."
        )

    def _in_one_direction(self, path: Path, named: list[str]) -> tuple[int, Pairs]:
        """Read the file in the first direction that it has; or else in a new one."""
        known = self._fitting(named) if named else range(len(self.directions))
        attempts = [self.directions[index] for index in known]
        if not named:
            attempts.append(replace(self._blank, source_language=attempts[0].source_language))
        attempts.append(replace(self._blank))
        errors = []
        for options in attempts:
            try:
                pairs = read_corpus(path, options)
            except NmtError as error:
                errors.append(error)
                can_be_read_again = path.is_file() or path.is_dir()
                if not (can_be_read_again and isinstance(errors[0], OtherLanguages)):
                    break
                continue
            if named:
                options.found(*named)
            indices = (index for index, each in enumerate(self.directions) if each is options)
            index = next(indices, None)
            return self._added(options) if index is None else index, pairs
        raise errors[0]

    def _in_every_direction(self, path: Path) -> Iterator[tuple[int, Pairs]]:
        named = named_languages(path) if len(self.directions) > 1 else []
        openings: list[list[Pair]] = []
        error = OtherLanguages(f"{path} is named for other languages than the rest. Check --to.")
        for index in self._fitting(named) if named else range(len(self.directions)):
            try:
                pairs = read_corpus(path, self.directions[index])
            except OtherLanguages as lacking:
                error = lacking
                continue
            if (opening := list(islice(pairs, _COMPARED_PAIRS))) in openings:
                raise NmtError(
                    f"{path} does not say which of the target languages it holds. Give it a "
                    "header such as `en de`, or a name such as news.en-de.tsv."
                )
            openings.append([*opening])
            yield index, chain(opening, pairs)
        if not openings:
            raise error

    def _added(self, options: CorpusOptions) -> int:
        self.directions.append(options)
        return len(self.directions) - 1


def _fits(name: str | None, known: str | None) -> bool:
    return not (name and known) or same_language(name, known)
