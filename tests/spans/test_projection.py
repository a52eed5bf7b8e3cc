"""Tags, given perfect links: those of a small dictionary."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.spans.marked import FOOTNOTE, HOLE, Marked, Role, Span, partners
from nmt.spans.placement import place
from nmt.spans.protection import protect
from nmt.spans.touching import protect_superscripts

DICTIONARY = """
    Ich=I ich=I das=the Das=the die=the rote=red Haus=house sehe=see Gartentür=garden,door
    Öffne=Open Version=version Schalten=Switch Sie=Switch aus=off wenn=if Wenn=If gehe=go
    Größe=size maison=house rouge=red 我=I 把=see 红=red 房=house 子=house 看=see
"""
ORIGINS = dict(entry.split("=") for entry in DICTIONARY.split())


def by_dictionary(source, target):
    def weight(translation, word):
        is_linked = word == translation or word in ORIGINS.get(translation, "").split(",")
        return is_linked * (0.8 if translation == "Sie" else 1) + 0.01

    weights = np.array([[weight(t, s) for s in source.words] for t in target.words])
    return weights / weights.sum(axis=1, keepdims=True)


def placed(source, translation, link=by_dictionary):
    marked, written = protect_superscripts(protect(source), lambda _: False), protect(translation)
    order = [[each.text for each in marked.spans].index(span.text) for span in written.spans]
    return place(marked, written.text, order, link)[0].render()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("I see the <b>red house</b>.", "Das <b>rote Haus</b> sehe ich."),
        ("<i>I</i> see the <b>red</b> house.", "Das <b>rote</b> Haus sehe <i>ich</i>."),
        ("I see <a>the <b>red</b> house</a>.", "<a>Das <b>rote</b> Haus</a> sehe ich."),
        ("I see <a><b>the house</b></a>.", "<a><b>Das Haus</b></a> sehe ich."),
        ("I see <b>the {n} house</b>.", "<b>Das {n} Haus</b> sehe ich."),
        ("I see <b>{a}</b> if <i>{b}</i>.", "Wenn <i>{b}</i>, sehe ich <b>{a}</b>."),
        ("Open the <b>garden</b> door.", "Öffne die <b>Gartentür</b>."),
        ("Open the <b>Linux</b> version.", "Öffne die <b>Linux</b>-Version."),
        ("<b>Switch</b> the house off.", "<b>Schalten</b> Sie das Haus aus."),
        ("Switch the house <b>off</b>.", "Schalten Sie das Haus <b>aus</b>."),
        ("I see the <b>red house</b>.", "我把<b>红房子</b>看。"),
        ("<b>If:</b> I go.", "<b>Wenn:</b> ich gehe."),
        ("I see <b>red size in MB RAM</b>.", "Ich sehe <b>rote Größe (MB RAM)</b>."),
    ],
)
def test_a_pair_goes_round_the_words_that_came_from_its_own(source, expected):
    plain = "".join(p if isinstance(p, str) else p.text * (not p.hidden) for p in pieces(expected))
    assert placed(source, plain) == expected


def pieces(text):
    return protect(text).pieces()


@pytest.mark.parametrize(
    ("source", "plain", "expected"),
    [
        ("I see the house¹ now.", "Das Haus sehe ich.", "Das Haus¹ sehe ich."),
        ("I see the house¹", "Das Haus sehe ich", "Das Haus¹ sehe ich"),
        ("Open the Linux¹ version.", "Öffne die Linux-Version.", "Öffne die Linux-Version¹."),
        ("Open the <b>garden</b> door¹.", "Öffne die Gartentür.", "Öffne die <b>Gartentür</b>¹."),
        ("a <b>red house</b>¹ b", "a maison rouge b", "a <b>maison rouge</b>¹ b"),
        ("I see <b>the house¹</b>.", "Das Haus sehe ich.", "<b>Das Haus¹</b> sehe ich."),
        (
            "<i>I</i> see the <b>house</b>¹ now.",
            "Das Haus sehe ich.",
            "Das <b>Haus</b>¹ sehe <i>ich</i>.",
        ),
        (
            "If I see the house,¹ I go.",
            "Wenn ich das Haus sehe, gehe ich.",
            "Wenn ich das Haus sehe,¹ gehe ich.",
        ),
        (
            "I see the <!--a-->red house.",
            "Das rote Haus sehe ich.",
            "Das <!--a-->rote Haus sehe ich.",
        ),
        ("a <!--a-->red house<!--b--> b", "a maison rouge b", "a <!--a-->maison rouge<!--b--> b"),
        ("I see <b>the red house", "Ich sehe das rote Haus", "Ich sehe <b>das rote Haus"),
    ],
)
def test_a_mark_stays_with_its_word(source, plain, expected):
    assert placed(source, plain) == expected


def test_without_attention_words_that_look_alike_decide():
    found = placed(
        "We met <b>Christina</b> in the <i>theatre</i>", "Im Theater war Christine", no_link
    )
    assert found == "Im <i>Theater</i> war <b>Christine</b>"


def no_link(source, target):
    return None


def never(source, target):
    raise AssertionError("attention was asked for")


def test_the_model_is_not_asked_where_nothing_is_in_doubt():
    assert placed("I see {a}.", "{a} sehe ich.", never) == "{a} sehe ich."
    assert placed("<b>I see.</b><!--a-->", "Ich sehe.", never) == "<b>Ich sehe.</b><!--a-->"


@pytest.mark.parametrize(("count", "link"), [(100, no_link), (5000, never)])
def test_very_many_tags_all_keep_their_words(count, link):
    source = " ".join(f"<b>{'abcdefg'[n % 7] * 4}</b>" for n in range(count))
    plain = source.replace("<b>", "").replace("</b>", "")
    assert placed(source, plain, link) == source


SPANS = [
    *(Span(name, role, name) for name in "ab" for role in (Role.OPEN, Role.CLOSE)),
    *(Span("x"), Span("%s", ordered=True), Span("m", Role.MARK), Span("1", Role.CLOSE, FOOTNOTE)),
]
TEXTS = st.sampled_from(["red", " ", " ", "-", ", ", "(", ")", '"', "门", "house "])


def surroundings(text):
    """For each span, by its `start`: the pairs round it, and the single tags before it."""
    paired, spans = partners(text.spans), text.spans
    single = [i for i, s in enumerate(spans) if s.hidden and i not in paired and s.name != FOOTNOTE]
    return {
        span.start: (
            [spans[a].start for a, b in sorted(paired.items()) if a < index < b],
            [spans[each].start for each in single if each < index],
        )
        for index, span in enumerate(spans)
    }


@settings(max_examples=400)
@given(st.lists(TEXTS | st.sampled_from(SPANS), max_size=16), st.lists(TEXTS), st.randoms())
def test_any_links_keep_the_translation_and_the_nesting(parts, written, chance):
    source = Marked.of(
        part if isinstance(part, str) else Span(**vars(part) | {"start": index})
        for index, part in enumerate(parts)
    )
    order = [index for index, span in enumerate(source.spans) if not span.hidden]
    written = [*written, *[HOLE] * len(order)]
    chance.shuffle(order)
    chance.shuffle(written)

    def link(source, target):
        return np.random.default_rng(0).dirichlet([0.2] * len(source), len(target))

    result, _ = place(source, "".join(written), order, link)
    assert result.visible()[0].replace(" ", "") == "".join(written).replace(" ", "")
    assert surroundings(result) == surroundings(source)
    positional = [span.start for span in result.spans if span.ordered]
    assert positional == sorted(positional)
