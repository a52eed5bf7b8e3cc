"""Office files and books, as python-docx, python-pptx, LibreOffice and epubcheck read them."""

import shutil
import subprocess
from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from scripted import backwards, scripted

from nmt.errors import NmtError
from nmt.formats.core.source import Source
from nmt.formats.kinds import format_of
from nmt.formats.office.package import read_package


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


def odt_file(path, body=None, **looks):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style", "manifest")
    )
    spaces += ' xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"'
    spaces += ' xmlns:o="http://openoffice.org/2009/office" office:version="1.2"'
    kind = "application/vnd.oasis.opendocument.text"
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/>'
        "</style:style>"
        for name, look in {
            "T1": 'o:rsid="1"',
            "T2": 'style:text-underline-style="solid"',
            **looks,
        }.items()
    )
    note = (
        '<text:note text:note-class="footnote"><text:note-citation>1</text:note-citation>'
        "<text:note-body><text:p>a note</text:p></text:note-body></text:note>"
    )
    body = body or (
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
    output, *_ = warned(book(tmp_path / "a.epub"), lambda text: f"{text} < & ]]>", to="ar")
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


def warned(path, model=str.upper, source="en", to="de"):
    """Return the output, what the model was shown, and the warnings."""
    blank = Source("", path.name, format_of(path), source, to)
    package, translator = read_package(path.read_bytes(), blank), scripted(model, to)
    results = translator.translate_marked(package.texts)
    output = path.with_stem("out")
    output.write_bytes(package.write(result.marked for result in results).content)
    again = read_package(output.read_bytes(), replace(blank, is_output=True))
    assert len(again.texts) == len(package.texts)
    return output, translator.shown, [f"{f.place}: {f.describe()}" for f in package.faults]


def texts_of(path):
    return [paragraph.text for paragraph in docx.Document(path).paragraphs]


def found_in(path, part, query):
    root = etree.fromstring(members(path)[part])
    return root.xpath(query, namespaces={k: v for k, v in root.nsmap.items() if k})


def in_word(path, query):
    return found_in(path, "word/document.xml", query)


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


@pytest.mark.parametrize("hidden", ["<w:vanish/>", '<w:rStyle w:val="Aside"/>'])
def test_hidden_text_stays_out_of_the_sentence(tmp_path, hidden):
    shown_again = run("garden.", '<w:vanish w:val="0"/>')
    content = run("The dog sleeps ") + run("ask my father ", hidden) + run("in the ") + shown_again
    document = docx.Document(path := word_file(tmp_path / "a.docx", content))
    document.styles.add_style("Aside", 2).font.hidden = True
    document.save(path)
    output, shown, warnings = warned(path)
    assert shown[0] == "The dog sleeps in the garden."
    assert in_word(output, "//w:r[w:rPr/w:vanish[not(@*)]|w:rPr/w:rStyle]/w:t/text()") == [
        "ask my father "
    ]
    assert warnings == ['a.docx, at "ask my father": left as it is, since it is hidden text']


def test_opendocument_keeps_hidden_text_other_languages_and_references(tmp_path):
    name = 'text:name="ZOTERO_ITEM CSL_CITATION {}"'
    body = (
        f"<text:p>The dog sleeps {span('H', 'ask him ')}in the garden.</text:p>"
        f"<text:p>{span('F', 'Nous avons un jardin.')}</text:p>"
        f"<text:p>We read <text:reference-mark-start {name}/>(Young and Cook)"
        f"<text:reference-mark-end {name}/> today.</text:p>"
        '<text:section text:name="ZOTERO_BIBL {}"><text:p>My old house.</text:p></text:section>'
        "<text:bibliography><text:index-body><text:index-title><text:p>works</text:p>"
        "</text:index-title><text:p>My new house.</text:p></text:index-body></text:bibliography>"
    )
    path = odt_file(tmp_path / "a.odt", body, H='text:display="none"', F='fo:language="fr"')
    output, shown, warnings = warned(path)
    assert "The dog sleeps in the garden." in shown
    assert [p.xpath("string()") for p in found_in(output, "content.xml", "//text:p")] == [
        *("THE DOG SLEEPS ask him IN THE GARDEN.", "Nous avons un jardin."),
        *("WE READ (Young and Cook) TODAY.", "My old house.", "WORKS", "My new house."),
    ]
    assert len(warnings) == 2


@pytest.mark.parametrize("code", ["ADDIN ZOTERO_BIBL {}", "BIBLIOGRAPHY", "ADDIN EN.REFLIST"])
def test_a_bibliography_keeps_its_bytes(tmp_path, code):
    first, second, end = field(code, run("My dog.") + "|" + run("My house.") + "|").split("|")
    contents = field("TOC", run("one") + "|" + run("two")).split("|")
    path = word_file(tmp_path / "a.docx", first, second, end + run("the end"), *contents)
    output, _ = translated(path)
    assert texts_of(output) == ["My dog.", "My house.", "THE END", "ONE", "TWO"]
    assert [*map(etree.tostring, in_word(output, "//w:p")[:2])] == [
        *map(etree.tostring, in_word(path, "//w:p")[:2])
    ]


def test_a_quotation_in_another_language_is_kept_and_reported(tmp_path):
    french = '<w:lang w:val="fr-FR" w:eastAsia="en-US"/>'
    mixed = run("She said ") + run("bon appétit", french) + run(" in a caf") + run("é", french)
    path = word_file(tmp_path / "a.docx", mixed, run("Nous avons un grand jardin.", french))
    output, _, warnings = warned(path)
    assert texts_of(output) == ["SHE SAID bon appétit IN A CAFÉ", "Nous avons un grand jardin."]
    assert in_word(output, "//w:r[.//@w:val='fr-FR']/w:t/text()")[0] == "bon appétit"
    assert [each.endswith("it is marked as fr-FR") for each in warnings] == [True, True]


@pytest.mark.parametrize("marks", [("fr-FR", "fr-FR"), ("es-ES", "it-IT"), ("en-GB", "de-DE")])
def test_text_with_a_mark_that_is_likely_wrong_is_translated_and_reported(tmp_path, marks):
    runs = (run("the dog sleeps", f'<w:lang w:val="{mark}"/>') for mark in marks)
    output, _, warnings = warned(word_file(tmp_path / "a.docx", *runs))
    assert texts_of(output) == ["THE DOG SLEEPS"] * 2
    assert f"marked as {marks[1]} was translated as en" in warnings[-1]


def slide_file(path, title, text, language="en-US"):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[1]).placeholders
    shapes[0].text, shapes[1].text = title, text
    shapes[1].text_frame.paragraphs[0].runs[0].font._rPr.set("lang", language)
    deck.save(path)
    return path


