"""No file is misread, overwritten or passed over in silence."""

import gzip
import os
import shutil
import subprocess

import openpyxl
import pytest
import torch
from scripted import rewritten, scripted
from support import FIXTURES, NMT, cli, toy_pairs, train_tiny, write, write_pairs

import nmt
from nmt.corpus.reading import CorpusFiles, read_corpus
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.system.devices import choose_device
from nmt.system.files import file_signature
from nmt.translating.glossary import read_glossary
from nmt.translating.memory import TranslationMemory

FAULTS = FIXTURES / "faults"
EN_DE = CorpusOptions(source_language="en", target_language="de")
posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


def as_a_user(*command):
    """Run without the superuser's right to pass over permissions."""
    dropping = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    if dropping and (not shutil.which("setpriv") or subprocess.call([*dropping, "true"])):
        pytest.skip("the superuser's rights cannot be dropped here")
    return subprocess.run([*dropping, *NMT, *command], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", b'{"a": "The dog."}'),
        ("a.toml", b'a = "The dog."'),
        ("a.ts", b"const a = 'The dog.';"),
        ("a.ods", b"PK\3\4\xff"),
        ("a.mo", b"\xde\x12\x04\x95\0"),
        ("renamed.txt", b'{\n  "a": "The dog."\n}'),
        ("strings", b'<?xml version="1.0"?>\n<resources/>'),
        ("messages", b'# A comment\nmsgid "The dog."\nmsgstr ""'),
    ],
)
def test_a_structured_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(NmtError, match=rf"{name} .*--format text") as refusal:
        scripted().translate_file(tmp_path / name, tmp_path / "out")
    assert "encoding" not in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_format_overrules_the_extension_and_works_on_stdin(tiny, tmp_path):
    source = write(tmp_path / "a.json", ["# red dog"])
    for format in "text", "md":
        scripted(str.upper).translate_file(source, tmp_path / "out", format=format)
        assert (tmp_path / "out").read_text() == "# RED DOG\n"
    cue = "1\n00:00:01,000 --> 00:00:02,000\n"
    assert "--format srt" in cli("translate", "-m", tiny, stdin=cue + "red").stderr
    assert cli("translate", "-m", tiny, "--format=srt", stdin=cue + "red").stdout.startswith(cue)
    assert cli("translate", "-m", tiny, "--format=pdf", stdin="").exit_code == 2


def test_in_a_folder_programs_and_settings_are_copied(tmp_path):
    files = {"A.cs": "return it;", "CNAME": "docs.example.xyz", "robots.txt": "Allow: all"}
    files |= {"a.hbs": "Hello there", "deploy": "#!/bin/sh\necho done", "notes.de": "der Hund"}
    for name, text in (files | {"notes.en": "the dog"}).items():
        write(tmp_path / "in" / name, [text]).chmod(0o755)
    report = scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out")
    assert report.translated == [str(tmp_path / "in" / "notes.en")]
    assert {name: (tmp_path / "out" / name).read_text()[:-1] for name in files} == files
    assert os.access(tmp_path / "out" / "deploy", os.X_OK)


def test_a_link_from_another_page_still_reaches_its_heading(tmp_path):
    write(tmp_path / "in" / "a.md", ["[see](b.md#the-garden-1)"])
    write(tmp_path / "in" / "b.md", ["# The garden", "", "# The garden"])
    scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out")
    expected = '# THE GARDEN\n\n# THE GARDEN<a id="the-garden-1"></a>\n'
    assert (tmp_path / "out" / "b.md").read_text() == expected


def test_odd_but_harmless_files_and_names_are_taken(tmp_path):
    page = write(tmp_path / "in" / "index.html", ["<p>the dog"])
    (tmp_path / "in" / "index.html.gz").write_bytes(gzip.compress(page.read_bytes()))
    (tmp_path / "in" / "self").symlink_to("self")
    (tmp_path / "in" / f"{'a' * 245}.txt").write_text("7" * 10**6 + "\r\n")
    assert not scripted(str.upper).translate_file(tmp_path / "in", tmp_path / "out").failed
    assert gzip.decompress((tmp_path / "out" / "index.html.gz").read_bytes()) == b"<p>THE DOG\n"
    assert scripted(str.upper).translate(["a\ud83d dog"]) == ["A\ud83d DOG"]


def test_deep_nesting_is_refused_with_its_line(tmp_path):
    with pytest.raises(NmtError, match=r"line 1.*deep"):
        rewritten(tmp_path / "a.html", "<span translate=no>a <span translate=yes>The dog " * 300)


def test_a_named_encoding_overrules_a_wrong_declaration(tiny, tmp_path):
    page = write(tmp_path / "a.html", ['<meta charset="iso-8859-1"><pre>Größe</pre>'])
    assert "Größe" in cli("translate", "-m", tiny, page, "--encoding=utf-8").stdout
    assert "Größe" not in cli("translate", "-m", tiny, page).stdout


