import lxml.html
import pytest
from markdown_it import MarkdownIt
from scripted import backwards, rewritten, scripted
from support import FIXTURES, read_document

PATH = FIXTURES / "documents" / "guide.md"
GUIDE = PATH.read_text("utf-8")


def structure(text):
    page = MarkdownIt().enable("table").render(text)
    return sorted(
        (
            [a.tag for a in e.iterancestors()],
            e.tag,
            e.get("href") or e.get("src") or "",
            e.text if e.tag == "code" else "",
        )
        for e in lxml.html.fromstring(page).iter()
    )


def test_the_model_sees_whole_sentences_and_no_syntax():
    translator = scripted()
    translator.translate_marked(read_document(PATH).texts)
    assert translator.shown[1:4] == [
        "The garden",
        "She opened the red gate and went into the garden, "
        "where the dog was sleeping under a tree.",
        "Read the book or run ⟦0⟧.",
    ]
    assert {"It is very old.", "A black cat", "Nobody knows why.", "Name"} <= {*translator.shown}


def test_code_and_targets_are_untouched(tmp_path):
    output = rewritten(tmp_path / "a.md", GUIDE, str.upper)
    for text in (
        *("---\ntitle: THE GARDEN\n---\n", "# THE GARDEN {#garden}", "> - [x] I LIKE", "\n>   "),
        *(
            '[THE BOOK](https://example.org/a_b "TITLE")',
            "[HOUSE][house]",
            "![A BLACK CAT](cat.png)",
        ),
        *(
            "| `a\\|b` | IT OPENS THE *DOOR*. |",
            '"The dog is sleeping."',
            "    Indented code stays.",
        ),
        *("MORNING.  \nGOOD", "<kbd>Enter</kbd>", ">THE DOOR IS OPEN.</p>", "[^age]: NOBODY"),
    ):
        assert text in output


@pytest.mark.parametrize(
    "model",
    [
        backwards,
        lambda _: "x",
        lambda text: f"1. # *a* _b_ | [c](d) <e> `f` {text}!",
        lambda text: "- a - b + c > d # e 1. f --- " * 4 + text,
        lambda text: "「门」" + "关了，".join(text.split()),
    ],
)
def test_the_model_cannot_change_the_structure(tmp_path, model):
    # CommonMark would take the front matter for a heading, and the footnote for a link's target.
    guide = GUIDE[GUIDE.index("# The") : GUIDE.index("[^age]:")]
    assert structure(rewritten(tmp_path / "a.md", guide, model)) == structure(guide)


@pytest.mark.parametrize(
    "text",
    [
        '!!! note "ONE"\n    TWO\n\n!!! warning\n\n    THREE\n',
        '=== "ONE"\n\n    TWO\n',
        "ONE\n: TWO\n",
        "{% highlight ruby %}\ndef a\n\nend\n{% endhighlight %}\n\nONE\n",
        '<div translate="no">\n\nkeep\n\n</div>\n\nONE\n',
        "ONE <code> TWO",
        "ONE[^1] TWO\n\n[^1]: THREE\n",
        "+++\na = 1\n+++\n\n:::tip\nONE\n:::\n",
    ],
)
def test_common_extensions_keep_their_syntax(tmp_path, text):
    assert rewritten(tmp_path / "a.md", text.lower(), str.upper) == text
