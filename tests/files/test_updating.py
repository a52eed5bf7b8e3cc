"""`--update`, and what happens to an existing catalogue without it."""

import json
import os
import re
import shutil
import subprocess

import polib
import pytest
import yaml
from lxml import etree
from scripted import scripted
from support import FIXTURES, cli, contents, visible_contents, write

import nmt

CATALOGUES = [
    *sorted((FIXTURES / "apps").iterdir()),
    *(FIXTURES / "documents" / name for name in ("app.pot", "app.xlf", "app2.xliff")),
]


def update(folder, name, source, output, model=str.upper, to="de"):
    """Return the updated output, which a second update must leave as it is."""
    paths = write(folder / "in" / name, []), write(folder / "out" / name, [])
    for path, text in zip(paths, (source, output), strict=True):
        path.write_bytes(text.encode())
    scripted(model, to=to).translate_file(*paths, update=True)
    once, again = contents(folder), scripted(to=to)
    assert again.translate_file(*paths, update=True).unchanged == [str(paths[0])]
    assert (contents(folder), again.shown) == (once, [])
    return paths[1].read_bytes().decode()


@pytest.mark.parametrize("path", CATALOGUES, ids=lambda path: path.name)
@pytest.mark.parametrize("to", ["de", "ru"])
def test_an_output_that_lacks_nothing_is_not_touched(tmp_path, path, to):
    source = re.sub(r'(target-language|trgLang)="de[^"]*"', rf'\1="{to}"', path.read_text())
    write(tmp_path / path.name, [source])
    scripted(str.upper, to=to).translate_file(tmp_path / path.name, tmp_path / "first")
    first = (tmp_path / "first").read_text()
    assert update(tmp_path, path.name, source, first, str.lower, to) == first


@pytest.mark.parametrize("name", ["en.yml", "Localizable.strings", "strings.xml", "en.json"])
def test_any_one_missing_line_is_put_back_where_it_was(tmp_path, name):
    source = (FIXTURES / "apps" / name).read_text()
    lines = update(tmp_path, name, source, "").splitlines(keepends=True)
    whole = r'\s*(<string name="(?!brand|title)|<item q|"(?!title)\w+"(: "| = )|(quoted|one|zero):)'
    removable = [at for at, line in enumerate(lines[:-2]) if re.match(whole, line)]
    for at in removable or [len(lines) - 1]:
        assert update(tmp_path, name, source, "".join(lines[:at] + lines[at + 1 :])) == "".join(
            lines
        )


def test_a_persons_layout_comments_and_old_messages_stay(tmp_path):
    source = "en:\n  first: Go on\n  a: One\n  # New here\n  b:\n    c: |\n      Two\n  d: Three\n"
    output = "# Ours\r\nde-AT:\r\n    old: Alt\r\n    d: ''\r\n    a: Eins  # checked\r\n"
    assert update(tmp_path, "a.yml", source, output).split("\r\n") == [
        *("# Ours", "de-AT:", "    first: GO ON", "    old: Alt", "    d: THREE"),
        *("    a: Eins  # checked", "    # New here", "    b:", "      c: |", "        TWO", ""),
    ]


@pytest.mark.parametrize("output", ["{}", '{"a": {}}', '{"a": {"b": ""}}', '{"a": null}', " \n"])
def test_what_is_empty_is_filled(tmp_path, output):
    assert json.loads(update(tmp_path, "a.json", '{"a": {"b": "go on"}}', output)) == {
        "a": {"b": "GO ON"}
    }


def test_a_missing_plural_form_is_added_and_an_untranslatable_string_is_not(tmp_path):
    plural = '<plurals name="dogs">\n<item quantity="one">%d пёс</item>\n</plurals>'
    output = f"<resources>\n{plural}\n</resources>"
    source = (FIXTURES / "apps" / "strings.xml").read_text()
    root = etree.fromstring(update(tmp_path, "strings.xml", source, output, to="ru").encode())
    assert root.xpath("//@quantity") == ["one", "few", "many", "other"]
    assert (root.findtext("plurals/item"), root.xpath("//*[@name='brand']")) == ("%d пёс", [])


