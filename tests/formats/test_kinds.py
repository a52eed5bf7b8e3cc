"""A format is one module, which is found without being imported."""

import pkgutil
import re
from importlib import import_module

import pytest
from scripted import scripted
from support import ROOT, write

import nmt.formats.catalogues
from nmt.corpus.reading import read_corpus
from nmt.errors import NmtError
from nmt.formats import kinds
from nmt.formats.core.format import TEXT, Format
from nmt.formats.corpora.pairs import CorpusOptions


def test_the_search_of_the_modules_finds_what_importing_them_would():
    modules = pkgutil.walk_packages(nmt.formats.__path__, "nmt.formats.")
    values = (value for each in modules for value in vars(import_module(each.name)).values())
    formats = {value for value in values if isinstance(value, Format) and value.extensions}
    declared = {each.load(): (each.name, each.extensions) for each in kinds.declared_formats()}
    assert declared == {f: (f.name, f.extensions.split()) for f in formats - {TEXT}}


@pytest.fixture
def toy_format(tmp_path, monkeypatch):
    """The contributors' page's own example, as a module among the catalogues."""
    (example,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/contributing.md").read_text())
    folder = write(tmp_path / "modules" / "toy.py", [example]).parent
    package = nmt.formats.catalogues
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    kinds.declared_formats.cache_clear()
    yield
    kinds.declared_formats.cache_clear()


def test_a_format_in_one_file_translates_updates_and_serves_as_a_corpus(toy_format, tmp_path):
    source, output = write(tmp_path / "en.toy", ["a -> the dog"]), tmp_path / "de.toy"
    translator = scripted(str.upper)
    translator.translate_file(source, output)
    assert output.read_text() == "a -> THE DOG\n"
    write(output, ["a -> der Hund"])
    write(source, ["a -> the dog", "b -> {n} cats"])
    translator.translate_file(source, output, update=True)
    assert output.read_text() == "a -> der Hund\nb -> {n} CATS\n"
    pairs = list(read_corpus(output, CorpusOptions()))
    assert pairs == [("the dog", "der Hund"), ("{n} cats", "{n} CATS")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("words.db", "\\_sh v3.0  400  MDF 4.0\n\n\\lx ù\n\\gn casa"),
        ("words.sfm", "\\lx ù\n\\de a house with\na roof\n\\ps n\n"),
        ("tree.conllu", "# text = Go\n1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n"),
        ("talk.TextGrid", 'File type = "ooTextFile"\nObject class = "TextGrid"'),
        ("paper.tex", "\\documentclass{article}"),
        ("works.bib", "@book{young2015,\n  title = {My old house}}"),
    ],
)
def test_a_linguists_structured_file_is_refused_by_name_and_by_content(tmp_path, name, text):
    for path in tmp_path / name, tmp_path / "plain.txt":
        path.write_text(text + "\n")
        with pytest.raises(NmtError, match="cannot translate without damage"):
            scripted().translate_file(path, tmp_path / "out.txt")


def test_prose_that_mentions_a_marker_is_plain_text():
    assert not kinds.structure_in("\\n is a line break.\nType \\v 1 for a verse.\nThat is all.")
