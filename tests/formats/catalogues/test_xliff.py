import re

import pytest
from lxml import etree
from scripted import rewritten
from support import FIXTURES, write

from nmt.errors import NmtError
from nmt.formats.corpora.catalogues import read_catalogues
from nmt.formats.corpora.pairs import CorpusOptions

FIRST, SECOND = ((FIXTURES / "documents" / n).read_text("utf-8") for n in ("app.xlf", "app2.xliff"))


def targets(text):
    return re.findall(r"<target[^>]*(?<!/)>.*?</target>", text)


def test_version_1_gains_targets_for_review(tmp_path):
    output = rewritten(tmp_path / "a.xlf", FIRST, str.upper)
    tag = '<target state="needs-review-translation">'
    assert targets(output) == [
        tag + 'I LIKE <g id="1">THE RED HOUSE</g> &amp; <x id="2"/>.</target>',
        "<target>Vielleicht</target>",
        "<target>Moin.</target>",
        tag + 'OPEN <ph id="1">&lt;door&gt;</ph> NOW.</target>',
    ]
    rest = re.sub(rf'\s*{tag}.*?</target>| target-language="de"', "", output)
    assert rest == FIRST.replace('<target state="new"/>', "")


def test_version_2_gains_targets_for_review(tmp_path):
    output = rewritten(tmp_path / "a.xlf", SECOND, str.upper)
    assert targets(output) == [
        '<target>I LIKE <pc id="1">THE RED HOUSE</pc>.</target>',
        '<target>CALL <mrk id="m" translate="no">Red Gate</mrk> '
        '<sc id="2"/>TODAY<ec startRef="2"/>.</target>',
        "<target>Moin.</target>",
    ]
    root = etree.fromstring(output)
    marks = [segment.get("subState") for segment in root.iter("{*}segment")]
    assert (root.get("trgLang"), marks) == ("de", ["nmt:needs-review"] * 2 + [None] * 2)


def test_the_blank_segments_of_a_partly_translated_unit_are_filled(tmp_path):
    one, two = '<mrk mtype="seg" mid="1"', '<mrk mtype="seg" mid="2"'
    unit = (
        '<xliff version="1.2"><file><body><trans-unit id="a"><source>Hello. Come in.</source>'
        f'<seg-source><g id="1">{one}>Hello.</mrk> {two}>Come in.</mrk></g></seg-source>'
        f'<target><g id="1">{one}>Moin.</mrk> {two}/></g></target>'
        "</trans-unit></body></file></xliff>"
    )
    assert targets(rewritten(tmp_path / "a.xlf", unit, str.upper)) == [
        '<target state="needs-review-translation">'
        f'<g id="1">{one}>Moin.</mrk> {two}>COME IN.</mrk></g></target>'
    ]
    for old, new in ('<g id="1"', ' translate="no"'), ("<target", ' state="final"'):
        closed = unit.replace(old, old + new)
        assert rewritten(tmp_path / "a.xlf", closed, str.upper) == closed


def test_the_model_cannot_add_markup(tmp_path):
    output = rewritten(tmp_path / "a.xlf", FIRST, lambda _: "a </target> & <g> ]]> b")
    tags = [element.tag for element in etree.fromstring(output.encode()).iter()]
    plain = rewritten(tmp_path / "a.xlf", FIRST).encode()
    assert sorted(map(str, tags)) == sorted(str(e.tag) for e in etree.fromstring(plain).iter())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE xliff [\n<!ENTITY a "aaaa">]><xliff>&a;</xliff>', "line 2.*entity a"),
        ('<!DOCTYPE xliff [\n<!ENTITY a SYSTEM "a.txt">]><xliff>&a;</xliff>', "line 2.*entity a"),
        ('<!DOCTYPE xliff SYSTEM "x.dtd">\n<xliff>&nbsp;</xliff>', "line 2.*entity nbsp"),
        ("<xliff>\n<file></xliff>", "line 2.*well-formed"),
        ("<tmx/>", "not XLIFF"),
        ("<xliff>" + "<group>" * 300, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_entities_and_bad_xml_are_refused(tmp_path, text, message):
    with pytest.raises(NmtError, match=message):
        rewritten(tmp_path / "a.xlf", text)


def version_1(*units, name="a", language="de"):
    body = "".join(f'<trans-unit id="{n}">{unit}</trans-unit>' for n, unit in enumerate(units))
    about = f'original="{name}" source-language="en" target-language="{language}"'
    return f"<file {about}><body>{body}</body></file>"


def version_2(*segments):
    unit = "".join(f"<segment>{segment}</segment>" for segment in segments)
    file = f'<file id="f"><unit id="1">{unit}</unit></file>'
    return f'<xliff version="2.0" srcLang="en" trgLang="de">{file}</xliff>'


def test_a_code_between_a_targets_sentences_stays(tmp_path):
    sentence = '<mrk mtype="seg" mid="1">{}</mrk>'
    sides = f'<seg-source><x id="9"/>{sentence}</seg-source><target><x id="9"/>{sentence}</target>'
    own = sides.replace('<x id="9"/>', "", 1)
    for unit in sides, own:
        text = f"<xliff>{version_1(unit.format('go', ''))}</xliff>"
        (target,) = targets(rewritten(tmp_path / "a.xlf", text, str.upper))
        assert target.endswith(f'><x id="9"/>{sentence.format("GO")}</target>')


def test_a_segment_with_no_source_is_refused_beside_a_translated_one(tmp_path):
    with pytest.raises(NmtError, match="the segment has no source"):
        rewritten(tmp_path / "a.xlf", version_2("<source>yes</source><target>ja</target>", ""))


def test_two_translations_pair_though_their_files_have_other_names(tmp_path):
    files = (
        version_1(f"<source>yes</source><target>{text}</target>", name=code, language=code)
        for code, text in (("de", "ja"), ("fr", "oui"))
    )
    path = write(tmp_path / "a.xlf", [f"<xliff>{''.join(files)}</xliff>"])
    assert [*read_catalogues([path], CorpusOptions("fr", "de"), "a")] == [("oui", "ja")]


def test_a_name_that_repeats_its_source_with_no_state_is_a_pair_and_a_phrase_is_not(tmp_path):
    copies = (f"<source>{t}</source><target>{t}</target>" for t in ("Red Gate", "open the gate"))
    path = write(tmp_path / "a.xlf", [version_2(*copies)])
    assert [*read_catalogues([path], CorpusOptions("en", "de"), "a")] == [("Red Gate",) * 2]