def test_a_slide_keeps_another_language(tmp_path):
    output, shown, warnings = warned(slide_file(tmp_path / "a.pptx", "a motto", "la vie", "fr-FR"))
    assert (shown, len(warnings)) == (["a motto"], 1)
    assert pptx.Presentation(output).slides[0].placeholders[1].text == "la vie"


def control(settings, text):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


def test_drop_down_choices_are_translated_and_keep_their_values(tmp_path):
    items = '<w:listItem w:displayText="a dog" w:value="d"/><w:listItem w:value="a cat"/>'
    old_kind = field("FORMDROPDOWN", "").replace(
        '"begin"/>',
        '"begin"><w:ffData><w:ddList><w:listEntry w:val="a bird"/></w:ddList>'
        "</w:ffData></w:fldChar>",
    )
    new_kind = run("I have ") + control(f"<w:dropDownList>{items}</w:dropDownList>", "a dog")
    output, _ = translated(word_file(tmp_path / "a.docx", new_kind, old_kind))
    assert in_word(output, "//@w:displayText|//w:listEntry/@w:val") == ["A DOG", "A CAT", "A BIRD"]
    assert in_word(output, "//@w:value|//w:sdt//w:t/text()") == ["d", "a cat", "A DOG"]


def test_a_bound_title_is_translated_with_its_property_and_other_bound_text_is_reported(tmp_path):
    binding = '<w:dataBinding w:xpath="/ns1:coreProperties[1]/ns0:{}[1]"/><w:text/>'
    title, author = (binding.format(name) for name in ("title", "creator"))
    path = word_file(tmp_path / "a.docx", control(title, "my dog"), control(author, "Ann Cook"))
    document = docx.Document(path)
    document.core_properties.title = "my dog"
    document.save(path)
    output, _, (warning,) = warned(path)
    assert in_word(output, "//w:t/text()") == ["MY DOG", "Ann Cook"]
    assert docx.Document(output).core_properties.title == "MY DOG"
    assert "Ann Cook" in warning


