"""A CSV or TSV file gets its target's column filled, and nothing else changes."""

import csv
import io
import random
from pathlib import Path

import pytest
from scripted import rewritten, scripted
from serving import serving
from support import write

from nmt.errors import NmtError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("en,de\nthe dog,\nthe cat,Katze\n", "en,de\nthe dog,THE DOG\nthe cat,Katze\n"),
        ("\ufeffkey;English\r\na;go, go\r\n", "\ufeffkey;English;German\r\na;go, go;GO, GO\r\n"),
        ('"id","en"\n"1","go on"', '"id","en","de"\n"1","go on","GO ON"'),
        ("key,en\n", "key,en,de\n"),
        ("de,en,n\n,go on,1\n", "de,en,n\nGO ON,go on,1\n"),
        ("en,fr,de\ngo on\n\n", "en,fr,de\ngo on,,GO ON\n\n"),
        ("en,de-CH,de-DE\ngo on,,\n", "en,de-CH,de-DE\ngo on,,GO ON\n"),
        ("Source,Translation\ngo on,\n", "Source,Translation\ngo on,GO ON\n"),
        ("sep=;\nOur list\n\nkey;en\na;go on\n", "sep=;\nOur list\n\nkey;en;de\na;go on;GO ON\n"),
        ("key,en,\na,go on,\n", "key,en,de\na,go on,GO ON\n"),
        ('en\r\n"Go on.\nStop."\r\n', 'en,de\r\n"Go on.\nStop.","GO ON.\nSTOP."\r\n'),
        (
            "name_en,name_de,info_en\nhat,,a red hat\n",
            "name_en,name_de,info_en,info_de\nhat,HAT,a red hat,A RED HAT\n",
        ),
        ('en\tde\n"Go," he said\t\n', 'en\tde\n"Go," he said\t"""GO,"" HE SAID"\n'),
    ],
)
def test_only_the_empty_cells_of_the_targets_column_change(tmp_path, text, expected):
    assert rewritten(tmp_path / "a.csv", text, str.upper) == expected


@pytest.mark.parametrize(
    ("text", "to", "header"),
    [("id,en", "id", "id,en,Indonesian"), ("pt-PT,en", "pt-BR", "pt-PT,en,pt-BR")],
)
def test_a_column_that_only_looks_like_the_targets_is_not_filled(tmp_path, text, to, header):
    output = rewritten(tmp_path / "a.csv", f"{text}\n,go on", str.upper, to=to)
    assert output == f"{header}\n,go on,GO ON"


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_python_reads_the_same_table_with_one_more_column(tmp_path, delimiter):
    draw, words = random.Random(0), ["red", "hat", "a;b", "so,", '"big"', "x|y", "end.\nThen"]
    rows = [[" ".join(draw.choices(words, k=3)) + " cat" for _ in range(3)] for _ in range(40)]
    csv.writer(written := io.StringIO(), delimiter=delimiter).writerows([["a", "en", "b"], *rows])
    output = rewritten(tmp_path / "a.csv", written.getvalue(), lambda t: t.replace("cat", "Katze"))
    _, *found = csv.reader(io.StringIO(output, newline=""), delimiter=delimiter)
    assert found == [[*row, row[1].replace("cat", "Katze")] for row in rows]


def test_a_translation_never_becomes_a_formula(tmp_path):
    assert rewritten(tmp_path / "a.csv", "en,de\nthe sum,", lambda _: "=Summe").endswith(
        ",\xa0=Summe"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,price\nhat,3", "no column of text that is headed en. Write en above"),
        ("name,speaks\nAnn,English\nBob,Welsh", "no column of text"),
        ("en,de\ngo on,\nyes, sir,Ja", "line 3: 3 cells where the header has 2"),
        ('en,de\ngo on,\n"yes,\n', "line 3: a quote is out of place"),
    ],
)
def test_a_table_that_cannot_be_filled_says_what_to_do(tmp_path, text, message):
    with pytest.raises(NmtError, match=message):
        rewritten(tmp_path / "a.csv", text)


