"""Kinds of file that translation tools are known to damage. The model writes in capitals."""

import re

import pytest
from scripted import rewritten, scripted
from support import FIXTURES, read_document

FAULTS = FIXTURES / "faults"

# By the start of a file's name, what its translation must hold.
EXPECTED = {
    "a1": ['<mrk mtype="seg" mid="1">THE DOG SLEEPS.</mrk></target>'],
    "b1": [
        '[THE BOOK]({{< ref "books/red.md" >}}) IN',
        "[THE BOOK]({% link books/red.md %})",
        "[THE LETTER]({{ site.baseurl }}/letter.html)",
    ],
    "b3": ["import Garden from './garden.js';\nexport const colour = 'red';\n\nTHE DOG"],
    "b5": [
        '/// note | THE DOOR IS OPEN\nTHE DOG IS SLEEPING.\n///\n\n--8<-- "rooms/kitchen.md"\n',
        "(my-label)=\n## THE KITCHEN\n\n{{< mermaid >}}\ngraph TD\n  house --> garden\n",
        r"THE AREA IS \(a^2 + b \cdot c\) HERE.",
    ],
    "b6": ["```sh\nopen the door\n\nclose the window\n```\n</div>"],
    "b7": ["[THE GARDEN](#the-garden)", '## THE GARDEN<a id="the-garden"></a>'],
    "b8": ["<div>\n=== "],
    "c11": ['Code <mrk id="m" translate="yes">THE DOG IS SLEEPING</mrk></target>'],
    "c12": ['msgstr[0] "%d BOOKS ARE HERE."'],
    "c2": ['SEEN <x id="START_LINK" ctype="x-a"/>YOUR DOG<x id="CLOSE_LINK" ctype="x-a"/>.'],
    "c4": [
        "[THE NEW BOOK](books/new.html)",
        "**THE DOOR**",
        "`THE NEW BOOK <https://example.org/book>`_",
        ":ref:`THE RED BOOK <red-book>`",
    ],
    "c5": [
        "THE WORD %qs IS NOT IN %<THE BOOK%>",
        "I HAVE ~D DOG~:P.",
        "ATE % d APPLES",
        "{0,choice,0#THERE ARE NO DOGS IN THE GARDEN.|1#THERE IS ONE DOG IN THE GARDEN.}",
    ],
    "c6": ['"OPEN THE _DOOR"', '"C_LOSE THE WINDOW"', '"_CLOSE THE WINDOW"'],
    "c7": [
        '"  -o, --open=DOOR        OPEN THE DOOR OF THE HOUSE\\n"',
        *(
            "USE -v TO",
            "SET max_open_doors TODAY",
            "READ docs/garden.rst",
            "PICTURES (*.png *.jpg)",
        ),
    ],
    "c9": [
        *("IS %lld%% DONE", "NEED %.f BOOKS", "NEED % d BOOKS", "IS %1$*2$d YEARS", "FIND %qs IN"),
        *("GAVE %1% TO %2% TODAY", "OF %(first name)s IS", "HAVE %(n).f BOOKS", "GAVE ~a TO ~s"),
        *("USE {{ AND }} FOR THE DOG {name}", "FIND $1 IN", "HAVE %Ln BOOKS", "I DON&apos;T KNOW"),
        *("|1<I HAVE {0} BOOKS HERE.}", "E_XIT THE", '"  one {I HAVE # BOOK.}\\n"\n"  other {I'),
    ],
    "d1": ['">home</i> GO HOME', '">close</span>'],
    "d2": ['<option value="red">RED</option>'],
    "d3": ['<html lang="de">', "THE DOOR", "Le chat est sur la table."],
    "d4": ['<target><mrk mtype="seg" mid="1"/></target>', "<target></target>"],
    "d5": [
        'credits"\nmsgstr ""',
        'LTR"\nmsgstr ""',
        'emails"\nmsgstr ""',
        '"DOG;CAT;HOUSE;GARDEN;"',
    ],
    "e1": ['<target state="needs-review-translation">THE DOOR IS OPEN.</target>'],
    "e3": ["title: THE RED HOUSE", ":::tip THE DOOR IS OPEN\nTHE DOG IS SLEEPING.\n:::"],
    "e4": ['"THIS IS MY HOUSE."', '"YOUR NAME" aria-label="YOUR NAME"', '"SEND THE LETTER"'],
    "e5": [
        *(
            "<th>Id<tbody><tr><td>THE DOG",
            "Acme<details><summary>THE CAT",
            "the dog is sleeping</t",
        ),
        *('value="The cat">THE CAT', "BOOK ?a=1&amp;copy=2", "A &lt;b&gt; IS A DOG</title>"),
    ],
    "e6": ["```\n{% highlight ruby %}\n```\n\nTHE DOG IS SLEEPING."],
    "e7": [" \nTHE CAT IS HERE.", "<ruby>DOG<rt>hound</rt></ruby>", "THE <00:05.500>DOG <00:06"],
    "f1": ['SLEEPING.<sup><a href="#n1">[1]</a></sup> THE', "HAS 20 m<sup>2</sup>."],
    "f4": ['<!DOCTYPE html><meta charset="utf-8">', "CAFÉ"],
    "g1": ["MARY: THE DOOR IS OPEN.\nBAKER: CLOSE IT!", "OPEN.\\NTHE DOG", "COLD\nAND I AM"],
    "g2": ['msgstr ""\n"THE OLD MAN WHO LIVES NEXT TO', 'A NEW CAR.\\n"'],
}
# Texts that the model must be shown, each as a whole.
SHOWN = {
    "c6": ["Open the door", "Close the window"],
    "c9": ["I don't know.", "Exit the house"],
    "e5": ["Read the book in the garden.", "Press Save to keep the book."],
    "f1": ["The dog is sleeping.", "The cat is eating."],
    "g1": [
        *("Close it!", "The dog is here.", "The old man opened the door and went into the garden."),
        *("Where is the dog", "In the garden", "The night is cold"),
    ],
    "g2": ["The old man who lives next to the school has bought a new car."],
    "g3": ["The garden", "The dog is sleeping."],
}


