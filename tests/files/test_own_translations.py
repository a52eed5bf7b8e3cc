"""What people have translated in a file leads its drafts, and a correction renews them."""

import json
import re
import shutil

import docx
import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import scripted
from shapes import HEADER, MARKS, SHAPES, each_line
from support import FIXTURES, cli, contents, write

from nmt.formats.corpora.pairs import CorpusOptions
from nmt.translating.memory.memory import TranslationMemory
from nmt.translating.pipeline import Pipeline

FIRST, SECOND, OTHER = "Block this peer.", "Block this peer. Go on.", "Open a gate."
THEIRS = "Gegenstelle sperren."


@pytest.fixture
def led(monkeypatch):
    """The pairs that the last file was led by."""
    pairs, with_pairs = [], Pipeline.with_pairs

    def spy(pipeline, given):
        pairs[:] = [(source.render(), target.render()) for source, target in given]
        return with_pairs(pipeline, given)

    monkeypatch.setattr(Pipeline, "with_pairs", spy)
    return pairs


def update(source, output, model=str.upper, **options):
    """Return what the model was shown. A second update must do nothing."""
    translator, again = scripted(model, **options), scripted(str.lower, **options)
    translator.translate_file(source, output, update=True)
    once = contents(output.parent)
    assert again.translate_file(source, output, update=True, dry_run=True).unchanged
    assert again.translate_file(source, output, update=True).unchanged
    assert (contents(output.parent), again.shown) == (once, [])
    return translator.shown


def correct(path, old, new, confirms=True):
    before, found, after = path.read_text().partition(old)
    assert found
    if confirms and (marks := MARKS.get(path.suffix[1:])):
        start, _, end = before.rpartition(marks[0])
        before = start + marks[1] + end
    path.write_text(before + new + after)


def drafted(folder, kind, texts, **options):
    source, output = write(folder / f"a.{kind}", [SHAPES[kind](texts)]), folder / f"b.{kind}"
    update(source, output, **options)
    return source, output


def memory_of(folder, rows):
    path = write(folder / "memory.tsv", rows)
    return TranslationMemory([path], CorpusOptions(source_language="en", target_language="de"))


def entry(source, target="", before=""):
    return f'{before}msgid "{source}"\nmsgstr "{target}"\n'


@pytest.mark.parametrize("kind", SHAPES)
def test_a_correction_reaches_the_drafts_that_it_bears_on_and_no_others(tmp_path, led, kind):
    source, output = drafted(tmp_path, kind, [FIRST, SECOND, OTHER])
    assert not led
    correct(output, FIRST.upper(), THEIRS)
    assert update(source, output, str.swapcase) == ["Go on."]
    assert led == [(FIRST, THEIRS)]
    assert f"{THEIRS} gO ON." in output.read_text()
    assert OTHER.upper() in output.read_text()
    correct(output, THEIRS, "Partner sperren.", confirms=False)
    update(source, output)
    assert "Partner sperren. GO ON." in output.read_text()
    assert not [*tmp_path.glob("*~")]


@pytest.mark.parametrize("kind", SHAPES)
def test_a_persons_wording_is_never_made_again(tmp_path, kind):
    source, output = drafted(tmp_path, kind, [FIRST, SECOND])
    correct(output, SECOND.upper(), "Sperren und weiter.", confirms=False)
    correct(output, FIRST.upper(), THEIRS)
    before = output.read_text()
    assert (update(source, output), output.read_text()) == ([], before)


@pytest.mark.parametrize("kind", MARKS)
def test_an_edit_that_is_still_marked_for_review_leads_nothing(tmp_path, led, kind):
    source, output = drafted(tmp_path, kind, [FIRST, SECOND])
    correct(output, FIRST.upper(), THEIRS, confirms=False)
    assert (update(source, output), led) == ([], [])


@pytest.mark.parametrize("kind", ["json", "xlf", "md"])
def test_a_translation_whose_source_has_changed_leads_nothing(tmp_path, led, kind):
    source, output = drafted(tmp_path, kind, [FIRST, SECOND])
    correct(output, FIRST.upper(), THEIRS)
    write(source, [SHAPES[kind](["Allow this peer.", SECOND])])
    assert (update(source, output), led) == (["Allow this peer."], [])


