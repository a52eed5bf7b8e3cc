"""`nmt check` on deliveries: catalogues, an app's strings, small tables and documents."""

import json
from types import SimpleNamespace

import pytest
import regex
from support import cli, write

import nmt
from nmt.checking.suspects import Finding, WordEvidence
from nmt.spans.respelling import Spellings
from nmt.text.faults import Fault, FaultKind
from nmt.translating.scoring import TokenScores

HEADER = 'msgid ""\nmsgstr "Language: de\\nPlural-Forms: nplurals=2; plural=(n != 1);\\n"\n'


def catalogue(tmp_path, *entries):
    """An entry is a source, a target, and any lines before them."""
    blocks = (f'{"".join(more)}msgid "{a}"\nmsgstr "{b}"\n' for a, b, *more in entries)
    return write(tmp_path / "de.po", [HEADER, *blocks])


def table(tmp_path, *pairs):
    return write(tmp_path / "a.tsv", ["en\tde", *map("\t".join, pairs)])


def reasons(**options):
    return [suspect.reason for suspect in nmt.check(**options).suspects]


def has_only(found, reason):
    return len(found) == 1 and reason in found[0] if reason else not found


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("Take 2.5 mg twice a day.", "Zweimal täglich 25 mg.", "numbers differ: 2.5 against 25"),
        ("Store at -18 °C.", "Bei 18 °C lagern.", "numbers differ: -18 against 18"),
        ("Tighten the bolt to 45 Nm.", "Ziehen Sie die Schraube fest.", "45 Nm against none"),
        ("Pay within 30 days.", "Zahlen Sie innerhalb weniger Tage.", "30 against none"),
        ("The fee is $500.", "Die Gebühr beträgt 500 €.", "units differ: $500 against 500 €"),
        ("Take 5 mg a day.", "Nehmen Sie 5 g pro Tag.", "units differ: 5 mg against 5 g"),
        ("Wait 10 minutes, add 20 ml.", "20 Minuten warten, 10 ml zugeben.", "10 minutes against"),
        ("The price is 1,500 euros.", "Der Preis beträgt 1,500 Euro.", "1,500 is copied"),
        ("Open 3 files in a tab", "Dateien in einem Reiter öffnen", "3 against none"),
        ("Limit (KiB/s)", "Grenze (MiB/s)", "units differ: KiB against MiB"),
        ("%d minutes left", "Noch %d Stunden", "units differ: minutes against Stunden"),
        ("It costs £3 million.", "Es kostet 3 Millionen Euro.", "units differ: £ against Euro"),
        ("It is 40 miles away.", "Es ist 46 Kilometer entfernt.", "40 against 46"),
        ("It is 40 miles away.", "Es ist 64 Kilometer entfernt.", None),
        ("Open 3 files", "Drei Dateien öffnen", None),
        ("Pay within 30 days.", "Zahlen Sie binnen dreißig Tagen.", None),
        ("The price is 1,500 euros.", "Der Preis beträgt 1.500 €.", None),
        ("Save it. Then close all of the open windows.", "Speichern Sie.", "dropped sentence"),
        (
            "Close this and the other window",
            "Dieses and the andere Fenster zu",
            '"and the" is left',
        ),
        ("Match %s and %s here", "Hier %s and %s abgleichen", 'translated: "and" is left'),
        ("Read the 2 rules of the game", "Lies the 2 rules of the game", '"the 2 rules of the'),
        (
            "This is especially important if you want to distribute the packages. (See the notes.)",
            "Das ist wichtig, wenn Sie Pakete verteilen (siehe Hinweise).",
            None,
        ),
        (
            "This is especially important if you want to distribute the packages. (See the notes.)",
            "Das ist wichtig, wenn Sie Pakete verteilen. (siehe Hinweise).",
            None,
        ),
        ("He works for the Bank of the West.", "Er arbeitet bei der Bank of the West.", None),
    ],
)
def test_a_small_table_must_keep_its_quantities_and_its_text(tmp_path, source, target, reason):
    assert has_only(reasons(corpus=table(tmp_path, (source, target))), reason)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (("User %s has %d files", "%d Dateien gehören %s", "#, c-format\n"), "Keep their order"),
        (("User %s has %d files", "%d Dateien gehören %s", "#, fuzzy, c-format\n"), "their order"),
        (("User %s has %d files", "%d Dateien gehören %s"), "Keep their order"),
        (("User %s has %d files", "%2$d Dateien gehören %1$s"), None),
        (("%5d files", "%6d Dateien", "#, c-format\n"), None),
        (("Hello {name}", "Hallo {Name}"), "placeholders differ: {name} against {Name}"),
        (("Image %1x%2, at %3", "Bild %1 × %2, bei %3"), None),
        (("One<br>two", "Eins<br />zwei"), None),
        (("%a %I:%M %p", "%a, %H:%M"), None),
        (("Usage: cat <file>", "Aufruf: cat <Datei>"), None),
        (("Use --force here", "Hier --erzwingen nehmen"), "--force against none"),
        (("<b>Bold</b> type", "<b>Fette Schrift"), "placeholders differ: </b>"),
        (("<b>Bold</b> type", "</b>Fette<b> Schrift"), "broken tags"),
        (("<b>Cut, paste</b>", "<b>Schneiden & kleben</b>"), "&amp; for &"),
        (("_Open", "Öffnen"), "access key: it is lost. Put _"),
        (("E&xit", "Beenden"), "access key: it is lost. Put &"),
        (("_Open", "Ö_ff_nen"), "only one letter"),
        (("_Open", "Ö_ffnen"), None),
        (("&Cut and paste", "&Schneiden && kleben"), None),
    ],
)
def test_a_message_must_keep_what_its_program_reads(tmp_path, entry, reason):
    assert has_only(reasons(corpus=catalogue(tmp_path, entry)), reason)


def test_what_stops_gettext_is_listed_at_its_entry(tmp_path):
    plural = 'msgid "file"\nmsgid_plural "files"\nmsgstr[0] "Datei"\nmsgstr[2] "Dateien"\n\n'
    path = catalogue(tmp_path, ("Yes", "Ja"), ("Yes", "Ja"), ("No", "Nein", plural))
    found = [(each.line, each.reason.split(":")[0]) for each in nmt.check(corpus=path).suspects]
    assert found == [(7, "invalid entry"), (10, "plural forms")]


def android(text):
    return f'<resources><string name="a">{text}</string></resources>'


def qt(source, target):
    message = f"<message><source>{source}</source><translation>{target}</translation></message>"
    return f'<TS language="de"><context><name>A</name>{message}</context></TS>'


PLURAL = "{n, plural, one {# file} other {# files}}"
FORMATS = {
    "xml": android,
    "strings": lambda text: f'"a" = "{text}";',
    "json": lambda text: json.dumps({"a": text}),
    "properties": lambda text: f"a={text}",
}


@pytest.mark.parametrize(
    ("suffix", "source", "target", "reason"),
    [
        ("xml", "%1$s has %2$d", "%2$d hat %1$s", None),
        ("xml", "%1$s has %2$d", "%1$d hat %2$s", "has become %1$d %2$s"),
        ("xml", "%d done", "%d % fertig!", "placeholders differ"),
        ("xml", "Here goes", "Los geht's", "bare apostrophe"),
        ("xml", "Here goes", "Los geht\\'s", None),
        ("strings", "%@ has %lld", "%lld hat %@", "Keep their order"),
        ("strings", "%@ has %lld", "%2$lld hat %1$@", None),
        ("properties", "Open {0}", "Geht's mit {0}", "lacks {0}"),
        ("json", "Hi {{name}}", "Hallo {name}}", "placeholders differ"),
        ("json", PLURAL, "{n, plural, one {Eine Datei} other {# Dateien}}", None),
        ("json", PLURAL, "{n, plural, one {# Datei} other {# Dateien}", "a brace is missing"),
        ("json", PLURAL, "{n, plural, one {# Datei} andere {# Dateien}}", '"other"'),
        ("json", PLURAL, "{z, plural, one {# Datei} other {# Dateien}}", "{n} against {z}"),
        ("json", PLURAL, "{n, plural, other {# Dateien}}", "also needs one"),
    ],
)
def test_each_platform_has_its_own_rules(tmp_path, suffix, source, target, reason):
    src = write(tmp_path / f"en.{suffix}", [FORMATS[suffix](source)])
    tgt = write(tmp_path / f"de.{suffix}", [FORMATS[suffix](target)])
    assert has_only(reasons(src=src, tgt=tgt), reason)


def test_qt_must_keep_its_arguments(tmp_path):
    path = write(tmp_path / "app_de.ts", [qt("%1 of %2", "%1 von %1")])
    assert reasons(corpus=path) == ["placeholders differ: the translation lacks %2"]


def test_a_plural_that_lacks_a_form_is_listed(tmp_path):
    src = write(tmp_path / "en.yml", ["en:", "  a:", "    one: a file", "    other: files"])
    tgt = write(tmp_path / "pl.yml", ["pl:", "  a:", "    one: plik", "    other: pliku"])
    assert reasons(src=src, tgt=tgt) == ["plural forms: the language also needs few, many"]


def test_one_source_has_one_translation_unless_its_context_differs(tmp_path):
    path = catalogue(
        tmp_path,
        ("_Open Folder", "_Ordner öffnen"),
        ("Open Folder…", "Ordner öffnen …"),
        ("Open Folder", "Verzeichnis öffnen"),
        ("Clear", "Leeren", 'msgctxt "verb"\n'),
        ("Clear", "Wolkenlos", 'msgctxt "weather"\n'),
    )
    (found,) = nmt.check(corpus=path).suspects
    assert found.line == 10
    assert found.reason == "conflicting targets: the same source has another on line 4"


TERMS = ["en,de,status", "folder,Ordner,", "folder,Verzeichnis,forbidden", ",Handy,forbidden"]
TERMBASE = (
    '<martif><termEntry><langSet xml:lang="en"><tig><term>folder</term></tig></langSet>'
    '<langSet xml:lang="de"><tig><term>Ordner</term></tig><tig><term>Verzeichnis</term>'
    "<termNote>deprecatedTerm-admn-sts</termNote></tig></langSet></termEntry></martif>"
)


@pytest.mark.parametrize(("name", "lines"), [("t.csv", TERMS), ("t.tbx", [TERMBASE])])
@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("In all _folders", "In allen Or_dnern", None),
        ("Choose a target folder", "Zielordner wählen", None),
        ("A directory", "Ein Verzeichnis", None),
        ("A folder", "Eine Mappe", 'term missing: write "Ordner" for "folder"'),
        ("Folders", "Verzeichnisse", 'forbidden term: "Verzeichnis". Write "Ordner"'),
    ],
)
def test_a_glossary_is_held_to(tmp_path, name, lines, source, target, reason):
    path, terms = catalogue(tmp_path, (source, target)), write(tmp_path / name, lines)
    assert has_only(reasons(corpus=path, glossary=terms), reason)


def test_a_glossary_may_only_forbid(tmp_path):
    terms = write(tmp_path / "t.csv", [TERMS[0], TERMS[-1]])
    path = catalogue(tmp_path, ("Your phone", "Ihr Handy"))
    assert reasons(corpus=path, glossary=terms) == ['forbidden term: "Handy"']


def test_strict_fails_on_findings_and_the_worst_come_first_with_every_fault(tmp_path):
    clean = [("_Quit", "_Beenden"), ("Later", "")]
    done = cli("check", "--corpus", catalogue(tmp_path, *clean), "--strict")
    assert (done.exit_code, done.stdout) == (0, "")
    assert "Still untranslated: 1." in done.stderr
    path = catalogue(tmp_path, *clean, ("_Open", "Öffnen"), ("_Wait 5 s\\n", "6 s warten"))
    assert cli("check", "--corpus", path).exit_code == 0
    done = cli("check", "--corpus", path, "--strict", "--json")
    assert done.exit_code == 1
    rows = map(json.loads, done.stdout.splitlines())
    kinds = [[each.split(":")[0] for each in row["reason"].split(" | ")] for row in rows]
    assert kinds == [["line ends differ", "numbers differ", "access key"], ["access key"]]


def test_two_documents_are_aligned_and_a_dropped_sentence_is_listed(tmp_path):
    sources = [f"Pump P{n} runs at {n + 10} bar{', and stays on' * (n % 4)}." for n in range(12)]
    targets = [f"Pumpe P{n} hat {n + 10} bar{', und bleibt an' * (n % 4)}." for n in range(12)]
    targets[8] = targets[8].replace("18", "81")
    del targets[3]
    src = write(tmp_path / "a.en.md", ["\n\n".join(sources)])
    tgt = write(tmp_path / "a.de.md", ["\n\n".join(targets)])
    found = {each.line: each for each in nmt.check(src=src, tgt=tgt).suspects}
    changed = found.pop(15)
    assert (changed.file, changed.reason) == (str(tgt), "numbers differ: 18 against 81")
    (dropped,) = found.values()  # alone, or with the sentence beside it
    assert sources[3] in dropped.source
    assert "dropped sentence" in dropped.reason


def test_code_that_a_manual_rewords_is_listed_after_its_errors(tmp_path):
    pairs = [
        ("Then type `cd FOLDER` and wait.", "Dann `cd ORDNER` tippen, warten."),
        ("Then run `make` in it as well.", "Dann darin ebenfalls alles bauen."),
        ("The pump runs at 12 bar.", "Die Pumpe läuft mit 21 bar."),
    ]
    src, tgt = (
        write(tmp_path / f"a.{language}.md", ["\n\n".join(side)])
        for language, side in zip(("en", "de"), zip(*pairs, strict=True), strict=True)
    )
    assert reasons(src=src, tgt=tgt) == [
        "placeholders differ: `make` against none",
        "numbers differ: 12 against 21",
        "code reworded: `cd FOLDER` against `cd ORDNER`",
    ]


@pytest.mark.parametrize("kind", [FaultKind.SHIFTED, FaultKind.NOT_A_TRANSLATION])
@pytest.mark.parametrize("extension", ["md", "txt"])
def test_the_word_model_misjudges_no_label_of_a_document(tmp_path, monkeypatch, kind, extension):
    evidence = WordEvidence([0.0], {0: Finding(0, Fault(kind), 0.0)})
    monkeypatch.setattr("nmt.checking.review.learn_from_words", lambda *_: evidence)
    src = write(tmp_path / f"a.en.{extension}", ["Next"])
    tgt = write(tmp_path / f"a.de.{extension}", ["Weiter"])
    assert reasons(src=src, tgt=tgt) == ([kind.value] if extension == "txt" else [])


ENGLISH = "open close the door box not wash hands red now valid invalid dog sleeps"
GERMAN = "öffne schließe die tür kiste nicht wasche hände rote jetzt gültig ungültig hund schläft"
WORDS = dict(zip(ENGLISH.split(), GERMAN.split(), strict=True))


class WordForWord:
    """A model that expects each word's translation, and no end until it has seen them all."""

    config = SimpleNamespace(
        source_language="en",
        target_language="de",
        architecture=SimpleNamespace(table_positions=40),
        chosen_spellings=Spellings(),
    )
    engine = SimpleNamespace(
        tokenizer=SimpleNamespace(
            encode_sources=lambda texts: list(map(str.split, texts)),
            encode_targets=lambda texts: list(map(str.split, texts)),
        )
    )

    def translate(self, sources, beam=1):
        words = (regex.findall(r"\w+", source.lower()) for source in sources)
        return [" ".join(WORDS.get(word, word) for word in each) for each in words]

    def score(self, sources, targets):
        for machine, target in zip(self.translate(sources), targets, strict=True):
            expected, words = machine.split(), regex.findall(r"\w+", target.lower())
            scores = [-0.1 if word in expected else -8.0 for word in words]
            yield TokenScores([*words, "</s>"], [*scores, -3.0 * len({*expected} - {*words})])


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("Open the door. Wash hands now.", "Öffne die Tür, wasche jetzt Hände.", None),
        ("Open the door. Wash hands now.", "Öffne die Tür.", 'translates "Wash hands now."'),
        ("Open the red door.", "Hund schläft jetzt.", "not a translation"),
        ("Open not the door.", "Öffne die Tür.", 'negation differs: nothing translates "not"'),
        ("Open the door.", "Öffne die Tür nicht.", 'the source has nothing like "nicht"'),
        ("Open not the door.", "Öffne die Tür nicht.", None),
        ("The box invalid", "Die Kiste gültig", '"gültig" may be the opposite'),
        ("Close the red box now.", "Schließe die red box jetzt.", '"red box" is left'),
        ("Open the door. " * 20, "Öffne die Tür. " * 20, None),  # too long for the model
    ],
)
def test_a_model_judges_the_meaning(tmp_path, monkeypatch, source, target, reason):
    model = WordForWord()
    monkeypatch.setattr(model, "score", lambda *sides: list(WordForWord.score(model, *sides)))
    monkeypatch.setattr(nmt.Translator, "load", lambda *_, **__: model)
    path = table(tmp_path, ("Dog sleeps.", "Hund schläft."), (source, target))
    assert has_only(reasons(corpus=path, model="any"), reason)


def test_a_model_that_follows_nothing_is_not_believed(tmp_path, monkeypatch, caplog):
    model = WordForWord()
    monkeypatch.setattr(model, "score", lambda *sides: list(WordForWord.score(model, *sides)))
    monkeypatch.setattr(nmt.Translator, "load", lambda *_, **__: model)
    path = table(
        tmp_path, *((f"ka{letter} mi", f"bo{letter} zu") for letter in "abcdefghijklmnopqrstu")
    )
    assert not reasons(corpus=path, model="any")
    assert "can follow few" in caplog.text


def test_a_real_model_reads_labels_and_placeholders(tmp_path, tiny):
    path = catalogue(tmp_path, ("_Open %s. Not now.", "%s öffnen. Jetzt."), ("%d", "%d"))
    done = cli("check", "--corpus", path, "-m", tiny)
    assert done.exit_code == 0
    assert "access key" in done.stdout
