import gzip
import json

import openpyxl
import pytest

from nmt.corpus.reading import CorpusFiles
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions

PAIRS = [("Go.", "Geh."), ("Yes, please", "Ja, bitte"), ("Tea & cake", "Tee & Kuchen"), ("7", "7")]


def rows(layout, pairs=PAIRS):
    return "".join(layout.format(*pair, n=n) + "\n" for n, pair in enumerate(pairs, 1))


def tmx(*units, head=""):
    body = "\n".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in unit.items())
        + "</tu>"
        for unit in units
    )
    return f'{head}<tmx version="1.4"><header srclang="en"/><body>\n{body}\n</body></tmx>'


ESCAPED = [(en.replace("&", "&amp;"), de.replace("&", "&amp;")) for en, de in PAIRS]
FORMS = {
    "plain.tsv": rows("{}\t{}"),
    "tatoeba.txt": rows("{}\t{}\tCC-BY 2.0 #{n}"),
    "numbered.tsv": rows("{n}\t{}\t{}"),
    "header.tsv": "en\tde\n" + rows("{}\t{}"),
    "names.tsv": "My phrases\n\nID\tEnglish\tDeutsch\tNotes\n" + rows("{n}\t{}\t{}\tok\n\t\t"),
    "roles.tsv": "Target text\tSource text\n" + rows("{1}\t{0}"),
    "quoted.tsv": rows('"{}"\t"{}"'),
    "commas.csv": "source,target\n" + rows('"{}","{}"'),
    "misnamed.txt": "en;de\n" + rows("{};{}"),
    "cased.tsv": "Eng\tGer\n" + rows("{}\t{}"),
    "cited.tsv": "English\tGerman\tSource\tReference\n" + rows("{}\t{}\tBook\tPage {n}"),
    "labelled.csv": rows('English,German,"{}","{}"'),
    "spaced.csv": rows('"{}", "{}"'),
    "semicolons.csv": rows("{};{}"),
    "excel.csv": "sep=;\nPhrases;\n;\nen-US;de-DE\n" + rows("{};{}"),
    "flat.jsonl": rows('{{"id": {n}, "en": "{}", "de": "{}"}}'),
    "roles.jsonl": rows('{{"tgt": "{1}", "src": "{0}", "origin": "x"}}\n'),
    "hub.jsonl": "\n".join(
        json.dumps({"id": "1", "translation": {"en": en, "de": de}}) for en, de in PAIRS
    ),
    "memory.tmx": tmx(*({"de": de, "en": en} for en, de in ESCAPED)),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, source=None, target=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        read.reading = CorpusOptions(source, target)
        return list(CorpusFiles([], [tmp_path / name]).read(read.reading))

    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(read, name):
    assert read(name, FORMS[name]) == PAIRS
    assert read(name, FORMS[name].replace("\n", "\r\n").encode("utf-16"), "en", "de") == PAIRS
    assert read(f"{name}.gz", gzip.compress(FORMS[name].encode())) == PAIRS


@pytest.mark.parametrize(
    "name", ["header.tsv", "names.tsv", "excel.csv", "hub.jsonl", "memory.tmx"]
)
def test_from_and_to_choose_the_direction(read, name):
    assert read(name, FORMS[name], "de") == [(de, en) for en, de in PAIRS]
    assert read.reading.target_language[:2] == "en"


def test_columns_by_number_or_by_any_name(read):
    assert read("a.tsv", rows("{1}\tx y\t{0}"), "3", "1") == PAIRS
    assert read.reading.source_language is None
    assert read("a.tsv", "Antwort\tFrage\n" + rows("{1}\t{0}"), "frage", "antwort") == PAIRS


@pytest.mark.parametrize(
    "first", [("Hi", "No"), ("English", "Englisch"), ("dog", "Hund"), ("Go", "Geh"), ("cat", "gat")]
)
def test_a_first_pair_is_not_taken_for_a_header(read, first):
    assert read("a.tsv", rows("{}\t{}", [first, *PAIRS])) == [first, *PAIRS]


def test_quotes_in_tsv_are_text(read):
    assert read("a.tsv", '"Go\tGeh\nNo\tNein\nStop"\tHalt\n"Hi."\t„Hallo.“\n') == [
        ('"Go', "Geh"), ("No", "Nein"), ('Stop"', "Halt"), ('"Hi."', "„Hallo.“"),
    ]  # fmt: skip


def test_a_csv_cell_may_hold_quotes_and_line_breaks(read):
    assert read("a.csv", 'en,de\n"Say ""hi""","Sag\nhallo"\n') == [('Say "hi"', "Sag\nhallo")]


@pytest.mark.parametrize(
    ("name", "content", "asked", "message"),
    [
        ("a.tsv", "en\tde\tfr\nGo\tGeh\tVa\n", (), "It has: en, de, fr. Pick two"),
        ("a.tsv", "en\tde\nGo\tGeh\n", ("en", "fr"), "no target called fr. It has: en, de"),
        ("a.tsv", "Go\tGeh\n", ("1", "3"), "has 2 columns"),
        ("a.tsv", "Go\nStop\n", (), "only one column"),
        ("a.csv", "Go\nStop\nWait; go\n", (), "only one column"),
        ("a.tsv", "", (), "is empty"),
        ("a.tsv", "en\tde\n", (), "is empty"),
        ("a.csv", "en,de\nGo,Geh\nYes, please,Ja\n", (), "line 3: 3 cells"),
        ("a.csv", 'en,de\nGo,Geh\n"Stop,Halt\nNo,Nein\n', (), "line 3: a quote"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": ', (), "line 2: not valid JSON"),
        ("a.jsonl", '{"en": "\\ud83d", "de": "b"}', (), "line 1: half of"),
        ("a.tmx", tmx({"en": "a", "de": "b", "fr": "c"}), (), "It has: en, de, fr"),
        (
            "a.tmx",
            tmx({"en": "a", "de": "b"}, {"en": "a & b", "de": "c"}),
            (),
            "line 3: not well-formed",
        ),
        ("a.xlsx", "not a workbook", (), "cannot be read as a workbook"),
    ],
)
def test_faults_are_named(read, name, content, asked, message):
    with pytest.raises(NmtError, match=f"{name}.*{message}"):
        read(name, content, *asked)


def test_a_later_file_follows_the_direction_of_the_first(tmp_path):
    (tmp_path / "a.tsv").write_text(FORMS["header.tsv"])
    (tmp_path / "b.tsv").write_text("German\tEnglish\n" + rows("{1}\t{0}"))
    assert (
        list(CorpusFiles([], [tmp_path / "a.tsv", tmp_path / "b.tsv"]).read(CorpusOptions()))
        == PAIRS * 2
    )


def test_tmx_regions(read):
    memory = tmx(
        {"En-uS": "color", "de": "Farbe"},
        {"en-us": "gray", "en-gb": "grey", "DE": "grau"},
        {"en-GB": "lift", "de": "Aufzug"},
    )
    assert read("a.tmx", memory, "en", "de") == [
        ("color", "Farbe"),
        ("gray", "grau"),
        ("lift", "Aufzug"),
    ]
    assert read("a.tmx", memory, "en-GB", "de") == [("grey", "grau"), ("lift", "Aufzug")]
    assert read("a.tmx", memory, "en-US", "en-GB") == [("gray", "grey")]


def test_tmx_with_a_forbidden_character_keeps_the_other_units_whole(read, caplog):
    memory = tmx({"en": "a&#x1E;b", "de": "c"}, {"en": "x &amp; y", "de": "z"})
    assert read("a.tmx", memory) == [("a b", "c"), ("x & y", "z")]
    assert "line 2" in caplog.text


def test_tmx_keeps_text_and_drops_formatting_codes(read):
    segment = '<bpt i="1">&lt;b></bpt>Save<ept i="1">&lt;/b></ept> <hi>all</hi><!-- c --> files'
    assert read("a.tmx", tmx({"en": segment, "de": "x"})) == [("Save all files", "x")]


def test_tmx_obeys_its_declared_encoding(read):
    memory = tmx({"en": "green", "de": "grün"}, head='<?xml version="1.0" encoding="ISO-8859-1"?>')
    assert read("a.tmx", memory.encode("latin-1")) == [("green", "grün")]


def test_tmx_entities_are_not_expanded(read, tmp_path):
    (tmp_path / "other.txt").write_text("from another file")
    head = f'<!DOCTYPE tmx [<!ENTITY file SYSTEM "{tmp_path}/other.txt"><!ENTITY big "expanded">]>'
    assert read("a.tmx", tmx({"en": "&file;", "de": "&big;"}, head=head)) == [("&file;", "&big;")]


def test_xlsx_reads_the_sheets_that_hold_pairs(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["About this file", "It holds phrases"])
    for pairs in PAIRS[:2], [PAIRS[2], (7, 7.0)]:
        sheet = book.create_sheet()
        for row in ["Phrases"], [], [None, "English", "German"], *([None, *pair] for pair in pairs):
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert list(CorpusFiles([], [tmp_path / "a.xlsx"]).read(CorpusOptions())) == PAIRS
    assert "not reading the sheet Sheet." in caplog.text


def test_a_first_record_that_lacks_a_side_does_not_turn_the_direction(read):
    assert read("a.jsonl", '{"de": "x"}\n{"en": "Go", "de": "Geh"}') == [("Go", "Geh")]


def test_id_is_indonesian_when_the_user_says_so(read):
    assert read("a.tmx", tmx({"en": "a", "id-ID": "b", "fr": "c"}), "en", "id") == [("a", "b")]
    assert read.reading.target_language == "id"


def test_tmx_with_html_entities(read):
    assert read("a.tmx", tmx({"en": "a&nbsp;b", "de": "&uuml;"})) == [("a\xa0b", "ü")]
    with pytest.raises(NmtError, match=r"line 3: .*'unheard'"):
        read("a.tmx", tmx({"en": "a", "de": "b"}, {"en": "&unheard;", "de": "c"}))


def test_xlsx_skips_the_sheet_of_another_language(tmp_path):
    book = openpyxl.Workbook()
    for language, word in ("French", "Va"), ("German", "Geh"):
        sheet = book.create_sheet()
        sheet.append(["English", language])
        sheet.append(["Go", word])
    book.save(tmp_path / "a.xlsx")
    assert list(CorpusFiles([], [tmp_path / "a.xlsx"]).read(CorpusOptions("en", "de"))) == [
        ("Go", "Geh")
    ]


def test_a_line_break_in_a_tsv_cell_is_read_if_quoted_and_else_pointed_out(read, caplog):
    whole = read("a.tsv", FORMS["plain.tsv"] + '"One\ntwo"\t"Eins\nzwei"\n')
    assert repr(("One\ntwo", "Eins\nzwei")) in repr(whole)
    read("a.tsv", FORMS["plain.tsv"] + '"One\ntwo\tEins\n')
    assert "the first on line 5. A tab or a line break" in caplog.text


def test_a_stray_tab_is_pointed_out(read, caplog):
    read("a.tsv", FORMS["plain.tsv"] + "Name:\tBob\tName: Bob\n")
    assert "1 row(s) do not have the usual 2 cells, the first on line 5" in caplog.text


def test_a_tmx_line_break_keeps_words_apart(read):
    assert read("a.tmx", tmx({"en": "one<ph>&lt;br/></ph>two", "de": "x"})) == [("one two", "x")]


def test_a_memory_sorted_by_language_is_read_to_the_pair_asked_for(read, monkeypatch, caplog):
    monkeypatch.setattr("nmt.formats.corpora.records._SAMPLE", 2)
    memory = tmx(*[{"en": "a", "fr": "b"}] * 5, {"en": "c", "de": "d"})
    assert read("a.tmx", memory, "en", "de") == [("c", "d")]
    assert "left out 5 entries that lack en or de, the first on line 2" in caplog.text