def test_only_sound_translations_lead_a_catalogue_that_is_filled(tmp_path, led):
    entries = [
        entry("_Open the gate", "Tor ö_ffnen"),
        entry("Peer limit", "Grenze", "#, fuzzy\n"),
        entry("Peer list", "Peer list"),
        entry("Close the gate", "Fermer la porte pour vous et avec nous"),
        entry("Shut the gate", "Закрыть ворота"),
        entry("Ban a peer", "Ban the peer and what it has sent"),
        entry("Found %s", "Gefunden"),
        entry("Wait 30 days", "60 Tage warten"),
        entry("translator-credits", "Erika"),
        '#~ msgid "Old peer"\n#~ msgstr "Alte Gegenstelle"\n',
        entry("Add a peer"),
    ]
    scripted().translate_file(write(tmp_path / "de.po", [HEADER, *entries]), tmp_path / "b.po")
    assert led == [("Open the gate", "Tor öffnen")]


def test_a_string_that_xcode_calls_stale_leads_nothing(tmp_path, led):
    def string(value, state):
        unit = {"stringUnit": {"state": "translated", "value": value}}
        return {"extractionState": state, "localizations": {"de": unit}}

    strings = {"gate": string("Tor", "stale"), "dog": string("Hund", "manual"), "a cat": {}}
    catalogue = json.dumps({"sourceLanguage": "en", "strings": strings})
    update(*[write(tmp_path / "a.xcstrings", [catalogue])] * 2)
    assert led == [("dog", "Hund")]


@pytest.mark.parametrize("kind", ["json", "po", "ts"])
def test_the_same_source_in_another_context_gets_their_wording_as_a_draft(tmp_path, kind):
    source, output = drafted(tmp_path, kind, ["Peer limit"])
    correct(output, "PEER LIMIT", "Grenze")
    write(source, [SHAPES[kind](["Peer limit", "Peer limit"])])
    assert (update(source, output), output.read_text().count("Grenze")) == ([], 2)
    assert kind == "json" or output.read_text().count(MARKS[kind][0]) == 1
    correct(output, "Grenze", "Schranke", confirms=False)
    assert (update(source, output), output.read_text().count("Schranke")) == ([], 2)


def test_the_wording_of_a_renamed_key_stays_theirs_and_leads_at_once(tmp_path):
    source, output = drafted(tmp_path, "json", [FIRST, SECOND])
    correct(output, FIRST.upper(), THEIRS)
    update(source, output)
    write(source, [json.dumps({"new": FIRST, "b": SECOND})])
    assert update(source, output) == []
    correct(output, f'"a": "{THEIRS}",', "")
    assert update(source, output) == []
    assert json.loads(output.read_text()) == {"new": THEIRS, "b": f"{THEIRS} GO ON."}


def test_placeholders_and_access_keys_are_the_new_strings_own(tmp_path):
    entries = [entry("_Block %s now", "%s jetzt _sperren"), entry("Block {name} _now")]
    path = write(tmp_path / "de.po", [HEADER, *entries])
    assert update(path, path) == []
    assert polib.pofile(path)[1].msgstr == "{name} jetzt sperre_n"


def test_one_plural_form_leads_another_and_does_not_replace_it(tmp_path, led):
    messages = {"n_one": "{{count}} file", "n_other": "{{count}} files"}
    source, output = write(tmp_path / "en.json", [json.dumps(messages)]), tmp_path / "ru.json"
    update(source, output, to="ru")
    write(output, [json.dumps(json.loads(output.read_text()) | {"n_few": "{{count}} файла"})])
    update(source, output, to="ru")
    assert led == [("2 files", "2 файла")]
    assert json.loads(output.read_text())["n_many"] == "{{count}} FILES"


def test_each_form_of_a_gettext_plural_is_paired_with_its_own_source(tmp_path, led):
    plural = 'msgid "%d peer"\nmsgid_plural "%d peers"\nmsgstr[0] "%d Gast"\nmsgstr[1] "%d Gäste"\n'
    update(*[write(tmp_path / "de.po", [HEADER, plural, entry("No peers")])] * 2)
    assert led == [("%d peer", "%d Gast"), ("%d peers", "%d Gäste")]


