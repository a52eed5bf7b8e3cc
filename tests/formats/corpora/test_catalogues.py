"""Catalogues and folders as corpora, memories and test sets."""

import polib
import pytest
from support import cli, write

import nmt
from nmt.corpus.reading import read_corpus
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.training.data.presentation import insert_stand_ins, message_pairs

RUSSIAN = "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2);"


def catalogue(path, entries, language=None, **header):
    """Write (msgid, msgstr) pairs, or polib's own keywords, with polib."""
    written = polib.POFile()
    written.metadata = {"Content-Type": "text/plain; charset=UTF-8", **header}
    if language:
        written.metadata["Language"] = language
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {"msgid": entry[0], "msgstr": entry[1]}
        written.append(polib.POEntry(**fields))
    path.parent.mkdir(parents=True, exist_ok=True)
    (written.save_as_mofile if path.suffix == ".mo" else written.save)(str(path))
    return path


def pairs(path, source=None, target=None, **options):
    return list(read_corpus(path, CorpusOptions(source, target, **options)))


@pytest.mark.parametrize("name", ["a.po", "a.mo"])
def test_only_finished_entries_are_read_and_plurals_are_paired(tmp_path, caplog, name):
    forms = dict(enumerate(["%d файл", "%d файла", "%d файлов"]))
    entries = [
        {"msgid": "%d file", "msgid_plural": "%d files", "msgstr_plural": forms},
        {"msgid": 'Say "yes"', "msgstr": "Скажи «да»", "msgctxt": "button"},
        {"msgid": "Guess", "msgstr": "Догадка", "flags": ["fuzzy"]},
        {"msgid": "Old", "msgstr": "Старый", "obsolete": True},
        ("Empty", ""),
    ]
    path = catalogue(tmp_path / name, entries, "ru", **{"Plural-Forms": RUSSIAN})
    assert sorted(pairs(path)) == [
        ("%d file", "%d файл"),
        ("%d files", "%d файла"),
        ("%d files", "%d файлов"),
        ('Say "yes"', "Скажи «да»"),
    ]
    assert ("1 fuzzy and 1 untranslated" in caplog.text) == (name == "a.po")