def test_a_translation_with_other_placeholders_is_kept_with_a_warning(tmp_path, caplog):
    assert update(tmp_path, "a.properties", "a=Hi {0}\n", "a=Hallo\n") == "a=Hallo\n"
    assert (
        'a.properties, line 1: kept, but it may be stale: "Hallo" has other placeholders'
        in caplog.text
    )


PO_HEADER = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'


def test_gettext_gains_new_messages_and_revives_obsolete_ones(tmp_path):
    source = "".join(
        f'#: a.c\nmsgid "{m}"\nmsgstr ""\n\n' for m in ("new", "kept", "back", "a cat")
    )
    output = PO_HEADER + (
        '# Checked\nmsgid "kept"\nmsgstr "bleibt"\n\n'
        '#, fuzzy\n#| msgid "a dog"\nmsgid "a cat"\nmsgstr "ein Hund"\n\n'
        '#~ msgid "back"\n#~ msgstr "zurück"\n'
    )
    result = update(tmp_path, "de.po", PO_HEADER + source, output)
    entries = {e.msgid: (e.msgstr, e.fuzzy, e.tcomment) for e in polib.pofile(result)}
    assert entries == {
        "new": ("NEW", True, ""),
        "kept": ("bleibt", False, "Checked"),
        "a cat": ("A CAT", True, '40% match: "a dog" = "ein Hund"'),
        "back": ("zurück", False, ""),
    }
    assert (tmp_path / "out" / "de.po.~1~").read_text() == output
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "-o", os.devnull, tmp_path / "out" / "de.po"], check=True)


def xliff(*units):
    body = "".join(
        f'<trans-unit id="{n}"><source>{s}</source>{t and f"<target>{t}</target>"}</trans-unit>\n'
        for n, s, t in units
    )
    return f'<xliff version="1.2"><file target-language="de"><body>\n{body}</body></file></xliff>'


def test_xliff_follows_a_renumbered_unit_and_offers_the_translation_of_a_changed_one(tmp_path):
    source = xliff((1, "new one", ""), (2, "the dog", ""), (3, "red gates", ""))
    output = xliff((1, "the dog", "der Hund"), (3, "red gate", "rotes Tor"))
    root = etree.fromstring(update(tmp_path, "a.xlf", source, output))
    assert root.xpath("//trans-unit/target/text()") == ["NEW ONE", "der Hund", "RED GATES"]
    assert root.xpath("//*[@id='3']/alt-trans/target/text()") == ["rotes Tor"]


def test_xcode_translates_a_changed_source_again(tmp_path):
    source = (FIXTURES / "apps" / "Localizable.xcstrings").read_text()
    first = update(tmp_path, "a.xcstrings", source, "").replace("OPEN THE GATE", "Tor auf")
    second = update(tmp_path, "a.xcstrings", source.replace("Hello", "Goodbye"), first)
    assert second == first.replace("Hello", "Goodbye").replace("HELLO", "GOODBYE")


def test_qt_gains_a_context_and_revives_a_message(tmp_path):
    output = (FIXTURES / "apps" / "app.ts").read_text()
    added = "<context><name>New</name><message><source>go on</source></message></context>\n</TS>"
    source = output.replace(' type="vanished">Fort', ">").replace("</TS>", added)
    root = etree.fromstring(update(tmp_path, "a.ts", source, output).encode())
    assert root.xpath("//translation[not(*)]/text()")[1:] == ["%1 zumachen", "Fort", "GO ON"]
    assert not root.xpath("//*[@type='vanished']")


def test_a_catalogue_of_both_languages_is_updated_in_place(tiny, tmp_path):
    path = write(tmp_path / "de.po", [PO_HEADER + 'msgid "red dog"\nmsgstr ""'])
    assert cli("translate", "-m", tiny, path, "--update").exit_code == 0
    assert polib.pofile(str(path))[0].msgstr
    assert {*tmp_path.iterdir()} == {path, tmp_path / ".de.po.nmt"}


@pytest.mark.parametrize(
    ("name", "source", "output", "message"),
    [
        ("a.json", '{"a": "go on"}', '{"a": ', "out.*line 2"),
        ("a.yml", "en:\n  a: go on", "fr:\n  b: oui", "meant for fr"),
        ("a.json", '{"a": "go on"}', None, "destroy the input"),
        ("a.pot", 'msgid "go on"\nmsgstr ""', None, "destroy the input"),
    ],
)
def test_an_output_that_cannot_be_updated_is_left_alone(tmp_path, name, source, output, message):
    path = write(tmp_path / name, [source])
    target = write(tmp_path / f"out-{name}", [output]) if output else path
    before = contents(tmp_path)
    with pytest.raises(nmt.NmtError, match=message):
        scripted(str.upper).translate_file(path, target, update=True)
    assert contents(tmp_path) == before


