"""What each platform reads in a message, what is no message at all, and how a count is shown."""

import json
import shutil
import subprocess

import polib
import pytest
import yaml
from lxml import etree
from scripted import rewritten, scripted
from support import read_document

from nmt.errors import NmtError
from nmt.formats.core.machine_values import is_for_machines
from nmt.spans.icu import move_sentence_into_branches
from nmt.spans.protection import protect
from nmt.text.faults import FaultKind


def android(text):
    return f'<resources><string name="a">{text}</string></resources>'


def in_json(text):
    return json.dumps({"a": text}, ensure_ascii=False)


def xcode(localisation):
    strings = {"a": {"localizations": {"en": localisation}}}
    return json.dumps({"sourceLanguage": "en", "strings": strings})


def unit(text):
    return {"stringUnit": {"state": "translated", "value": text}}


def document_of(path, content, to="de"):
    path.write_text(content, "utf-8")
    return read_document(path, "en", to)


def shown(path, content, to="de"):
    """All that a model is asked."""
    translator = scripted(to=to)
    translator.translate_marked(document_of(path, content, to).texts)
    return translator.shown


def garbling(text):
    """A model that keeps nothing but words and stand-ins, and writes in capitals."""
    return "".join(c for c in text.upper() if c.isalnum() or c in " .⟦⟧")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.xml", android("You have %,d books."), "YOU HAVE %,d BOOKS."),
        ("a.xml", android("%1$s walked %2$,d steps"), "%1$s WALKED %2$,d STEPS"),
        ("a.xml", android("Pay %(,.2f by %2$tB or %&lt;tY"), "PAY %(,.2f BY %2$tB OR %&lt;tY"),
        ("a.xml", android("See <b>all %,d books</b>"), "SEE <b>ALL %,d BOOKS</b>"),
        ("a.xml", android("%,d at http://a.org/%s/x now"), "%,d AT http://a.org/%s/x NOW"),
        ("a.xml", android("Mend %(field)s now"), "MEND %(field)s NOW"),
        ("a.arb", in_json("{name} at 60&#176; now"), "{name} AT 60&#176; NOW"),
        ("a.properties", "a=Read %,d books%nthen rest", "READ %,d BOOKS%nTHEN REST"),
        ("a.strings", '"a" = "Ask %1$(name)@ for %2$#@dogs@";', "ASK %1$(name)@ FOR %2$#@dogs@"),
        ("a.xcstrings", xcode(unit("%1$(a)@ has %2$(n)lld dogs")), "%1$(a)@ HAS %2$(n)lld DOGS"),
        ("a.yml", 'time:\n  formats:\n    a: "%^a %_d %b %:z"', '"%^a %_d %b %:z"'),
        ("a.yml", 'time:\n  formats:\n    a: "%B %e at %l:%M %P"', "%B %e AT %l:%M %P"),
        ("a.yml", "a: Sent on %-d %^b by %{name}", "SENT ON %-d %^b BY %{name}"),
        ("a.json", in_json("(1)[one book];(2-inf)[books];"), "(1)[ONE BOOK];(2-inf)[BOOKS];"),
        ("a.json", in_json("(1){one};(2-7){{{count}} dogs};"), "(1){ONE};(2-7){{{count}} DOGS};"),
        ("a.json", in_json("{0} None|[1,*] :count dogs"), "{0} NONE|[1,*] :count DOGS"),
        ("a.yml", "a: ']-Inf,0] None|]0,Inf[ %count% dogs'", "]-Inf,0] NONE|]0,Inf[ %count% DOGS"),
        ("a.json", in_json("From :min-:max for :Name."), "FROM :min-:max FOR :Name."),
        (
            "a.json",
            in_json("$1 {{PLURAL:$1|dog|dogs}} ran"),
            "{{PLURAL:$1|$1 DOG RAN|$1 DOGS RAN}}",
        ),
    ],
)
def test_a_platforms_syntax_comes_out_whole(tmp_path, name, content, expected):
    assert expected in rewritten(tmp_path / name, content, garbling)


