"""Files that are not what they are given as, catalogues as two sides, and glossaries' exports."""

import logging

import pytest
from support import cli, write

import nmt
from nmt.corpus.reading import read_corpus
from nmt.errors import NmtError
from nmt.formats.corpora.aligned import read_aligned
from nmt.formats.corpora.pairs import CorpusOptions, Purpose
from nmt.translating.glossary import read_glossary

USFM = [r"\id MRK", r"\c 1", r"\p", r"\v 1 The dog is sleeping.", r"\v 2 The man is at home."]
TOOLBOX = [r"\_sh v3.0  400  MDF 4.0", "", r"\lx chìchi", r"\ps n", r"\gn perro"]
PROSE = ["The dog sleeps.", "The cat eats.", "A bird sings."]


@pytest.mark.parametrize(
    ("name", "lines", "kind"),
    [
        ("book.usfm", USFM, "(?i)is a .?usfm"),
        ("book.en", USFM, "USFM"),
        ("words.db", TOOLBOX, r"Toolbox|a \.db file"),
        (
            "film.srt",
            ["1", "00:00:01,000 --> 00:00:02,000", "Hello."],
            r"\.srt is not|a \.srt file",
        ),
        ("page.html", ["<p>Hello.</p>"], r"a \.html file"),
        ("data.txt", ["{", '  "a": "Hello."', "}"], "JSON"),
        ("data.en", ['<?xml version="1.0"?>', "<a>", "<b>Hello.</b></a>"], "XML"),
    ],
)
def test_a_structured_file_is_refused_by_name(name, lines, kind, tmp_path):
    path, other = write(tmp_path / name, lines), write(tmp_path / "a.de", ["Ja."] * len(lines))
    for given in {"src": path, "tgt": other}, {"corpus": path}:
        with pytest.raises(NmtError, match=kind):
            nmt.check(**given)
    if path.suffix in (".usfm", ".srt", ".html"):  # --mono reads the text of such documents
        return
    with pytest.raises(NmtError, match=kind):
        nmt.train(src=other, tgt=other, mono=f"de={path}", output=tmp_path / "model", steps=1)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        *((f"train.{code}", PROSE) for code in ("pl", "cs", "ts", "so", "mo", "org", "tok", "tsv")),
        ("train.en", ["{name} has left.", "{0} files", "[OK] Done"]),
        ("train.en", ['{"a": 1} is an object.', *PROSE]),
        ("train.en", ["<html> opens a page.", *PROSE]),
        ("train.en", ["error: no file", "usage: go on"]),
    ],
)
def test_real_corpora_are_not(name, lines, tmp_path):
    source, target = write(tmp_path / name, lines), write(tmp_path / "other.txt", lines)
    assert [pair[0] for pair in read_aligned(source, target, CorpusOptions())] == lines


def xliff(language, units):
    body = "".join(
        f'<trans-unit id="{key}"><source>{source}</source><target>{target}</target></trans-unit>'
        for key, source, target in units
    )
    file = f'<file source-language="en" target-language="{language}" original="app">'
    return [f'<xliff version="1.2">{file}<body>{body}</body></file></xliff>']


def po(language, units):
    header = f'msgid ""\nmsgstr "Language: {language}\\n"\n'
    return [header, *(f'msgid "{source}"\nmsgstr "{target}"\n' for _, source, target in units)]


def qt(language, units):
    body = "".join(
        f"<message><source>{source}</source><translation>{target}</translation></message>"
        for _, source, target in units
    )
    return [f'<TS language="{language}"><context><name>A</name>{body}</context></TS>']


