import json

import pytest
from scripted import scripted
from support import FIXTURES, write

import nmt
from nmt.corpus.reading import CorpusFiles
from nmt.formats.corpora.pairs import CorpusOptions


def read(sources=None, targets=None, corpora=None, **languages):
    options = CorpusOptions(**languages)
    pairs = list(CorpusFiles.of(sources, targets, corpora, "").read(options))
    return pairs, (options.source_language, options.target_language)


def android(text):
    return f'<resources><string name="a">{text}</string></resources>'


LAYOUTS = [
    ("{}.json", "en", '{{"a": "{}"}}'),
    ("{}/common.json", "en", '{{"a": "{}"}}'),
    ("app_{}.arb", "en", '{{"a": "{}"}}'),
    ("values{}/strings.xml", "", android("{}")),
    ("{}.lproj/App.strings", "Base", '"a" = "{}";'),
    ("messages{}.properties", "", "a={}"),
]


@pytest.mark.parametrize(("pattern", "original", "content"), LAYOUTS, ids=lambda v: v[:9])
def test_every_way_to_name_an_apps_files_gives_its_pairs(tmp_path, pattern, original, content):
    joint = "" if original else "-" if "values" in pattern else "_"
    english, german, french = (
        write(tmp_path / pattern.format(name), [content.format(text)])
        for name, text in [(original, "Gate"), (joint + "de", "Tor"), (joint + "fr", "Porte")]
    )
    expected = [("Gate", "Tor")], ("en", "de")
    assert read(english, german) == read(corpora=german) == expected
    assert read(corpora=tmp_path, target="de") == expected
    assert read(corpora=tmp_path, source="fr", target="de")[0] == [("Porte", "Tor")]
    assert read(corpora=french, source="fr", target="en")[0] == [("Porte", "Gate")]
    if "/" in pattern:
        assert read(english.parent, german.parent) == read(corpora=german.parent) == expected
    with pytest.raises(nmt.NmtError, match=r"de, fr\. Choose with --to"):
        read(corpora=tmp_path)


def test_keys_pair_whatever_their_order_and_a_plural_form_with_the_original_that_suits(tmp_path):
    english = {"a": "Gate", "b": "Lost", "n_one": "%d dog", "n_other": "%d dogs", "l": ["x y", "z"]}
    russian = {"n_few": "%d пса", "n_one": "%d пёс", "old": "Нет", "a": "Ворота", "l": ["з"]}
    files = (
        write(tmp_path / f"{n}.json", [json.dumps(d)])
        for n, d in [("en", english), ("ru", russian)]
    )
    assert read(*files)[0] == [("Gate", "Ворота"), ("%d dog", "%d пёс"), ("%d dogs", "%d пса")]


@pytest.mark.parametrize(
    ("name", "pair"),
    [("app.ts", ("Close %1", "%1 zumachen")), ("Localizable.xcstrings", ("Close", "Zumachen"))],
)
def test_a_catalogue_of_both_languages_gives_its_finished_pairs(name, pair):
    assert read(corpora=FIXTURES / "apps" / name, target="de")[0] == [pair]


def test_evaluate_matches_by_key(tmp_path):
    english = write(tmp_path / "en.yml", ["en:", "  a: open the red gate", "  b: sit down"])
    german = write(tmp_path / "de.yml", ["de:", "  b: SIT DOWN", "  a: OPEN THE RED GATE"])
    scripted(str.upper).translate_file(english, tmp_path / "out.yml")
    (system,) = nmt.evaluate(src=english, ref=german, hyp=tmp_path / "out.yml").systems
    assert system.chrf.score == pytest.approx(100)


def test_an_output_may_be_its_own_memory_in_an_update(tiny, tmp_path):
    english = write(tmp_path / "en.json", ['{"a": "red dog", "b": "red dog!"}'])
    german = write(tmp_path / "de.json", ['{"a": "roter Köter"}'])
    nmt.Translator.load(tiny, memory=german).translate_file(english, german, update=True)
    assert json.loads(german.read_text()) == {"a": "roter Köter", "b": "roter Köter!"}