def test_a_drop_cap_belongs_to_its_word(tmp_path):
    cap = '<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>' + run("T", '<w:sz w:val="110"/>')
    path = word_file(tmp_path / "a.docx", cap, run("he dog sleeps"), run("so far"))
    output, shown, warnings = warned(path, backwards)
    assert ({*shown}, warnings) == ({"The dog sleeps", "so far"}, [])
    assert texts_of(output) == ["s", "leeps dog The", "far so"]
    assert in_word(output, "//w:r[.//w:sz]/w:t/text()") == ["s"]


def test_the_raised_ending_of_an_ordinal_is_translated_but_an_exponent_stays(tmp_path):
    raised = '<w:vertAlign w:val="superscript"/>'
    content = run("the 1") + run("st", raised) + run(" of 2") + run("n", raised) + run(" days")
    path = word_file(tmp_path / "a.docx", content)
    output, _ = translated(path, lambda text: text.replace("1st", "1."))
    assert texts_of(output) == ["the 1. of 2n days"]
    assert in_word(output, "//w:r[.//w:vertAlign]/w:t/text()") == ["n"]


def bare_word_file(path, body):
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    return zipped(
        path,
        {
            "[Content_Types].xml": f'<Types><Default Extension="xml" ContentType="{kind}"/>'
            "</Types>",
            "word/document.xml": f"<w:document {nsdecls('w')}><w:body>{body}</w:body></w:document>",
        },
    )


def test_a_main_part_may_be_declared_by_its_extension(tmp_path):
    output, _ = translated(bare_word_file(tmp_path / "a.docx", f"<w:p>{run('a dog')}</w:p>"))
    assert in_word(output, "//w:t/text()") == ["A DOG"]


def arabic(text):
    return text.replace("dogs", "كلاب").replace("like", "تحب")


def english(text):
    return text.replace("كلاب", "dogs").replace("تحب", "like")


def test_word_turns_to_the_right_and_back(tmp_path):
    content = '<w:pPr><w:keepNext/><w:jc w:val="left"/></w:pPr>' + run(
        "dogs like Tom Cook", "<w:b/>"
    )
    document = docx.Document(path := word_file(tmp_path / "a.docx", content))
    document.add_table(1, 1).cell(0, 0).text = "dogs"
    document.save(path)
    output, _, warnings = warned(path, arabic, to="ar")
    assert not warnings
    order = [etree.QName(each).localname for each in in_word(output, "//w:body/w:p/w:pPr/*")]
    assert order == ["keepNext", "bidi", "jc"]
    assert in_word(output, "//w:r[w:rPr/w:rtl]/w:t/text()") == ["كلاب تحب ", "كلاب"]
    assert in_word(output, "//w:r[w:rPr/w:bCs]/w:t/text()") == ["كلاب تحب ", "Tom Cook"]
    assert len(in_word(output, "//w:bidi|//w:bidiVisual")) == 4  # with the table and the section
    back, _, warnings = warned(output.rename(path), english, "ar", "en")
    assert (texts_of(back), warnings) == (["dogs like Tom Cook"], [])
    assert not in_word(back, "//w:rtl|//w:bidi[not(@w:val=0)]|//w:bidiVisual[not(@w:val=0)]")


