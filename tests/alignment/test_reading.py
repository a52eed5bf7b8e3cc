import docx
import pytest
from manuals import PUMP, pairs_in, write_document
from support import write

from nmt.alignment.reading import read_document, text_of, texts_of_pair

FORMATS = "txt", "md", "html", "srt", "docx", "pptx", "odt", "epub", "xlsx"


def read(path, split=True):
    return read_document(path, "en", "utf-8", split)


def texts(path, split=True):
    return [text_of([each]) for each in read(path, split)]


@pytest.mark.parametrize("extension", FORMATS)
def test_every_format_gives_the_same_sentences(extension, tmp_path):
    path = write_document(tmp_path / f"a.{extension}", PUMP, 0)
    assert texts(path) == [source for source, _ in pairs_in(PUMP)]
    if extension != "srt":
        opens = [index == 0 for paragraph in PUMP for index in range(len(paragraph))]
        assert [each.sentence.opens_paragraph for each in read(path)] == opens
    if extension in ("md", "html", "docx"):
        assert [each.sentence.kind for each in read(path)] == ["heading"] + [""] * 7


@pytest.mark.parametrize("extension", ["txt", "md", "html"])
def test_a_sentence_knows_just_the_lines_that_it_is_on(extension, tmp_path):
    lines = write_document(tmp_path / "a.txt", PUMP, 0).read_text().splitlines()
    path = write(tmp_path / f"b.{extension}", [ln or "<p>" * (extension == "html") for ln in lines])
    for each in read(path):
        own, text = [lines[number - 1] for number in each.lines], each.sentence.text
        assert text in " ".join(own)
        assert text not in " ".join(own[1:])
        assert text not in " ".join(own[:-1])


def test_lines_that_are_whole_are_not_joined(tmp_path):
    captions = ["A dog runs on the beach", "Two men carry a red boat", "A girl reads in a tent"]
    assert texts(write(tmp_path / "a.txt", captions * 5)) == captions * 5
    sentences = [source for source, _ in pairs_in(PUMP)]
    assert texts(write(tmp_path / "b.txt", sentences)) == sentences


def test_wrapped_chinese_is_joined_without_spaces(tmp_path):
    text = "请先关闭水泵然后等待电机完全冷却下来再拔掉电源插头并且取下左侧的蓝色盖板。"
    rows = [text[start : start + 10] for start in range(0, len(text), 10)]
    assert texts(write(tmp_path / "a.txt", rows)) == [text]


def test_without_splitting_each_line_is_a_sentence(tmp_path):
    path = write(tmp_path / "a.txt", ["One. Two.", "- 3 -", "", "and so", "on"])
    assert texts(path, split=False) == ["One. Two.", "- 3 -", "and so", "on"]
    assert [[*each.lines] for each in read(path, split=False)] == [[1], [2], [4], [5]]


def test_markup_goes_and_what_stands_for_a_word_stays(tmp_path):
    expected = ["Run `ls -l` as %s now."]
    assert texts(write(tmp_path / "a.md", ["Run `ls -l` as *%s* [now](x.md)."])) == expected
    page = write(
        tmp_path / "a.html", ['<p>Run <code>ls -l</code> as <b>%s</b> <a href="x">now</a>.']
    )
    assert texts(page) == expected
    word = docx.Document()
    paragraph = word.add_paragraph("Run ")
    paragraph.add_run("ls -l ", word.styles.add_style("Source Code", 2))
    paragraph.add_run("as %s").italic = True
    paragraph.add_run(" now.")
    word.save(tmp_path / "a.docx")
    assert texts(tmp_path / "a.docx") == expected
    picture = write(tmp_path / "b.html", ['<p>Press <img src="a.png"> or <img src="b.png"> twice.'])
    assert texts(picture) == ["Press {1} or {2} twice."]


def test_structure_is_noted(tmp_path):
    lines = ["## 2.1. Parts", "", "- a hose", "", "| Part | Size |", "|--|--|", "| Nut | Small |"]
    found = [each.sentence for each in read(write(tmp_path / "a.md", lines))]
    assert [each.kind for each in found] == ["heading", "item", "cell", "cell", "cell", "cell"]
    assert (found[0].text, found[0].anchor) == ("Parts", "2.1")


def test_a_sentence_over_two_cues_has_their_time(tmp_path):
    cues = ["1", "00:00:01,000 --> 00:00:02,000", "We go to", "", "2"]
    cues += ["00:00:02,100 --> 00:00:04,000", "the market."]
    [found] = read(write(tmp_path / "a.srt", cues))
    assert (found.sentence.text, found.sentence.time) == ("We go to the market.", (1.0, 4.0))
    assert found.lines == range(3, 8)


@pytest.mark.parametrize(
    ("source", "target", "pair"),
    [
        ("Stop (it is hot).", "Halt! (Es ist heiß!)", None),
        ("Stop it. (It is hot.)", "Anhalten (es ist heiß).", None),
        ("He said: stop, now.", "Er sagte: „Halt. Sofort.“", None),
        ("(It is hot.)", "(Es ist heiß.)", ("It is hot.", "Es ist heiß.")),
        ("(It is hot.)", "(Es ist heiß).", ("It is hot.", "Es ist heiß.")),
        ("(See pump(1).)", "(Siehe die Pumpe.)", None),
        ("2.1. Pumps", "2.1. `pump` nutzen", ("Pumps", "`pump` nutzen")),
        ("2.1. Pumps", "2.1. Pumpen", ("Pumps", "Pumpen")),
    ],
)
def test_a_target_lacks_only_the_margins_that_its_source_lacks(tmp_path, source, target, pair):
    sides = (
        read_document(write(tmp_path / f"{language}.html", [f"<p>{text}</p>"]), language, "utf-8")
        for language, text in (("en", source), ("de", target))
    )
    assert texts_of_pair(*sides) == (pair or (source, target))