@pytest.mark.parametrize(
    ("source", "expected"), [("%,d are sold", "%,d 5%% SOLD"), ("50% are sold", "50% 5% SOLD")]
)
def test_a_percent_sign_is_doubled_only_in_a_format_string(tmp_path, source, expected):
    def model(text):
        return text.replace("are", "5%").upper()

    assert rewritten(tmp_path / "a.xml", android(source), model) == android(expected)


@pytest.mark.skipif(not shutil.which("aapt2"), reason="needs aapt")
def test_aapt_accepts_javas_flags(tmp_path):
    path = tmp_path / "values-de" / "strings.xml"
    path.parent.mkdir()
    path.write_text(rewritten(path, android("%1$s walked %2$,d steps"), garbling))
    subprocess.run(["aapt2", "compile", path, "-o", tmp_path], check=True)
    assert b"%1$s WALKED %2$,d STEPS" in next(tmp_path.glob("*.flat")).read_bytes()


@pytest.mark.parametrize(
    "value",
    [
        *("MMMM D, YYYY", "dddd, MMMM Do YYYY", "MMM d, yyyy", "h:mm a", "M/d/y", "yyyyMMdd"),
        *("EEE d MMM 'at' HH:mm", "YYYY-MM-DDTHH:mm:ssZ", "en-US", "zh_Hant_TW", "WELCOME.rtf"),
        *(
            "org.example.Gate",
            "application/vnd.ms-excel",
            "image/*",
            "#ff8800",
            "rgba(0, 0, 0, .5)",
        ),
        *("16dp", "p { margin: 0; }", "color: red; font-weight: bold", "openGate"),
    ],
)
@pytest.mark.parametrize("name", ["a.json", "a.po", "a.xlf", "a.xcstrings"])
def test_a_value_for_machines_never_reaches_the_model(tmp_path, name, value):
    content = {
        "a.json": in_json(value),
        "a.po": f'msgid "{value}"\nmsgstr ""\n',
        "a.xlf": xliff("de", (value, "")),
        "a.xcstrings": xcode(unit(value)),
    }[name]
    assert shown(tmp_path / name, content) == []
    copies = rewritten(tmp_path / name, content, garbling).count(value)
    assert copies == (1 if name == "a.json" else 2)


@pytest.mark.parametrize(
    "label",
    [
        *("Save", "add", "Add", "Mass", "Hmm", "Do", "My day", "OK", "AM", "read-only", "to-do"),
        *("audio/video", "Yes/No", "Loading...done", "e.g.", "Error: it failed;", "Hello {a: b}"),
        "[No Summary]",
    ],
)
def test_a_label_is_no_value_for_machines(label):
    assert not is_for_machines(label)


def test_a_key_can_show_that_a_word_is_a_name(tmp_path):
    records = "- id: door\n  translation: open\n- id: Two dogs\n  type: switch\n  label: close\n"
    assert shown(tmp_path / "a.yml", records) == ["open", "close"]
    flat = '{"id": "Identifier", "icon": "icon", "saveIcon": "disk", "type": "kind"}'
    assert shown(tmp_path / "a.json", flat) == ["Identifier", "icon", "kind"]


@pytest.mark.parametrize("wrapper", ["<![CDATA[{}]]>", "{}"])
def test_a_style_sheet_in_a_message_stays(tmp_path, wrapper):
    content = android(wrapper.format("<style>body { margin: 0; }</style><p>the dog</p>"))
    output = rewritten(tmp_path / "a.xml", content, garbling)
    assert output == content.replace("the dog", "THE DOG")


def test_androids_plain_arrays_are_translated_if_they_hold_text(tmp_path):
    content = (
        '<resources><array name="a"><item>the sun</item><item>@string/b</item></array>'
        '<array name="b"><item>@drawable/sun</item><item>#fff</item><item>2dp</item></array>'
        "</resources>"
    )
    output = rewritten(tmp_path / "a.xml", content, garbling)
    assert output == content.replace("the sun", "THE SUN")


