"""Office files and books, as python-docx, python-pptx, LibreOffice and epubcheck read them."""

import shutil
import subprocess
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from scripted import backwards, scripted

from nmt.errors import NmtError


def translated(path, model=str.upper):
    translator, output = scripted(model), path.with_stem("out")
    assert not translator.translate_file(path, output).warnings
    return output, translator.shown


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def changed_members(path, output):
    old, new = members(path), members(output)
    assert list(old) == list(new)
    return {name for name in old if old[name] != new[name]}


def zipped(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text, 0 if name == "mimetype" else None)
    return path


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(code, result):
    marks = (f'<w:r><w:fldChar w:fldCharType="{m}"/></w:r>' for m in ("begin", "separate", "end"))
    return "{}<w:r><w:instrText>{code}</w:instrText></w:r>{}{result}{}".format(
        *marks, code=code, result=result
    )


def word_file(path, *paragraphs):
    document = docx.Document()
    for content in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    document.save(path)
    return path


def test_a_sentence_in_runs_is_translated_whole_and_bold_follows_its_words(tmp_path):
    runs = [run("She op"), '<w:proofErr w:type="spellStart"/>', run("ened ", "<w:noProof/>")]
    runs += [run("red gates", "<w:b/>"), run(" very "), run("early", "<w:i/>"), run(" today")]
    output, shown = translated(word_file(tmp_path / "a.docx", "".join(runs)), backwards)
    assert shown[0] == "She opened red gates very early today"
    assert [(r.text, r.bold, r.italic) for r in docx.Document(output).paragraphs[0].runs] == [
        *(("today ", None, None), ("early", None, True), (" very ", None, None)),
        *(("gates red", True, None), (" opened She", None, None)),
    ]


def test_notes_links_and_fields_stay_with_their_words(tmp_path):
    note, page = '<w:r><w:footnoteReference w:id="1"/></w:r>', field("PAGE", run("four"))
    link = f'<w:hyperlink w:anchor="x">{run("our rules")}</w:hyperlink>'
    old_link = field('HYPERLINK "https://example.org"', run("this site"))
    content = (
        run("Dogs") + note + run(" obey ") + link + run(" on ") + page + run(" of ") + old_link
    )
    output, _ = translated(word_file(tmp_path / "a.docx", content), backwards)
    (paragraph,) = docx.Document(output).paragraphs
    assert paragraph.text == "site this of four on rules our obey Dogs"
    assert paragraph.hyperlinks[0].text == "rules our"
    assert paragraph._p[-1][-1].tag.endswith("footnoteReference")
    assert (
        page.replace("<w:rPr></w:rPr>", "<w:rPr/>").encode() in members(output)["word/document.xml"]
    )


def test_headers_tables_and_text_boxes_are_translated_and_other_parts_keep_their_bytes(tmp_path):
    box = f"<w:r><w:pict><w:txbxContent><w:p>{run('in a box')}</w:p></w:txbxContent></w:pict></w:r>"
    deleted = '<w:del w:id="1"><w:r><w:delText>old words</w:delText></w:r></w:del>'
    code = run("make all", '<w:rStyle w:val="VerbatimChar"/>')
    path = word_file(tmp_path / "a.docx", run("now type ") + box + deleted + code)
    document = docx.Document(path)
    document.add_table(1, 1).cell(0, 0).text = "a cell\twith a tab"
    document.sections[0].header.paragraphs[0].text = "the top"
    document.save(path)
    output, _ = translated(path, lambda text: text.upper() + " <&")
    assert changed_members(path, output) == {"word/document.xml", "word/header1.xml"}
    result = docx.Document(output)
    assert result.tables[0].cell(0, 0).text == "A CELL <&\tWITH A TAB <&"
    assert result.sections[0].header.paragraphs[0].text == "THE TOP <&"
    texts = result.paragraphs[0]._p.xpath(".//w:t/text()|.//w:delText/text()")
    assert {"IN A BOX <&", "old words", "make all"} <= {*texts}


def test_slides_and_their_notes(tmp_path):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    paragraph = slide.shapes.title.text_frame.paragraphs[0]
    for text in "we op", "ened ", "gates":
        paragraph.add_run().text = text
    paragraph.runs[-1].font.bold = True
    slide.notes_slide.notes_text_frame.text = "speak slowly"
    deck.save(path := tmp_path / "a.pptx")
    output, _ = translated(path, backwards)
    (result,) = pptx.Presentation(output).slides
    runs = result.shapes.title.text_frame.paragraphs[0].runs
    assert [(r.text, r.font.bold) for r in runs] == [("gates", True), (" opened we", None)]
    assert result.notes_slide.notes_text_frame.text == "slowly speak"
    assert len(changed_members(path, output)) == 2


