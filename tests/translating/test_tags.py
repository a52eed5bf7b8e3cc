"""Tags, placed by the starter's attention."""

import subprocess
import sys

import pytest

import nmt
from nmt.spans.protection import protect
from nmt.translating.links import Linker
from nmt.translating.tags import SpanPlacer


@pytest.fixture(scope="module")
def translator():
    return nmt.Translator.load()


@pytest.fixture(scope="module")
def placer(translator):
    return SpanPlacer(Linker(translator.engine))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("I see the <b>red house</b>", "Das <b>rote Haus</b> sehe ich"),
        ("Port is <b>open</b>", "Der Hafen ist <b>geöffnet</b>"),
        ("Do <b>not</b> touch the <i>dog</i>.", "Den <i>Hund</i> bitte <b>nicht</b> berühren."),
        (
            "I <b>bought</b> a horse <i>yesterday</i>.",
            "<i>Gestern</i> habe ich ein Pferd <b>gekauft</b>.",
        ),
        ("I <b>BOUGHT</b> A HORSE YESTERDAY.", "GESTERN HABE ICH EIN PFERD <b>GEKAUFT</b>."),
        ("I <b>bought</b> {n} <i>horses</i>.", "Ich habe {n} <i>Pferde</i> <b>gekauft</b>."),
        ("I bought[1] a horse yesterday.", "Gestern habe ich ein Pferd gekauft[1]."),
    ],
)
def test_tags_find_their_words_in_anyones_translation(placer, source, expected):
    marked = protect(source)
    order = [index for index, span in enumerate(marked.spans) if not span.hidden]
    result, moved = placer.place(marked, protect(expected).visible()[0], order)
    assert (result.render(), moved) == (expected, False)


def test_a_document_gets_its_emphasis_and_its_footnote(translator, tmp_path):
    (tmp_path / "a.md").write_text("I have **bought** a horse[^1] for you.\n")
    translator.translate_file(tmp_path / "a.md", tmp_path / "b.md")
    written = (tmp_path / "b.md").read_text()
    assert "**gekauft**" in written
    assert "Pferd[^1]" in written


def test_a_text_too_long_for_a_model_is_not_shown_to_it(translator, monkeypatch):
    linker = Linker(translator.engine)
    monkeypatch.delattr(Linker, "link_words")
    filler = " 9876543210" * 60
    result, _ = SpanPlacer(linker).place(protect(f"a <b>Tom</b>{filler}"), f"Tom b{filler}", [])
    assert result.render() == f"<b>Tom</b> b{filler}"


def test_text_without_tags_needs_no_numpy():
    program = (
        "import sys, nmt; nmt.Translator.load(device='cpu').translate(['Hi {a}, go.', 'Good.']);"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