def xliff(language, *pairs):
    units = "".join(
        f'<trans-unit id="{n}"><source>{source}</source><target>{target}</target></trans-unit>'
        for n, (source, target) in enumerate(pairs)
    )
    file = f'<file source-language="en" target-language="{language}" original="a">'
    return f'<xliff version="1.2">{file}<body>{units}</body></file></xliff>'


@pytest.mark.parametrize(
    ("language", "source"),
    [("en", "open %name% now"), ("de", "open %name% now"), ("en", "gate.open")],
)
def test_targets_in_the_source_language_are_translated(tmp_path, language, source):
    output = rewritten(tmp_path / "a.xlf", xliff(language, (source, "open %name% now")), garbling)
    root = etree.fromstring(output)
    assert root.xpath("//@target-language") == ["de"]
    assert root.xpath("//source/text() | //target/text()") == [source, "OPEN %name% NOW"]
    assert root.xpath("//@state") == ["needs-review-translation"]


def test_a_templates_translation_is_a_draft_that_an_update_replaces(tmp_path):
    source, output = tmp_path / "en.xlf", tmp_path / "de.xlf"
    for text in "open the gate", "close the gate":
        source.write_text(xliff("en", (text, text)))
        scripted(garbling).translate_file(source, output, update=True)
    assert ">CLOSE THE GATE</target>" in output.read_text()
    assert not list(tmp_path.glob("*~"))  # a person's wording would have been backed up


def test_a_template_of_version_2_is_translated(tmp_path):
    segment = "<segment><source>gate.open</source><target>open it</target></segment>"
    content = f'<xliff version="2.0" srcLang="en" trgLang="en"><file><unit id="a">{segment}'
    output = rewritten(tmp_path / "a.xlf", content + "</unit></file></xliff>", garbling)
    found = etree.fromstring(output).xpath("//@trgLang | //@subState | //target/text()")
    assert found == ["de", "nmt:needs-review", "OPEN IT"]


def test_a_copy_among_translations_is_kept_and_flagged(tmp_path):
    pairs = ("Close it", "Zumachen"), ("Open the gate",) * 2, ("Red Gate",) * 2
    document = document_of(tmp_path / "a.xlf", xliff("de", *pairs))
    assert not document.texts
    assert [fault.kind for fault in document.faults] == [FaultKind.LEFT_AS_IT_IS]


def test_a_files_name_for_its_own_language_becomes_the_targets(tmp_path):
    content = {"languageName": "English", "language": {"name": "English", "en": "English"}}
    output = json.loads(rewritten(tmp_path / "a.json", json.dumps(content), garbling, to="fr"))
    assert output == {"languageName": "Français", "language": {"name": "Français", "en": "ENGLISH"}}


@pytest.mark.parametrize("content", ['{"tongue": "English"}', '{"locale": "en-US"}'])
def test_what_may_name_the_files_own_language_is_flagged(tmp_path, content):
    faults = document_of(tmp_path / "a.json", content).faults
    assert [fault.kind for fault in faults] == [FaultKind.CHECK_BY_HAND]


@pytest.mark.parametrize(
    ("settings", "other", "mark"),
    [
        (None, "It is", "'"),
        (None, "It''s", "''"),
        ("use-escaping: true", "It is", "''"),
        ("use-escaping: false", "It''s", "'"),
    ],
)
def test_flutter_gets_doubled_apostrophes_only_with_escaping_on(tmp_path, settings, other, mark):
    if settings:
        (tmp_path / "l10n.yaml").write_text(f"arb-dir: lib\n{settings}\n")
    (tmp_path / "lib").mkdir()
    content = json.dumps({"a": "{g, select, male{friend of {name}} other{Go}}", "b": other})

    def model(text):
        return text.replace("friend of ", "l'ami d'")

    output = json.loads(rewritten(tmp_path / "lib" / "app_en.arb", content, model, to="fr"))
    assert output["a"] == "{g, select, male{l'ami d'{name}} other{Go}}".replace("'", mark)


