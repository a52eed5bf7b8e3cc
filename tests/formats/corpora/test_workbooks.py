import io

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from nmt.errors import NmtError
from nmt.formats.corpora.workbooks import Column, workbook_bytes

TEXTS = ["=1+1", "{=A1}", "007", "https://example.org", "<r>a & b</r>", " a\n\tb ", "1/2", "TRUE"]


def test_text_stays_text_and_numbers_stay_numbers():
    content = workbook_bytes(["Text", Column("Score", 8)], [[text, 0.5] for text in TEXTS])
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert list(sheet.values) == [("Text", "Score"), *((text, 0.5) for text in TEXTS)]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:B9")
    assert sheet["A2"].alignment.wrap_text


def test_control_characters_come_back():
    texts = ["a\x1b[0m\x00b\rc", "_x0041_"]
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook_bytes(["A", "B"], [texts])))
    assert book.get_sheet_by_index(0).to_python()[1] == texts


def test_a_text_that_is_too_long_is_refused_and_not_cut():
    workbook_bytes(["A"], [["a" * 32_767]])
    with pytest.raises(NmtError, match="Row 3 has a text of over 32,767"):
        workbook_bytes(["A"], [["a"], ["😀" * 16_384]])


def test_the_file_does_not_tell_when_it_was_written():
    content = workbook_bytes(["A"], [["a"]])
    assert content == workbook_bytes(["A"], [["a"]])
    assert openpyxl.load_workbook(io.BytesIO(content)).properties.created.year == 2000
