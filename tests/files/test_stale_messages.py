"""`--update` knows from its record which messages have changed, and whose each translation is."""

import json
import os
import shutil
import subprocess

import polib
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from scripted import scripted
from support import FIXTURES, cli, contents, write

import nmt
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.translating.memory import TranslationMemory


class App:
    """An app's two files, and the commands that its developer runs."""

    def __init__(self, folder, suffix="json"):
        self.source, self.output = folder / f"en.{suffix}", folder / f"de.{suffix}"

    def update(self, messages=None, model=str.upper, dry_run=False, **options):
        if messages is not None:
            write(self.source, [json.dumps(messages, indent=2)])
        self.translator = scripted(model, **options)
        self.report = self.translator.translate_file(
            self.source, self.output, update=True, dry_run=dry_run
        )
        return yaml.safe_load(self.output.read_text())

    def edit(self, old, new):
        assert old in self.output.read_text()
        self.output.write_text(self.output.read_text().replace(old, new))


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)


def test_a_changed_source_is_translated_again_and_nothing_else_is(app):
    app.update({"a": "keep my account", "b": "go on"})
    assert app.update({"a": "delete my account", "b": "go on"})["a"] == "DELETE MY ACCOUNT"
    assert (app.translator.shown, app.report.backups, app.report.warnings) == (
        ["delete my account"],
        [],
        0,
    )


def test_a_persons_wording_of_a_changed_source_is_backed_up_and_they_are_told(app, caplog):
    app.update({"a": "keep my account"})
    app.edit("KEEP MY ACCOUNT", "Konto behalten")
    assert app.update() == {"a": "Konto behalten"}
    assert app.update({"a": "delete my account"}) == {"a": "DELETE MY ACCOUNT"}
    assert "Konto behalten" in app.output.with_suffix(".json.~1~").read_text()
    assert "de.json, line 2: the source has changed" in caplog.text
    assert '"Konto behalten"' in caplog.text


@pytest.mark.parametrize("changed", ["Peer Limits", " peer  limits", "peer &limits", "PEER LIMITS"])
def test_a_change_of_case_spacing_or_access_key_keeps_their_wording(app, changed):
    app.update({"a": "peer limits"})
    app.edit("PEER LIMITS", "Grenzen")
    assert (app.update({"a": changed}), app.report.warnings) == ({"a": "Grenzen"}, 0)


@pytest.mark.parametrize(
    ("old", "new"), [("5 Mbps", "5 MBps"), ("tell us", "tell US"), ("hi {Name}", "hi {name}")]
)
def test_a_change_of_case_that_changes_the_meaning_does_not(app, old, new):
    app.edit(app.update({"a": old}, lambda text: text + " x")["a"], old + " theirs")
    assert "theirs" not in app.update({"a": new})["a"]


def test_a_renamed_key_takes_their_wording_along(app):
    app.update({"a": "peer limits"})
    app.edit("PEER LIMITS", "Grenzen")
    assert app.update({"b": "peer limits"})["b"] == "Grenzen"


def test_only_our_own_drafts_are_made_again_for_a_new_glossary(app):
    app.update({"a": "the gate", "b": "the old gate"})
    app.edit("THE OLD GATE", "das Tor")
    glossary = {"gate": "Pforte"}
    assert app.update(glossary=glossary) == {"a": "THE Pforte", "b": "das Tor"}
    app.update(glossary=glossary)
    assert (app.translator.shown, app.report.backups) == ([], [])


def test_a_new_model_makes_the_drafts_again_and_a_moved_one_does_not(tiny, tmp_path):
    source, output = (
        write(tmp_path / "en.json", ['{"a": "The dog is sleeping."}']),
        tmp_path / "de.json",
    )

    def texts(model):
        return nmt.Translator.load(model).translate_file(source, output, update=True).texts

    moved = shutil.copytree(tiny, tmp_path / "moved")
    assert [texts(model) for model in (None, tiny, moved, None)] == [1, 1, 0, 1]


WORDS = st.lists(st.sampled_from(["cat", "dog", "bird", "fish", "gate", "house"]), unique=True)


@given(WORDS.filter(bool), WORDS.filter(bool), st.sampled_from(["json", "yml"]), st.booleans())
def test_each_item_of_a_list_ends_up_in_its_place(tmp_path_factory, before, after, suffix, nested):
    app = App(tmp_path_factory.mktemp("list"), suffix)

    def shaped(words):
        return {"l": [{"q": word, "n": 1} if nested else word for word in words], "z": "z z"}

    def run(words):
        write(
            app.source, [(json.dumps if suffix == "json" else yaml.dump)(shaped(words), indent=2)]
        )
        return app.update()["l"]

    run(before)
    app.edit(before[0].upper(), "theirs")
    expected = ["theirs" if word == before[0] else word.upper() for word in after]
    assert run(after) == shaped(expected)["l"]
    assert bool(app.report.backups) == (before[0] not in after)
    assert {*app.translator.shown} == {*after} - {*before}


