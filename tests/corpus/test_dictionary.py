import json

import pytest

from nmt.corpus.dictionary import read_dictionary
from nmt.corpus.directions import DirectionReader
from nmt.corpus.reading import CorpusFiles, read_corpus
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions, Purpose
from nmt.formats.corpora.senses import sense_pairs
from nmt.formats.corpora.workbooks import workbook_bytes

WORDS = [("perro", "chìchi"), ("casa", "ù"), ("agua", "di'")]
CORPUS = [("El perro está en la casa.", "Chìchi tso' ù a."), ("Hay agua.", "Di' tso'.")]


def rows(layout):
    return "".join(layout.format(*pair, n=n) + "\n" for n, pair in enumerate(WORDS, 1))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


TABLES = {
    "plain.tsv": rows("{}\t{}"),
    "codes.csv": "es,bzd\n" + rows("{},{}"),
    "reversed.csv": "bzd;pos;es\n" + rows("{1};n;{0}"),
    "labels.tsv": rows("{n}\t{}\ts.m.\t{}"),
    "roles.csv": "My words\nWord,Part of speech,Definition,Gloss\n" + rows("{},n,a thing,{}"),
    "half.csv": "Headword,POS,English,Spanish,Notes\n" + rows("{1},n,thing,{0},ok"),
    "fields.tsv": "lexeme\tgloss_en\tgloss_es\n" + rows("{1}\tthing\t{0}"),
    "status.csv": "es,bzd,status\n" + rows("{},{},") + "can,chichi,deprecated\n",
    "words.jsonl": "\n".join(json.dumps({"bzd": bzd, "es": es}) for es, bzd in WORDS),
    "book.xlsx": workbook_bytes(["bzd", "es"], [pair[::-1] for pair in WORDS]),
}


@pytest.mark.parametrize("name", TABLES)
def test_any_table_gives_the_same_words(write, name):
    assert read_dictionary(write(name, TABLES[name]), "es", "bzd") == WORDS


@pytest.mark.parametrize("layout", ["{0}\t{1}", "{1}\t{0}"])
def test_the_corpus_shows_which_unnamed_column_is_the_source(write, layout):
    assert read_dictionary(write("a.tsv", rows(layout)), None, None, corpus=CORPUS) == WORDS


def test_an_entry_for_the_word_word_is_no_header(write):
    path = write("a.tsv", "word\tpalabra\ndog\tperro\n")
    assert read_dictionary(path, "en", "es") == [("word", "palabra"), ("dog", "perro")]


@pytest.mark.parametrize(
    ("content", "message"),
    [("en,de\ndog,Hund\n", "no source called es"), ("perro\ncasa\n", "a row for each word")],
)
def test_a_list_that_cannot_serve_is_refused(write, content, message):
    with pytest.raises(NmtError, match=message):
        read_dictionary(write("a.csv", content), "es", "bzd")


@pytest.mark.parametrize(
    "cell",
    [
        *("casa; hogar", "casa, hogar", "casa/hogar", "casa / hogar", "casa\nhogar"),
        *("1. casa 2. hogar", "1) casa; 2) hogar.", "n. (1) casa (2) hogar", "casa, hogar, casa"),
        *("casa (grande, de palma); hogar [fig.]", "s.f. casa; m. hogar", "casa f, hogar m"),
        *("casa {f}; hogar (el (mío))", "casa¹; hogar,", "casa-; *hogar"),
        *("a) casa b) hogar", "noun: casa; hogar"),
        "<b>casa</b>&nbsp;<br>hog&#97;r",
    ],
)
def test_senses_are_split_and_lose_their_notes(cell):
    assert sense_pairs(cell, "ù") == [("casa", "ù"), ("hogar", "ù")]
    assert sense_pairs("ù", cell) == [("ù", "casa"), ("ù", "hogar")]


@pytest.mark.parametrize(
    "pair",
    [
        ("sí, señor", "yes, sir"),
        ("no, gracias", "kë wé"),
        ("gracias, amigo", "wëste"),
        ("Ven, niño", "shkö ala"),
        ("Si llueve, no voy; me quedo (hoy).", "Kali yëne ye' kë mi'."),
        ("cuando el sol ya se pone, tarde", "tsáli"),
        ("entrada/salida", "input/output"),
        *((text, "x") for text in ("km/h", "TCP/IP", "go up/down", "1,5 litros", "1. Mai")),
        *((text, "x") for text in ("Node.js", "vitamina F", "ADN", "a casa", "t7u", "ka:n")),
    ],
)
def test_a_phrase_stays_whole(pair):
    assert sense_pairs(*pair) == [pair]


@pytest.mark.parametrize(
    ("gloss", "words"),
    [
        *(("go.up", ["go up"]), ("go_up", ["go up"]), ("1SG.eat.PST", ["eat"])),
        *(("1SG", []), ("3pl.POSS", []), ("ERG", []), ("(a tree)", []), (", ", [])),
        *(("amigo/a", ["amigo"]), ("bueno, -na", ["bueno"])),
    ],
)
def test_a_gloss_becomes_plain_words(gloss, words):
    assert sense_pairs(gloss, "x") == [(each, "x") for each in words]


def test_senses_that_are_numbered_on_both_sides_go_together():
    assert sense_pairs("1. casa 2. agua", "1. ù 2. di'") == [("casa", "ù"), ("agua", "di'")]