@pytest.mark.parametrize(("suffix", "catalogue"), [("xlf", xliff), ("po", po), ("ts", qt)])
@pytest.mark.parametrize(
    ("language", "stored", "sources"),
    [
        ("en", ["The door", ""], ["The door", "The dog"]),
        ("fr", ["La porte", "Le chien"], ["La porte", "Le chien"]),
    ],
)
def test_two_catalogues_pair_by_key(suffix, catalogue, language, stored, sources, tmp_path):
    units = list(zip("ab", ["The door", "The dog"], stored, strict=True))
    german = [("c", "Gone", "Weg"), ("b", "The dog", "Der Hund"), ("a", "The door", "Die Tür")]
    source = write(tmp_path / f"first.{suffix}", catalogue(language, units))
    target = write(tmp_path / f"second.{suffix}", catalogue("de", german))
    options = CorpusOptions()
    expected = dict(zip(sources, ["Die Tür", "Der Hund"], strict=True))
    assert dict(read_aligned(source, target, options)) == expected
    assert (options.source_language, options.target_language) == (language, "de")
    assert nmt.check(src=source, tgt=target).pairs == 2
    result = nmt.evaluate(src=source, ref=target, hyp=target)
    assert result.systems[0].metrics["chrF"].score == 100


def test_the_files_that_a_folder_does_not_use_are_counted(tmp_path, caplog):
    for name in "a.docx", "b.docx", "c.pdf", "pairs.tsv":
        write(tmp_path / name, ["en\tde", "dog\tHund"])
    with caplog.at_level(logging.INFO, "nmt"):
        assert list(read_corpus(tmp_path, CorpusOptions())) == [("dog", "Hund")]
    assert "passed over 3 files" in caplog.text
    assert "2 .docx, 1 .pdf" in caplog.text


def for_glossary(target="de"):
    return CorpusOptions(source_language="en", target_language=target, purpose=Purpose.GLOSSARY)


DEEPL = ['"gate","Tor","EN","DE"', '"garden","jardin","EN","FR"', '"Haus","house","DE","EN"']


@pytest.mark.parametrize("header", [[], ["source,target,source_lang,target_lang"]])
def test_rows_that_name_their_languages(header, tmp_path):
    path = write(tmp_path / "terms.csv", header + DEEPL)
    assert list(read_corpus(path, for_glossary())) == [("gate", "Tor")]
    assert list(read_corpus(path, for_glossary("fr"))) == [("garden", "jardin")]
    assert list(read_corpus(path, CorpusOptions("en", "de"))) == [
        ("gate", "Tor"),
        ("house", "Haus"),
    ]
    with pytest.raises(NmtError, match="only rows from en to de, en to fr"):
        read_corpus(path, for_glossary("es"))


def termbase(*concepts):
    def section(language, terms):
        notes = ((text, f'<termNote type="status">{status}</termNote>') for text, status in terms)
        tigs = "".join(f"<tig><term>{text}</term>{note}</tig>" for text, note in notes)
        return f'<langSet xml:lang="{language}">{tigs}</langSet>'

    entries = (
        f"<termEntry>{section('en', en)}{section('de', de)}</termEntry>" for en, de in concepts
    )
    return ["<martif><text><body>", *entries, "</body></text></martif>"]


@pytest.mark.parametrize("status", ["deprecatedTerm-admn-sts", "notRecommended", "Forbidden"])
def test_a_forbidden_term_is_never_a_translation(status, tmp_path):
    tbx = termbase(
        ([("house", "")], [("Bruchbude", status)]),
        ([("gate", status)], [("Loch", status), ("Tor", "")]),
    )
    table = ["en,de,status", f"house,Bruchbude,{status}", "gate,Tor,preferred"]
    column = ["en,de,Forbidden", "house,Bruchbude,true", "gate,Tor,false"]
    for name, lines in ("a.tbx", tbx), ("a.csv", table), ("b.csv", column):
        assert list(read_corpus(write(tmp_path / name, lines), for_glossary())) == [("gate", "Tor")]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.csv", ["en,de"]),
        ("a.csv", ["en,de,note", ",,to do"]),
        ("a.txt", ["gate = Tor", "house = Haus"]),
        ("a.tbx", termbase(([("house", "")], [("Bruchbude", "deprecated")]))),
    ],
)
def test_a_glossary_that_yields_no_term_is_an_error(name, lines, tmp_path):
    with pytest.raises(NmtError, match=name):
        read_glossary([write(tmp_path / name, lines)], for_glossary())