def odt_file(path):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style", "manifest")
    )
    spaces += ' xmlns:o="http://openoffice.org/2009/office" office:version="1.2"'
    kind = "application/vnd.oasis.opendocument.text"
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/>'
        "</style:style>"
        for name, look in [("T1", 'o:rsid="1"'), ("T2", 'style:text-underline-style="solid"')]
    )
    note = (
        '<text:note text:note-class="footnote"><text:note-citation>1</text:note-citation>'
        "<text:note-body><text:p>a note</text:p></text:note-body></text:note>"
    )
    body = (
        f'<text:p>Dogs{note} op<text:span text:style-name="T1">ened</text:span> '
        '<text:span text:style-name="T2">red gates</text:span> very early</text:p>'
    )
    entries = "".join(
        f'<manifest:file-entry manifest:full-path="{name}" manifest:media-type="{media}"/>'
        for name, media in [("/", kind), ("content.xml", "text/xml")]
    )
    return zipped(
        path,
        {
            "mimetype": kind,
            "content.xml": f"<office:document-content {spaces}><office:automatic-styles>{styles}"
            f"</office:automatic-styles><office:body><office:text>{body}</office:text>"
            "</office:body></office:document-content>",
            "META-INF/manifest.xml": f"<manifest:manifest {spaces}>{entries}</manifest:manifest>",
        },
    )


def test_opendocument_joins_spans_that_look_alike_and_translates_a_note_in_place(tmp_path):
    output, _ = translated(odt_file(tmp_path / "a.odt"), backwards)
    paragraph = etree.fromstring(members(output)["content.xml"]).find(".//{*}p")
    assert list(paragraph.itertext()) == ["early very ", "gates red", " opened Dogs", "1", "note a"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_opens_them(tmp_path):
    word = word_file(tmp_path / "a.docx", run("red ") + run("gates", "<w:b/>"))
    outputs = [
        translated(path)[0].rename(tmp_path / f"{path.suffix[1:]}{path.suffix}")
        for path in (word, odt_file(tmp_path / "a.odt"))
    ]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "txt", *outputs]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "RED GATES" in (tmp_path / "docx.txt").read_text()
    assert "DOGS1 OPENED RED GATES" in (tmp_path / "odt.txt").read_text()


def book(path):
    page = (
        '<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops" '
        'lang="en" xml:lang="en"><head><title>the gate</title></head><body>'
        '<nav epub:type="toc"><ol><li><a href="#n">first part</a></li></ol></nav>'
        '<p>dogs<a epub:type="noteref" href="#n">1</a> sleep <em>here</em><br/></p>'
        '<p id="n">a note</p></body></html>'
    )
    return zipped(
        path,
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container version="1.0" '
            'xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles><rootfile '
            'full-path="b/book.opf" media-type="application/oebps-package+xml"/></rootfiles>'
            "</container>",
            "b/book.opf": '<package xmlns="http://www.idpf.org/2007/opf" version="3.0" '
            'unique-identifier="i"><metadata xmlns:dc="http://purl.org/dc/elements/1.1/">'
            '<dc:identifier id="i">the id</dc:identifier><dc:title>the gate</dc:title>'
            '<dc:language>en</dc:language><meta property="dcterms:modified">2020-01-01T00:00:00Z'
            '</meta></metadata><manifest><item id="p" href="caf%C3%A9.xhtml" properties="nav" '
            'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="p"/></spine>'
            "</package>",
            "b/café.xhtml": page,
        },
    )


def test_a_book_gets_its_pages_title_and_language(tmp_path):
    output, _ = translated(book(tmp_path / "a.epub"), backwards)
    found = members(output)
    assert (
        b'<em>here</em> sleep dogs<a epub:type="noteref" href="#n">1</a>' in found["b/café.xhtml"]
    )
    description = etree.fromstring(found["b/book.opf"])[0]
    assert [each.text for each in description[:3]] == ["the id", "gate the", "de"]
    assert output.read_bytes()[30:58] == b"mimetypeapplication/epub+zip"


@pytest.mark.skipif(not shutil.which("epubcheck"), reason="needs epubcheck")
def test_epubcheck_accepts_the_book(tmp_path):
    output, _ = translated(book(tmp_path / "a.epub"), lambda text: f"{text} < & ]]>")
    command = ["java", "-XX:TieredStopAtLevel=1", "-jar", shutil.which("epubcheck"), output]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stderr


def with_stated_size(path, size):
    """A real bomb takes seconds to make, and is known by its directory alone."""
    content = bytearray(zipped(path, {"a": "text"}).read_bytes())
    place = content.rindex(b"PK\1\2") + 24
    content[place : place + 4] = size.to_bytes(4, "little")
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda path: with_stated_size(path, 2**31), "unpacks to more than the limit of 250 MB"),
        (lambda path: word_file(path).read_bytes()[:-99], "damaged"),
        (lambda path: zipped(path, {"a": "text"}).read_bytes(), "lacks"),
        (lambda path: b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
    ],
)
def test_a_bad_package_is_refused(tmp_path, content, message):
    path = tmp_path / "a.docx"
    path.write_bytes(content(path))
    with pytest.raises(NmtError, match=message):
        translated(path)


def test_a_forms_blank_stays_and_only_a_style_for_programs_is_left_alone(tmp_path):
    styled = [
        f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run("go on")}'
        for style in ("CodeofConduct", "SourceCode")
    ]
    form = run("fill in ") + run(" " * 6, '<w:u w:val="single"/>') + run(" and sign")
    output, _ = translated(word_file(tmp_path / "a.docx", *styled, form))
    conduct, code, blank = docx.Document(output).paragraphs
    assert (conduct.text, code.text) == ("GO ON", "go on")
    assert [each.text for each in blank.runs if each.underline] == [" " * 6]