@pytest.mark.parametrize(
    ("root", "concept", "language", "term"),
    [
        ("martif", "termEntry", "langSet", "tig"),
        ('tbx xmlns="urn:iso:std:iso:30042:ed-2"', "conceptEntry", "langSec", "termSec"),
    ],
)
def test_a_termbase_gives_its_synonyms_and_no_deprecated_term(write, root, concept, language, term):
    status = '<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote>'

    def section(code, *texts):
        notes = {"can": status, "chi": status}
        terms = (f"<{term}><term>{text}</term>{notes.get(text, '')}</{term}>" for text in texts)
        return f'<{language} xml:lang="{code}">{"".join(terms)}</{language}>'

    body = section("bzd", "chi", "chìchi", "kichi") + section("es-CR", "can", "perro")
    content = f"<{root}><text><body><{concept}>{body}</{concept}></body></text></{root.split()[0]}>"
    found = read_dictionary(write("a.tbx", content), "es", "bzd")
    assert found == [("perro", "chìchi"), ("perro", "kichi")]


def form(lang, text, name="form"):
    return f'<{name} lang="{lang}"><text>{text}</text></{name}>'


def gloss(lang, text):
    return form(lang, text, "gloss")


LIFT = f"""<?xml version="1.0" encoding="UTF-8"?>
<lift version="0.13"><header><fields><field tag="x">{form("en", "A")}</field></fields></header>
<entry><lexical-unit>{form("bzd-fonipa", "tʃitʃi")}{form("bzd-Zxxx-x-audio", "dog.wav")}
  {form("bzd", "chìchi")}</lexical-unit>
  <etymology type="borrowed" source="">{gloss("es", "origen")}</etymology>
  <sense>{gloss("en", "dog")}{gloss("es", "<span lang='es'>pe<span>rr</span></span>o")}
    {gloss("es", "can")}<definition>{form("es", "animal")}</definition>
    <example>{form("bzd", "Chìchi, shkö")}
      <translation type="Free translation">{form("es", "Perro, ven")}</translation>
      <translation type="Literal translation">{form("es", "perro andar")}</translation></example>
    <example>{form("bzd", "Chìchi tso'.")}</example>
    <subsense>{gloss("es", "cachorro")}</subsense></sense></entry>
<entry><lexical-unit>{form("bzd", "tkö-")}</lexical-unit><citation>{form("bzd", "tkök")}</citation>
  <sense>{gloss("es", "ir.arriba")}</sense></entry>
<entry><lexical-unit>{form("bzd", "ù")}</lexical-unit>
  <sense><definition>{form("es", "casa (de palma).")}</definition></sense>
  <sense><definition>{form("es", "lugar en el que vive un clan")}</definition></sense></entry>
<entry><lexical-unit>{form("bzd", "pa")}</lexical-unit><trait name="morph-type" value="suffix"/>
  <sense>{gloss("es", "plural")}</sense></entry>
<entry><lexical-unit>{form("bzd", "ye'")}</lexical-unit><sense>{gloss("es", "1SG")}</sense></entry>
<entry dateDeleted="2020-01-01"><lexical-unit>{form("bzd", "dù")}</lexical-unit>
  <sense>{gloss("es", "pájaro")}</sense></entry>
</lift>"""
LIFT_PAIRS = [
    *(("perro", "chìchi"), ("can", "chìchi"), ("Perro, ven", "Chìchi, shkö")),
    *(("cachorro", "chìchi"), ("ir arriba", "tkök"), ("casa", "ù")),
]


@pytest.mark.parametrize(("name", "tag"), [("a.lift", "bzd"), ("a.xml", "qaa-x-bri")])
def test_a_lexicon_gives_its_senses_and_examples_in_either_direction(write, name, tag):
    path = write(name, LIFT.replace('"bzd', f'"{tag}'))
    assert read_dictionary(path, "es", "bzd") == LIFT_PAIRS
    assert read_dictionary(path, "bzd", "es") == [pair[::-1] for pair in LIFT_PAIRS]
    assert read_dictionary(path, "en", None) == [("dog", "chìchi")]


def test_a_lexicon_is_a_corpus_and_a_glossary(write):
    path = write("a.lift", LIFT)
    assert list(read_corpus(path.parent, CorpusOptions("es", "bzd"))) == LIFT_PAIRS
    terms = read_corpus(path, CorpusOptions("bzd", "es", purpose=Purpose.GLOSSARY))
    assert list(terms) == [("chìchi", "perro"), ("tkök", "ir arriba"), ("ù", "casa")]


@pytest.mark.parametrize(("source", "message"), [("fr", "none in fr"), (None, "Pick two")])
def test_a_lexicon_names_its_languages_if_the_choice_is_unclear(write, source, message):
    with pytest.raises(NmtError, match=f"words in bzd, es, en.*{message}"):
        read_dictionary(write("a.lift", LIFT), source, None)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", TABLES["codes.csv"]), ("a.lift", LIFT)], ids=["table", "LIFT"]
)
def test_a_word_list_beside_sentences_is_pointed_out(write, caplog, name, content):
    def warnings(*paths):
        caplog.clear()
        for _, pairs in DirectionReader(CorpusOptions("es"), ["bzd"]).read(CorpusFiles([], paths)):
            list(pairs)
        return [record.message for record in caplog.records if record.levelname == "WARNING"]

    words, sentences = write(name, content), write("b.tsv", "\n".join(map("\t".join, CORPUS)))
    (warning,) = warnings(sentences, words)
    assert warning.startswith(f"{words}: this looks like a word list. Give it as --dictionary")
    assert warnings(words) == warnings(sentences, sentences) == []
