"""Tell by their names which files are documents, and which translates which."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nmt.formats.catalogues.names import folder_language
from nmt.formats.core.format import Holds
from nmt.formats.corpora.folders import files_in
from nmt.formats.corpora.keyed import FilePair
from nmt.formats.corpora.pairs import CorpusOptions, OtherLanguages
from nmt.formats.corpora.verses import is_usfm
from nmt.formats.kinds import holds, is_asset
from nmt.system.lines import plain_name
from nmt.text.languages import closest_language, is_code, language_named, same_language

_CODE = r"(?P<code>[a-zA-Z]{2,3}(?:[-_](?:[A-Z][a-z]{3}|[A-Z]{2}|\d{3}))?)"
# de.docx, manual.de.docx, Manual_DE.docx, Manual (de).docx and DE_Manual.docx
_MARKS = [
    re.compile(pattern)
    for pattern in (
        rf"^{_CODE}$",
        rf"[._ -]+\(?{_CODE}\)?$",
        r"[._ -]+\(?(?P<code>[a-zA-Z]{2,3})\)?$",
        rf"^{_CODE}_",
    )
]
# After a hyphen or a space, these are words more often than languages.
_WORDS = "am", "an", "as", "be", "id", "in", "is", "it", "my", "no", "or", "os", "so", "to"

Known = tuple[str | None, ...]  # the languages that are wanted


@dataclass(frozen=True)
class Sides:
    """Documents and their translations, which have yet to be paired."""

    named: list[FilePair]  # those that their names pair
    sources: list[Path]  # the others
    targets: list[Path]

    @property
    def files(self) -> list[Path]:
        return [*(file for pair in self.named for file in pair), *self.sources, *self.targets]

    def without(self, files: Container[Path]) -> "Sides":
        return Sides(
            [pair for pair in self.named if not any(file in files for file in pair)],
            [file for file in self.sources if file not in files],
            [file for file in self.targets if file not in files],
        )


def is_document(path: Path) -> bool:
    """Return whether this is prose in a format that has a structure, such as a page."""
    return holds(path) is Holds.PROSE


def documents_among(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if is_document(file) or _is_text(file) or is_usfm(file)]


def _is_text(path: Path) -> bool:
    return plain_name(path).suffix.lower() == ".txt" and not is_asset(path)


def are_documents(source: Path, target: Path) -> bool:
    """Return whether two files or folders have to be aligned. Two text files go line by line."""
    if source.is_dir() and target.is_dir():
        return all(documents_among(files_in(folder)) for folder in (source, target))
    if all(plain_name(file).suffix.lower() == ".xlsx" for file in (source, target)):
        return True  # in a folder, a workbook is a table of both languages
    files = documents_among([source, target])
    return len(files) == 2 and (any(map(is_document, files)) or all(map(is_usfm, files)))


def language_in_name(file: Path) -> str | None:
    return _split_name(file, ())[0]


def language_of_document(path: Path, *known: str | None) -> str | None:
    """Return the language in a document's name or else in its folder's; or in a folder's own."""
    if path.is_dir():
        return _language_of_folder(path.absolute().name, known)
    return _split_name(path, known)[0] or _language_of_folder(path.absolute().parent.name, known)


def _language_of_folder(name: str, known: Known) -> str | None:
    """Understand `de`, `DE` and `pt_BR`; and `German`, if that language is wanted."""
    if code := folder_language(Path(name.lower() if len(name) == 2 else name or "-"), *known)[0]:
        return code
    named = language_named(name) if any(known) and len(name) > 3 else None
    return named if named and _is_among(named, known) else None


def _is_among(code: str, known: Known) -> bool:
    return any(same_language(code, each) for each in known if each)


def _split_name(file: Path, known: Known) -> tuple[str | None, str]:
    """Return the language in a file's name, and the name without that or an extension."""
    stem = plain_name(file).stem
    for found in filter(None, (mark.search(stem) for mark in _MARKS)):
        language, hyphen, rest = found["code"].replace("_", "-").partition("-")
        code = language.lower() + hyphen + rest
        # Nearly any three letters are some language's code.
        is_unlikely = len(language) == 3 or (language in _WORDS and found[0][0] in "- ")
        if is_code(code) and (not is_unlikely or _is_among(code, known)):
            return code, stem[: found.start()] + stem[found.end() :]
    return None, stem


def _split_path(file: Path, root: Path, known: Known) -> tuple[str | None, Path]:
    """Return the language in a file's path under `root`, and what its translation's path shares."""
    folders = file.parent.relative_to(root).parts
    codes = [_language_of_folder(name, known) for name in folders]
    language, stem = _split_name(file, known)
    shared = Path(*(name for name, code in zip(folders, codes, strict=True) if not code))
    # In de/about-it.md, the folder is the surer sign.
    if (outer := next(filter(None, codes), None)) and not _is_among(language or outer, (outer,)):
        return outer, shared / plain_name(file).stem.casefold()
    return outer or language, shared / stem.casefold()


def sides_of_folders(source: Path, target: Path, options: CorpusOptions) -> Sides:
    """Pair the documents of two folders. One may lie inside the other, as `docs/de` does."""
    known, roots = options.wanted_languages(), (source, target)
    sides = []
    for root, other, language in zip(roots, roots[::-1], known, strict=True):
        files = documents_among(files_in(root))
        if root.resolve() in other.resolve().parents:
            files = [file for file in files if other.resolve() not in file.resolve().parents]
        paths = {file: _split_path(file, root, known) for file in files}
        # Of a document that is here in several languages, only this side's is wanted.
        own = {shared for code, shared in paths.values() if _is_among(code or "", (language,))}
        plain = {shared for code, shared in paths.values() if not code}
        sides.append(
            {
                file: shared
                for file, (code, shared) in paths.items()
                if (code and _is_among(code, (language,)))
                or not (shared in own or (code and shared in plain))
            }
        )
    return _paired(*sides)