def test_an_apostrophe_hides_no_placeholder_from_flutter(tmp_path):
    content = in_json("{n, plural, one{Open '{name}'} other{Open '{name}' {n} times}}")
    output = rewritten(tmp_path / "a.arb", f"{content}\n", str.upper, to="ja")
    assert json.loads(output)["a"] == "{n, plural, other{OPEN '{name}' {n} TIMES}}"


PLURALS = {
    "a.json": '{"a_one": "{{count}} dog", "a_other": "{{count}} dogs"}',
    "older.json": '{"a": "{{count}} dog", "a_plural": "{{count}} dogs"}',
    "icu.json": in_json("{n, plural, one {# dog} other {# dogs}}"),
    "outside.json": in_json("{n} {n, plural, one {dog} other {dogs}}"),
    "pipes.json": in_json(":count dog|:count dogs"),
    "ranges.json": in_json("{1} :count dog|]1,Inf[ :count dogs"),
    "wiki.json": in_json("$1 {{PLURAL:$1|dog|dogs}}"),
    "a.arb": '{"a": "{n, plural, =1{{n} dog} other{{n} dogs}}"}',
    "a.yml": "a:\n  one: '%{count} dog'\n  other: '%{count} dogs'",
    "go.yml": "a:\n  description: Pets\n  one: '{{.Count}} dog'\n  other: '{{.Count}} dogs'",
    "a.xml": '<resources><plurals name="a"><item quantity="one">%,d dog</item>'
    '<item quantity="other">%,d dogs</item></plurals></resources>',
    "a.po": 'msgid "%s dog"\nmsgid_plural "%s dogs"\nmsgstr[0] ""\nmsgstr[1] ""\n',
    "a.xlf": xliff("de", ("{n, plural, one {# dog} other {# dogs}}", "")),
    "a.xcstrings": xcode(
        {"variations": {"plural": {"one": unit("%lld dog"), "other": unit("%lld dogs")}}}
    ),
}


@pytest.mark.parametrize("name", PLURALS)
def test_a_plurals_count_is_shown_as_a_number_that_takes_the_form(tmp_path, name):
    assert shown(tmp_path / name, PLURALS[name]) == ["1 dog", "2 dogs"]


def test_a_languages_only_form_is_shown_with_a_plural_number(tmp_path):
    assert shown(tmp_path / "a.json", PLURALS["a.json"], to="ja") == ["2 dogs"]


def test_a_name_in_a_plural_is_not_shown_as_its_count(tmp_path):
    content = '{"a_one": "{{account}} has one dog", "a_other": "{{account}} has {{count}} dogs"}'
    assert shown(tmp_path / "a.json", content)[:2] == ["⟦0⟧ has one dog", "⟦0⟧ has 2 dogs"]


def russian(text):
    return {"1 dog": "1 собака", "2 dogs": "2 собаки", "5 dogs": "5 собак"}.get(text, text)


@pytest.mark.parametrize("name", ["a.po", "a.xlf", "two.xlf"])
def test_an_icu_plural_gets_the_targets_forms_beside_its_source_too(tmp_path, name):
    message = "{n, plural, one {# dog} other {# dogs}}"
    content = {
        "a.po": f'msgid "{message}"\nmsgstr ""\n',
        "a.xlf": xliff("ru", (message, "")),
        "two.xlf": '<xliff version="2.0" srcLang="en"><file><unit id="a"><segment>'
        f"<source>{message}</source></segment></unit></file></xliff>",
    }[name]
    output = rewritten(tmp_path / name, content, lambda text: russian(text).upper(), to="ru")
    output = output.replace('"\n"', "")
    assert "one {# СОБАКА} few {# СОБАКИ} many {# СОБАК} other {" in output
    assert message in output
    assert "fuzzy" in output or "needs-review" in output


