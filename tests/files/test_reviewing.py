"""A review goes out with a translation, and comes back through the memory."""

import csv
import json
import re
import shutil
import subprocess
from xml.sax.saxutils import escape

import docx
import openpyxl
import polib
import pytest
from lxml import etree
from scripted import backwards, scripted
from shapes import MARKS, SHAPES, each_line
from support import FIXTURES, cli, write

from nmt.corpus.reading import read_corpus
from nmt.errors import NmtError
from nmt.files import journal
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.translating.memory import TranslationMemory

SAMPLES = sorted([*(FIXTURES / "apps").iterdir(), *(FIXTURES / "documents").iterdir()])
EVERY_SHAPE = {**SHAPES, "txt": "\n".join, "csv": each_line("{},{},", "key,en,de")}
NUMBER, PRIORITY, SOURCE, TARGET, APPROVED, WARNINGS, MATCH, ORIGIN, _, PLACE = range(10)
XLIFF = "{urn:oasis:names:tc:xliff:document:1.2}"


def german(text):
    return text.replace("e", "ö")


def other(text):
    return text.replace("e", "ü")


def adding_a_number(text):
    return german(text).replace("12", "12 und 77")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(tmp_path):
    """Translate, and return the output. `shown` is what the model was then asked."""

    def translate(source, output="out", model=german, memory=(), loaded=None, **options):
        paths = [tmp_path / each for each in ([memory] if isinstance(memory, str) else memory)]
        known = paths and TranslationMemory(paths, CorpusOptions(None, None, "utf-8", "en", "de"))
        translator = scripted(model, memory=known or None, loaded_from=paths, **loaded or {})
        if model is not german:
            translator._maker = "another"
        target = tmp_path / output / (tmp_path / source).name
        translate.report = translator.translate_file(source, target, **options)
        translate.shown, translate.output = translator.shown, target
        content = target.read_bytes() if target.is_file() else b""
        return content.replace(rb"\u00f6", "ö".encode()).decode(errors="replace")

    return translate


def save(name, text):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


def rows_of(path="r.xlsx"):
    return list(openpyxl.load_workbook(path).active.values)[1:]


def correct(corrections, path="r.xlsx", column=TARGET):
    """`corrections` has a new cell for each row's number."""
    if path.endswith(".xlsx"):
        book = openpyxl.load_workbook(path)
        for number, text in corrections.items():
            book.active.cell(number + 1, column + 1).value = text
        book.save(path)
        return
    tree = etree.parse(path)
    for number, text in corrections.items():
        old = tree.find(f".//{XLIFF}trans-unit[@id='{number}']/{XLIFF}target")
        inline = re.sub(r"&lt;(\d)&gt;", r'<g id="\1">', escape(text))
        inline = re.sub(r"&lt;/\d&gt;", "</g>", inline)
        new = etree.fromstring(f'<target xmlns="{XLIFF[1:-1]}">{inline}</target>')
        old.getparent().replace(old, new)
    tree.write(path)


def word_file(*paragraphs):
    """Every other part between asterisks is bold."""
    document = docx.Document()
    for text in paragraphs:
        paragraph = document.add_paragraph()
        for index, part in enumerate(text.split("*")):
            paragraph.add_run(part).bold = bool(index % 2) or None
    document.save("a.docx")
    return "a.docx"


def word_text(path):
    return [
        "".join(f"*{r.text}*" if r.bold else r.text for r in paragraph.runs)
        for paragraph in docx.Document(path).paragraphs
    ]


