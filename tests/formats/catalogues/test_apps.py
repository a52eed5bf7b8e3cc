"""An app's strings, as other people's parsers read them."""

import json
import re
import shutil
import subprocess

import javaproperties
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from scripted import rewritten, scripted
from support import FIXTURES, read_document, write

APPS = {path.name: path.read_text("utf-8") for path in sorted((FIXTURES / "apps").iterdir())}
LRELEASE = shutil.which("lrelease", path="/usr/lib/qt6/bin") or shutil.which("lrelease")


def upper(tmp_path, name, to="de"):
    return rewritten(tmp_path / name, APPS[name], str.upper, to=to)


def changed_lines(tmp_path, name):
    pairs = zip(APPS[name].split("\n"), upper(tmp_path, name).split("\n"), strict=True)
    return [new.strip() for old, new in pairs if old != new]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "en.json",
            [
                r'"title": "THE \"RED\" GATE",',
                '"open": "OPEN <b>THE GATE</b>",',
                '"items": ["FIRST DOOR", "SECOND DOOR"],',
                '"dogs_one": "{{count}} DOG",',
                '"dogs_other": "{{count}} DOGS",',
                '"gender_other": "SOMETHING ELSE",',
                '"inbox": "{n, plural, one {ONE LETTER} other {# LETTERS}}",',
                r'"two_lines": "GOOD MORNING.\nSIT DOWN.",',
            ],
        ),
        (
            "app_en.arb",
            [
                '"@@locale": "de",',
                '"hello": "HELLO {name}",',
                '"cats": "{count, plural, =0{NO CATS} one{{count} CAT} other{{count} CATS}}"',
            ],
        ),
        (
            "messages.json",
            [
                '"message": "HELLO $USER$, YOU HAVE $1 KEYS",',
                '"close": {"message": "CLOSE THE DOOR"}',
            ],
        ),
        (
            "strings.xml",
            [
                r"""<string name="title">IT\'S THE \"RED\" GATE &amp; MORE</string>""",
                '<string name="styled">OPEN <b>THE GATE</b> FOR '
                '<xliff:g id="who">%1$s</xliff:g>.</string>',
                '<string name="html"><![CDATA[READ <a href="https://example.org">THE RULES</a>.]]>'
                "</string>",
                """<string name="quoted">"  IT'S WIDE  "</string>""",
                r'<string name="lines">GOOD MORNING.\nSIT DOWN.</string>',
                '<item quantity="one">%d DOG</item>',
                '<item quantity="other">%d DOGS</item>',
                "<item>FIRST DOOR</item>",
                "<item>SECOND DOOR</item>",
            ],
        ),
        (
            "Localizable.strings",
            [
                r'"title" = "THE \"RED\" GATE";',
                'greeting = "HELLO %@, YOU HAVE %lld KEYS"; // after',
                r'"two" = "GOOD MORNING.\nSIT DOWN.";',
            ],
        ),
    ],
)
def test_only_the_words_change(tmp_path, name, expected):
    assert changed_lines(tmp_path, name) == expected


def test_rails_keeps_its_comments_anchors_and_styles(tmp_path):
    output = upper(tmp_path, "en.yml")
    assert yaml.safe_load(output) == {
        "de": {
            "title": "THE RED GATE",
            "quoted": "IT'S OPEN",
            "double": "HELLO %{name}",
            "base": {"ok": "ALL IS WELL"},
            "again": {"ok": "ALL IS WELL"},
            "brand": "Red Gate",
            "enabled": False,
            "order": [":year", "NEXT DAY"],
            "flow": {"a": "LEFT SIDE", "b": "RIGHT SIDE"},
            "dogs": {"zero": "NO DOGS", "one": "ONE DOG", "other": "%{count} DOGS"},
            "letter": "DEAR FRIEND.\nCOME HOME.\n",
            "folded": "THE OLD MAN OPENED THE DOOR.\nHE LEFT.",
        }
    }
    for kept in "# The garden's", "GATE  # short", "'IT''S OPEN'", "*base", "|\n", ">-\n":
        assert kept in output


def test_norwegian_is_not_false(tmp_path):
    output = rewritten(tmp_path / "en.yml", "en:\n  a: Nope\n", lambda _: "no", to="no")
    assert yaml.safe_load(output) == {"no": {"a": "no"}}