def test_slides_turn_with_the_alignment_that_they_inherit(tmp_path):
    def layout(path):
        master = "ppt/slideMasters/slideMaster1.xml"
        directions = found_in(path, "ppt/slides/slide1.xml", "//a:p/a:pPr/@rtl")
        return directions + found_in(path, master, "//p:bodyStyle/a:lvl1pPr/@algn")

    path = slide_file(tmp_path / "a.pptx", "dogs", "like")
    output, *_ = warned(path, arabic, to="ar")
    assert layout(output) == ["1", "1", "r"]
    assert layout(warned(output.rename(path), english, "ar", "en")[0]) == ["0", "0", "l"]


def test_opendocument_gets_its_language_and_direction(tmp_path):
    def stated(path):
        style = "//style:style[@style:name=//text:p/@text:style-name]"
        values = found_in(path, "content.xml", f"{style}/*/@*")
        return {etree.QName(each.attrname).localname: each for each in values}

    path = odt_file(tmp_path / "a.odt", "<text:p>dogs like</text:p>")
    assert stated(warned(path, to="pt-PT")[0]) == {"language": "pt", "country": "PT"}
    output, *_ = warned(path, arabic, to="ar")
    assert {"writing-mode": "rl-tb", "language-complex": "ar"}.items() <= stated(output).items()
    back, *_ = warned(output.rename(path), english, "ar", "en")
    assert {"writing-mode": "lr-tb", "language": "en"}.items() <= stated(back).items()


def test_an_opendocument_table_turns_with_its_cells(tmp_path):
    body = (
        '<table:table xmlns:table="t"><table:table-row><table:table-cell table:style-name="C">'
        "<text:p>dogs</text:p></table:table-cell></table:table-row></table:table>"
    )
    files = members(odt_file(tmp_path / "a.odt", body, C='style:writing-mode="lr-tb"'))
    content = files["content.xml"].replace(
        b'"C" style:family="text"', b'"C" style:family="table-cell"'
    )
    output, *_ = warned(
        zipped(tmp_path / "a.odt", {**files, "content.xml": content}), arabic, to="ar"
    )
    turned = found_in(output, "content.xml", "//*[*/@style:writing-mode='rl-tb']/@style:name")
    assert {*turned} == {*found_in(output, "content.xml", "//@*[local-name()='style-name']")}


def book_with(path, name, kind, content):
    files = members(book(path))
    item = f'<item id="x" href="{name}" media-type="{kind}"/></manifest>'
    description = files["b/book.opf"].decode().replace("</manifest>", item)
    if kind != "text/css":
        description = description.replace("</spine>", '<itemref idref="x"/></spine>')
    return zipped(path, {**files, "b/book.opf": description, f"b/{name}": content})


def test_a_book_turns_with_its_pages_and_style_sheets(tmp_path):
    path = book_with(tmp_path / "a.epub", "a.css", "text/css", "p { direction: ltr }")
    for source, to, direction in ("en", "ar", b"rtl"), ("ar", "en", b"ltr"):
        found = members(warned(path, str.upper, source, to)[0].rename(path))
        assert b'dir="%s"' % direction in found["b/café.xhtml"]
        assert b'page-progression-direction="%s"' % direction in found["b/book.opf"]
        assert found["b/a.css"] == b"p { direction: %s }" % direction


def test_a_books_page_of_any_type_is_translated_or_reported(tmp_path):
    path = tmp_path / "a.epub"
    output, _ = translated(book_with(path, "a.html", "text/html", "<p>a dog<p>a cat"))
    assert members(output)["b/a.html"] == b"<p>A DOG<p>A CAT"
    (warning,) = warned(book_with(path, "a.xml", "application/x-dtbook+xml", "<p>a dog</p>"))[2]
    assert "the page a.xml" in warning


@pytest.mark.parametrize(
    "make",
    [
        lambda path: bare_word_file(path / "a.docx", "<w:p/>" * 200_000),
        lambda path: bare_word_file(path / "a.docx", " " * 7_000_000),
        lambda path: odt_file(path / "a.odt", "<text:p/>" * 200_000),
        lambda path: book_with(path / "a.epub", "a.html", "text/html", "<p>" * 200_000),
    ],
)
def test_a_small_file_that_would_be_much_work_is_refused(tmp_path, make):
    with pytest.raises(NmtError, match=r"than the limit of .* for a file of its size"):
        translated(make(tmp_path))