@pytest.mark.parametrize("review", ["r.xlsx", "r.xlf"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_an_untouched_review_changes_no_byte_whatever_the_model(run, sample, review, caplog):
    plain = run(sample, "plain", backwards)
    assert run(sample, "out", backwards, review=review) == plain
    assert run.report.review_rows
    options = {"split": False, "keep": "the", "glossary": {"file": "Akte"}}
    assert run(sample, "again", other, review, options) == plain
    assert run(sample, "out", other, review, options, update=True) == plain
    assert run(sample, "out", german, update=True) == plain
    assert "correction" not in caplog.text


@pytest.mark.parametrize("review", ["r.xlsx", "r.xlf"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_every_row_can_be_corrected(run, sample, review, caplog):
    plain = run(sample, review=review)
    if review == "r.xlf":
        save(review, open(review, encoding="utf-8").read().replace("ö", "ü"))  # noqa: SIM115
    else:
        correct({row[NUMBER]: row[TARGET].replace("ö", "ü") for row in rows_of()})
    merged = run(sample, "again", backwards, review)
    assert "correction" not in caplog.text
    assert len(re.findall(r"ü|\\u00fc", merged)) == plain.count("ö") + plain.count("ü")


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize("shape", sorted(EVERY_SHAPE.keys() - {"xcstrings"}))
def test_each_correction_goes_to_its_own_place_and_stays(run, shape, update):
    texts = ["Open the gate.", "Open the gate.", "Open the gate.", "Feed the hen. Open the gate."]
    source = save(f"a.{shape}", EVERY_SHAPE[shape](texts))
    run(source, review="r.xlsx")
    correct({1: "Mach auf.", 3: "Tor auf.", 5: "Auf damit."})
    expected = ["Mach auf.", "Opön thö gatö.", "Tor auf.", "Fööd thö hön.", "Auf damit."]
    merged = run(source, "out" if update else "new", other, "r.xlsx", update=update)
    assert re.findall("|".join(expected), merged) == expected
    assert (run.shown, run.report.warnings, run.report.backups) == ([], 0, [])
    if shape in MARKS:
        assert merged.count(MARKS[shape][0]) == 1
    for memory in (), "r.xlsx":
        assert run(source, "out" if update else "new", backwards, memory, update=True) == merged
        assert not run.report.warnings


@pytest.mark.parametrize("shape", sorted(EVERY_SHAPE))
def test_a_later_correction_replaces_an_earlier_but_not_an_edit_of_the_output(run, shape, caplog):
    source = save(f"a.{shape}", EVERY_SHAPE[shape](["Open the gate.", "Feed the hen."]))
    run(source, review="r.xlsx")
    for text in "Mach auf.", "Tor auf.":
        correct({1: text})
        merged = run(source, memory="r.xlsx", update=True)
        assert text in merged
        assert shape not in MARKS or merged.count(MARKS[shape][0]) == 1
    assert len(run.report.backups) == 1
    edited = merged.replace("Tor auf.", "Von Hand.")
    save(run.output, edited)
    correct({1: "Zu spät."})
    assert run(source, memory="r.xlsx", update=True) == edited
    assert "r.xlsx, row 2: this correction is not used, since a person has edited" in caplog.text


@pytest.mark.parametrize("shape", ["txt", "md", "list.json", "srt"])
def test_a_correction_follows_its_sentence_when_the_source_changes(run, shape, caplog):
    before = ["Go on.", "See here.", "Feed the hen. Rest.", "Go on.", "The end.", "Leave."]
    run(save(f"a.{shape}", EVERY_SHAPE[shape](before)), review="r.xlsx")
    correct({1: "Eins.", 3: "Huhn.", 5: "Zwei.", 7: "Weg."})
    after = ["New.", "Go on.", "The end.", "Wake. Feed the hen.", "Go on.", "See here.", "Be."]
    merged = run(save(f"a.{shape}", EVERY_SHAPE[shape](after)), "new", other, "r.xlsx")
    expected = ["Nüw.", "Zwei.", "Thö önd.", "Wakü.", "Huhn.", "Eins.", "Söö hörö.", "Bü."]
    assert re.findall("|".join([*expected, "Weg."]), merged) == expected
    assert "row 8: this correction is not used, since its sentence has changed" in caplog.text


def test_plain_text_takes_its_review_again_when_its_source_has_changed(run):
    run(save("a.txt", "Wake.\n12\nRest.\n"), review="r.xlsx")
    for memory in "r.xlsx", ():
        assert run("a.txt", "out", other, memory, update=True) == "Wakö.\n12\nRöst.\n"
    correct({1: "Wach."})
    run("a.txt", memory="r.xlsx", update=True)
    save("a.txt", "New.\nWake.\nRest.\n")
    assert run("a.txt", "out", other, update=True) == "Wach.\n12\nRöst.\n"
    assert run("a.txt", "out", other, "r.xlsx", update=True) == "Nüw.\nWach.\nRöst.\n"


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_a_correction_that_is_taken_back_is_not_kept_in_silence(run, name, caplog):
    draft = run(save(name, "Wake.\n"), review="r.xlsx")
    correct({1: "Wach."})
    assert run(name, memory="r.xlsx", update=True) == "Wach.\n"
    correct({1: draft.strip()})
    assert run(name, memory="r.xlsx", update=True) == "Wach.\n"
    assert "approve its rows" in caplog.text


def test_a_stored_review_of_version_1_is_merged(run):
    source, review = (FIXTURES / "reviews" / name for name in ("guide.md", "version-1.xlf"))
    assert run(source, "out", other, [review]) == (
        "# Der Garten\n\nEin **Hund** rennt über die Wiese. Zwei Kinder spielen mit einem roten "
        "Ball.\n\nEin Mann sitzt mit 3 Freunden auf einer Bank. Wir sehen "
        "[die Karte](https://example.org/map).\n"
    )
    save("newer.xlf", review.read_text("utf-8").replace("nmt-review-1", "nmt-review-2"))
    with pytest.raises(NmtError, match="written by a newer nmt"):
        run(source, "new", other, "newer.xlf")


def test_an_update_lists_every_draft_and_nothing_of_a_persons(run):
    source = save("a.json", json.dumps({"a": "Open the gate.", "b": "Feed the hen."}))
    first = run(source)
    save(run.output, first.replace("Opön thö gatö.", "Mach auf."))
    save(source, json.dumps({"a": "Open the gate.", "b": "Feed the hen.", "menu": "See here."}))
    run(source, update=True, review="r.xlsx")
    assert [(row[SOURCE], row[PLACE]) for row in rows_of()] == [
        ("Feed the hen.", "line 1, b"),
        ("See here.", "line 1, menu"),
    ]


def test_plural_forms_and_access_keys(run):
    entries = 'msgid "_Open"\nmsgstr ""\n\n#, c-format\nmsgid "%d sheep"\nmsgid_plural "%d sheep"\n'
    run(save("a.po", entries + 'msgstr[0] ""\nmsgstr[1] ""\n'), review="r.xlsx")
    assert [row[SOURCE] for row in rows_of()] == ["Open", "%d sheep", "%d sheep"]
    assert rows_of()[1][PLACE].endswith("for a count of 1")
    correct({1: "Tor auf", 2: "%d Schaf", 3: "%d Schafe, 100 % Wolle"})
    label, plural = polib.pofile(run("a.po", memory="r.xlsx", update=True))
    assert (label.msgstr, label.flags, plural.flags) == ("T_or auf", [], ["c-format"])
    assert plural.msgstr_plural == {0: "%d Schaf", 1: "%d Schafe, 100 %% Wolle"}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<1>Auf</1> das Gate.", "*Auf* das Gate."),
        ("< 1 >Auf</ 1> das\nGate. ", "*Auf* das Gate."),
        ("Auf das Gate hier.", "Auf das *Gate* hier."),
        ("Auf <1>das Gate hier.", "Auf das *Gate* hier."),
        ("Auf </1>das<1> <7>Gate hier.", "Auf das *Gate* hier."),
        ("Auf das <1Gate</1> hier.", "Auf das *Gate* hier."),
        ("<b>A & B</b> <1>Gate</1>", "<b>A & B</b> *Gate*"),
    ],
)
def test_marks_can_be_moved_ignored_or_broken(run, cell, expected):
    run(word_file("Rest. Open the *gate* here."), review="r.xlsx")
    assert rows_of()[1][SOURCE] == "Open the <1>gate</1> here."
    correct({2: cell})
    run("a.docx", memory="r.xlsx", update=True)
    assert word_text(run.output) == [f"Röst. {expected}"]


def test_an_office_file_keeps_its_bytes_and_follows_renumbered_tags(run):
    first = run(word_file("Rest. Open the *gate* here. Feed the *hen*."), review="r.xlf")
    assert run("a.docx", "new", other, "r.xlf") == first
    assert run("a.docx", "out", other, "r.xlf", update=True) == first
    correct({2: "Das <1>Tor</1> auf."}, "r.xlf")
    word_file("Be *here* now. Open the *gate* here. Feed the *hen*.")
    run("a.docx", "out", other, "r.xlf", update=True)
    assert word_text(run.output) == ["Bü *hürü* now. Das *Tor* auf. Fööd thö *hön*."]


@pytest.mark.parametrize("header", [["Things", "More"], ["en", "de"]])
def test_a_spreadsheet_is_reviewed_cell_by_cell(run, header):
    book = openpyxl.Workbook()
    for row in header, ["Open the gate."], ["Open the gate."], ["Feed the hen."]:
        book.active.append(row)
    book.save("a.xlsx")
    first = run("a.xlsx", review="r.xlsx")
    assert run("a.xlsx", "new", other, "r.xlsx") == first
    correct({rows_of()[-2][NUMBER]: "Mach auf."})
    for memory in "r.xlsx", ():
        run("a.xlsx", "out", other, memory, update=True)
        cells = [row[header[0] == "en"] for row in rows_of(run.output)]
        assert cells == ["Opön thö gatö.", "Mach auf.", "Fööd thö hön."]


def test_corrections_go_into_an_edited_workbook_and_all_else_stays(run):
    book = openpyxl.Workbook()
    for text in "Open the gate.", "Feed the hen.", "Wet feet.", "Close the shed.":
        book.active.append([text])
    book.save("a.xlsx")
    run("a.xlsx", review="r.xlsx")
    book = openpyxl.load_workbook(run.output)
    book.active.delete_rows(4)
    book.active.insert_rows(1)
    book.active["A1"], book.active["B2"], book.active["B3"] = "Titel", "Notiz", 5
    book.active["B4"], book.active.column_dimensions["A"].width = "=MATCH(C1,A4:A4,0)", 40
    book.save(run.output)
    for correction in "Mach auf.", "Mach das Tor auf.", None:
        if correction:
            correct({1: correction})
            expected = correction
        run("a.xlsx", "out", other, "r.xlsx" if correction else (), update=True)
        sheet = openpyxl.load_workbook(run.output).active
        assert list(sheet.values) == [
            ("Titel", None),
            (expected, "Notiz"),
            ("Fööd thö hön.", 5),
            ("Wöt fööt.", "=MATCH(C1,A4:A4,0)"),
        ]
        assert sheet.column_dimensions["A"].width == 40
        assert (run.report.warnings, run.shown) == (0, [])
    assert run.report.unchanged


def test_a_picture_keeps_its_own_translation_when_it_has_moved(run):
    page = '<p>See <img alt="The hen" src="a.png"> here.</p>'
    run(save("a.html", page), review="r.xlsx")
    correct({row[NUMBER]: "Das Huhn" for row in rows_of() if row[SOURCE] == "The hen"})
    merged = run(save("a.html", f"<p>New.</p>{page}"), "new", other, "r.xlsx")
    assert merged == '<p>Nüw.</p><p>Söö <img alt="Das Huhn" src="a.png"> hörö.</p>'


@pytest.mark.parametrize("shape", ["txt", "json", "po"])
@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("Gib %s etwas.", "it lacks the placeholder %d"),
        ("Gib %s %d {was}.", "it has a placeholder more than its source, {was}"),
        ("Gib %s %d und %d.", "it has a placeholder more than its source, %d"),
        ("Gib %d an %s.", "%d and %s must stay in the source's order"),
        (None, "it is blank"),
    ],
)
def test_a_bad_correction_names_its_row_and_leaves_the_draft(run, shape, cell, reason, caplog):
    source = save(f"a.{shape}", EVERY_SHAPE[shape](["Rest.", "Give %s the %d eggs."]))
    first = run(source, review="r.xlsx")
    correct({2: cell})
    for _ in range(2):
        caplog.clear()
        assert run(source, "out", other, "r.xlsx", update=True) == first
        assert f"r.xlsx, row 3: this correction is not used, since {reason}" in caplog.text


