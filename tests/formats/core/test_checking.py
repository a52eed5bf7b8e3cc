"""Whatever a model writes, other people's parsers find the source's structure in the output."""

import re
import shutil
import subprocess
from dataclasses import replace

import lxml.html
import polib
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt
from scripted import scripted
from support import FIXTURES, read_document

from nmt.errors import NmtError

HOSTILE = [
    *"<>&\"'`*_[](){}|#%\\~$:;=!-+@",
    *("<b>", "</p>", "<!--", "-->", "]]>", "&lt;", "{{", "}}", "{x}", "%s", "%d", "\\n", "\\N"),
    *("1.", "---", "```", "[a](b)", "\n", "\n\n", "00:00:09,000 --> 00:00:10,000", "猫", "\x0b"),
]


def tree(root):
    def values(element):
        return [element.get(name) for name in ("href", "src", "id", "class")]

    return sorted(repr(([a.tag for a in e.iterancestors()], e.tag, values(e))) for e in root.iter())


def html(text):
    return tree(lxml.html.document_fromstring(text))


def markdown(text):
    body = re.sub(r"(?s)\A---.*?\n---\n|\[\^\w+\]:?", "", text)
    return html(MarkdownIt().enable("table").render(body))


def xliff(text):
    root = etree.fromstring(text.encode())
    return sorted(repr(([a.tag for a in e.iterancestors()], e.tag, e.attrib)) for e in root.iter())


def subtitles(text):
    blocks = text.strip().split("\n\n")
    return [(re.findall(r"(?m)^.*-->.*", b), sorted(re.findall(r"</?[a-z]\b", b))) for b in blocks]


def po(text):
    if shutil.which("msgfmt"):
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
        checked = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
        assert checked.returncode == 0, checked.stderr
    return [(e.msgid, e.msgctxt, e.flags, len(e.msgstr_plural)) for e in polib.pofile(text)]


STRUCTURE = {
    "documents/page.html": html,
    "documents/guide.md": markdown,
    "documents/app.xlf": xliff,
    "documents/app2.xliff": xliff,
    "documents/film.srt": subtitles,
    "documents/film.vtt": subtitles,
    "documents/app.pot": po,
    "faults/c9-printf.po": po,
    "faults/c2-angular-pairs.xlf": xliff,
    "faults/e4-attributes.html": html,
}


def written(document, model):
    results = scripted(model).translate_marked(document.texts)
    return document.write(result.marked for result in results)


def translated(document, model):
    return written(document, model).content.decode()


@pytest.mark.parametrize("name", STRUCTURE)
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=4), st.randoms(use_true_random=True))
def test_a_hostile_model_changes_the_text_and_never_the_structure(name, signs, rng):
    def model(text):
        words = [*text.upper().split(), "ZEBRA", *signs]
        rng.shuffle(words)
        return rng.choice([" ", " ", ""]).join(words)

    def output_of(each_text):
        return translated(read_document(FIXTURES / name, "en", "de"), each_text)

    shown = []
    tame = output_of(lambda text: shown.append(text) or f"{text} QUAGGA")
    assert STRUCTURE[name](output_of(model)) == STRUCTURE[name](tame)
    # Hostile to one text alone, it costs no more than that text's own unit.
    victim = rng.choice(shown)
    output = output_of(lambda text: model(text) if text == victim else f"{text} QUAGGA")
    assert STRUCTURE[name](output) == STRUCTURE[name](tame)
    largest = max(len(edit.texts) for edit in read_document(FIXTURES / name, "en", "de").edits)
    assert output.count("QUAGGA") >= tame.count("QUAGGA") - max(largest, 3)
    assert tame.count("QUAGGA") >= len({*shown}) / 2  # a phrase in tags is also shown by itself


@pytest.mark.parametrize("name", STRUCTURE)
def test_an_ordinary_model_sets_off_no_check(name):
    document = read_document(FIXTURES / name, "en", "de")
    assert not written(document, lambda text: " ".join(reversed(text.upper().split()))).rejected
    assert not document.faults


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("documents/page.html", "<!--"),
        ("documents/guide.md", "\n\n```\n"),
        ("documents/film.srt", "\n\n9\n00:00:09,000 --> 00:00:10,000\nx"),
        ("documents/film.vtt", "\n\nx"),
        ("documents/app.pot", '\nmsgid "x"\nmsgstr ""'),
        ("documents/app.xlf", "<note/>"),
    ],
)
def test_a_unit_that_its_writer_breaks_keeps_its_source_and_the_others_are_translated(name, damage):
    document = read_document(FIXTURES / name, "en", "de")
    index, edit = [(i, e) for i, e in enumerate(document.edits) if e.texts][1]

    def write(*texts):
        return edit.write(*texts) + ("" if [*texts] == [*edit.texts] else damage)

    document.edits[index] = replace(edit, write=write)
    output = translated(document, lambda text: f"{text} ZEBRA")
    assert STRUCTURE[name](output) == STRUCTURE[name](translated(document, str))
    rejected = sorted(written(document, lambda text: f"{text} ZEBRA").rejected)
    assert rejected[0] == sum(len(each.texts) for each in document.edits[:index])
    assert len(rejected) <= len(edit.texts) + 1  # the two speeches of a cue are undone together
    assert "ZEBRA" in output


@pytest.mark.parametrize("name", ["documents/app.pot", "documents/app.xlf"])
def test_a_catalogue_whose_every_writer_is_broken_is_not_written(name):
    document = read_document(FIXTURES / name, "en", "de")
    document.edits[:] = [
        replace(edit, write=lambda *_: "<BROKEN") if edit.texts else edit for edit in document.edits
    ]
    with pytest.raises(NmtError, match="without damage"):
        translated(document, str.upper)