@posix
def test_dev_stdout_appends_and_closed_streams_do_no_harm(tmp_path):
    write(tmp_path / "in.txt", ["7"])
    write(tmp_path / "all", ["earlier"])
    script = '"$@" -o /dev/stdout >> all 2>&- && "$@" -o other >&-'
    command = ["sh", "-c", script, "sh", *NMT, "translate", "in.txt"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.txt": "7\n",
        "all": "earlier\n7\n",
        "other": "7\n",
    }


@posix
def test_a_read_only_output_and_an_unreadable_folder_are_named(tmp_path):
    write(tmp_path / "in" / "a.txt", ["7"])
    write(tmp_path / "in" / "b.txt", ["8"])
    write(tmp_path / "in" / "shut" / "c.txt", ["9"]).parent.chmod(0)
    write(tmp_path / "out" / "a.txt", ["reviewed"]).chmod(0o444)
    result = as_a_user("translate", tmp_path / "in", "-o", tmp_path / "out")
    (tmp_path / "in" / "shut").chmod(0o755)
    assert (result.returncode, "shut" in result.stderr, "a.txt" in result.stderr) == (1, True, True)
    written = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in written] == [".b.txt.nmt", "a.txt", "b.txt"]
    assert [path.read_text() for path in written[1:]] == ["reviewed\n", "8\n"]


def zero_second_half(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


def test_a_file_that_ends_in_zeros_is_named(files, tmp_path):
    folder = train_tiny(files, tmp_path / "model", steps=1).output
    zero_second_half(folder / "run" / "corpus.tokens")
    with pytest.raises(NmtError, match=r"corpus\.tokens"):
        train_tiny(files, folder, steps=2)
    zero_second_half(folder / "model.safetensors")
    with pytest.raises(NmtError, match=r"model\.safetensors"):
        nmt.Translator.load(folder)


def test_a_file_rewritten_in_place_is_noticed_where_ctime_is_its_creation(tmp_path):
    path = write(tmp_path / "weights", ["one"])
    before = file_signature(path)[:-1]
    os.utime(write(path, ["two"]), ns=(0, before[-1] + 10**9))
    assert file_signature(path)[:-1] != before


def test_a_mac_gets_its_cpu_unless_mps_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (choose_device("auto").type, choose_device("mps").type) == ("cpu", "mps")


def test_columns_and_languages_are_never_mistaken(tmp_path):
    table = write(tmp_path / "c.csv", ["English,Wixarika,Source", "Go home.,Kenemie.,News"])
    with pytest.raises(NmtError, match="not clear"):
        list(read_corpus(table, CorpusOptions()))
    words = write(tmp_path / "w.tsv", ["dog\tchien", "cat\tchat", "", "and\tet", "or\tou"])
    assert len(list(read_corpus(words, CorpusOptions()))) == 4
    german = write_pairs(tmp_path, toy_pairs(2))
    french = german[0], write(tmp_path / "train.fr", ["un", "deux"])
    with pytest.raises(NmtError, match=r"train\.fr is named for fr"):
        list(CorpusFiles([german, french], []).read(CorpusOptions()))


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("a.csv", ["en,de,note", "dog,Köter,", ",,a note"], "THE Köter AND IT"),
        ("a.csv", ["dog,Köter", "cat,Mieze", ",", "it,es"], "THE Köter AND es"),
        ("a.csv", ["en,de", "a " * 70_000 + ",b", "dog,Köter"], "THE Köter AND IT"),
        ("a.csv", ["en", "the dog", '"so, there"'], "the dog AND IT"),
        ("a.txt", ["dog", "", "it"], "THE dog AND it"),
    ],
    ids=["a note", "no header", "a long cell", "one column", "a list"],
)
def test_glossaries_as_people_write_them(tmp_path, name, rows, expected):
    base = scripted(str.upper)
    glossary = read_glossary([write(tmp_path / name, rows)], EN_DE)
    assert nmt.Translator(base.config, base.engine, glossary).translate(["the dog and it"]) == [
        expected
    ]


def test_a_stray_cell_far_below_a_table_costs_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in ("en", "de"), ("dog", "Köter"):
        book.active.append(row)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "a.xlsx")
    assert next(read_corpus(tmp_path / "a.xlsx", CorpusOptions())) == ("dog", "Köter")


def test_a_termbase_is_read():
    assert list(read_corpus(FAULTS / "h3-terms.tbx", CorpusOptions())) == [("house", "Heim")]


def test_a_memory_prefers_its_defaults_and_matches_inline_codes(tmp_path):
    memory = TranslationMemory(
        [FAULTS / "h1-alternative.tmx", FAULTS / "h2-inline-codes.tmx"], EN_DE
    )
    lines = {
        "Open": "Öffnen",
        "I have %d dogs.": "Ich besitze %d Köter.",
        "I have {count} dogs.": "Ich besitze {count} Köter.",
        "The <b>dog</b> sleeps.": "Der <b>Köter</b> pennt.",
        "The dog sleeps.": "Der Köter pennt.",
    }
    assert scripted(memory=memory).translate(lines) == [*lines.values()]
    assert rewritten(tmp_path / "a.md", "The *dog* sleeps.", memory=memory) == "Der *Köter* pennt."
