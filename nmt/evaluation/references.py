"""Read the sources and references that systems are scored on."""

from dataclasses import dataclass
from pathlib import Path

from nmt.formats.corpora.aligned import require_aligned
from nmt.formats.corpora.corpus import CorpusFiles
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.system.files import PathLike, as_paths
from nmt.system.lines import read_lines
from nmt.text.languages import code_of, language_of


@dataclass(frozen=True)
class TestSet:
    sources: list[str]  # empty when only references were given
    references: list[list[str]]
    name: str
    language: str | None


def read_files(source: PathLike | None, paths: list[Path], reading: CorpusOptions) -> TestSet:
    files = {
        str(path): list(read_lines(path, reading.encoding)) for path in [*paths, *as_paths(source)]
    }
    require_aligned({name: len(lines) for name, lines in files.items()})
    sources = files[str(Path(source))] if source else []
    language = code_of(reading.target) or language_of(paths[0]) or reading.target_language
    return TestSet(sources, [files[str(path)] for path in paths], str(paths[0]), language)


def read_corpora(paths: list[Path], reading: CorpusOptions) -> TestSet:
    corpora = CorpusFiles([], paths)
    sources, targets = map(list, zip(*corpora.read(reading), strict=True))
    return TestSet(sources, [targets], str(corpora), reading.target_language)