@pytest.mark.parametrize(
    ("language", "one", "reason"),
    [
        ("de", "%{name}: eine Stunde", None),
        ("de", "%{count} Stunde", "%{name} against none"),
        ("ru", "%{name}: один час", "%{count} against none"),  # which is also for 21
    ],
)
def test_a_one_form_may_spell_out_its_count(language, one, reason, tmp_path):
    def forms(code, one):
        lines = [f"{code}:", "  wait:", f'    one: "{one}"']
        lines += [f'    {form}: "%{{name}}: %{{count}} h"' for form in ("few", "many", "other")]
        return write(tmp_path / f"{code}.yml", lines)

    report = nmt.check(src=forms("en", "%{name}: %{count} hour"), tgt=forms(language, one))
    expected = [f"placeholders differ: {reason}"] if reason else []
    assert [suspect.reason for suspect in report.suspects] == expected


def test_so_may_gettexts_and_a_branch_of_an_icu_message(tmp_path):
    entry = 'msgid "%d hour"\nmsgid_plural "%d hours"\nmsgstr[0] "eine Stunde"\nmsgstr[1] "Stunden"'
    icu = "{n, plural, one {# hour} other {# hours}}", "{n, plural, one {eine} other {# Std.}}"
    path = write(tmp_path / "de.po", [*po("de", [("", *icu)]), entry])
    form, header = nmt.check(corpus=path).suspects
    assert "the header must state the rule" in header.reason
    assert form.target == "Stunden"


def test_only_the_placeholders_that_differ_are_named(tmp_path):
    same = "%s, " * 30
    path = write(tmp_path / "a.tsv", ["en\tde", f"{same}%d go\t{same}%u los"])
    assert "placeholders differ: %d against %u\n" in cli("check", "--corpus", path).stdout


@pytest.mark.parametrize(
    ("name", "lines", "first"),
    [
        ("a.csv", ["gate,Tor,EN,DE,new", "door,Tür,EN,DE,old", "hall,salle,EN,FR,"], "gate"),
        ("a.csv", ["gate,Tor,EN.,DE", "door,Tür,EN.,DE"], "gate"),
        (
            "a.csv",
            ["id,day,from,to,source,target", "1,x,EN,DE,gate,Tor", "2,y,EN,DE,door,Tür"],
            "gate",
        ),
        ("a.csv", ["Term,Translation", "gate,Tor", "door,Tür"], "gate"),
        ("a.tsv", ["en\tde", '"the', 'gate"\tTor', "door\tTür"], "the\ngate"),
        ("a.tsv", ["en\tde", '"the\tgate"\tTor', "door\tTür"], "the\tgate"),
        ("a.tsv", ["en\tde", '"gate\tTor', "door\tTür"], '"gate'),
        (
            "a.json",
            ["[", '{"en": "gate",', '"de": "Tor"},', '{"en": "door", "de": "Tür"}]'],
            "gate",
        ),
    ],
)
def test_tables_as_other_tools_save_them(name, lines, first, tmp_path):
    pairs = list(read_corpus(write(tmp_path / name, lines), for_glossary()))
    assert pairs == [(first, "Tor"), ("door", "Tür")]
    assert "door" in lines[pairs[1].line - 1]


def test_blank_lines_after_both_files_text_do_no_harm(tmp_path):
    source = write(tmp_path / "a.en", ["gate", "door", "", " "])
    target = write(tmp_path / "a.de", ["Tor", "Tür"])
    assert len(list(read_aligned(source, target, CorpusOptions()))) == 2
    with pytest.raises(NmtError, match="line for line"):
        list(read_aligned(source, write(target, ["Tür", "", ""]), CorpusOptions()))