def test_in_a_folder_a_table_of_data_is_copied(tmp_path):
    data = {"marks.csv": "name,English,German\nAnn,3,4", "net.csv": "source,target\nLondon,Paris"}
    for name, text in (data | {"app.tsv": "key\ten\na\tgo on"}).items():
        write(tmp_path / "in" / name, [text])
    scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out")
    assert all((tmp_path / "out" / name).read_text() == f"{text}\n" for name, text in data.items())
    assert (tmp_path / "out" / "app.tsv").read_text() == "key\ten\tde\na\tgo on\tGO ON\n"


def test_a_filled_cell_leads_the_rest_in_a_file_and_in_an_upload(tmp_path):
    text = "en,de\nOpen the door.,Mach die Tür auf.\nOpen the door.,\nthe dog,\n"
    expected = text.replace(".,\n", ".,Mach die Tür auf.\n").replace("dog,", "dog,THE DOG")
    scripted(str.upper).translate_file(write(tmp_path / "a.csv", [text[:-1]]), tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == expected
    with serving() as client:
        assert (
            client.download(client.translate_file("a.csv", text.encode())).content.decode()
            == expected
        )


def update(source, output=None, model=str.upper):
    translator = scripted(model)
    report = translator.translate_file(source, output or "-", update=True)
    return translator.shown, report


def test_an_update_follows_the_source_and_keeps_each_rows_correction(tmp_path):
    source = write(
        tmp_path / "a.csv", ["key,en,n", "a,open it,1", "b,open it,2", "c,shut it,3", "d,old,4"]
    )
    update(source, output := tmp_path / "b.csv")
    output.write_text(output.read_text().replace("2,OPEN IT", "2,öffnen").replace(",", ";"))
    assert update(source, output)[1].backups == []
    assert "b;open it;2;öffnen" in output.read_text()
    write(source, ["key,en,n", "b,open it,9", "e,new one,5", "c,shut them,3"])
    shown, _ = update(source, output)
    assert sorted(shown) == ["new one", "shut them"]
    assert (
        output.read_text()
        == "key,en,n,de\nb,open it,9,öffnen\ne,new one,5,NEW ONE\nc,shut them,3,SHUT THEM\n"
    )
    assert update(source, output)[0] == []


def test_each_language_of_one_table_knows_its_own_stale_drafts(tmp_path):
    path = tmp_path / "a.csv"
    write(path, ["key,en", "a,the dog", "b,the cat"])
    for _ in range(2):
        for language, model in ("de", str.upper), ("fr", str.title):
            assert not scripted(model, language).translate_file(path, "-", update=True).backups
        path.write_text(path.read_text().replace("the cat", "two cats"))
    assert path.read_text().endswith(
        "de,fr\na,the dog,THE DOG,The Dog\nb,two cats,TWO CATS,Two Cats\n"
    )


def test_a_column_that_was_added_to_the_output_is_not_lost_without_a_backup(tmp_path):
    source, output = write(tmp_path / "a.csv", ["en", "the dog", "the cat"]), tmp_path / "b.csv"
    update(source, output)
    write(output, ["en,de,note", "the dog,THE DOG,ask Ann", "the cat,,"])
    assert not update(source, output)[1].backups
    assert output.read_text() == "en,de,note\nthe dog,THE DOG,ask Ann\nthe cat,THE CAT,\n"
    (backup,) = update(write(source, ["en", "the hen"]), output)[1].backups
    assert "ask Ann" in Path(backup).read_text()


def test_a_table_is_updated_in_its_place(tmp_path, caplog):
    path = write(
        tmp_path / "a.csv", ["key,en,de", "a,the dog,der Hund", "b,the cat,", "c,a cow,eine Kuh"]
    )
    update(path)
    path.write_text(path.read_text().replace("the cat", "two cats") + "d,the hen,\n")
    shown, report = update(path)
    assert (sorted(shown), report.backups) == (["the hen", "two cats"], [])
    path.write_text(path.read_text().replace("a cow", "a bull"))
    assert len(update(path)[1].backups) == 1
    assert 'a person\'s wording is replaced: "eine Kuh"' in caplog.text
    assert path.read_text().split("\n")[1:5] == [
        *("a,the dog,der Hund", "b,two cats,TWO CATS", "c,a bull,A BULL", "d,the hen,THE HEN")
    ]
    assert update(path)[0] == []