def test_in_a_folder_a_page_that_is_there_is_kept(tmp_path, caplog):
    for name in "a.md", "b.md":
        write(tmp_path / "in" / name, ["go on"])
    write(tmp_path / "out" / "a.md", ["weiter", "", "und mehr"])
    scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out", update=True)
    assert sorted(visible_contents(tmp_path / "out").values()) == [
        b"GO ON\n",
        b"weiter\n\nund mehr\n",
    ]
    assert "a.md: kept, since it has no record" in caplog.text


def test_without_update_a_catalogue_with_its_own_translations_is_copied_first(tmp_path, caplog):
    source, target = write(tmp_path / "en.yml", ["a: go on"]), tmp_path / "de.yml"
    translator = scripted(str.upper)
    assert [translator.translate_file(source, target).backups for _ in range(2)] == [[], []]
    for number, text in enumerate(["a: weiter", "not: [yaml"], 1):
        write(target, [text])
        assert translator.translate_file(source, target).backups == [f"{target}.~{number}~"]
        assert (tmp_path / f"de.yml.~{number}~").read_text() == f"{text}\n"
    assert yaml.safe_load(target.read_text()) == {"a": "GO ON"}
    assert "is kept as" in caplog.text


def xcode(**localisations):
    strings = {"go on": {"localizations": localisations}}
    return json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2)


def unit(text):
    return {"stringUnit": {"state": "translated", "value": text}}


def localisations_of(text):
    return json.loads(text)["strings"]["go on"]["localizations"]


def test_xcodes_sets_of_phrases_are_kept_and_written_as_sets(tmp_path):
    phrases = {"stringSet": {"state": "translated", "values": ["go on", "keep going"]}}
    source = xcode(en=phrases, de={"stringSet": {"state": "translated", "values": ["los", "auf"]}})
    assert update(tmp_path, "a.xcstrings", source, source) == source
    french = localisations_of(update(tmp_path, "a.xcstrings", source, source, to="fr"))["fr"]
    assert french == {"stringSet": {"state": "needs_review", "values": ["GO ON", "KEEP GOING"]}}


def test_a_plural_that_is_half_done_is_finished_in_xcode_and_qt(tmp_path):
    english = {"variations": {"plural": {"one": unit("%d dog"), "other": unit("%d dogs")}}}
    source = xcode(en=english, de={"variations": {"plural": {"one": unit("%d Köter")}}})
    forms = localisations_of(update(tmp_path, "a.xcstrings", source, source))["de"]["variations"]
    assert forms["plural"]["one"] == unit("%d Köter")
    assert forms["plural"]["other"]["stringUnit"]["value"] == "%d DOGS"
    source = (
        '<TS language="de"><context><message numerus="yes"><source>%n dogs</source><translation>'
        "<numerusform>%n Köter</numerusform><numerusform/></translation></message></context></TS>"
    )
    root = etree.fromstring(update(tmp_path, "a.ts", source, source))
    assert root.xpath("//numerusform/text()") == ["%n Köter", "%n DOGS"]


def test_qt_takes_no_translation_from_an_english_template_and_obeys_a_comment(tmp_path):
    messages = (
        "<message><source>go on</source><translation>go on</translation></message>"
        "<message><source>red gate</source><extracomment>Do not translate</extracomment></message>"
    )
    source = f'<TS language="en"><context><name>A</name>{messages}</context></TS>'
    root = etree.fromstring(update(tmp_path, "a.ts", source, '<TS language="de"></TS>'))
    assert root.xpath("//translation/text()") == ["GO ON"]


