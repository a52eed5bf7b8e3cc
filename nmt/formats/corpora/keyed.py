"""An app's messages and their translations, in two files or two folders, paired by their keys."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nmt.errors import NmtError
from nmt.formats.catalogues.names import folder_language, is_keyed, language_and_family
from nmt.formats.core.access_keys import AccessKeys
from nmt.formats.core.document import (
    Document,
    open_document,
    read_content,
)
from nmt.formats.core.reading import failing_cleanly, read_units
from nmt.formats.core.source import Source
from nmt.formats.corpora.catalogues import is_catalogue, paired_catalogues
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.pairs import CorpusOptions, MarkedPair, OtherLanguages, has_fixed_count
from nmt.formats.kinds import format_of
from nmt.spans.marked import NOTHING
from nmt.text.languages import closest_language, same_language

FilePair = tuple[Path, Path]


def paired_messages(pairs: Iterable[FilePair], options: CorpusOptions) -> Iterator[MarkedPair]:
    """Yield each message of the sources, in the target's plural forms, whatever its status."""
    for source, target in pairs:
        if is_catalogue(source):
            yield from paired_catalogues(source, target, options)
            continue
        original, reading = _opened(source, options).in_target_shape()
        translation = _opened(target, options)
        with failing_cleanly(str(target)):
            found = dict(read_units(translation.source).root.walk())
        wanted = dict(reading.root.walk())
        for unit in reading.units():
            path = unit.id
            node = found.get(path)
            # In lists of unlike length, the same index may be another item.
            if node and isinstance(path[-1], int):
                lists = (side[path[:-1]].children or () for side in (wanted, found))
                node = node if len({*map(len, lists)}) == 1 else None
            text = node.value.marked if node and node.value else NOTHING
            line = translation.source.line(node.start) if node else 1
            sides = unit.texts[0].source.marked, text
            pair = AccessKeys().pair_without_keys(*sides)
            form = wanted[path].form if path in wanted else None
            category = form.category if form and not form.is_ordinal else ""
            is_fixed = has_fixed_count(category, options.target_language)
            start = original.source.line(unit.start)
            yield MarkedPair(
                path, *pair, False, str(target), line, is_fixed, source_line=start, with_keys=sides
            )


def can_be_paired(source: Path, target: Path) -> bool:
    """Return whether both are files of an app's messages, or both are catalogues."""
    return any(
        all(file.is_file() and is_kind(file) for file in (source, target))
        for is_kind in (is_keyed, is_catalogue)
    )


def _opened(path: Path, options: CorpusOptions) -> Document:
    languages = options.source_language, options.target_language
    format = format_of(path)
    assert format, "only the files of an app's messages are paired"
    blank = Source("", str(path), format, *languages)
    return open_document(read_content(path), blank, options.encoding)


def keyed_files(source: Path, target: Path) -> list[FilePair]:
    """Pair two files of messages; or those of two folders, by their names."""
    if not source.is_dir():
        pairs = [(source, target)]
    elif source.resolve() == target.resolve():
        pairs = []
    else:
        pairs = [(source / file.relative_to(target), file) for file in files_in(target)]
    return [pair for pair in pairs if can_be_paired(*pair)]


def matching_files(source: Path, target: Path) -> list[FilePair]:
    """Like `keyed_files`, but there must be some."""
    if not (pairs := keyed_files(source, target)):
        raise NmtError(
            f"{source} and {target} cannot be paired by key. Give two files of an app's messages, "
            "or two folders in which such files have the same names."
        )
    return pairs


def pairs_among(files: Iterable[Path], options: CorpusOptions) -> list[FilePair]:
    """Return the files that are named alike but for their languages, and note those languages."""
    source, target = options.wanted_languages()
    families: defaultdict[Path, dict[str, Path]] = defaultdict(dict)
    for file in filter(is_keyed, files):
        language, family = language_and_family(file, source, target)
        families[family][language or ""] = file
    pairs = []
    for named in (each for each in families.values() if len(each) > 1):
        # A file that names no language has the originals, which are mostly English.
        start = source or "en"
        if "" in named:
            original = "en" if closest_language(start, list(named)) else start
            named = {original: named.pop("")} | named
        others = sorted(code for code in named if not same_language(code, start))
        if not target and len(others) > 1:
            folder = named[others[0]].parent
            raise NmtError(f"{folder} and its like have {', '.join(others)}. Choose with --to.")
        end = target or next(iter(others), "")
        sides = closest_language(start, list(named)), closest_language(end, list(named))
        if sides[0] and sides[1] and sides[0] != sides[1]:
            options.found(start, end)
            pairs.append((named[sides[0]], named[sides[1]]))
    return pairs


def pair_of(file: Path, options: CorpusOptions) -> list[FilePair]:
    """Return one language's file with the other's, which lies beside it or in a folder beside."""
    wanted = options.source_language, options.target_language, options.source, options.target
    language, family = language_and_family(file, *wanted)
    folder, near = file.absolute().parent, list[Path]()
    with suppress(OSError):
        in_folders = family.parent != folder
        near = (
            [each / file.name for each in folder.parent.iterdir()]
            if in_folders
            else [*folder.iterdir()]
        )
    near = [
        each for each in near if each.is_file() and language_and_family(each, *wanted)[1] == family
    ]
    is_source = same_language(language or "en", options.source or options.source_language or "en")
    asked = replace(
        options,
        target=options.target or options.target_language or (None if is_source else language),
    )
    pairs = [pair for pair in pairs_among(near, asked) if file.absolute() in pair]
    if not pairs:
        raise OtherLanguages(
            f"{file} has one language, and no file of the other was found near it. Name the two "
            "alike, as in en.json and de.json, and check --from and --to."
        )
    options.found(asked.source_language, asked.target_language)
    return pairs


def pairs_beside(folder: Path, files: list[Path], options: CorpusOptions) -> list[FilePair]:
    """For a folder of one language, such as `values-de`, pair its files with those of the other."""
    pairs: list[FilePair] = []
    if folder_language(folder.absolute(), options.target_language)[1] != folder.absolute():
        for file in filter(is_keyed, files):
            with suppress(OtherLanguages):
                pairs += pair_of(file, options)
    return pairs
