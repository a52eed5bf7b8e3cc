import random
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import backwards, scripted

from nmt.spans.protection import protect, span_texts

SPANS = [
    *("https://example.org/red-house?id=7007", "anna.b@example.org", "%s", "%2$d", "%(name)s"),
    *(
        "%.2f",
        "{user}",
        "{0}",
        "{{ count }}",
        "${HOME}",
        "`rm -r x`",
        "👩🏽‍🚀",
        "🇩🇪",
        "<br/>",
        "--dry-run",
        "/usr/local/bin",
        "setup.yaml",
    ),
]


def shuffled(text):
    words = text.split()
    return " ".join(random.Random(text).sample(words, len(words)))


MODELS = {
    "reverses": backwards,
    "shuffles": shuffled,
    "ignores its input": lambda _: "ganz etwas anderes",
    "says all twice": lambda text: f"{text} und {text}",
    "invents spans": lambda text: f"<b>%s {{user}} ⟦7⟧ {text.upper()} </i> 🇩🇪",
    "writes Chinese": lambda text: "门" + "关了".join(text.split()[::-1]),
}
models = st.sampled_from(list(MODELS)).map(MODELS.get)
words = st.sampled_from(["red", "Gate", "is", "shut.", "now,", "门", "7"])


@pytest.mark.parametrize("span", SPANS)
def test_a_span_is_found_whole_and_never_shown_to_the_model(span):
    assert [found.text for found in protect(f"Send ({span}), please.").spans] == [span]
    translator = scripted(str.upper)
    assert translator.translate([f"Send {span} now"]) == [f"SEND {span} NOW"]
    assert not any(span in text for text in translator.shown)


@pytest.mark.parametrize(
    "text", ["100% sure, 5 % off", "a < b and c > d", "R&D costs $5", "e.g. so"]
)
def test_ordinary_text_has_no_spans(text):
    assert not protect(text).spans


@given(
    st.lists(words, max_size=8),
    st.sets(st.sampled_from(SPANS)),
    models,
    st.booleans(),
    st.randoms(),
)
def test_each_span_comes_out_once_whatever_the_model_does(plain, spans, model, symbols, rng):
    parts = ["Take", *plain, *sorted(spans)]
    rng.shuffle(parts)
    (output,) = scripted(model, symbols=symbols).translate([" ".join(parts)])
    assert {span: output.count(span) for span in SPANS} == {span: span in spans for span in SPANS}


def tagged(children):
    return st.tuples(st.sampled_from("biu"), st.lists(children, max_size=3).map(" ".join)).map(
        lambda pair: f"<{pair[0]}>{pair[1]}</{pair[0]}>"
    )


def ancestry(text):
    """Each element and placeholder, with the tags round it."""

    def walk(element, path):
        own = (element.text or "") + "".join(child.tail or "" for child in element)
        yield from ((*path, name) for name in re.findall(r"\{\w+\}", own))
        for child in element:
            yield (*path, child.tag)
            yield from walk(child, (*path, child.tag))

    return sorted(walk(ElementTree.fromstring(f"<p>{text}</p>"), ()))


@given(st.lists(st.recursive(words | st.sampled_from(["{a}", "{b}"]), tagged), max_size=6), models)
def test_tags_nest_as_in_the_source(parts, model):
    line = " ".join(parts)
    assert ancestry(scripted(model).translate([line])[0]) == ancestry(line)


def test_an_unmatched_tag_stays_unmatched():
    (output,) = scripted(backwards).translate(["one</b> two <b>three <i>four</i> five"])
    assert re.findall("<.*?>", output) == ["</b>", "<b>", "<i>", "</i>"]


def test_the_model_moves_a_named_placeholder_but_not_a_positional_one():
    named, positional = scripted(backwards).translate_in_detail(["{a} sees {b}", "%s sees %d"])
    assert (named.translation, positional.translation) == ("{b} sees {a}", "%s sees %d")
    assert "order" in positional.warnings[0]


def test_a_span_that_the_model_drops_is_flagged():
    (result,) = scripted(lambda _: "Hallo du").translate_in_detail(["Hello {user}"])
    assert "guessed place: {user}" in result.warnings[0]


def test_each_branch_of_a_choice_is_translated():
    line = "{n, plural, one {# file} other {# files}}"
    assert scripted(str.upper).translate([line]) == ["{n, plural, one {# FILE} other {# FILES}}"]


def test_a_span_that_holds_a_positional_placeholder_keeps_its_turn():
    (output,) = scripted(backwards).translate(["open %s at <%d> of %<PRIu64> now"])
    assert output == "now %s of <%d> at %<PRIu64> open"


def test_a_sign_or_letter_that_the_model_lacks_is_carried_with_its_word():
    translator = scripted(str.upper)
    assert translator.translate(["pay 3.50€ to aŋa now"]) == ["PAY 3.50€ TO aŋa NOW"]
    assert translator.shown == ["pay ⟦0⟧ to ⟦1⟧ now"]


def test_words_that_the_model_lacks_keep_their_order():
    assert scripted(backwards).translate(["see aŋa bŋb now"]) == ["now aŋa bŋb see"]


def test_a_terminals_colour_codes_are_kept():
    assert scripted(str.upper).translate(["\x1b[32mThe dog\x1b[0m"]) == ["\x1b[32mTHE DOG\x1b[0m"]


def test_reordered_placeholders_compare_as_the_same():
    source, target = "%s of %d: {{used}}/{{total}}", "{{total}} und {{used}}: %2$d, %1$s"
    assert span_texts(protect(source)) == span_texts(protect(target))
    assert span_texts(protect(source)) != span_texts(protect(target.replace("used", "free")))