def test_a_list_that_a_person_has_sorted_or_extended_to_match_stays(app):
    app.update({"l": ["cat", "dog"]})
    write(app.output, ['{"l": ["DOG", "CAT"]}'])
    assert app.update()["l"] == ["DOG", "CAT"]
    write(app.output, ['{"l": ["CAT", "Vogel", "DOG"]}'])
    assert (app.update()["l"], app.report.warnings) == (["CAT", "Vogel", "DOG"], 1)
    assert (app.update({"l": ["cat", "bird", "dog"]})["l"], app.report.warnings) == (
        ["CAT", "Vogel", "DOG"],
        0,
    )


def test_with_no_record_the_model_shows_where_a_new_item_belongs(app, caplog):
    write(app.output, ['{"l": ["The dogs", "The houses"], "answers": ["Yes!", "No!"]}'])
    source = {"l": ["the dog", "a cat", "the house"], "answers": ["no", "yes"]}
    expected = {"l": ["The dogs", "A CAT", "The houses"], "answers": ["Yes!", "No!"]}
    assert [(app.update(source), app.report.warnings) for _ in range(2)] == [(expected, 2)] * 2
    write(app.output, ['{"m": ["eins", "zwei"]}'])
    assert app.update({"m": ["red", "green", "blue"]})["m"] == ["eins", "zwei"]
    assert "cannot be matched" in caplog.text


@pytest.mark.parametrize(
    ("source", "output", "warnings"),
    [
        ({"a": "It costs 25 euros."}, {"a": "Es kostet 10 Euro."}, 1),
        ({"a": "See https://new.example/a now."}, {"a": "Siehe https://old.example/a jetzt."}, 1),
        (
            {"a": "{n, plural, one {# file} other {# files}}"},
            {"a": "{count, plural, one {# Datei} other {# Dateien}}"},
            1,
        ),
        (
            {"a_one": "{{count}} in {{dir}}", "a_other": "{{count}} in {{dir}}"},
            {"a_one": "{{count}} in {{folder}}", "a_other": "{{count}} in {{folder}}"},
            2,
        ),
        (
            {"a_one": "{{count}} file", "a_other": "{{count}} files"},
            {"a_one": "Eine Datei", "a_other": "{{count}} Dateien"},
            0,
        ),
        ({"a": "Over 1,000 of 2 kinds, 1.5 each"}, {"a": "Über 1.000 von zwei Arten, je 1,5"}, 0),
    ],
)
def test_with_no_record_nothing_is_replaced_and_what_disagrees_is_flagged_until_it_is_seen_to(
    app, source, output, warnings
):
    write(app.output, [json.dumps(output)])
    for _ in range(2):
        assert (app.update(source), app.report.warnings) == (output, warnings)
    record = app.output.with_name(".de.json.nmt")
    record.write_text(record.read_text().replace(" doubtful", " person"))
    assert (app.update(), app.report.warnings) == (output, 0)


def test_a_value_that_is_not_translated_follows_its_source_too(app):
    app.update({"price": "10", "a": "go on"})
    assert app.update({"price": "25", "a": "go on"})["price"] == "25"


def test_gettext_keeps_their_wording_for_another_case_or_access_key(tmp_path):
    path = shutil.copy(FIXTURES / "faults" / "m10-update.po", tmp_path / "de.po")
    scripted(str.upper).translate_file(path, path, update=True)
    entries = {entry.msgid: entry.msgstr.replace("_", "") for entry in polib.pofile(str(path))}
    assert entries == {
        "Peer limits": "Grenzen für Gegenstellen",
        "_Quit": "Beenden",
        "Q_uit": "Beenden",
        "Open File": "OPEN FILE",
    }


def test_an_approved_draft_is_a_persons(tmp_path):
    path = write(tmp_path / "de.po", ['msgid "a gate"\nmsgstr ""\n\nmsgid "the gate"\nmsgstr ""'])
    scripted(str.upper).translate_file(path, path, update=True)
    path.write_text(path.read_text().replace("#, fuzzy\n", "", 1))
    scripted(str.upper, glossary={"gate": "Tor"}).translate_file(path, path, update=True)
    assert [entry.msgstr for entry in polib.pofile(str(path))] == ["A GATE", "THE Tor"]


def test_a_source_that_is_edited_inside_a_catalogue_of_both_languages_is_noticed(tmp_path):
    unit = '<trans-unit id="a"><source>keep it</source><target>behalten</target></trans-unit>'
    path = write(
        tmp_path / "de.xlf", [f'<xliff version="1.2"><file><body>{unit}</body></file></xliff>']
    )
    assert scripted(str.upper).translate_file(path, path, update=True).unchanged
    path.write_text(path.read_text().replace("keep", "delete"))
    assert scripted(str.upper).translate_file(path, path, update=True).backups
    assert etree.parse(path).xpath("//target/text()") == ["DELETE IT"]