def test_numbered_placeholders_may_change_places_and_damage_is_undone(run, caplog):
    run(
        save("a.po", SHAPES["po"](["Give %s the %d eggs.", "See %d/%d.", "Rest."])), review="r.xlsx"
    )
    correct({1: "Gib %2$d an %1$s.", 2: "Sieh %d von %d.", 3: "<b>Ruh.</b>"})
    merged = polib.pofile(run("a.po", "new", memory="r.xlsx"))
    assert [each.msgstr for each in merged] == ["Gib %2$d an %1$s.", "Sieh %d von %d.", "Röst."]
    assert "row 4: this correction is not used, since it would have damaged" in caplog.text


def test_two_sentences_can_be_joined(run):
    run(save("a.txt", "Wake. Rest. Leave.\n"), review="r.xlsx")
    correct({1: "Wach und ruh.", 2: "<empty>"})
    assert run("a.txt", "new", memory="r.xlsx") == "Wach und ruh. Löavö.\n"


LINES = ["Go on.", "See <1> & 007.", "Go on.", "Feed the hen. Rest here."]
MERGED = "Eins.\nSöö <1> & 007.\nZwei.\nHuhn. Röst hörö.\n"


@pytest.fixture
def corrected(run, tmp_path):
    write(tmp_path / "a.txt", LINES)
    for review in "r.xlsx", "r.xlf":
        run("a.txt", review=review)
        correct({1: "Eins.", 3: "Zwei.", 4: "Huhn."}, review)