def test_whatever_replaces_a_persons_work_copies_it_first(tmp_path):
    translator, out = scripted(str.upper), tmp_path / "out"
    theirs = {"a.stringsdict": "<plist/>", "b.xcstrings": xcode(fr=unit("allez"))}
    for name, text in theirs.items():
        write(out / name, [text])
        write(tmp_path / "in" / name, [xcode() if "xc" in name else "<plist>in English</plist>"])
    assert len(translator.translate_file(tmp_path / "in", out).backups) == 2
    theirs["de.json"] = '{\n"a": "weiter"\n}'
    source, target = write(tmp_path / "en.json", ['{"a": "go on"}']), out / "de.json"
    translator.translate_file(source, write(target, [theirs["de.json"]]), as_json=True)
    assert {name: (out / f"{name}.~1~").read_text().strip() for name in theirs} == theirs


def test_an_android_folder_gets_only_strings_and_none_twice(tmp_path):
    def resources(path, body):
        return write(tmp_path / path, [f"<resources>\n{body}\n</resources>"])

    first, second = '<string name="a">go on</string>', '<item type="string" name="b">sit</item>'
    resources("values/strings.xml", f'{first}\n{second}\n<string name="c">stop it</string>')
    resources("values/dimens.xml", '<dimen name="gap">8dp</dimen>')
    resources("values-de/extra.xml", '<string name="c">halt</string>')
    output = resources("values-de/strings.xml", first.replace("go on", "weiter"))
    scripted(str.upper).translate_file(tmp_path / "values", output.parent, update=True)
    assert etree.parse(output).xpath("/*/*/text()") == ["weiter", "SIT"]
    assert not (output.parent / "dimens.xml").exists()


def test_yamls_inherited_keys_count_and_an_alias_is_never_left_dangling(tmp_path):
    output = "base: &b\n  save: Sichern\nform:\n  <<: *b\n"
    assert update(tmp_path, "a.yml", "base:\n  save: Go\nform:\n  save: Go\n", output) == output
    with pytest.raises(nmt.NmtError, match="Lay the two out alike"):
        update(tmp_path, "a.yml", output, "base:\n  save: Sichern\n")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('"a": " " // Anna', '"a": " ", // Anna\n"b": "TWO",\n"c": "SIX"'),
        ('"a": "x", // Anna\n"c": "y"', '"a": "x", // Anna\n"b": "TWO",\n"c": "y"'),
        ('"a": "x",\n"@a": {},\n"c": "y"', '"a": "x",\n"@a": {},\n"b": "TWO",\n"c": "y"'),
    ],
)
def test_in_json_a_message_keeps_its_comment_and_its_description_beside_it(
    tmp_path, output, expected
):
    source = '{\n"a": "one",\n"@a": {},\n"b": "two",\n"c": "six"\n}'
    assert update(tmp_path, "a.json", source, f"{{\n{output}\n}}") == f"{{\n{expected}\n}}"


def test_a_bundle_in_latin_1_is_updated_and_stays_readable_as_that(tmp_path):
    source, target = tmp_path / "m.properties", tmp_path / "m_de.properties"
    source.write_text("a=one\nb=the café\n", "latin-1")
    target.write_text("a=fünf\n", "latin-1")
    for _ in range(2):
        scripted(str.upper).translate_file(source, target, update=True, encoding="latin1")
        assert target.read_bytes() == b"a=f\\u00fcnf\nb=THE CAF\\u00c9\n"


def test_the_outputs_name_gives_its_region_and_rules_out_another_language(tmp_path):
    source = write(tmp_path / "app_en.arb", ['{"@@locale": "en", "a": "go on"}'])
    scripted(str.upper).translate_file(source, tmp_path / "app_de_CH.arb")
    assert json.loads((tmp_path / "app_de_CH.arb").read_text())["@@locale"] == "de_CH"
    with pytest.raises(nmt.NmtError, match="named for fr"):
        scripted().translate_file(source, write(tmp_path / "app_fr.arb", ["{}"]), update=True)


def test_an_update_cannot_overwrite_the_glossary_and_its_advice_keeps_every_option(tmp_path):
    source = write(tmp_path / "en.json", ['{"a": "go on"}'])
    terms = write(tmp_path / "terms.csv", ["en,de", "gate,Tor"])
    result = cli("translate", source, "-o", terms, "--update", "--glossary", terms)
    assert "destroy the input" in result.stderr
    result = cli("translate", "--to=fr", "--update", source, "-o", "fr.json", "--keep", "A B")
    assert f"nmt translate {source} -o fr.json --keep 'A B' --update -m " in result.stderr
