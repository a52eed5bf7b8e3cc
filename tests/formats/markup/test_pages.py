"""What HTML and Markdown share: drawings, direction, front matter and the bound on work."""

import pytest
from scripted import rewritten, scripted

from nmt.errors import NmtError

DRAWING = (
    '<svg viewBox="0 0 9 9"><title>a map</title><style>a { fill: red }</style><g><text x="1">'
    'the <tspan>old</tspan> town</text></g><text translate="no">Bath</text></svg>'
)


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_the_text_of_a_drawing_is_translated(tmp_path, name):
    expected = DRAWING
    for words in "a map", "the ", "old", " town":
        expected = expected.replace(words, words.upper())
    assert rewritten(tmp_path / name, f"see {DRAWING} here", str.upper) == f"SEE {expected} HERE"


def test_a_page_that_states_no_language_still_gets_its_direction(tmp_path):
    page = rewritten(tmp_path / "a.html", '<html><p dir="ltr">a dog</p>', to="ar")
    assert '<html dir="rtl">' in page
    assert '<p dir="rtl">' in page


def test_a_page_that_is_mostly_marked_as_another_language_is_reported(tmp_path):
    path = tmp_path / "a.html"
    path.write_text('<h1>dogs</h1><div lang="fr"><p>The dog sleeps in the garden.</p></div>')
    assert scripted(str.upper).translate_file(path, tmp_path / "b.html").warnings


@pytest.mark.parametrize(
    ("matter", "written"),
    [
        ('{\n"menu": {"title": "a dog"},\n"slug": "}",\n"title": %s\n}', '"a cat"'),
        ("+++\ndescription = %s\n+++", '"""\na cat"""'),
    ],
)
def test_front_matter_in_json_and_long_strings_in_toml(tmp_path, matter, written):
    page = rewritten(tmp_path / "a.md", f"{matter % written}\n\nwords\n", str.upper)
    assert page == matter % '"A CAT"' + "\n\nWORDS\n"


@pytest.mark.parametrize(
    ("name", "piece", "times"),
    [
        ("a.html", "<p>", 300_000),
        ("a.html", "</p>", 300_000),
        ("a.md", "\n", 300_000),
        ("a.md", "[", 5_000),
        ("a.md", "|a" * 250 + "\n" + "|-" * 250 + "\n" + "|b\n" * 250 + "\n", 2),
    ],
    ids=["tags", "end tags", "lines", "brackets", "cells"],
)
def test_a_small_page_that_would_be_much_work_is_refused(tmp_path, name, piece, times):
    with pytest.raises(NmtError, match="for a file of its size"):
        rewritten(tmp_path / name, piece * times)