def test_angulars_plural_keeps_its_count_in_the_form_for_21(tmp_path):
    count = '<x id="INTERPOLATION" equiv-text="{{ n }}"/>'
    message = "{VAR_PLURAL, plural, one {one dog} other {COUNT dogs}}".replace("COUNT", count)
    output = rewritten(tmp_path / "a.xlf", xliff("ru", (message, "")), str.upper, to="ru")
    for form in "one", "few", "many", "other":
        assert f"{form} {{{count} DOGS}}" in output


def test_older_i18next_gets_numbered_forms(tmp_path):
    output = json.loads(rewritten(tmp_path / "a.json", PLURALS["older.json"], russian, to="ru"))
    forms = [output[f"a_{number}"].removeprefix("{{count}} ") for number in range(3)]
    assert forms == ["собака", "собаки", "собак"]


def test_pipes_get_as_many_forms_as_the_target_has(tmp_path):
    output = rewritten(tmp_path / "a.json", PLURALS["pipes.json"], russian, to="ru")
    assert output == in_json(":count собака|:count собаки|:count собак")


@pytest.mark.parametrize("language", ["sr@latin", "sr_RS.UTF-8@latin"])
def test_a_locales_modifier_does_not_hide_its_plural_forms(tmp_path, language):
    content = f'msgid ""\nmsgstr "Language: {language}\\n"\n\n{PLURALS["a.po"]}'
    catalogue = polib.pofile(rewritten(tmp_path / "a.po", content, to="sr"))
    assert catalogue.metadata["Plural-Forms"].startswith("nplurals=3;")
    assert len(catalogue[0].msgstr_plural) == 3


def nested(levels):
    return "{n, plural, one {a dog} other {" * levels + "Go" + "}}" * levels


@pytest.mark.parametrize("levels", [5, 10, 500])
def test_deeply_nested_plurals_keep_their_size_and_are_flagged(tmp_path, levels):
    document = document_of(tmp_path / "a.json", in_json(nested(levels)), to="ar")
    assert document.texts[0].render() == nested(levels)
    assert [fault.kind for fault in document.faults] == [FaultKind.CHECK_BY_HAND]


def test_a_plural_within_a_plural_gets_every_form(tmp_path):
    document = document_of(tmp_path / "a.json", in_json(nested(2)), to="ar")
    assert document.texts[0].render().count("few {") == 1 + 5  # all but `one` hold the inner one
    assert not document.faults


def test_a_long_sentence_is_not_copied_into_many_branches():
    branches = " ".join(f"={number} {{dogs}}" for number in range(300))
    message = protect(f"{'very ' * 300}old {{n, plural, {branches} other {{dogs}}}}")
    assert move_sentence_into_branches(message) == message


def test_xcodes_nested_plurals_are_not_multiplied(tmp_path):
    localisation = unit("dogs")
    for _ in range(20):
        localisation = {"variations": {"plural": {"other": localisation}}}
    output = rewritten(tmp_path / "a.xcstrings", xcode(localisation), str.upper, to="ar")
    assert output.count("DOGS") == 6


def test_yaml_aliases_cannot_stand_for_millions_of_keys(tmp_path):
    keys = ", ".join(f"k{number}: 1" for number in range(1100))
    content = f"a: &a {{{keys}}}\nb: [{', '.join(['*a'] * 1000)}]\n"
    with pytest.raises(NmtError, match=r"line 2.*aliases"):
        rewritten(tmp_path / "a.yml", content)
    assert yaml.safe_load(rewritten(tmp_path / "a.yml", "a: &a go\nb: *a", str.upper))["b"] == "GO"


@pytest.mark.parametrize(
    ("second", "expected"), [("red gate", ["GO ON", "RED GATE"]), ("Tor", ["go on", "Tor"])]
)
def test_a_qt_file_of_copies_that_names_no_language_is_a_template(tmp_path, second, expected):
    messages = "".join(
        f"<message><source>{source}</source><translation>{target}</translation></message>"
        for source, target in [("go on", "go on"), ("red gate", second)]
    )
    text = rewritten(tmp_path / "a.ts", f"<TS><context>{messages}</context></TS>", str.upper)
    assert etree.fromstring(text).xpath("//translation/text()") == expected
