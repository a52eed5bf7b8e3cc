import pytest
from support import write

from nmt.corpus.directions import DirectionReader
from nmt.corpus.reading import CorpusFiles
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions

FILES = {
    **{f"a.{code}": [code] for code in ("en", "de", "fr", "txt", "zh-CN", "zh-TW")},
    "three.tsv": ["en\tde\tfr", "EN\tDE\tFR"],
    "german.tsv": ["de\ten", "DE\tEN"],
    "french.tsv": ["fr\ten", "FR\tEN"],
    "other.tsv": ["es\tit", "ES\tIT"],
    "bare.tsv": ["Good day\tGuten Tag"],
    "x.en-de.tsv": ["Good day\tGuten Tag"],
    "x.en-fr.tsv": ["Good day\tBon jour"],
}


@pytest.fixture
def read(tmp_path):
    def files_of(names):
        paths = [[write(tmp_path / n, FILES[n]) for n in each.split("+")] for each in names.split()]
        return CorpusFiles([(*p,) for p in paths if p[1:]], [p[0] for p in paths if not p[1:]])

    def by_direction(names, source=None, targets="", dev=None):
        reader, found = DirectionReader(CorpusOptions(source), targets.split()), {}
        read = [(index, [*pairs]) for index, pairs in reader.read(files_of(names))]
        if dev:
            read = [(index, [*pairs]) for index, pairs in reader.read_dev(files_of(dev))]
        for index, pairs in read:
            each = reader.directions[index]
            found.setdefault(f"{each.source_language}>{each.target_language}", []).extend(
                target for _, target in pairs
            )
        return found

    return by_direction


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["a.en+a.de german.tsv bare.tsv"], {"en>de": ["de", "DE", "Guten Tag"]}),
        (["a.en+a.de a.txt+a.txt"], {"en>de": ["de", "txt"]}),
        (["a.en+a.de a.en+a.fr a.de+a.en"], {"en>de": ["de"], "en>fr": ["fr"], "de>en": ["en"]}),
        (["a.en+a.de a.fr+a.de", None, "de"], {"en>de": ["de"], "fr>de": ["de"]}),
        (["a.en+a.de french.tsv other.tsv"], {"en>de": ["de"], "en>fr": ["FR"], "es>it": ["IT"]}),
        (["german.tsv french.tsv", None, "en"], {"de>en": ["EN"], "fr>en": ["EN"]}),
        (["three.tsv french.tsv", "en", "de fr"], {"en>de": ["DE"], "en>fr": ["FR", "FR"]}),
        (["a.en+a.fr a.en+a.de", None, "de French"], {"en>de": ["de"], "en>fr": ["fr"]}),
        (["x.en-de.tsv x.en-fr.tsv"], {"en>de": ["Guten Tag"], "en>fr": ["Bon jour"]}),
        (
            ["x.en-fr.tsv x.en-de.tsv", "en", "de fr"],
            {"en>de": ["Guten Tag"], "en>fr": ["Bon jour"]},
        ),
        (
            ["a.en+a.zh-TW a.en+a.zh-CN", "en", "zh-CN zh-TW"],
            {"en>zh-CN": ["zh-CN"], "en>zh-TW": ["zh-TW"]},
        ),
        (["three.tsv", "en", "de fr", "a.en+a.fr german.tsv"], {"en>de": ["DE"], "en>fr": ["fr"]}),
    ],
)
def test_each_file_goes_to_its_direction(read, given, expected):
    assert read(*given) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["three.tsv", "en", "de es"], "--to es: .* has no pairs"),
        (["three.tsv other.tsv", "en", "de fr"], r"other\.tsv has no"),
        (["german.tsv french.tsv", "en", "de"], r"french\.tsv has no target called de"),
        (["bare.tsv", "en", "de fr"], "does not say which of the target languages"),
        (["a.en+a.txt", "en", "de fr"], r"a\.txt: its name does not say"),
        (["a.en+a.de a.en+a.fr a.txt+a.txt"], r"a\.txt: its name does not say"),
        (["a.en+a.de a.en+a.fr", "en", "de"], "leave out --to"),
        (["a.en+a.de a.zh-TW+a.fr", None, "de"], "leave out --to"),
        (["three.tsv", "en", "de fr", "a.txt+a.txt"], "which of the corpus's directions"),
    ],
)
def test_a_file_whose_direction_is_unclear_or_unwanted_is_refused(read, given, message):
    with pytest.raises(NmtError, match=message):
        read(*given)


def test_files_that_contradict_from_are_pointed_out_and_start_no_direction(read, caplog):
    assert [*read("a.en+a.de a.de+a.txt", "en")] == ["en>de"]
    with pytest.raises(NmtError, match=r"a\.en is named for en"):
        read("a.en+a.de a.de+a.en", "en")