def test_an_edited_paragraph_of_an_office_file_leads_once_its_source_changes(tmp_path, led):
    source, output, document = tmp_path / "a.docx", tmp_path / "b.docx", docx.Document()
    for text in FIRST, SECOND, OTHER:
        document.add_paragraph(text)
    document.save(source)
    update(source, output)
    theirs = docx.Document(output)
    theirs.paragraphs[0].text = "Gegenstelle "
    theirs.paragraphs[0].add_run("sperren.").bold = True
    theirs.sections[0].left_margin = 0
    theirs.save(output)
    assert (update(source, output), docx.Document(output).sections[0].left_margin) == ([], 0)
    document.add_paragraph("Add peers.")
    document.save(source)
    assert (update(source, output), led) == (["Go on.", "Add peers."], [(FIRST, THEIRS)])
    assert docx.Document(output).paragraphs[1].text == f"{THEIRS} GO ON."


def test_a_sentence_over_two_cues_leads_whole_and_neither_half_is_made_again(tmp_path, led):
    cues = "1\n00:00:01,000 --> 00:00:02,000\nBlock this peer\n\n"
    cues += "2\n00:00:02,100 --> 00:00:03,000\nand go on.\n"
    source, output = write(tmp_path / "a.srt", [cues]), tmp_path / "b.srt"
    update(source, output)
    correct(output, "THIS PEER", "GEGENSTELLE")
    write(source, [cues, "3\n00:00:08,000 --> 00:00:09,000\nAdd a peer."])
    assert update(source, output) == ["Add a peer."]
    assert led == [("Block this peer and go on.", "BLOCK GEGENSTELLE AND GO ON.")]


@pytest.mark.parametrize("kind", ["json", "po", "md", "txt"])
def test_a_corrected_memory_renews_the_drafts_that_came_from_it(tmp_path, kind):
    source = write(tmp_path / f"a.{kind}", [SHAPES.get(kind, "\n".join)([FIRST, SECOND, OTHER])])
    for wording in "Partner sperren.", THEIRS:
        memory = memory_of(tmp_path, [f"{FIRST}\t{wording}"])
        shown = update(source, tmp_path / f"b.{kind}", memory=memory)
        assert f"{wording} GO ON." in (tmp_path / f"b.{kind}").read_text()
    assert "Partner" not in (tmp_path / f"b.{kind}").read_text()
    assert (OTHER in shown) == (kind == "txt")  # which is kept or translated whole


@pytest.mark.parametrize("kind", ["po", "xlf", "xliff"])
def test_a_draft_that_is_made_again_repeats_no_close_match(tmp_path, kind):
    source, output = write(tmp_path / f"a.{kind}", [SHAPES[kind]([FIRST])]), tmp_path / f"b.{kind}"
    pairs = [
        "Block this old peer.\tAlten Gast sperren.",
        "Block this new peer.\tNeuen Gast sperren.",
    ]
    for count in 1, 2:
        update(source, output, memory=memory_of(tmp_path, pairs[:count]))
        assert output.read_text().count("Gast sperren.") == count
    assert output.read_text().count("<mtc:matches") == (kind == "xliff")


@pytest.mark.parametrize("kind", ["json", "list.json", "po", "xlf", "ts", "md"])
@settings(max_examples=10)
@given(st.randoms())
def test_after_any_edits_one_update_is_enough(tmp_path_factory, kind, rng):
    texts = [FIRST, SECOND, OTHER, FIRST, FIRST.title(), "Block a gate.", "Go on.", "Go on now."]
    source, output = drafted(tmp_path_factory.mktemp("app"), kind, rng.sample(texts, 5))
    for wording in "Eins.", "Zwei.", "Drei.":
        if drafts := [text.upper() for text in texts if text.upper() in output.read_text()]:
            correct(output, rng.choice(drafts), wording)
        if rng.random() < 0.5:
            write(source, [SHAPES[kind](rng.sample(texts, 5))])
        update(source, output)


