import gzip
import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from scripted import rewritten
from support import FIXTURES, read_document

from nmt.errors import NmtError

SAMPLES = {path.name: path.read_text("utf-8") for path in (FIXTURES / "documents").iterdir()}
IN_PLACE = [name for name in sorted(SAMPLES) if not name.endswith((".pot", ".xlf", ".xliff"))]


@st.composite
def damaged(draw, names):
    """A sample with some of its own pieces cut out or pasted in."""
    name = draw(st.sampled_from(names))
    pieces = re.findall(r"\w+|\W", SAMPLES[name])
    places = st.integers(0, len(pieces) - 1)
    for at, other in draw(st.lists(st.tuples(places, places | st.none()), max_size=12)):
        pieces[at] = "" if other is None else pieces[at] + pieces[other]
    return name, "".join(pieces)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(damaged(IN_PLACE))
@example(("film.ass", SAMPLES["film.ass"].replace("an8}", "an8")))
def test_a_translator_that_returns_its_input_changes_nothing(tmp_path, sample):
    name, text = sample
    try:
        output = rewritten(tmp_path / name, text)
        # A page whose declaration of its encoding was damaged gets a new one.
        assert output == text or (
            name == "page.html" and '<head><meta charset="utf-8">' not in text
        )
    except NmtError as error:
        if not re.search("timing|Events|fields of Format", str(error)):
            raise


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(damaged(sorted(set(SAMPLES) - set(IN_PLACE))))
def test_a_catalogue_is_refused_by_line_or_else_filled_once_and_for_all(tmp_path, sample):
    name, text = sample
    try:
        once = rewritten(tmp_path / name, text)
    except NmtError as error:
        if not re.search(rf"{name}, line \d", str(error)):
            raise
    else:
        assert rewritten(tmp_path / name, once, str.upper) == once


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_line_ends_marks_and_compression_change_only_themselves(tmp_path, name):
    clean = rewritten(tmp_path / name, SAMPLES[name], str.upper)
    saved = gzip.compress(SAMPLES[name].replace("\n", "\r\n").encode("utf-16"))
    mark = "" if name.endswith(".pot") else "\ufeff"
    assert rewritten(tmp_path / f"{name}.gz", saved, str.upper) == mark + clean.replace(
        "\n", "\r\n"
    )


@pytest.mark.parametrize("name", ["app.pot", "app.xlf", "page.html"])
def test_a_declared_encoding_is_obeyed_and_brought_up_to_date(tmp_path, name):
    text = re.sub("(?i)utf-8", "UTF-8", SAMPLES[name]).replace("morning", "café")
    old = text.replace("UTF-8", "ISO-8859-1").encode("latin-1")
    assert rewritten(tmp_path / name, old) == rewritten(tmp_path / name, text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", b"one\ncaf\xe9\n", "line 2.*--encoding"),
        ("a.html", b"<p>\n\0", "line 2.*binary"),
        ("a.srt", b"Just a line.\n", "line 1.*timing"),
        ("a.vtt", b"WEBVTT\n\n00:01.000 => 00:02.000\nHi", "line 3.*timing"),
        ("a.md", b"word " * 200_002, "line 1.*limit"),
        ("a.md", b"> " * 200 + b"deep", "line 1.*deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_document_is_refused_with_its_line(tmp_path, name, content, message):
    with pytest.raises(NmtError, match=message):
        rewritten(tmp_path / name, content)


def test_a_document_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.html").open("wb") as file:
        file.truncate(60_000_000)
    with pytest.raises(NmtError, match="50 MB"):
        read_document(tmp_path / "a.html")