def test_a_copied_anchor_does_not_take_over_the_outputs_alias(tmp_path):
    app = App(tmp_path, "yml")
    write(app.source, ["en:", "  a: go home", "  c: &y i know", "  d: *y", "  e: *y"])
    write(app.output, ["de:", "  a: &y theirs", "  d: *y"])
    assert app.update()["de"] == {"a": "theirs", "c": "I KNOW", "d": "theirs", "e": "I KNOW"}


def test_one_text_that_xml_cannot_hold_costs_no_other_and_is_tried_again(tmp_path):
    strings = "".join(
        f'<string name="s{n}">{"cat" if n == 7 else "dog"} {n}</string>\n' for n in range(20)
    )
    source, output = (
        write(tmp_path / "a.xml", [f"<resources>{strings}</resources>"]),
        tmp_path / "b.xml",
    )
    memory = write(tmp_path / "memory.jsonl", [json.dumps({"en": "cat 7", "de": "HUND \ufffe 7"})])
    known = TranslationMemory([memory], CorpusOptions(source_language="en", target_language="de"))
    scripted(str.upper, memory=known).translate_file(source, output)
    assert [text for text in etree.parse(output).xpath("//string/text()") if text.islower()] == [
        "cat 7"
    ]
    translator = scripted(str.upper)
    translator.translate_file(source, output, update=True)
    assert translator.shown == ["cat 7"]


def test_a_dry_run_writes_nothing_and_with_strict_fails_until_all_is_current(tmp_path):
    source, output = write(tmp_path / "en.json", ['{"a": "Keep my account"}']), tmp_path / "de.json"

    def status():
        before = contents(tmp_path)
        result = cli("translate", source, "-o", output, "--update", "--dry-run", "--strict")
        assert contents(tmp_path) == before
        cli("translate", source, "-o", output, "--update")
        return result.exit_code

    assert [status(), status()] == [1, 0]
    write(source, ['{"a": "Delete my account"}'])
    assert [status(), status()] == [1, 0]


def test_a_record_depends_on_no_path_or_time_and_merges_in_git(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments]
        subprocess.run(command, cwd=tmp_path / "app", check=True, capture_output=True)

    app, messages = App(tmp_path / "app"), {"a": "one", "b": "two", "c": "six", "d": "ten"}
    app.update(messages)
    git("init", "-b", "trunk")
    for branch, changed in (
        ("trunk", {}),
        ("left", {"a": "cat"}),
        ("right", {"d": "dog", "e": "owl"}),
    ):
        git("checkout", "-B", branch, *(["trunk"] if changed else []))
        app.update(messages | changed)
        git("add", "-A")
        git("commit", "-m", branch)
    git("merge", "left")
    git("clone", ".", "../clone")
    clone = App(tmp_path / "clone")
    os.utime(clone.output, (1, 1))
    assert clone.update() == {"a": "CAT", "b": "TWO", "c": "SIX", "d": "DOG", "e": "OWL"}
    assert clone.report.unchanged
    assert not scripted(str.title).translate_file(clone.source, clone.output).backups


@pytest.mark.parametrize("name", ["de.json", "seite.md"])
def test_a_stored_record_of_version_1_is_understood(tmp_path, name):
    folder = shutil.copytree(FIXTURES / "record-1", tmp_path / "copy")
    source = folder / {"de.json": "en.json", "seite.md": "page.md"}[name]
    source.write_text(source.read_text().replace("the dog", "the cat"))
    translator = scripted(str.upper)
    assert not translator.translate_file(source, folder / name, update=True).backups
    assert translator.shown == ["the cat"]
    assert "das Tor" in (folder / name).read_text()


def test_a_record_of_a_later_version_is_refused(app):
    app.update({"a": "go on"})
    write(app.output.with_name(".de.json.nmt"), ["nmt record 2"])
    with pytest.raises(nmt.NmtError, match="newer nmt"):
        app.update()


def test_a_number_follows_its_source_unless_a_person_has_changed_it(app):
    app.update({"a": "go on", "most": 10})
    assert (app.update({"a": "go on", "most": 25})["most"], app.report.warnings) == (25, 0)
    app.edit("25", "30")
    assert (app.update()["most"], app.report.warnings) == (30, 0)
    assert (app.update({"a": "go on", "most": 40})["most"], app.report.warnings) == (30, 1)


def test_so_do_the_placeholders_that_chrome_declares_beside_a_message(app):
    def messages(name):
        return {"a": {"message": f"hi ${name}$", "placeholders": {name: {"content": "$1"}}}}

    app.update(messages("user"))
    assert app.update(messages("name"))["a"]["placeholders"] == {"name": {"content": "$1"}}


def test_a_dry_run_finds_a_list_that_has_only_been_reordered(app):
    app.update({"l": ["cat", "dog"]})
    assert (app.update(dry_run=True), app.report.warnings) == ({"l": ["CAT", "DOG"]}, 0)
    app.update({"l": ["dog", "cat"]}, dry_run=True)
    assert app.report.warnings == 1