def fault(start):
    (path,) = FAULTS.glob(f"{start}-*")
    return path


@pytest.mark.parametrize("start", EXPECTED)
def test_the_text_is_translated_and_the_syntax_stays(tmp_path, start):
    output = rewritten(tmp_path / fault(start).name, fault(start).read_bytes(), str.upper)
    assert [text for text in EXPECTED[start] if text not in output] == []


@pytest.mark.parametrize("start", SHOWN)
def test_the_model_is_shown_whole_sentences(start):
    translator = scripted()
    translator.translate_marked(read_document(fault(start), "en", "de").texts)
    assert {*SHOWN[start]} <= {*translator.shown}


def test_a_wrong_source_language_is_flagged():
    assert "is in fr" in read_document(fault("d6"), "en", "de").faults[0].describe()


def test_codes_that_may_not_be_reordered_keep_their_order(tmp_path):
    output = rewritten(tmp_path / "a.xlf", fault("c11").read_bytes(), lambda _: "⟦1⟧ bekam ⟦0⟧")
    assert re.search(r'<target><ph id="1"[^>]*> bekam <ph id="2"', output)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "\\# ONE\n\n\\+ TWO\n\nWRITE &amp;lt; HERE"),
        (
            "a.md",
            'ONE ![TWO](a.png){ width="3" } THREE **FOUR**{:.big}\n{: .note }\n\n# FIVE { #id }',
        ),
        (
            "a.md",
            '{{<note\n  kind="a b">}}\nONE {{<em>}}TWO{{</em>}} {{ a|b }}\n{{</note>}}',
        ),
        (
            "a.md",
            "```{note} ONE\n:class: big\n\nTWO {ref}`my label`\n```\n\n```{code} sh\nopen it\n```",
        ),
        ("a.md", "$$\nx = \\text{the dog}\n$$\n\nONE :material-home: ++ctrl+alt++\n\n% a comment"),
        ("a.md", "| ONE | TWO |\n|-|-|\n{% if a %}\n| THREE | FOUR |\n| FIVE | SIX |\n{% endif %}"),
        ("a.md", '+++\ntitle = "ONE"\nslug = "two"\n+++\nTHREE'),
        ("a.mdx", '<tabs v={[{a: "b c"}]}>\n    ONE {props.name} <b s={{a: 1}}>TWO</b>\n</tabs>'),
        ("a.md", "!!! note\n    ONE\n\n::: pkg.mod\n    options:\n      show_source: false\n"),
        ("a.md", "```{figure} a.png\n---\nname: my-fig\n---\nONE\n```\n\n```{tab} TWO\n```"),
        ("a.md", "[ONE][pkg.foo] AND [pkg.bar][] AND [@doe99; see p. 3] {A *BIG* DOG}"),
        ("a.md", "> [!tip] ONE TWO\n> THREE\n\n{% capture a %}active{% endcapture %}"),
        ("a.md", '{{< figure src="a.png" caption="ONE" >}}\n\nTWO {{< x title="THREE" >}} FOUR'),
        ("a.mdx", 'export * from "./x"\n\n## ONE \\{#my-id}\n\n<img src={a} alt="TWO" />'),
        ("a.html", "<label>NAME<span class=req>*</span></label><p>UP 50<b>%</b> TODAY"),
        ("a.html", "<p>WRITE &#123;&#123; name &#125;&#125; TO me&#64;example.org</p>"),
        ("a.html", '<input type="submit" name="do" value="save"><p>ONE</p>\n<pre>a\r\nb</pre>\r\n'),
        ("a.html", '<!-- <meta charset="latin1"> --><meta charset="utf-8"><pre>größe</pre>ONE'),
        ("a.srt", "1\n00:00:03, 000 --> 00:00:04, 000\n10:30 -> 11:00 IS LUNCH."),
    ],
)
def test_only_the_words_in_capitals_are_translated(tmp_path, name, text):
    assert rewritten(tmp_path / name, text.lower(), str.upper) == text


