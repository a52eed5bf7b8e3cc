"""Find the corpus files in a folder, at any depth."""

import re
from collections import defaultdict
from pathlib import Path

from nmt.formats.catalogues.names import is_keyed
from nmt.formats.corpora.catalogues import is_catalogue
from nmt.system.lines import plain_name
from nmt.text.languages import closest_language, is_code, language_of

# Not .json, .xml or .txt, which in a folder are mostly something else.
_TWO_SIDED = (
    *(".tsv", ".csv", ".jsonl", ".ndjson", ".tmx", ".tbx", ".lift"),
    *(".xlsx", ".xlsm", ".xls", ".ods"),
)


def files_in(path: Path) -> list[Path]:
    """Return a folder's files; or a file itself.

    Hidden files, Office's lock files and the folders of training runs are left out.
    """
    if not path.is_dir():
        return [path]
    runs = {lock.parents[1] for lock in path.rglob("run/lock")} - {path}
    return [
        file
        for file in sorted(path.rglob("*"))
        if not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and runs.isdisjoint(file.parents)
        and file.is_file()
    ]


def catalogues_among(files: list[Path]) -> list[Path]:
    """Leave out templates, which hold no translation, and an MO file that lies beside its PO."""
    return [
        file
        for file in filter(is_catalogue, files)
        if (suffix := plain_name(file).suffix.lower()) != ".pot"
        and not (suffix in (".mo", ".gmo") and file.with_suffix(".po").exists())
    ]


def two_sided_among(files: list[Path]) -> list[Path]:
    return [file for file in files if plain_name(file).suffix.lower() in _TWO_SIDED]


def named_languages(file: Path) -> list[str]:
    """Return the two languages of a name such as `news.en-fr.tsv`, or none."""
    found = re.search(r"(?<![a-zA-Z])([a-z]{2})[-_]([a-z]{2})\.\w+$", plain_name(file).name)
    return [*found.groups()] if found and all(map(is_code, found.groups())) else []


def aligned_among(
    files: list[Path], source: str | None, target: str | None
) -> list[tuple[Path, Path]]:
    """Return the pairs of files that are named alike but for their languages: a.en and a.de."""
    pairs = []
    for group in line_aligned_groups(files):
        start, end = (closest_language(code or "", list(group)) for code in (source, target))
        if start and end and start != end:
            pairs.append((group[start], group[end]))
    return pairs


def line_aligned_groups(files: list[Path]) -> list[dict[str, Path]]:
    """Return each set of plain files that are named alike, by their languages."""
    groups: defaultdict[Path, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if (language := language_of(file)) and not (is_catalogue(file) or is_keyed(file)):
            before, _, after = plain_name(file).name.rpartition(language)
            groups[file.with_name(f"{before}*{after}")][language] = file
    return [group for group in groups.values() if len(group) > 1]
