"""Read pairs from any mix of aligned files, two-sided files, catalogues, documents and folders."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from nmt.errors import NmtError, UsageError, counted, explained
from nmt.formats.catalogues.names import is_keyed, language_and_family
from nmt.formats.corpora.aligned import read_aligned, require_direction
from nmt.formats.corpora.catalogues import is_catalogue, pairs_of_messages, read_catalogues
from nmt.formats.corpora.counterparts import (
    Sides,
    are_documents,
    is_document,
    sides_beside,
    sides_within,
)
from nmt.formats.corpora.delimited import read_delimited
from nmt.formats.corpora.folders import (
    aligned_among,
    catalogues_among,
    files_in,
    line_aligned_groups,
    named_languages,
    two_sided_among,
)
from nmt.formats.corpora.jsonl import read_jsonl
from nmt.formats.corpora.keyed import FilePair, pair_of, paired_messages, pairs_among, pairs_beside
from nmt.formats.corpora.lift import is_lift, read_lift
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages, Pairs, Purpose, Unrelated
from nmt.formats.corpora.plain import HEAD_LINES, require_plain
from nmt.formats.corpora.tmx import read_tmx
from nmt.formats.corpora.xlsx import read_xlsx
from nmt.formats.reviews.reading import is_review, read_review_pairs
from nmt.system.files import Paths, as_paths
from nmt.system.lines import plain_name, read_lines
from nmt.text.languages import closest_language

log = logging.getLogger(__name__)

_Corpus = tuple[str, Iterable[Path], Callable[[], Pairs]]  # in a folder: its name, files and reader

_CATALOGUES, _DOCUMENTS, _MOST_NAMED = "catalogues", "documents", 10
_CONVERT = "Convert it to TSV, CSV, xlsx, JSON lines, TMX, PO or XLIFF."


@dataclass(frozen=True)
class CorpusFiles:
    aligned: list[tuple[Path, Path]]
    corpora: list[Path]

    @classmethod
    def of(cls, sources: Paths, targets: Paths, corpora: Paths, options: str) -> "CorpusFiles":
        left, right = as_paths(sources), as_paths(targets)
        if len(left) != len(right):
            raise UsageError(f"{options} go together: give each the same number of times.")
        return cls(list(zip(left, right, strict=True)), as_paths(corpora))

    @property
    def files(self) -> list[Path]:
        return [*(path for pair in self.aligned for path in pair), *self.corpora]

    def __str__(self) -> str:
        return ", ".join(map(str, self.files))

    def require_files(self) -> None:
        """Check that every file exists, so that a mistyped name fails before any is read."""
        for path in self.files:
            with explained(f"read {path}", "Check the name."):
                path.stat()

    def read(self, options: CorpusOptions) -> Pairs:
        for source, target in self.aligned:
            yield from read_sides(source, target, options)
        for path in self.corpora:
            yield from read_corpus(path, options)


def read_sides(source: Path, target: Path, options: CorpusOptions) -> Pairs:
    """Yield the pairs of two files or folders: line by line, by key, or by aligning documents."""
    if not (options.aligns and are_documents(source, target)):
        yield from read_aligned(source, target, options)
        return
    from nmt.alignment.documents import aligned_documents  # slow to import
    from nmt.alignment.pairs import corpus_pairs

    require_direction(source, target, options)
    pairs = corpus_pairs(aligned_documents(source, target, options), options, str(target))
    if (first := next(pairs, None)) is None:
        raise Unrelated(
            f"{source} and {target} give no pair that is sure. To see why, use `nmt align --json`."
        )
    yield from chain([first], pairs)


def read_corpus(path: Path, options: CorpusOptions) -> Pairs:
    if is_review(path):  # which may have no pair yet, and still be a memory
        return read_review_pairs(path, options)
    pairs = _read_by_kind(path, options)
    first = next(pairs, None)
    if first is None and options.outputs:
        return iter(())
    if first is None:
        if options.purpose is Purpose.MEMORY and any(map(is_review, files_in(path))):
            return pairs
        advice = "Give another corpus."
        if path.is_dir() and not (options.source_language and options.target_language):
            advice = "For files such as a.en and a.de, name both languages with --from and --to."
        raise OtherLanguages(f"{path} is empty, or has no pair in the two languages. {advice}")
    return chain([first], pairs)


def files_behind(path: Path, options: CorpusOptions) -> list[Path]:
    """Return every file that reading this corpus may open. One language's file has another's."""
    files = files_in(path)
    if not path.is_dir() and _is_one_language(path, options):
        return [*chain(*pair_of(path, options))]
    beside = [*chain(*pairs_beside(path, files, options))] if path.is_dir() else []
    found = [*files, *beside, *documents_beside(path, options)]
    return [file for file in found if file.resolve() not in options.outputs]


def documents_beside(path: Path, options: CorpusOptions) -> list[Path]:
    """Return the documents that one language's document or folder is read with."""
    with suppress(OtherLanguages):  # which is reported when it is read
        if (path.is_dir() or is_document(path)) and (sides := sides_beside(path, replace(options))):
            return sides.files
    return []


def _is_one_language(path: Path, options: CorpusOptions) -> bool:
    if is_catalogue(path) or not is_keyed(path):
        return False
    is_json = plain_name(path).suffix.lower() == ".json"  # which may also be a list of pairs
    return not is_json or bool(language_and_family(path, options.target_language)[0])