XLIFF_1 = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Hi <x id="n"/></source><target>Hallo <x id="n"/></target></trans-unit>
<trans-unit id="2"><source>A</source><target state="needs-translation">B</target></trans-unit>
<trans-unit id="3"><source>None</source></trans-unit>
<trans-unit id="4" translate="no"><source>Name</source><target>Name</target></trans-unit>
<group><trans-unit id="5"><source>One. Two.</source>
<seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>
<target><mrk mtype="seg" mid="2">Zwei.</mrk> <mrk mtype="seg" mid="1">Eins.</mrk></target>
</trans-unit></group></body></file>
<file source-language="en" target-language="fr"><body>
<trans-unit id="1"><source>Yes</source><target>Oui</target></trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" srcLang="en" trgLang="de"><file id="f"><unit id="1">
<segment><source>Hi <ph id="n"/></source><target>Hallo <ph id="n"/></target></segment>
<segment state="initial"><source>A</source><target>A</target></segment>
<segment><source>None</source></segment></unit><unit id="2">
<segment state="final"><source>One.</source><target>Eins.</target></segment>
<segment><source>Two.</source><target>Zwei.</target></segment></unit></file></xliff>"""


@pytest.mark.parametrize("text", [XLIFF_1, XLIFF_2], ids=["1.2", "2.0"])
def test_xliff_gives_its_finished_segments(tmp_path, caplog, text):
    found = pairs(write(tmp_path / "a.xlf", [text]), target="de", pairs_of=message_pairs)
    assert found == [("Hi ⟦0⟧", "Hallo ⟦0⟧"), ("One.", "Eins."), ("Two.", "Zwei.")]
    assert "1 fuzzy and 1 untranslated" in caplog.text


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "po"
    catalogue(folder / "de.po", [("Yes", "Ja"), ("No", "Nein")])
    catalogue(folder / "de.mo", [("Yes", "Ja"), ("No", "Nein")])
    catalogue(folder / "other/a.po", [("Dog", "Hund")], "de_DE")
    catalogue(folder / "de_CH/LC_MESSAGES/a.mo", [("Street", "Strasse")])
    catalogue(folder / "fr.po", [("Yes", "Oui")], "fr")
    catalogue(folder / "pt.po", [("File", "Ficheiro")], "pt")
    catalogue(folder / "pt_BR.po", [("File", "Arquivo")], "pt_BR")
    catalogue(folder / "sr.po", [("Yes", "Да")], "sr")
    catalogue(folder / "sr@latin.po", [("Yes", "Da")], "sr@latin")
    catalogue(folder / "sr@ijekavian.po", [("Yes", "Јес")])
    catalogue(folder / "es_AR.po", [("You", "Vos")])
    catalogue(folder / "es_ES.po", [("You", "Tú")])
    catalogue(folder / "en_GB.po", [("Color", "Colour")])
    (folder / "ru.po").write_bytes(b"\xff\xff not a catalogue")
    write(folder / "model/run/lock", [])
    write(folder / "model/run/log.jsonl", ['{"step": 1}'])
    catalogue(folder / "app.pot", [("Yes", "")])
    write(folder / "LINGUAS", ["de fr"])
    write(folder / "package.json", ["{}"])
    return folder


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("en", "de", [("Yes", "Ja"), ("No", "Nein"), ("Dog", "Hund")]),
        (None, "de-CH", [("Street", "Strasse")]),
        (None, "pt", [("File", "Ficheiro")]),
        (None, "pt-BR", [("File", "Arquivo")]),
        (None, "sr-Latn", [("Yes", "Da")]),
        (None, "Serbian", [("Yes", "Да")]),
        (None, "es", [("You", "Tú")]),
        ("en", "en-GB", [("Color", "Colour")]),
        ("fr", "en", [("Oui", "Yes")]),
        ("fr", "de", [("Oui", "Ja")]),
    ],
)
def test_a_folder_gives_the_wanted_direction(project, source, target, expected):
    assert pairs(project, source, target) == expected


@pytest.mark.parametrize(("target", "advice"), [(None, "Choose with --to"), ("it", "none into it")])
def test_an_unclear_or_absent_language_lists_those_there(project, target, advice):
    with pytest.raises(NmtError, match=f"de, de-CH, de-DE, .*{advice}"):
        pairs(project, None, target)


def test_a_broken_catalogue_matters_only_if_it_is_wanted(project):
    with pytest.raises(NmtError, match=r"ru\.po, line 1"):
        pairs(project, "en", "ru")


@pytest.mark.parametrize(("source", "expected"), [("en", "Yes"), ("it", "Sì")])
def test_catalogues_from_another_source_language_are_passed_over(tmp_path, source, expected):
    for language, text in ("en", "Yes"), ("it", "Sì"):
        unit = f"<trans-unit id='1'><source>{text}</source><target>Ja</target></trans-unit>"
        file = f"<file source-language='{language}' target-language='de'>{unit}</file>"
        write(tmp_path / f"from-{language}-x.xlf", [f"<xliff version='1.2'>{file}</xliff>"])
    assert pairs(tmp_path, source, "de") == [(expected, "Ja")]


def test_a_folder_may_mix_formats_and_languages(tmp_path):
    catalogue(tmp_path / "fr.po", [("Yes", "Oui")])
    write(tmp_path / "a.tsv", ["de\ten", "Hund\tDog"])
    write(tmp_path / "b.csv", ["en,fr", "Dog,Chien"])
    write(tmp_path / "news.en-fr.tsv", ["Cat\tChat"])
    for language, line in ("en", "Bird"), ("de", "Vogel"), ("fr", "Oiseau"):
        write(tmp_path / "deep" / f"train.{language}", [line])
    assert pairs(tmp_path, "en", "de") == [("Dog", "Hund"), ("Bird", "Vogel")]


def test_a_damaged_mo_file_is_named(tmp_path):
    path = catalogue(tmp_path / "de.mo", [("Yes", "Ja")])
    whole = path.read_bytes()
    for content in whole[:30], whole[:-2], b"not a catalogue":
        path.write_bytes(content)
        with pytest.raises(NmtError, match=r"de\.mo is not a whole MO file"):
            pairs(path)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (("_Open", "Ö_ffnen"), [("Open", "Öffnen")]),
        (("C_lose tab", "閉じる(_L)"), [("Close tab", "閉じる")]),
        (("E&xit", "&Beenden"), [("Exit", "Beenden")]),
        (("R&D, MAX_SIZE", "F&E, MAX_SIZE"), [("R&D, ⟦0⟧", "F&E, ⟦0⟧")]),
        (("%s of %d", "%2$d hat %1$s"), [("⟦0⟧ of ⟦1⟧", "⟦1⟧ hat ⟦0⟧")]),
        (("{a} <b>in</b> {b}", "{b} <b>mit</b> {a}"), [("⟦0⟧ in ⟦1⟧", "⟦1⟧ mit ⟦0⟧")]),
        (
            ("Stop. Go.\nWait\n", "Halt. Los.\nWarte\n"),
            [("Stop.", "Halt."), ("Go.", "Los."), ("Wait", "Warte")],
        ),
        (("One\ntwo", "Eins zwei"), [("One two", "Eins zwei")]),
    ],
)
def test_training_sees_a_message_as_translation_shows_it(tmp_path, entry, expected):
    path = catalogue(tmp_path / "de.po", [entry, ("_Save", "")])
    assert pairs(path, pairs_of=message_pairs) == expected


def test_a_pretrained_model_is_trained_on_the_very_text_that_it_is_later_shown(
    tmp_path, pretrained, monkeypatch
):
    sources = ["_Red %s sees {name}. Old dog", "big <b>f_ish</b>%d\n"]
    done = catalogue(tmp_path / "de.po", [(text, text) for text in sources])
    trained = {insert_stand_ins(pair)[0] for pair in pairs(done, pairs_of=message_pairs)}
    translator, shown = nmt.Translator.load(pretrained("T5"), target_language="de"), []
    tokenizer = translator.engine.tokenizer
    encode = tokenizer.encode_sources
    monkeypatch.setattr(tokenizer, "knows", lambda text: True)
    translator = nmt.Translator(translator.config, translator.engine)
    monkeypatch.setattr(
        tokenizer, "encode_sources", lambda texts: shown.extend(texts) or encode(texts)
    )
    translator.translate_file(
        catalogue(tmp_path / "a.pot", [(s, "") for s in sources]), tmp_path / "o.po"
    )
    assert trained == {"Red XY sees YZ.", "Old dog", "big fish XY"}
    assert trained <= set(shown)


def test_in_a_memory_the_commonest_translation_wins_and_gets_its_access_key(tmp_path):
    for index, target in enumerate(["Ö_ffnen", "_Öffnen", "Auf", "Offen"]):
        catalogue(tmp_path / "po" / f"{index}.po", [("_Open", target), ("A\nB", "C\nD")], "de")
    template = catalogue(tmp_path / "a.pot", [("Op_en", ""), ("A\nB", ""), ("_Save", "")])
    nmt.Translator.load(memory=tmp_path / "po").translate_file(template, tmp_path / "de.po")
    assert [entry.msgstr for entry in polib.pofile(tmp_path / "de.po")][:2] == ["Öffn_en", "C\nD"]
    result = cli("translate", template, "--memory", tmp_path / "po", "-o", tmp_path / "po/0.po")
    assert "would destroy" in result.stderr


def test_evaluate_matches_entries_in_any_order_and_scores_fuzzy_ones(tmp_path, caplog):
    entries = [
        ("_Open the big door", "Die große Tür _öffnen"),
        ("The dog", "Der Hund"),
        ("No", "Nein"),
    ]
    reference = catalogue(tmp_path / "b.po", [*entries, ("Untranslated", "")], "de")
    ours = [
        {"msgid": a, "msgstr": b.replace("_", ""), "flags": ["fuzzy"]} for a, b in entries[::-1]
    ]
    whole = catalogue(tmp_path / "a.po", [*ours, ("Extra", "Mehr")], "de")
    part = catalogue(tmp_path / "c.po", ours[1:], "de")
    found = nmt.evaluate(hyp=[whole, part], ref=reference).systems
    lines = write(tmp_path / "ref.de", [target.replace("_", "") for _, target in entries])
    lacking = write(tmp_path / "hyp.de", ["Die große Tür öffnen", "Der Hund", ""])
    assert found[0].chrf.score == 100
    assert found[1].chrf.score == nmt.evaluate(hyp=lacking, ref=lines).systems[0].chrf.score
    assert "lacks 1 of the entries" in caplog.text
    assert nmt.evaluate(ref=reference).systems[0].chrf.score > 40  # the starter translates it