@pytest.mark.usefixtures("corrected")
@pytest.mark.parametrize("sorted_columns", [slice(None), slice(0, 10)])
def test_rows_may_be_sorted_and_deleted_and_columns_added(run, sorted_columns):
    header, *rows = map(list, openpyxl.load_workbook("r.xlsx").active.values)
    for row, cells in zip(rows, [row[sorted_columns] for row in rows[::-1]], strict=True):
        row[sorted_columns] = cells
    book = openpyxl.Workbook()
    book.active.append(["Notes on this job"])
    sheet = book.create_sheet()
    for row in [["Checked in May"], [], ["Translation", *header], *(["why?", *r] for r in rows)]:
        sheet.append(row)
    sheet["E4"].comment = openpyxl.comments.Comment("Sure?", "me")
    book.save("r.xlsx")
    assert run("a.txt", "new", other, "r.xlsx") == MERGED
    if sorted_columns == slice(None):
        sheet.delete_rows(4)
        book.save("r.xlsx")
        assert run("a.txt", "new", other, "r.xlsx") == MERGED.replace("Röst hörö", "Rüst hürü")


@pytest.mark.usefixtures("corrected")
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice Calc")
def test_a_review_survives_libreoffice(run, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run([*command, "r.xlsx"], check=True, capture_output=True)
    assert run("a.txt", "new", other, "saved/r.xlsx") == MERGED


@pytest.mark.usefixtures("corrected")
def test_a_review_may_come_back_as_csv_but_not_without_its_hidden_column(run):
    table = list(openpyxl.load_workbook("r.xlsx").active.values)
    with open("r.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(row[::-1] for row in table)
    assert run("a.txt", "new", other, "r.csv") == MERGED
    book = openpyxl.load_workbook("r.xlsx")
    book.active.delete_cols(11)
    book.save("r.xlsx")
    with pytest.raises(NmtError, match="has lost its rows, or their hidden fields"):
        run("a.txt", "new", other, "r.xlsx")


@pytest.mark.usefixtures("corrected")
def test_a_cat_tool_may_rewrite_the_xliff(run):
    text = etree.tostring(etree.parse("r.xlf"), encoding="unicode")
    segment = r'<mrk mtype="seg" mid="1">\1</mrk>'
    text = re.sub("<source>(.*?)</source>", rf"\g<0><seg-source>{segment}</seg-source>", text)
    text = re.sub(
        "<target.*?>(.*?)</target>", f'<target state="translated">\n {segment}</target>', text
    )
    text = re.sub(r"<(/?)(?=\w)", r"<\1x:", text).replace("xmlns=", "xmlns:x=")
    with open("r.xlf", "w", encoding="utf-16", newline="\r\n") as file:
        file.write(text)
    assert run("a.txt", "new", other, "r.xlf") == MERGED


def test_xliff_has_inline_codes_notes_and_matches(run, tmp_path):
    write(tmp_path / "tm.tsv", ["en\tde", "Feed the 12 hens here.\tGib 12 Hennen Futter."])
    source = save("a.txt", "Open <b>the gate</b> for {name}.\nFeed the 12 hens there now.\n")
    for review in "r.xlf", "r.xlsx":
        run(source, "out", adding_a_number, "tm.tsv", review=review)
    first, second = etree.parse("r.xlf").iter(f"{XLIFF}trans-unit")
    for side in first[:2]:
        assert [(e.tag.removeprefix(XLIFF), e.get("id")) for e in side] == [
            ("g", "1"),
            ("ph", "p3"),
        ]
    assert first[1].get("state") == "needs-review-translation"
    assert second.findtext(f"{XLIFF}alt-trans/{XLIFF}target") == "Gib 12 Hennen Futter."
    row = rows_of()[1]
    assert (row[PRIORITY], row[ORIGIN], row[PLACE]) == (1, "model", "line 2")
    assert "number" in row[WARNINGS]
    assert row[WARNINGS].splitlines() == [note.text for note in second.findall(f"{XLIFF}note")[1:]]
    assert row[MATCH].endswith("%: Feed the 12 hens here.\nGib 12 Hennen Futter.")


def test_a_folder_and_one_file_of_it(run, tmp_path):
    for name in "one", "two":
        (tmp_path / "docs" / name).mkdir(parents=True)
        save(f"docs/{name}/a.md", f"Go on.\n\nSee {name}.\n")
    run("docs", review="r.xlsx")
    assert [row[PLACE] for row in rows_of()][::2] == ["one/a.md, line 1", "two/a.md, line 1"]
    correct({1: "Eins.", 3: "Zwei."})
    run("docs", "out", other, "r.xlsx", update=True)
    merged = [path.read_text() for path in sorted(run.output.glob("*/a.md"))]
    assert merged == ["Eins.\n\nSöö onö.\n", "Zwei.\n\nSöö two.\n"]
    assert run("docs/one/a.md", "new", other, "r.xlsx") == merged[0]


def test_two_reviewers_may_share_a_review_and_a_second_round_keeps_the_first(run):
    run(save("a.txt", "Wake. Rest.\n"), review="r.xlsx")
    shutil.copy("r.xlsx", "s.xlsx")
    correct({1: "Wach."})
    correct({2: "Ruh."}, "s.xlsx")
    assert run("a.txt", memory=["r.xlsx", "s.xlsx"], review="t.xlsx") == "Wach. Ruh.\n"
    assert [row[ORIGIN] for row in rows_of("t.xlsx")] == ["reviewer"] * 2
    assert run("a.txt", "new", other, "t.xlsx") == "Wach. Ruh.\n"


def test_a_resumed_run_writes_the_same_review(run, tmp_path, monkeypatch):
    write(tmp_path / "a.txt", [f"See {n} <b>hens</b> at {{place}}. Rest." for n in range(200)])
    run("a.txt", "whole", review="whole.xlsx")
    monkeypatch.setattr(journal, "_QUICK_SECONDS", 0)

    def stopping(text):
        if "150" in text:
            raise KeyboardInterrupt
        return german(text)

    with pytest.raises(KeyboardInterrupt):
        run("a.txt", model=stopping, review="r.xlsx")
    run("a.txt", review="r.xlsx")
    assert "See 1 hens" not in "".join(run.shown)
    assert (tmp_path / "r.xlsx").read_bytes() == (tmp_path / "whole.xlsx").read_bytes()


def test_only_peoples_rows_are_a_corpus_and_a_memory(run, tmp_path):
    run(word_file("Open the *gate*.", "Feed the hen.", "See here."), review="r.xlsx")
    with pytest.raises(NmtError, match="no row is corrected or approved"):
        list(read_corpus(tmp_path / "r.xlsx", CorpusOptions()))
    correct({1: "Das <1>Gate</1> auf."})
    correct({3: "x"}, column=APPROVED)
    pairs = [("Open the gate.", "Das Gate auf."), ("See here.", "Söö hörö.")]
    assert list(read_corpus(tmp_path / "r.xlsx", CorpusOptions())) == pairs
    backwards_pairs = read_corpus(tmp_path / "r.xlsx", CorpusOptions("de", "en"))
    assert list(backwards_pairs) == [pair[::-1] for pair in pairs]
    with pytest.raises(NmtError, match="from en into de"):
        list(read_corpus(tmp_path / "r.xlsx", CorpusOptions("en", "fr")))
    save("b.md", "Feed the hen.\n\nNew.\n\nOpen the **gate**.\n")
    (tmp_path / "back").mkdir()
    shutil.copy("r.xlsx", "back")
    for memory in "r.xlsx", "back":
        assert run("b.md", "new", other, memory) == "Füüd thü hün.\n\nNüw.\n\nDas **Gate** auf.\n"


def test_an_approved_draft_is_a_persons(run):
    run(save("a.po", SHAPES["po"](["Wake.", "Rest."])), review="r.xlf")
    tree = etree.parse("r.xlf")
    for target, state in zip(tree.iter(f"{XLIFF}target"), ["final", "translated"], strict=True):
        target.set("state", state)
    tree.write("r.xlf")
    merged = polib.pofile(run("a.po", memory="r.xlf", update=True))
    assert [(each.msgstr, each.fuzzy) for each in merged] == [("Wakö.", False), ("Röst.", True)]


def test_a_review_is_written_over_nothing_of_value(run, tmp_path):
    source = save("a.xlf", SHAPES["xlf"](["Rest."]))
    for _ in range(2):
        run(source, review="r.xlsx")
    correct({1: "A comment"}, column=WARNINGS)
    save("theirs.xlf", "Something else")
    for review, memory, error in [
        ("a.xlf", (), "also an input"),
        ("new/a.xlf", (), "also an output"),
        ("r.xlsx", "r.xlsx", "also a memory"),
        ("r.xlsx", (), "may hold a reviewer's work"),
        ("theirs.xlf", (), "may hold a reviewer's work"),
        ("r.pdf", (), r"name it \.xlsx"),
    ]:
        with pytest.raises(NmtError, match=error):
            run(source, "new", memory=memory, review=review, update=True)
    run(source, "new", review="dry.xlsx", dry_run=True)
    assert not (tmp_path / "new").exists()
    assert not (tmp_path / "dry.xlsx").exists()


@pytest.mark.parametrize("shape", ["po", "xlf", "xliff"])
@pytest.mark.parametrize("ending", ["redrafted", "confirmed", "edited", "merged"])
def test_a_warning_is_a_note_for_as_long_as_its_draft_lasts(run, shape, ending):
    source = save(f"a.{shape}", SHAPES[shape](["Feed the 12 hens.", "Rest."]))
    first = run(source, model=adding_a_number)
    assert first.count("number that the source lacks") == 1
    assert run(source, model=adding_a_number, update=True, review="r.xlsx") == first
    memory = ()
    if ending == "confirmed":
        save(run.output, first.replace(*MARKS[shape]))
    elif ending == "edited":
        save(run.output, first.replace("höns", "12 Hennen"))
    elif ending == "merged":
        correct({1: "Gib 12 Hennen Futter."}, memory := "r.xlsx")
    last = run(source, memory=memory, update=True)
    assert "number that the source lacks" not in last
    assert "<note" not in last


def test_the_command_line_with_the_starter_model(tmp_path):
    write(tmp_path / "a.md", ["A **dog** runs. A man is sitting."])
    first = cli("translate", "a.md", "-o", "b.md", "--review", "r.xlsx")
    assert first.exit_code == 0
    correct({1: "Da rennt ein Hund."})
    assert cli("translate", "a.md", "-o", "b.md", "--update", "--memory", "r.xlsx").exit_code == 0
    assert (tmp_path / "b.md").read_text() == f"Da rennt ein **Hund**. {rows_of()[1][TARGET]}\n"
