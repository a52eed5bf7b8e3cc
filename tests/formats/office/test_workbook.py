"""A workbook's text is translated, and whatever it computes stays. calamine reads the results."""

import io
import zipfile
from xml.sax.saxutils import escape

import pytest
from python_calamine import CalamineWorkbook
from scripted import scripted
from serving import serving

from nmt.errors import NmtError

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def relations(*targets):
    listed = "".join(
        f'<Relationship Id="r{n}" Type="{RELATIONS}/{kind}" Target="{name}"/>'
        for n, (kind, name) in enumerate(targets)
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{listed}</Relationships>'


def workbook(path, rows, after="", names="", **more):
    """A cell is a number, a text, a string's XML, or a formula with its result in a tuple."""
    strings, data = [], ""
    for number, row in enumerate(rows, 1):
        data += f'<row r="{number}" spans="1:{len(row)}">'
        for letter, cell in zip("ABCDEFG", row, strict=False):
            tag = f'<c r="{letter}{number}" s="0"'
            if isinstance(cell, tuple):
                kind = ' t="str"' if isinstance(cell[1], str) else ""
                data += f"{tag}{kind}><f>{escape(cell[0])}</f><v>{cell[1]}</v></c>"
            elif not isinstance(cell, str):
                data += f"{tag}><v>{cell}</v></c>"
            elif cell:
                data += f'{tag} t="s"><v>{len(strings)}</v></c>'
                strings.append(cell if cell[0] == "<" else f"<t>{escape(cell)}</t>")
        data += "</row>"
    kinds = {"workbook": "sheet.main"} | {kind: kind for kind in more}
    types = (
        f'<Override PartName="/xl/{n}.xml" ContentType="{TYPE}.{k}+xml"/>' for n, k in kinds.items()
    )
    members = {
        "[Content_Types].xml": f"<Types>{''.join(types)}</Types>",
        "_rels/.rels": relations(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{RELATIONS}"><sheets><sheet name="My list" '
        f'sheetId="1" r:id="r0"/></sheets>{names}</workbook>',
        "xl/_rels/workbook.xml.rels": relations(
            ("worksheet", "worksheets/one.xml"), ("sharedStrings", "/xl/sharedStrings.xml")
        ),
        "xl/sharedStrings.xml": f"<sst {MAIN}>{''.join(f'<si>{s}</si>' for s in strings)}</sst>",
        "xl/worksheets/one.xml": f"<worksheet {MAIN}><sheetData>{data}</sheetData>{after}"
        "</worksheet>",
        "xl/worksheets/_rels/one.xml.rels": relations(*((k, f"../{k}.xml") for k in more)),
    } | {f"xl/{kind}.xml": xml for kind, xml in more.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, xml)
    return path


def rows_of(content):
    content = content if isinstance(content, bytes) else content.read_bytes()
    return CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def translate(tmp_path):
    def translate(rows, model=str.upper, **more):
        source = workbook(tmp_path / "a.xlsx", rows, **more)
        scripted(model).translate_file(source, tmp_path / "b.xlsx")
        return tmp_path / "b.xlsx"

    return translate


def test_text_is_translated_and_all_else_keeps_its_bytes(translate, tmp_path):
    rows = [["Fish & chips", 2.5, "007"], ["One line.\nNext line.", ("B1*2", 5), "Hi {name}"]]
    output = translate(rows)
    assert rows_of(output) == [
        ["FISH & CHIPS", 2.5, "007"],
        ["ONE LINE.\nNEXT LINE.", 5, "HI {name}"],
    ]
    before, after = members(tmp_path / "a.xlsx"), members(output)
    assert [name for name in before if before[name] != after[name]] == ["xl/worksheets/one.xml"]
    assert '<c r="B2" s="0"><f>B1*2</f><v>5</v></c>' in after["xl/worksheets/one.xml"]
    assert members(translate(rows, str)) == before


@pytest.mark.parametrize("text", ["=SUM(A1)", "1000", "TRUE", "a <b> _x0041_"])
def test_text_stays_text(translate, text):
    output = translate([["a thousand"]], lambda _: text.replace("<b>", "< b"))
    assert rows_of(output) == [[text.replace("<b>", "< b")]]


def test_rich_text_and_notes_keep_their_styles(translate):
    rich = (
        "<r><t>do </t></r><r><rPr><b/></rPr><t>not</t></r><r><t> touch</t></r><rPh><t>x</t></rPh>"
    )
    note = f'<comments {MAIN}><comment ref="A1"><text><t>ask me</t></text></comment></comments>'
    output = translate([[rich]], comments=note)
    assert rows_of(output) == [["DO NOT TOUCH"]]
    assert '<rPr><b/></rPr><t xml:space="preserve">NOT<' in members(output)["xl/worksheets/one.xml"]
    assert ">ASK ME<" in members(output)["xl/comments.xml"]


FRUIT = [["apple", "red one", 1], ["pear", "green one", 2]]
TABLE = (
    '<table displayName="T" ref="A1:B2"><tableColumns><tableColumn name="apple"/>'
    '<tableColumn name="red one"/></tableColumns></table>'
)
LIST = '<dataValidation type="list" sqref="G1"><formula1>{}</formula1></dataValidation>'


@pytest.mark.parametrize(
    ("formula", "more", "kept"),
    [
        ("SUM(A1:C2)+COUNTA(A:A)", {}, ""),
        ('IF(A1="",0,1)', {}, ""),
        ('IF(A1="Apple",1,0)', {}, "apple"),
        ("IF(TRIM(A1)=B2,1,0)", {}, "apple green"),
        ("SUMIF(A:A,G1,B:B)", {}, "apple pear"),
        ("VLOOKUP(G1,'My list'!$A$1:$C$2,3,FALSE)", {}, "apple pear"),
        ("LEN(VLOOKUP(G1,A1:B2,2))", {}, "apple red pear green"),
        (
            "MATCH(G1,Kinds,0)",
            {"names": "<definedName name=\"Kinds\">'My list'!B1:B2</definedName>"},
            "red green",
        ),
        ("1", {"after": LIST.format('"pear,plum"')}, "pear"),
        ("1", {"after": LIST.format("$B$1:$B$2")}, "red green"),
        ("1", {"after": '<autoFilter><customFilter val="*one"/></autoFilter>'}, "red green"),
        ("1", {"table": TABLE}, "apple red"),
        ("COUNTIF(T[red one],G1)", {"table": TABLE}, "apple red green"),
        (
            "1",
            {"pivotCacheDefinition": '<p><worksheetSource sheet="My list" ref="A1:A2"/></p>'},
            "apple pear",
        ),
    ],
)
def test_what_the_workbook_depends_on_stays(translate, caplog, formula, more, kept):
    rows = rows_of(translate([*FRUIT, ["", "", "", (formula, 0)]], **more))
    texts = [cell for row in rows[:2] for cell in row[:2]]
    assert " ".join(text.split()[0] for text in texts if text.islower()) == kept
    assert ("left as it is" in caplog.text) == bool(kept)


def test_a_formula_that_shows_a_translated_cell_is_worked_out_again(translate):
    output = members(translate([["a hat", ("A1", "a hat"), ('TEXT(1,"mmm")', "Jan")]]))
    assert "<f>A1</f></c>" in output["xl/worksheets/one.xml"]
    assert "<v>Jan</v>" in output["xl/worksheets/one.xml"]
    assert '</sheets><calcPr fullCalcOnLoad="1"/>' in output["xl/workbook.xml"]


def test_a_column_is_filled_or_added(translate):
    rows = [["en", "de", "note"], ["a dog", "", "my note"], ["a cat", "Katze", 3], ["a hen", 5, ""]]
    assert rows_of(translate(rows)) == [rows[0], ["a dog", "A DOG", "my note"], *rows[2:]]
    added = translate([["English", "French"], ["a dog", "un chien"]])
    assert rows_of(added) == [["English", "French", "German"], ["a dog", "un chien", "A DOG"]]
    assert "spans" not in members(added)["xl/worksheets/one.xml"]


def test_marks_in_english_and_german_are_no_pair_of_columns(translate):
    output = translate([["pupil", "English", "German"], ["the best", 1, 2]])
    assert rows_of(output) == [["PUPIL", "ENGLISH", "GERMAN"], ["THE BEST", 1, 2]]


def test_a_header_may_follow_titles_but_a_timetable_has_none(translate):
    rows = [["Client", "Ann", "Due", "May"], [], ["en", "de"], ["a dog"]]
    assert rows_of(translate(rows))[3][:2] == ["a dog", "A DOG"]
    rows = [
        ["", "Monday", "Tuesday", "Friday"],
        ["first", "English", "French", "art"],
        ["last", "art"],
    ]
    assert rows_of(translate(rows))[1] == ["FIRST", "ENGLISH", "FRENCH", "ART"]


def test_an_upload_is_translated(tmp_path):
    content = workbook(tmp_path / "a.xlsx", [["a hat", 1]]).read_bytes()
    with serving() as client:
        assert rows_of(client.download(client.translate_file("a.xlsx", content)).content) == [
            ["A HAT", 1]
        ]


def update(source, output):
    translator = scripted(str.upper)
    translator.translate_file(source, output, update=True)
    return sorted(translator.shown)


def test_an_update_carries_a_correction_to_the_row_that_its_source_has_moved_to(tmp_path):
    source, output = tmp_path / "a.xlsx", tmp_path / "b.xlsx"
    update(workbook(source, [["a hat", 1], ["a dog", 2], ["a cat", 3]]), output)
    edited = workbook(output, [["A HAT", 1], ["ein Hund", 2], ["A CAT", 3]]).read_bytes()
    assert (update(source, output), output.read_bytes()) == ([], edited)
    workbook(source, [["a hen", 0], ["a hat", 1], ["a dog", 7], ["two cats", 3]])
    assert update(source, output) == ["a hen", "two cats"]
    assert rows_of(output) == [["A HEN", 0], ["A HAT", 1], ["ein Hund", 7], ["TWO CATS", 3]]
    workbook(source, [["a dog", 8]])
    assert (update(source, output), rows_of(output)) == ([], [["ein Hund", 8]])


def test_only_a_workbook_with_a_column_for_each_language_is_updated_in_its_place(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["en", "de"], ["a dog", ""], ["a cat", "Katze"]])
    assert (update(path, path), update(path, path)) == (["a dog"], [])
    assert rows_of(path)[1:] == [["a dog", "A DOG"], ["a cat", "Katze"]]
    path = workbook(tmp_path / "b.xlsx", [["a dog"]])
    with pytest.raises(NmtError, match="its cells would be replaced"):
        update(path, path)
