import lxml.html
import pytest
from scripted import backwards, rewritten
from support import FIXTURES

PAGE = (FIXTURES / "documents" / "page.html").read_text("utf-8")


def test_only_text_and_descriptions_change(tmp_path):
    expected = PAGE.replace("red\n   gate", "red gate")
    for text in (
        *(
            ">The garden<",
            ">Home<",
            ">Garden<",
            "She opened the ",
            "red gate",
            "I see",
            "a black cat",
        ),
        *(
            " in the ",
            "'The garden'",
            ">garden<",
            "Good morning",
            "Tom",
            "Mary like",
            " and ",
            "Good night",
        ),
    ):
        expected = expected.replace(text, text.upper())
    assert rewritten(tmp_path / "a.html", PAGE, str.upper) == expected


def structure(text):
    tree = lxml.html.fromstring(text)
    return sorted(
        ([str(a.tag) for a in e.iterancestors()], str(e.tag), sorted(e.attrib)) for e in tree.iter()
    )


@pytest.mark.parametrize(
    "model", [backwards, lambda _: "a <script>b</script> <!-- \" onload='c' & <d", lambda _: "x"]
)
def test_the_model_cannot_change_the_structure(tmp_path, model):
    page = PAGE.replace("Good night", "1 &lt; 2 &gt; &lt;i&gt; night")
    assert structure(rewritten(tmp_path / "a.html", page, model)) == structure(page)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>hi {{ a < b }} you", "<p>HI {{ a < b }} YOU"),
        ("{% if a > b %}yes{% else %}no{% endif %}", "{% if a > b %}YES{% else %}NO{% endif %}"),
        (
            '<a href="<?= $a->b ?>">go <?php f("x") ?></a>',
            '<a href="<?= $a->b ?>">GO <?php f("x") ?></a>',
        ),
        ("{% if a<b %}<p>yes</p>", "{% if a<b %}<p>YES</p>"),
        ('<img alt="{% t "a" %} cat">', '<img alt="{% t "a" %} CAT">'),
        ('<script>"<%"</script>a&nbsp;b', '<script>"<%"</script>A B'),
        ("<img alt=cat>", '<img alt="CAT">'),
        ("<li class=notranslate>one<li>two", "<li class=notranslate>one<li>TWO"),
        ("<p>one</i> two &copy", "<p>ONE</i> TWO ©"),
        ("<p>one<!-- two", "<p>ONE<!-- two"),
    ],
)
def test_html_as_people_write_it(tmp_path, text, expected):
    assert rewritten(tmp_path / "a.html", text, str.upper) == expected


@pytest.mark.parametrize(
    "code",
    [
        "{#\n  Takes a <b>user</b> and {a: list}.\n\n  Shown once.\n#}",
        '{% from "forms.html" import field,\n   button if a < b %}',
        '{% set sizes = {"small": "tiny one"} %}',
        "{{!-- a note with {{name}} and <i>more</i> --}}",
    ],
)
def test_a_templates_comments_and_statements_keep_their_bytes(tmp_path, code):
    page = f"{code}\n<p>go home</p><p>{code}come back</p>"
    expected = page.replace("go home", "GO HOME").replace("come back", "COME BACK")
    assert rewritten(tmp_path / "a.html", page, str.upper) == expected