def test_java_gets_escapes_unless_the_file_has_utf_8(tmp_path):
    output = upper(tmp_path, "messages.properties")
    assert output.isascii()
    assert javaproperties.loads(output) == {
        "title": "THE RED GATE",
        "greeting": "IT''S {0}",
        "long.one": "THE OLD MAN OPENED THE CAFÉ.",
        "key with spaces": "NEXT: THE DOOR",
    }
    assert rewritten(tmp_path / "a.properties", "a=the café\n", str.upper) == "a=THE CAFÉ\n"


def test_xcode_gets_one_more_language_in_its_own_layout(tmp_path):
    output = upper(tmp_path, "Localizable.xcstrings")
    found = json.loads(output)
    assert output == json.dumps(found, indent=2, separators=(",", " : "), sort_keys=True) + "\n"
    german = {k: s.get("localizations", {}).pop("de", None) for k, s in found["strings"].items()}
    assert german["Open the gate"] == {
        "stringUnit": {"state": "needs_review", "value": "OPEN THE GATE"}
    }
    assert german["title"]["stringUnit"]["value"] == "HELLO %@"
    assert german["Close"]["stringUnit"] == {"state": "translated", "value": "Zumachen"}
    assert german["Red Gate"] is None


FORMS = {
    "en.json": lambda text: [key[5:] for key in json.loads(text) if key.startswith("dogs_")],
    "app_en.arb": lambda text: re.findall(r" ([a-z]+)\{", json.loads(text)["cats"]),
    "en.yml": lambda text: [*yaml.safe_load(text).popitem()[1]["dogs"]][1:],
    "strings.xml": lambda text: etree.fromstring(text.encode()).xpath("//@quantity"),
    "Localizable.xcstrings": lambda text: re.findall(r'"(one|few|many|other)"', text)[2:],
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(("to", "forms"), [("ru", "one few many other"), ("ja", "other")])
def test_the_target_gets_its_own_plural_forms(tmp_path, name, to, forms):
    assert sorted(FORMS[name](upper(tmp_path, name, to))) == sorted(forms.split())


def test_each_plural_form_is_translated_with_a_number_that_takes_it(tmp_path):
    russian = {"2 dogs": "2 собаки", "5 dogs": "5 собак", "1 dogs": "1 собака"}
    text = "en:\n  dogs:\n    one: One dog\n    other: '%{count} dogs'\n"
    output = rewritten(tmp_path / "en.yml", text, lambda shown: russian.get(shown, shown), to="ru")
    forms = yaml.safe_load(output)["ru"]["dogs"]
    # The first form is also for 21, so it needs the count.
    assert list(forms.values())[:3] == ["%{count} собака", "%{count} собаки", "%{count} собак"]


def test_a_count_that_the_model_spells_out_is_hidden_from_it(tmp_path):
    def model(text):
        return text.replace("2 dogs", "две собаки").replace("dogs", "псы")

    text = '{"a_one": "{{count}} dog", "a_other": "{{count}} dogs"}'
    assert (
        json.loads(rewritten(tmp_path / "a.json", text, model, to="ru"))["a_few"] == "{{count}} псы"
    )


def accepted(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def quoting(text):
    return f"""@{text} l'eau "ja" <3 & ]]> \\"""


@pytest.mark.skipif(not shutil.which("aapt2"), reason="needs aapt")
def test_aapt_reads_what_the_model_wrote(tmp_path):
    path = write(tmp_path / "values-ru" / "strings.xml", [])
    path.write_text(rewritten(path, APPS["strings.xml"], quoting, to="ru"))
    accepted("aapt2", "compile", path, "-o", tmp_path)
    compiled = next(tmp_path.glob("*.flat")).read_bytes()
    assert quoting("""It's the "red" gate & more""").encode() in compiled


@pytest.mark.skipif(not LRELEASE, reason="needs Qt's lrelease")
@pytest.mark.parametrize("to", ["de", "ru", "ar", "ja", "tr", "cy"])
def test_lrelease_finds_as_many_forms_as_it_wants(tmp_path, to):
    path = tmp_path / "app.ts"
    path.write_text(output := rewritten(path, APPS["app.ts"], quoting, to=to))
    report = accepted(LRELEASE, path)
    assert "(1 finished and 2 unfinished)" in report
    assert "plural" not in report
    accepted(LRELEASE.replace("lrelease", "lconvert"), path.with_suffix(".qm"), "-o", path)
    assert path.read_text().count("<numerusform") == output.count("<numerusform")
    assert "%1 zumachen" in output


def outline(value):
    if isinstance(value, dict):
        return {key: outline(inner) for key, inner in value.items()}
    return list(map(outline, value)) if isinstance(value, list) else type(value)


def elements(text):
    return [(e.tag, dict(e.attrib)) for e in etree.fromstring(text.encode()).iter() if e.attrib]


STRUCTURE = {
    **dict.fromkeys(
        ("en.json", "app_en.arb", "messages.json", "Localizable.xcstrings"),
        lambda text: outline(json.loads(text)),
    ),
    "en.yml": lambda text: outline(yaml.safe_load(text)),
    "messages.properties": lambda text: outline(javaproperties.loads(text)),
    "Localizable.strings": lambda text: re.sub(r'= "(?:[^"\\]|\\.)*";', "", text),
    **dict.fromkeys(("strings.xml", "app.ts"), elements),
}
SIGNS = [*"<>&\"'{}[]#%\\$:;=!-@?,|*", "]]>", "%s", "{x}", "\\n", "\\u12", "猫", "😀", "- ", ": "]


@pytest.mark.parametrize("name", APPS)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(SIGNS), min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_a_hostile_model_changes_the_text_and_never_the_structure(tmp_path, name, signs, rng):
    def model(text):
        words = [*text.split(), "ZEBRA", *signs]
        rng.shuffle(words)
        return " ".join(words)

    output, plain = (rewritten(tmp_path / name, APPS[name], each) for each in (model, str))
    assert STRUCTURE[name](output) == STRUCTURE[name](plain)
    assert "ZEBRA" in output.replace("&amp;", "") or {*signs} & {*"<{"}


@pytest.mark.parametrize("name", APPS)
def test_a_file_as_windows_saves_it_gives_the_same(tmp_path, name):
    saved = APPS[name].replace("\n", "\r\n").encode("utf-16")
    output = rewritten(tmp_path / name, saved, str.upper, to="ru").lstrip("\ufeff")
    assert output == upper(tmp_path, name, "ru").replace("\n", "\r\n")


def test_a_warning_names_the_line_in_the_output_to_which_forms_were_added(tmp_path):
    document = read_document(write(tmp_path / "en.json", [APPS["en.json"]]), "en", "ar")
    written = document.write(document.texts)
    line = written.content.decode().split("two_lines")[0].count("\n") + 1
    assert written.places[-1] == f"line {line}"


def test_in_a_folder_only_files_of_messages_are_translated(tmp_path):
    prose = '{"a": "Open the gate", "b": "Close", "c": "Sit down."}'
    messages = {"locales/en.json": '{"a": "open"}', "texts.json": prose, "x.yml": "en:\n  a: Go on"}
    others = {
        "package.json": prose,
        "locales/fr.json": prose,
        "data.json": f"[{prose}, {prose}]",
        "ci.yml": "name: Run the tests\non: push\njobs:\n  a:\n    image: python",
        "db.properties": "url=jdbc:x\nuser=admin\npool=5",
        "main.ts": "export const a = 'Open the gate';",
        "values/colors.xml": '<resources><color name="a">#fff</color></resources>',
        "layout.xml": '<Button text="Open the gate"/>',
    }
    for name, text in (messages | others).items():
        write(tmp_path / "in" / name, [text])
    report = scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out")
    assert sorted(report.translated) == sorted(str(tmp_path / "in" / name) for name in messages)
    for name, text in others.items():
        assert (tmp_path / "out" / name).read_text() == f"{text}\n"


def test_one_odd_entry_does_not_get_chromes_descriptions_translated(tmp_path):
    entries = {f"key{n}": {"message": "Open", "description": "A button"} for n in range(5)}
    entries["odd"] = {"message": "Close", "description": "A link", "hint": "Shut it"}
    output = json.loads(rewritten(tmp_path / "messages.json", json.dumps(entries), str.upper))
    assert output["key0"] == {"message": "OPEN", "description": "A button"}
    assert output["odd"] == {"message": "CLOSE", "description": "A link", "hint": "SHUT IT"}


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.json", '{"a": "keep it", // do not translate\n"b": "go on"}'),
        ("a.json", '{"s_one": "go on", "s_two": "go on", "s_other": "go on"}'),
        ("a.json", '{"hr": {"a": "go on"}}'),
        ("a.yml", "date:\n  order: [year, month]\nround_mode: default\na: go on\n"),
        ("a.strings", '"a" = "go on ^[%lld go on](inflect: true)";'),
    ],
)
def test_what_only_looks_like_a_message_a_plural_or_a_language_stays(tmp_path, name, template):
    assert rewritten(tmp_path / name, template, str.upper) == template.replace("go on", "GO ON")