@pytest.mark.parametrize(
    "path", sorted([*FIXTURES.glob("apps/*"), *FIXTURES.glob("documents/*")]), ids=lambda p: p.name
)
def test_in_every_format_one_update_is_enough_for_another_memory(tmp_path, path):
    output = tmp_path / "out" / path.name
    update(path, output)
    words = dict.fromkeys(re.findall(r"[A-Za-z]{3,}", path.read_text()))
    memory = memory_of(tmp_path, [f"{word} here\tein Wort" for word in words])
    assert update(path, output, str.swapcase, memory=memory)


def test_where_sources_are_keys_the_templates_text_is_what_leads(tmp_path, led):
    units = '<trans-unit id="{0}"><source>app.{0}</source><target>{1}</target></trans-unit>'
    opening = '<xliff version="1.2"><file source-language="en" target-language="en"><body>'
    template = each_line(units, opening, "</body></file></xliff>")([FIRST, SECOND])
    source, output = write(tmp_path / "en.xlf", [template]), tmp_path / "de.xlf"
    update(source, output)
    correct(output, FIRST.upper(), THEIRS)
    assert (update(source, output), led) == (["Go on."], [(FIRST, THEIRS)])
    assert update(output, output) == []  # without the template, there is nothing to translate from


def test_a_record_that_names_no_leads_still_serves(tmp_path, led):
    folder = shutil.copytree(FIXTURES / "record-1", tmp_path / "copy")
    update(folder / "en.json", folder / "de.json")
    assert [target for _, target in led] == ["das Tor"]


def catalogues(folder, wordings):
    """Files that lack the same strings, and differ in their translation of one other."""
    lacking = [entry(f"{FIRST} See {'x' * number} dogs.") for number in range(1, 101)]
    for name, wording in wordings.items():
        write(folder / f"{name}.po", [HEADER, entry(FIRST, wording), *lacking])
    return folder


def test_a_file_leads_no_other_in_its_folder_or_later(tmp_path):
    wordings, translator = {"a": THEIRS, "b": "", "c": "Partner sperren."}, scripted(str.upper)
    translator.translate_file(catalogues(tmp_path / "in", wordings), tmp_path / "out")
    for name, wording in wordings.items():
        written = polib.pofile(tmp_path / "out" / f"{name}.po")
        assert all(each.msgstr.startswith(wording or FIRST.upper()) for each in written)
    assert translator.translate([FIRST]) == [FIRST.upper()]


def test_a_stopped_run_is_not_taken_up_with_other_pairs(tmp_path):
    def stopping(text):
        if "x" * 90 in text:
            raise KeyboardInterrupt
        return text.upper()

    folder = catalogues(tmp_path / "in", {"a": THEIRS, "b": "Partner sperren."})
    whole, rest = scripted(str.upper), scripted(str.upper)
    whole.translate_file(folder, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        scripted(stopping).translate_file(folder, tmp_path / "out")
    rest.translate_file(folder, tmp_path / "out")
    assert len(rest.shown) == len(whole.shown) - 64
    assert sorted(contents(tmp_path / "out").values()) == sorted(
        contents(tmp_path / "whole").values()
    )


def test_json_lists_the_pairs_that_led_a_translation(tmp_path):
    entries = [entry("I see the red house.", "Ich sehe das rote Gebäude.")]
    entries += entry("I see the old house."), entry("Good morning.")
    path = write(tmp_path / "de.po", [HEADER, *entries])
    memory = write(tmp_path / "memory.tsv", ["I see the red house.\tIch sehe das rote Gebäude."])
    lines = "I see the old house.\nGood morning.\n"
    for run in (
        cli("translate", path, "--json"),
        cli("translate", "--json", "--memory", memory, stdin=lines),
    ):
        led, alone = map(json.loads, run.stdout.splitlines())
        (example,) = led["examples"]
        assert 50 < example.pop("percent") < 100
        assert example == {
            "source": "I see the red house.",
            "translation": "Ich sehe das rote Gebäude.",
        }
        assert "examples" not in alone
