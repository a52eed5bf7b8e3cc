"""The file of corrections: as a corpus, as stored data, and in other hands than the server's."""

import csv
import os
import re
import shutil
import stat
import sys
import threading
from contextlib import suppress
from http.client import HTTPException

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import Client, scripted_models, serving
from support import FIXTURES, TINY, spawn, toy_pairs, wait_for, write

import nmt
from nmt.corpus.reading import read_corpus
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.server.corrections_file import CorrectionsFile, tidy_lines
from nmt.text.normalisation import tidy

HEADER = "source\ttarget\tsource language\ttarget language (nmt corrections 1)"
BOTH_KINDS = pytest.mark.parametrize("name", ["corrections.tsv", "corrections.csv"])
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", '"=1+1"', " \t=1+1", '=1+1",=1+1', "a\n=1+1"]


def store(path, pairs, languages=("en", "de")):
    file = CorrectionsFile(path)
    file.change(lambda rows: rows + [file.new_row(*pair, languages) for pair in pairs])


def as_corpus(path, *languages):
    pairs = read_corpus(path, CorpusOptions(None, None, "utf-8", *languages))
    return [(tidy(source), tidy(target)) for source, target in pairs]


def translated(client, text, **fields):
    return client.translate(text, **fields).json["translatedText"]


@BOTH_KINDS
def test_a_file_of_version_1_opens(tmp_path, name):
    path = shutil.copy(FIXTURES / "corrections-1" / name, tmp_path / name)
    expected = {
        "Good morning.": "Moin.",
        'Say "yes", please.': '"Ja" sagen, bitte.',
        "=total of all": "=Summe über alles",
        "One thing\nand another": "Dies und das",
    }
    models = scripted_models(str.upper, [("en", "de"), ("en", "hch")])
    with serving(models, corrections=path) as client:
        assert translated(client, [*expected]) == [*expected.values()]
        assert translated(client, "Thank you.", target="hch") == "Pampariyutsi."
    assert path.read_bytes() == (FIXTURES / "corrections-1" / name).read_bytes()


_PIECES = [*"\"',;|\t\n\r=+-@\\#<&\0\xa0\u2028\ufeff ä字", "en", "de", "source", "sep=", "word"]
_TEXTS = st.lists(st.sampled_from(_PIECES), max_size=6).map("".join).map(tidy_lines).filter(bool)


@BOTH_KINDS
@given(pairs=st.lists(st.tuples(_TEXTS, _TEXTS), min_size=1, max_size=4))
@settings(derandomize=True, deadline=None, database=None)
def test_any_text_is_read_back_by_the_server_and_as_a_corpus(tmp_path_factory, name, pairs):
    path = tmp_path_factory.mktemp("any") / name
    store(path, pairs)
    assert [(row.source, row.target) for row in CorrectionsFile(path).rows] == pairs
    assert as_corpus(path) == [(tidy(source), tidy(target)) for source, target in pairs]


@BOTH_KINDS
def test_each_direction_is_read_as_a_corpus(tmp_path, name):
    directions = [("en", "de"), ("en", "fr"), ("es", "hch"), ("id", "no"), ("en", "zh-Hant")]
    path = tmp_path / name
    with serving(scripted_models(str.upper, directions), corrections=path) as client:
        for source, target in directions:
            client.suggest(f"from {source}", f"into {target}", source=source, target=target)
    for source, target in directions:
        assert as_corpus(path, source, target) == [(f"from {source}", f"into {target}")]


def test_a_model_that_names_no_language_gets_a_file_that_names_none(tmp_path):
    path = tmp_path / "corrections.tsv"
    with serving(scripted_models(str.upper, [("und", "de")]), corrections=path) as client:
        client.suggest("habari gani", "wie geht es", source="sw")
        assert translated(client, "habari gani", source="und") == "wie geht es"
    assert as_corpus(path, "sw", "de") == [("habari gani", "wie geht es")]


def test_translate_check_and_train_read_it(tmp_path):
    path, pairs = tmp_path / "corrections.tsv", toy_pairs(200)
    store(path, [(source, target.upper()) for source, target in pairs[:9]], ("en", "fr"))
    store(path, [*pairs, ('="Hello", he said.', '="Hallo", sagte er.')])
    translator = nmt.Translator.load(memory=path)
    lines = [pairs[0][0], '="Hello", he said.']
    assert translator.translate(lines) == [pairs[0][1], '="Hallo", sagte er.']
    assert nmt.check(corpus=path).pairs == len(pairs) + 1
    options = {"steps": 1, "device": "cpu", "set": TINY | {"batch_tokens": 128}}
    model = nmt.train(corpus=path, output=tmp_path / "model", **options).output
    config = nmt.Translator.load(model).config
    assert (config.source_language, config.target_language) == ("en", "de")


