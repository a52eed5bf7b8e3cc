import json
import shutil

import pytest
from scripted import backwards, scripted
from support import FIXTURES, cli, visible_contents, write

import nmt


def names(folder):
    return {
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".nmt"
    }


def test_a_mixed_folder_is_mirrored_but_for_its_bad_files(tiny, tmp_path):
    folder = shutil.copytree(FIXTURES / "documents", tmp_path / "in")
    write(folder / "deep" / "notes.txt", ["red dog"])
    write(folder / "data.json", ['{"a": "red dog"}'])
    (folder / "cat.png").write_bytes(b"\x89PNG\0")
    write(folder / "bad.xlf", ["<xliff>"])
    (folder / "bad.txt").write_bytes(b"red\ncaf\xe9\n")
    result = cli("translate", "-m", tiny, folder, "-o", tmp_path / "out", "--beam=1", "-q")
    assert result.exit_code == 1
    assert names(tmp_path / "out") == names(folder) - {"bad.xlf", "bad.txt", "app.pot"} | {"app.po"}
    for name in ("cat.png", "data.json"):
        assert (tmp_path / "out" / name).read_bytes() == (folder / name).read_bytes()
    for text in ("bad.xlf, line 2", "bad.txt, line 2", "data.json: copied untranslated"):
        assert text in result.stderr
    assert result.stderr.splitlines()[-1].startswith(
        "10 of 14 files translated, 2 copied, 2 skipped"
    )


@pytest.mark.parametrize(
    ("sources", "given", "outputs"),
    [
        (["a.pot"], "a.pot", {"a.po"}),
        (["a.pot", "deep/b.POT"], "", {"a.po", "deep/b.po"}),
        (["a.po", "a.pot"], "", {"a.po", "a.pot"}),
    ],
)
def test_a_template_becomes_a_catalogue_if_that_name_is_free(tmp_path, sources, given, outputs):
    for name in sources:
        write(tmp_path / "in" / name, ['msgid "go on"', 'msgstr ""'])
    for update in False, True:
        scripted(str.upper).translate_file(
            tmp_path / "in" / given, f"{tmp_path}/out/", update=update
        )
        assert names(tmp_path / "out") == outputs
    assert all('msgstr "GO ON"' in (tmp_path / "out" / name).read_text() for name in outputs)


def test_small_files_share_batches_and_warnings_name_their_lines(tmp_path, caplog):
    for number in range(20):
        write(tmp_path / "in" / f"{number}.txt", ["Go", f"it is dog {number}"])
        write(tmp_path / "in" / f"{number}.md", ["# Go", "", f"it is cat {number}"])
    translator = scripted()
    report = translator.translate_file(tmp_path / "in", tmp_path / "out")
    # For each format, one search and one more try at the copies.
    assert (translator.engine.calls, report.warnings, len(report.translated)) == (4, 40, 40)
    assert "10.txt, line 2: the translation is the same" in caplog.text
    assert caplog.text.count("the translation is the same") == 6
    assert "and in 35 more" in caplog.text
    for source in (tmp_path / "in").iterdir():
        assert (tmp_path / "out" / source.name).read_bytes() == source.read_bytes()


def test_json_gives_an_object_for_each_text_of_a_document(tiny, tmp_path):
    path = write(tmp_path / "a.md", ["# red dog", "", "old *cat*", "eats"])
    lines = cli("translate", "-m", tiny, path, "--json").stdout.splitlines()
    assert [json.loads(line)["source"] for line in lines] == ["red dog", "old *cat* eats"]


def test_the_library_writes_what_the_command_writes_and_prints_nothing(tiny, tmp_path, capsys):
    source = write(tmp_path / "a.md", ["# red dog", "", "old *cat* eats"])
    nmt.Translator.load(tiny).translate_file(source, tmp_path / "b.md")
    assert capsys.readouterr() == ("", "")
    assert (tmp_path / "b.md").read_text() == cli("translate", "-m", tiny, source).stdout


def test_one_bad_file_raises_and_one_among_several_is_reported(tmp_path):
    good, bad = write(tmp_path / "in" / "a.txt", ["red dog"]), tmp_path / "in" / "b.txt"
    bad.write_bytes(b"caf\xe9\n")
    (tmp_path / "in" / "link").symlink_to("nowhere")
    translator = scripted(backwards)
    with pytest.raises(nmt.NmtError, match=r"b\.txt, line 1"):
        translator.translate_file(bad, tmp_path / "b.txt")
    report = translator.translate_file(tmp_path / "in", tmp_path / "out")
    assert (report.translated, list(report.failed), report.warnings) == ([str(good)], [str(bad)], 1)
    assert visible_contents(tmp_path / "out") == {tmp_path / "out" / "a.txt": b"dog red\n"}


def test_the_progress_of_a_folder_adds_up_to_one(tiny, tmp_path):
    write(tmp_path / "in" / "a.txt", ["red dog", "", "old cat. Big fish."])
    write(tmp_path / "in" / "b.md", ["# blue bird"])
    shares = []
    translator = nmt.Translator.load(tiny)
    translator.translate_file(tmp_path / "in", tmp_path / "out", progress=shares.append)
    assert sum(shares) == pytest.approx(1)
