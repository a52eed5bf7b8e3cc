import re

import pytest
from lxml import etree
from scripted import rewritten
from support import FIXTURES

from nmt.errors import NmtError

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