@pytest.mark.parametrize(
    "text", ["<div>Run <code>ls now.<p>The dog.</div>", "<script>a;<p>The dog."]
)
def test_text_lost_to_an_unclosed_element_is_flagged(tmp_path, text):
    (tmp_path / "a.html").write_text(text)
    assert "never closed" in read_document(tmp_path / "a.html").faults[0].describe()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "| a |\n|-|\n| the switch |", "THE Ein\\|Aus |"),
        ("a.po", '#, c-format\nmsgid "a discount on %s"\nmsgstr ""', '"A 100%% Rabatt ON %s"'),
        ("a.md", "---\ntitle: my heading\n---\n", 'title: "MY a: b"'),
    ],
)
def test_a_term_is_escaped_as_its_place_needs(tmp_path, name, text, expected):
    glossary = {"switch": "Ein|Aus", "discount": "100% Rabatt", "heading": "a: b"}
    assert expected in rewritten(tmp_path / name, text, str.upper, glossary=glossary)


@pytest.mark.parametrize(("flag", "expected"), [("c-format", "5 %%ige"), ("no-c-format", "5 %ige")])
def test_the_flag_decides_whether_a_percent_sign_is_syntax(tmp_path, flag, expected):
    entry = f'#, {flag}\nmsgid "A strong solution"\nmsgstr ""'
    assert expected in rewritten(tmp_path / "a.po", entry, lambda _: "Eine 5 %ige Lösung")


def test_a_page_for_a_script_that_runs_leftwards_is_turned_round(tmp_path):
    page = '<html lang="en"><meta charset="utf-8"><p>one'
    assert '<html lang="ar" dir="rtl">' in rewritten(tmp_path / "a.html", page, to="ar")


def test_names_are_not_taken_for_access_keys(tmp_path):
    labels = {"_Open": "Open", "Close the win_dow": "Close the window", "AT&T shop": "AT&T shop"}
    labels |= {"Set max_age to zero": "Set ⟦0⟧ to zero", "Invalid api_key": "Invalid ⟦0⟧"}
    (tmp_path / "a.po").write_text("".join(f'msgid "{each}"\nmsgstr ""\n' for each in labels))
    translator = scripted(str.upper)  # a copy would be asked for again
    translator.translate_marked(read_document(tmp_path / "a.po").texts)
    assert translator.shown == [*labels.values()]


def test_a_copy_that_memoq_has_not_begun_is_translated(tmp_path):
    unit = '<trans-unit mq:status="NotStarted"><source>go</source><target>go</target></trans-unit>'
    text = f'<xliff version="1.2" xmlns:mq="MQXliff"><file><body>{unit}</body></file></xliff>'
    assert ">GO</target>" in rewritten(tmp_path / "a.mqxliff", text, str.upper)
