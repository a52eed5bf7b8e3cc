import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import backwards, scripted
from support import FIXTURES

from nmt.errors import UsageError
from nmt.spans.protection import protect

ICU = (FIXTURES / "faults" / "c10-icu.txt").read_text("utf-8").splitlines()


def one(line, model=str.upper, **options):
    return scripted(model, **options).translate([line])[0]


@pytest.mark.parametrize("line", ICU)
def test_every_branch_is_translated_and_no_syntax(line):
    syntax = r"\{(?:n|g|name|![rs])\b|plural|select|one \{|other|male|non-binary"
    assert one(line) == re.sub(f"({syntax})|.", lambda found: found[1] or found[0].upper(), line)


def selections(branch):
    return st.lists(branch, min_size=2, max_size=2).map(
        lambda two: f"{{n, plural, offset:1 =0 {{{two[0]}}} other {{{two[1]}}}}}"
    )


@given(
    selections(st.recursive(st.sampled_from(["a # dog", "it''s {b}", "the '{' sign"]), selections))
)
def test_a_nested_message_keeps_its_selections_whatever_the_model_writes(message):
    output = one(message, lambda text: f"l'{backwards(text)} }} d'")
    unquoted = re.sub(r"''|'[{}#][^']*'", "", output)
    assert re.findall(r"[{}]", unquoted) == re.findall(r"[{}]", message.replace("'{'", ""))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("{n, plural, other {The dog of {name}}}", "{n, plural, other {L'ami d''{name}}}"),
        ("The dog of {name}", "L'ami d’{name}"),
        ("The dog of %s", "L'ami d'%s"),
    ],
)
def test_an_apostrophe_never_quotes_a_placeholder(line, expected):
    assert one(line, lambda _: "L'ami d'⟦0⟧") == expected


def test_the_rest_of_a_sentence_goes_into_each_branch():
    line = "Hi. I have {n, plural, one {a dog} other {# dogs}} here."
    assert one(line) == "HI. {n, plural, one {I HAVE A DOG HERE.} other {I HAVE # DOGS HERE.}}"


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("%1$sThe door is open.%2$s", "The door is open."),
        ("Please read %sthe new book%s today.", "Please read the new book today."),
        ("{icon}The door is open.", "The door is open."),
        ("{y:i}The night is cold.", "The night is cold."),
        ("Delete the file%s now", "Delete the file now"),
        ("The dog[1] sleeps² here", "The dog sleeps here"),
    ],
)
def test_a_word_that_touches_a_span_is_translated_with_no_space_added(line, shown):
    translator = scripted(str.upper)
    (output,) = translator.translate([line])
    assert translator.shown[0] == shown
    assert output == re.sub(r"(%\S*?s|\{.*?\})|.", lambda found: found[1] or found[0].upper(), line)


@pytest.mark.parametrize(
    "span",
    [
        *("%3$<PRIu64>", '$t(key, {"count": 2})', "%#@files@", "%1$@", "%lld%%", "{n}th", "%dx%d"),
        *(r"C:\Program Files\App\run.exe", r"src\tools\readme", r"%APPDATA%\nmt", "<%= a.b %>"),
        *("-v", "-rf", "--size=3", "max_size", "__init__", "os.getcwd()", "std::move", "~/.bashrc"),
        *("docs/garden.rst", "*.tar.gz", ".gitignore", "LANG=de", ":func:`open`", "m²"),
    ],
)
def test_a_name_of_the_program_is_unchanged(span):
    assert one(f"use {span} now") == f"USE {span} NOW"


@pytest.mark.parametrize(
    "text",
    [
        "a 5 %ige Lösung",
        "Fiyatlar %50 arttı.",
        "-I know. -A dog.",
        "he/she/they",
        "isiZulu",
        "if a<b and c>d",
        "是/否/取消",
        "2 * 3 * 4",
    ],
)
def test_prose_has_no_spans(text):
    assert not protect(text).spans


def test_keep_names_text_that_is_not_translated():
    keep = [r"Red \w+", r"@@.*?@@"]
    assert one("see Red Gate or @@a {b} c@@ now", keep=keep) == "SEE Red Gate OR @@a {b} c@@ NOW"
    with pytest.raises(UsageError, match="--keep"):
        scripted(keep="(")


@pytest.mark.parametrize("span", ["--force", "/usr/bin", "https://example.org/a", "a.txt"])
@pytest.mark.parametrize("words", ["请用", "ไปที่"])
def test_a_span_ends_where_text_without_spaces_begins(span, words):
    assert [found.text for found in protect(words + span + words).spans] == [span]