def _read_by_kind(path: Path, options: CorpusOptions) -> Pairs:
    if path.is_dir():
        return _read_folder(path, options)
    if is_catalogue(path):
        return read_catalogues([path], options, str(path))
    suffix = plain_name(path).suffix.lower()
    if _is_one_language(path, options):
        return _read_keyed(pair_of(path, options), options, str(path))
    if is_lift(path):
        return read_lift(path, options)
    if suffix in (".tmx", ".tbx", ".xml"):
        return read_tmx(path, options)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_xlsx(path, options)
    if is_document(path) and _aligns(options) and (sides := sides_beside(path, options)):
        return _read_documents(sides, options, str(path))
    if is_document(path) and _aligns(options):
        raise OtherLanguages(
            f"{path} is a {suffix} file in one language, and none in the other was found near it. "
            f"Name the two alike, as in manual.en{suffix} and manual.de{suffix}, and check --from "
            "and --to; or pair them with `nmt align`."
        )
    if suffix in (".srt", ".vtt", ".docx", ".pdf", ".zip", ".parquet"):
        raise NmtError(f"{path}: {suffix} is not a corpus format. {_CONVERT}")
    if suffix in (".jsonl", ".ndjson", ".json"):
        return read_jsonl(read_lines(path, options.encoding), options, str(path))
    lines = read_lines(path, options.encoding)
    # A pipe has no name to go by.
    head = list(islice(lines, HEAD_LINES))
    lines = chain(head, lines)
    if not suffix and head and head[0].startswith('{"'):
        return read_jsonl(lines, options, str(path))
    if not any("\t" in line for line in head[:1]):
        require_plain(path, head, _CONVERT)
    return read_delimited(lines, options, str(path), is_csv=suffix == ".csv")


def _read_keyed(files: list[FilePair], options: CorpusOptions, name: str) -> Pairs:
    return pairs_of_messages(paired_messages(files, options), options, name)


def _aligns(options: CorpusOptions) -> bool:
    return options.aligns and options.purpose not in (Purpose.GLOSSARY, Purpose.DICTIONARY)


def _read_documents(sides: Sides, options: CorpusOptions, name: str) -> Pairs:
    from nmt.alignment.documents import aligned_sides  # slow to import
    from nmt.alignment.pairs import corpus_pairs

    # An output that is being replaced may translate an earlier version of its source.
    sides = sides.without({file for file in sides.files if file.resolve() in options.outputs})
    if sides.named or (sides.sources and sides.targets):
        yield from corpus_pairs(aligned_sides(sides, options), options, name)


def _read_folder(folder: Path, options: CorpusOptions) -> Pairs:
    """Yield the pairs of every corpus file that has the wanted languages."""
    files = files_in(folder)
    passed_over: list[OtherLanguages] = []
    counts: Counter[str] = Counter()
    unread = {file.absolute() for file in files}
    for name, used, pairs in _corpora_among(files, options, str(folder)):
        unread -= {file.absolute() for file in used}
        try:
            for pair in pairs():
                counts[name] += 1
                yield pair
        except OtherLanguages as error:
            passed_over.append(error)
        except Unrelated as error:
            if not counts:
                raise
            log.warning(error)
    if unread:
        kinds = Counter(plain_name(file).suffix.lower() or "others" for file in sorted(unread))
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common(_MOST_NAMED))
        log.info(
            f"{folder}: passed over {counted(len(unread), 'file')} in no corpus format, or with "
            f"no translation beside it in the two languages: {listed}."
        )
    if passed_over and not counts:
        raise passed_over[0]
    if counts.keys() - {_CATALOGUES, _DOCUMENTS}:  # so that a table of something else is noticed
        read = ", ".join(f"{count:,} in {name}" for name, count in counts.most_common(_MOST_NAMED))
        log.info(
            f"{folder}: found pairs: {read}{' and more' if len(counts) > _MOST_NAMED else ''}."
        )
    if passed_over:
        log.info(f"{folder}: passed over {counted(len(passed_over), 'file')} in other languages.")


def _corpora_among(files: list[Path], options: CorpusOptions, name: str) -> Iterator[_Corpus]:
    """Yield each corpus's name, files and reader. The first may settle the others' languages."""
    wanted = options.wanted_languages
    reviews = list(filter(is_review, files))
    yield from ((each.name, [each], partial(read_corpus, each, options)) for each in reviews)
    files = [file for file in files if file not in reviews]
    if catalogues := catalogues_among(files):
        yield (
            _CATALOGUES,
            filter(is_catalogue, files),
            partial(read_catalogues, catalogues, options, name),
        )
    if keyed := pairs_among(files, options) or pairs_beside(Path(name), files, options):
        yield _CATALOGUES, chain(*keyed), partial(_read_keyed, keyed, options, name)
    for file in two_sided_among(files):
        if is_lift(file) and not options.aligns:
            continue
        named = named_languages(file)
        if not named or all(closest_language(code, named) for code in wanted() if code):
            yield file.name, [file], partial(read_corpus, file, options)
    for source, target in aligned_among(files, *wanted()):
        options.found(*wanted())
        yield source.name, [source, target], partial(read_sides, source, target, options)
    if _aligns(options):
        yield from _documents_among(files, options, Path(name))


def _documents_among(files: list[Path], options: CorpusOptions, folder: Path) -> Iterator[_Corpus]:
    by_line = {file for group in line_aligned_groups(files) for file in group.values()}
    documents = [file for file in files if file not in by_line or is_document(file)]
    try:
        sides = sides_beside(folder, options) or sides_within(folder, documents, options)
    except OtherLanguages as error:
        yield _DOCUMENTS, [], partial(_refuse, error)  # unless the folder has other corpora
        return
    if sides:
        yield _DOCUMENTS, sides.files, partial(_read_documents, sides, options, str(folder))


def _refuse(error: NmtError) -> Pairs:
    raise error