def _paired(sources: dict[Path, Path], targets: dict[Path, Path]) -> Sides:
    """Each file comes with the path that it shares. Of several formats, like goes with like."""
    named: list[FilePair] = []
    sources, targets = dict(sources), dict(targets)
    details: tuple[Callable[[Path], str], ...] = (
        lambda file: file.name,
        lambda file: plain_name(file).suffix.lower(),
        lambda _: "",
    )
    for detail in details:
        groups: defaultdict[tuple[Path, str], tuple[list[Path], list[Path]]]
        groups = defaultdict(lambda: ([], []))
        for index, side in enumerate((sources, targets)):
            for file, shared in side.items():
                groups[shared, detail(file)][index].append(file)
        for left, right in groups.values():
            if len(left) == len(right) == 1 and not left[0].samefile(right[0]):
                named.append((left[0], right[0]))
                del sources[left[0]], targets[right[0]]
    return Sides(sorted(named), [*sources], [*targets])


def sides_within(folder: Path, files: Iterable[Path], options: CorpusOptions) -> Sides | None:
    """Pair the documents of a folder that holds both languages, and note those languages.

    A file whose path says no language is taken for an original, and is paired only by its name.
    """
    source, target = known = options.wanted_languages()
    paths = {file: _split_path(file, folder, known) for file in documents_among(files)}
    start, end = _choose_codes(_codes_in(paths.values()), source, target, folder)

    def marked(wanted: str | None) -> dict[Path, Path]:
        return {file: shared for file, (code, shared) in paths.items() if code == wanted}

    def originals(translations: dict[Path, Path]) -> dict[Path, Path]:
        wanted = {*translations.values()}
        return {file: shared for file, shared in marked(None).items() if shared in wanted}

    if start and end:
        found = _paired(marked(start), marked(end))
        if same_language(start, "en"):
            rest = {file: paths[file][1] for file in found.targets}
            more = _paired(originals(rest), rest)
            found = Sides(found.named + more.named, found.sources, more.targets)
    elif end:
        found = _paired(originals(marked(end)), marked(end))
    elif start and target and same_language(target, "en"):  # back into the originals
        found = _paired(marked(start), originals(marked(start)))
    else:
        return None
    if not (found.named or (found.sources and found.targets)):
        return None
    options.found(source or start, target or end)
    return found


def _codes_in(paths: Iterable[tuple[str | None, Path]]) -> list[str]:
    """A name may end like a code by chance. So prefer those that tell two like names apart."""
    families = defaultdict(set)
    for code, shared in paths:
        families[shared].add(code)
    telling = [family for family in families.values() if len(family) > 1] or families.values()
    return sorted({code for family in telling for code in family if code})


def _choose_codes(
    codes: list[str], source: str | None, target: str | None, folder: Path
) -> tuple[str | None, str | None]:
    """Return the codes that the names have for the two sides. By default, English is the source."""
    end = closest_language(target, codes) if target else None
    others = [code for code in codes if code != end]
    start = closest_language(source or "en", others)
    if not (source or start) and end and len(others) == 1:
        start = others[0]
    rest = [code for code in codes if code != start]
    if not target and len(rest) > 1:
        listed = ", ".join(codes)
        raise OtherLanguages(f"{folder} has documents in {listed}. Choose with --from and --to.")
    return start, end if target else next(iter(rest), None)


def sides_beside(path: Path, options: CorpusOptions) -> Sides | None:
    """Pair one language's document or folder with the other's, which lies beside it."""
    path = Path(path.absolute() if path.name in ("", "..") else path)
    known = options.wanted_languages()
    language = language_of_document(path, *known)
    is_source = same_language(language or known[0] or "en", known[0] or "en")
    asked = CorpusOptions(known[0], known[1] or (None if is_source else language))
    if path.is_dir():
        if not language:
            return None
        root = path.parent
        near = [file for each in _language_folders(root, known) for file in files_in(each)]
        # The originals of docs/de/guide may be in docs/guide.
        inner_folders = sorted({file.parent.relative_to(path) for file in files_in(path)})
        near += (file for each in inner_folders for file in _listed(root / each) if file.is_file())
    else:
        # Up from en/guide/start.md to the folder that holds en/ and de/.
        owner = next((each for each in path.parents if _language_of_folder(each.name, known)), None)
        root = owner.parent if owner else path.parent
        inner = path.parent.relative_to(owner or root)
        folders = [each / inner for each in (root, *_language_folders(root, known))]
        shared = _split_path(path, root, known)[1]
        files = (file for folder in folders for file in _listed(folder) if file.is_file())
        near = [file for file in files if _split_path(file, root, known)[1] == shared]
    found = sides_within(root, near, asked)
    if found and not path.is_dir():
        found = Sides([pair for pair in found.named if path in pair], [], [])
    if not (found and any(path == file or path in file.parents for file in found.files)):
        return None
    options.found(asked.source_language, asked.target_language)
    return found


def _language_folders(root: Path, known: Known) -> list[Path]:
    return [
        each for each in _listed(root) if each.is_dir() and _language_of_folder(each.name, known)
    ]


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []
