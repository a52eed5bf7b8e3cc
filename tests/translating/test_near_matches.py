import json
import random

import polib
import pytest
from lxml import etree
from rapidfuzz import fuzz
from scripted import scripted
from support import write

from nmt.formats.corpora.pairs import CorpusOptions
from nmt.spans.marked import Marked
from nmt.translating.memory import TranslationMemory

GERMAN = {
    "Tom has 3 dogs.": "Tom hat 3 Hunde.",
    "Move 2 files to 5 folders": "In 5 Ordner 2 Dateien verschieben",
    "It weighs 1.5 kg.": "Es wiegt 1,5 kg.",
    "I live in Berlin.": "Ich wohne in Berlin.",
    "See you on Monday.": "Bis Montag.",
    "Delete %d files?": "%d Dateien löschen?",
    "It took 12 hours.": "Es dauerte zwölf Stunden.",
    "Please open the red gate now.": "Bitte öffne jetzt das rote Tor.",
    "STOP HERE": "HIER HALTEN",
}


def remembering(tmp_path, pairs, to="de"):
    path = write(tmp_path / "memory.tsv", ["\t".join(pair) for pair in pairs.items()])
    options = CorpusOptions(source_language="en", target_language=to)
    return scripted(lambda text: f"{text} MODEL", to=to, memory=TranslationMemory([path], options))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Tom has 14 dogs.", "Tom hat 14 Hunde."),
        ("Tom has 7 dogs!", "Tom hat 7 Hunde!"),
        ("Anna Maria has 7 dogs!", None),
        ("Move 5 files to 9 folders:", "In 9 Ordner 5 Dateien verschieben:"),
        ("It weighs 2.25 kg.", "Es wiegt 2,25 kg."),
        ("I live in Oslo", None),
        ("Delete {n} files?!", "{n} Dateien löschen?!"),
        ("Delete {n} files…", None),
        ("SEE YOU ON MONDAY.", "BIS MONTAG."),
        ("Please Open The Red Gate Now.", None),
        ("IT WEIGHS 1.5 KG.", None),
        ("Tom has 1 dogs.", None),
        ("She has 3 dogs.", None),
        ("Gate has 3 dogs.", None),
        ("I live in Germany.", None),
        ("See you on Friday.", None),
        ("It took 13 hours.", None),
        ("Tom has 3 cats.", None),
        ("Stop here", None),
        ("It weighs 8.1.2 kg.", "Es wiegt 8.1.2 kg."),
        ("Tom has 3.2 dogs.", None),
        ("I live in Notifications.", None),
        ("I live IN Berlin.", None),
    ],
)
def test_a_difference_is_carried_over_only_where_that_is_safe(tmp_path, line, expected):
    (result,) = remembering(tmp_path, GERMAN).translate_in_detail([line])
    assert (result.translation if result.origin == "memory" else None) == expected


@pytest.mark.parametrize(
    ("to", "stored", "line", "expected"),
    [
        ("es", "Hay 2 perros.", "There are 3 dogs?", "¿Hay 3 perros?"),
        ("fr", "Il y a 2 chiens.", "there are 3 dogs!", "il y a 3 chiens\xa0!"),
        ("zh", "有2只狗。", "There are 3 dogs!", "有3只狗！"),
        ("tr", "Köpekler 2'de.", "There are 3 dogs.", "There are 3 dogs. MODEL"),
        ("ru", "Есть 2 собаки.", "There are 23 dogs.", "Есть 23 собаки."),
        ("ru", "Есть 2 собаки.", "There are 5 dogs.", "There are 5 dogs. MODEL"),
    ],
)
def test_the_target_language_has_its_say(tmp_path, to, stored, line, expected):
    translator = remembering(tmp_path, {"There are 2 dogs.": stored}, to)
    assert translator.translate([line]) == [expected]


@pytest.mark.parametrize(
    ("source", "target", "line"),
    [
        (
            "The speed is 10 Mbps.",
            "Die Geschwindigkeit beträgt 10 Mbit/s.",
            "The speed is 10 MBps.",
        ),
        ("Anna is a teacher.", "Anna ist Lehrerin.", "Peter is a teacher."),
        ("Dear Anna,", "Liebe Anna,", "Dear Peter,"),
        ("Status: Online", "Status: Online", "Status: Unpaid"),
        ("Turn on Bluetooth.", "Bluetooth einschalten.", "Turn on Subtitles."),
        ("I live in Berlin.", "Ich wohne in Berlin.", "I live in Vienna."),
        ("march", "marschieren", "March"),
        ("mW of power", "mW Leistung", "MW of power"),
    ],
)
def test_another_name_or_case_is_only_offered(tmp_path, source, target, line):
    path, output = write(tmp_path / "a.txt", [line]), tmp_path / "a.jsonl"
    remembering(tmp_path, {source: target}).translate_file(path, output, as_json=True)
    result = json.loads(output.read_text())
    assert (result["origin"], result["matches"][0]["translation"]) == ("model", target)


def offered(tmp_path, name, text, **options):
    path, output = write(tmp_path / name, [text]), tmp_path / f"out-{name}"
    memory = {"Please open the red gate now.": 'Öffne <das> "rote" Tor.'}
    remembering(tmp_path, memory).translate_file(path, output, **options)
    return output.read_text()


CLOSE = "Please open the old gate now."
PERCENT = int(fuzz.ratio(CLOSE, "Please open the red gate now."))


def test_a_close_match_is_offered_in_json(tmp_path):
    lines = offered(tmp_path, "a.txt", f"{CLOSE}\nSomething else.", as_json=True).splitlines()
    (match,) = json.loads(lines[0])["matches"]
    assert (match["translation"], match["percent"]) == ('Öffne <das> "rote" Tor.', PERCENT)
    assert "matches" not in json.loads(lines[1])


def test_and_as_a_comment_in_gettext(tmp_path):
    (entry,) = polib.pofile(offered(tmp_path, "a.pot", f'msgid "{CLOSE}"\nmsgstr ""'))
    assert entry.tcomment.startswith(f"{PERCENT}% match")
    assert ("Öffne" in entry.tcomment, entry.fuzzy, "MODEL" in entry.msgstr) == (True,) * 3


def test_and_as_xliffs_own_alternatives(tmp_path):
    source = f"<source>{CLOSE}</source>"
    first = f'<xliff version="1.2"><file><trans-unit id="a">{source}</trans-unit></file></xliff>'
    unit = etree.fromstring(offered(tmp_path, "a.xlf", first))[0][0]
    assert [each.tag for each in unit] == ["source", "target", "alt-trans"]
    assert (unit[2].get("match-quality"), unit[2][1].text[:11]) == (f"{PERCENT}%", "Öffne <das>")
    second = f'<xliff version="2.0"><file><unit><segment>{source}</segment></unit></file></xliff>'
    matches, segment = etree.fromstring(offered(tmp_path, "b.xlf", second))[0][0]
    assert matches.tag == "{urn:oasis:names:tc:xliff:matches:2.0}matches"
    assert (matches[0].get("ref"), segment.get("state")) == (f"#{segment.get('id')}", "translated")


def test_the_index_finds_what_comparing_with_every_sentence_finds():
    rng, words = random.Random(0), [f"{a}{b}" for a in "bcdfghjklm" for b in ("ale", "ink", "ot")]
    sentences = [" ".join(rng.choices(words, k=rng.randint(5, 12))) for _ in range(5000)]
    memory = TranslationMemory([], CorpusOptions()).with_pairs(
        (Marked(sentence), Marked("Satz")) for sentence in sentences
    )
    for sentence in sentences[:50]:
        query = sentence.replace(sentence.split()[2], "new", 1)
        best = max(fuzz.ratio(query, each) for each in sentences)
        assert memory.matches(Marked(query))[0].percent == int(best)