@pytest.mark.parametrize(("name", "dialect"), [("a.csv", "excel"), ("a.tsv", "excel-tab")])
def test_no_cell_starts_as_a_formula_does_even_if_its_spaces_are_trimmed(tmp_path, name, dialect):
    with serving(corrections=tmp_path / name) as client:
        for number, text in enumerate(FORMULAS):
            client.suggest(f"{text} {number}", text)
    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, dialect))
    assert len(rows) > len(FORMULAS)
    assert not {cell.strip(" \t")[0] for row in rows for cell in row} & {*"=+-@"}


def test_an_edit_by_hand_takes_effect_and_keeps_its_bytes(tmp_path, caplog):
    path = tmp_path / "corrections.tsv"
    typed = (
        f"{HEADER}\tnote\r\n"
        '"Hello" she said\t"Hallo" sagte sie\tEnglish\tGerman\tby Ann\r\n'
        "\r\n"
        "only a remark\r\n"
        "the dog\tel perro\ten\tes\r\n"
        'two days\t"zwei\nTage"\ten\tde\r\n'
        "the cat\tdie Katze"
    ).encode()
    with serving(corrections=path) as client:
        client.suggest("the dog", "der Köter")
        path.write_bytes(typed)
        texts = ['"Hello" she said', "the dog", "the cat", "two days"]
        expected = ['"Hallo" sagte sie', "THE DOG", "die Katze", "zwei\nTage"]
        assert translated(client, texts) == expected
        client.suggest("the dog", "der Hund")
    assert path.read_bytes() == typed + b"\nthe dog\tder Hund\ten\tde\r\n"
    assert "the first on line 4" in caplog.text


def test_a_table_that_a_spreadsheet_saved_with_semicolons_goes_on_so(tmp_path):
    header = ";".join(f'"{cell}"' for cell in HEADER.split("\t"))
    path = write(tmp_path / "corrections.csv", [header, '"a, b";"c; d";"en";"de"'])
    store(path, [("e; f", "g, h")])
    assert as_corpus(path) == [("a, b", "c; d"), ("e; f", "g, h")]


@pytest.mark.parametrize("header", [HEADER.title(), HEADER.upper(), HEADER.replace("\t", " \t ")])
def test_the_headings_may_have_other_capitals_and_spaces(tmp_path, header):
    path = write(tmp_path / "corrections.tsv", [header, "a\tb\ten\tde"])
    store(path, [("c", "d")])
    assert as_corpus(path, "en", "de") == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("memory.tsv", b"en\tde\nHi\tMoin\n", "give it as --memory"),
        ("newer.tsv", HEADER.replace("1", "2").encode(), "a newer nmt"),
        ("legacy.tsv", f"{HEADER}\nzwölf\t12\n".encode("cp1252"), "line 2: not UTF-8"),
        ("memory.tmx", b"<tmx/>", r"Name a \.tsv or \.csv file"),
    ],
)
def test_another_file_is_refused_and_left_alone(tmp_path, name, content, words):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(nmt.NmtError, match=words):
        nmt.serve(port=0, corrections=path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: content}


def test_a_file_that_is_spoiled_while_the_server_runs_is_not_written_over(tmp_path, caplog):
    path = tmp_path / "corrections.tsv"
    with serving(corrections=path) as client:
        client.suggest("the dog", "der Hund")
        good = path.read_bytes()
        path.write_bytes(b"something else")
        assert translated(client, "the dog") == "der Hund"
        assert client.suggest("the cat", "die Katze").status == 500
        assert path.read_bytes() == b"something else"
        assert f"{path} is not a file of corrections" in caplog.text
        path.write_bytes(good)
        assert client.suggest("the cat", "die Katze").status == 200


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot sync a folder")
def test_the_content_and_then_its_name_are_synced(tmp_path, monkeypatch):
    path, synced = tmp_path / "corrections.tsv", []
    CorrectionsFile(path)

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), b"Moin" in path.read_bytes()))

    monkeypatch.setattr(os, "fsync", note)
    store(path, [("Hi", "Moin")])
    assert synced == [(False, False), (True, True)]


def test_all_that_was_acknowledged_outlasts_a_kill(tmp_path):
    path, acknowledged = tmp_path / "new" / "corrections.csv", []

    def correct(client, pairs):
        with suppress(OSError, HTTPException):
            for pair in pairs:
                if client.suggest(*pair).status == 200:
                    acknowledged.append(pair)

    with spawn("serve", "--port=0", "--threads=1", "--corrections", path, text=True) as process:
        try:
            found = (re.search(r"Serving at http://127.0.0.1:(\d+)", s) for s in process.stderr)
            client, pairs = Client(int(next(filter(None, found))[1])), toy_pairs(2000)
            users = [threading.Thread(target=correct, args=(client, pairs[n::4])) for n in range(4)]
            for user in users:
                user.start()
            wait_for(lambda: len(acknowledged) > 20)
        finally:
            process.kill()
    for user in users:
        user.join()
    leftover = write(path.with_name(".corrections.csv.1-1.partial"), ["half a save"])
    sources, targets = map(list, zip(*acknowledged, strict=True))
    with serving(corrections=path) as client:
        assert translated(client, sources) == targets
    assert not leftover.exists()
