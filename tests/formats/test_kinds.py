"""A format is one module, which is found without being imported."""

import pkgutil
import re
from importlib import import_module

import pytest
from scripted import scripted
from support import ROOT, write

import nmt.formats.catalogues
from nmt.formats import kinds
from nmt.formats.core.format import TEXT, Format
from nmt.formats.corpora.corpus import read_corpus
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
