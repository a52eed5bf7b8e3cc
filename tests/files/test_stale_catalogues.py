"""Updates of the catalogues that hold both languages, where a format has a rule of its own."""

import json

import polib
import pytest
from lxml import etree
from scripted import scripted
from support import write

HEADER = r"""msgid ""
msgstr "Language: de\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=n!=1;\n"
"""


def update(source, output=None, model=str.upper, **options):
    return scripted(model, **options).translate_file(source, output or source, update=True)


def xcstrings(path, strings):
    return write(path, [json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2)])


def localised(**texts):
    units = {code: {"stringUnit": {"state": "translated", "value": t}} for code, t in texts.items()}
    return {"localizations": units}


def test_a_translation_of_a_string_that_xcode_is_not_to_translate_is_backed_up(tmp_path):
    source = xcstrings(tmp_path / "a.xcstrings", {"dog": {}})
    theirs = {"dog": {}, "x": {"shouldTranslate": False, **localised(fr="à moi")}}
    output = xcstrings(tmp_path / "b.xcstrings", theirs)
    assert scripted(str.upper).translate_file(source, output).backups


def test_so_is_another_language_of_a_string_whose_source_has_changed(tmp_path):
    source = xcstrings(tmp_path / "a.xcstrings", {"k": localised(en="delete")})
    output = xcstrings(tmp_path / "b.xcstrings", {"k": localised(en="keep", fr="garder")})
    assert update(source, output).backups


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (
            'msgid "dog"\nmsgid_plural "dogs"\nmsgstr[0] "a"\nmsgstr[1] "b"\nmsgstr[2] "c"',
            ["DOG", "DOGS"],
        ),
        ('msgid "translator-credits"\nmsgstr "Katze"', [""]),
    ],
)
def test_nothing_stays_of_an_outdated_gettext_entry(tmp_path, entry, expected):
    path = write(tmp_path / "de.po", [HEADER, '#, fuzzy\n#| msgid "cat"', entry])
    assert update(path).backups
    (found,) = polib.pofile(str(path))
    assert ([*found.msgstr_plural.values()] or [found.msgstr]) == expected
    assert update(path).unchanged


OLD, OUTDATED = "<oldsource>cat</oldsource>", '<translation type="unfinished">{}</translation>'


@pytest.mark.parametrize(
    ("message", "translation", "expected"),
    [
        (f">{OLD}<source>dog</source>", "Katze", ["DOG"]),
        (f"><source>dog</source>{OLD}<extracomment>Do not translate</extracomment>", "Katze", []),
        (
            f' numerus="yes"><source>%n dogs</source>{OLD}',
            "<numerusform>%n Katzen</numerusform>",
            ["%n DOGS"] * 2,
        ),
    ],
)
def test_nor_of_an_outdated_message_of_qts(tmp_path, message, translation, expected):
    body = f"<message{message}{OUTDATED.format(translation)}</message>"
    path = write(
        tmp_path / "de.ts", [f'<TS language="de"><context><name>A</name>{body}</context></TS>']
    )
    assert update(path).backups
    assert etree.parse(path).xpath("//translation//text()") == expected
    assert "oldsource" not in path.read_text()
    assert update(path).unchanged


class Symfony:
    """Each source is a key, and the English is in the template's target."""

    def __init__(self, folder):
        self.template, self.output = folder / "messages.en.xlf", folder / "messages.de.xlf"

    def update(self, english, **options):
        unit = f'<trans-unit id="a"><source>app.go</source><target>{english}</target></trans-unit>'
        file = f'<file source-language="en" target-language="en"><body>{unit}</body></file>'
        write(self.template, [f'<xliff version="1.2">{file}</xliff>'])
        self.report = update(self.template, self.output, **options)
        return etree.parse(self.output).xpath("string(//trans-unit/target)")

    def edit(self, old, new):
        self.output.write_text(self.output.read_text().replace(old, new))


def test_where_a_source_is_a_key_the_update_follows_the_templates_text(tmp_path):
    app = Symfony(tmp_path)
    assert app.update("keep the gate") == "KEEP THE GATE"
    assert (app.update("shut the gate"), app.report.backups) == ("SHUT THE GATE", [])
    assert app.update("shut the gate", glossary={"gate": "Tor"}) == "SHUT THE Tor"
    assert update(app.output).unchanged  # by itself, the output has only the key
    app.edit("SHUT THE Tor", "")
    assert app.update("shut 25 gates") == "SHUT 25 GATES"
    app.edit("SHUT 25 GATES", "25 Tore zu")
    assert (app.update("Shut 25 gates"), app.report.warnings) == ("25 Tore zu", 0)
    assert (app.update("open 25 gates"), len(app.report.backups)) == ("OPEN 25 GATES", 1)


@pytest.mark.parametrize(
    ("language", "branches", "lacking"),
    [
        ("ru", "one {# a} other {# b}", "(few, many)"),
        ("ru", "one {# a} few {# b} many {# c} other {# d}", ""),
        ("de", "=1 {# a} other {# b}", ""),
        ("fr", "one {# a} other {# b}", ""),
    ],
)
def test_a_kept_icu_plural_that_lacks_a_form_is_flagged(
    tmp_path, caplog, language, branches, lacking
):
    source = write(tmp_path / "en.json", ['{"a": "{n, plural, one {# file} other {# files}}"}'])
    output = write(tmp_path / "out.json", [f'{{"a": "{{n, plural, {branches}}}"}}'])
    report = update(source, output, to=language)
    assert (len(report.unchanged), report.warnings) == (1, bool(lacking))
    assert lacking in caplog.text


def test_a_text_that_has_become_a_reference_is_flagged(tmp_path):
    def strings(text):
        line = f'<resources><string name="a">{text}</string></resources>'
        return write(tmp_path / "a.xml", [line])

    update(strings("keep it"), tmp_path / "b.xml")
    assert update(strings("@string/delete"), tmp_path / "b.xml").warnings == 1


@pytest.mark.parametrize(
    ("name", "layout", "old", "new"),
    [
        ("a.md", "set {} now", "max_size", "maxsize"),
        ("a.md", "see [this]({}) now", "a_b.md", "ab.md"),
        ("a.json", '{{"a": "call {} now"}}', "`Open`", "`open`"),
    ],
)
def test_a_renamed_identifier_is_no_mere_change_of_case_or_access_key(
    tmp_path, name, layout, old, new
):
    source, output = write(tmp_path / name, [layout.format(old)]), tmp_path / f"de-{name}"
    update(source, output)
    output.write_text(output.read_text().replace("NOW", "jetzt"))
    assert update(write(source, [layout.format(new)]), output).backups
    assert old not in output.read_text()
