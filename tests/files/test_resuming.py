"""A run that is stopped goes on where it was, and two runs at once lose nothing."""

import json
import signal
import subprocess
import sys

import pytest
from scripted import scripted
from support import ROOT, contents, spawn, write

from nmt.files.outputs import Output

LINES = [f"the dog {number} has <b>{{name}}</b>" for number in range(300)]


def stopping_after(count):
    def model(text):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return text.upper()

    budget = iter(range(count))
    return model


@pytest.mark.parametrize("name", ["a.txt", "a.md", "en.json", ""])
def test_after_ctrl_c_the_same_call_does_only_the_rest_with_the_same_result(tmp_path, caplog, name):
    write(tmp_path / "in" / "a.txt", LINES)
    write(tmp_path / "in" / "a.md", [f"{line}\n" for line in LINES])
    write(tmp_path / "in" / "en.json", [json.dumps(dict(enumerate(LINES)))])
    whole, rest = scripted(str.upper), scripted(str.upper)
    expected = whole.translate_file(tmp_path / "in" / name, tmp_path / "whole" / name)
    with pytest.raises(KeyboardInterrupt):
        scripted(stopping_after(200)).translate_file(
            tmp_path / "in" / name, tmp_path / "out" / name
        )
    assert "the same command goes on from there" in caplog.text
    assert rest.translate_file(tmp_path / "in" / name, tmp_path / "out" / name) == expected
    assert "Going on from where the last run stopped" in caplog.text
    assert len(rest.shown) <= len(whole.shown) - 64
    assert [*sorted(contents(tmp_path / "out").values())] == [
        *sorted(contents(tmp_path / "whole").values())
    ]


def test_a_journal_is_not_used_with_other_settings_and_a_torn_one_does_no_harm(tmp_path):
    source, output = write(tmp_path / "a.txt", LINES), tmp_path / "b.txt"
    for beam, known in (1, 0), (4, 32):
        with pytest.raises(KeyboardInterrupt):
            scripted(stopping_after(200)).translate_file(source, output)
        (journal,) = tmp_path.glob(".*.journal")
        journal.write_bytes(journal.read_bytes()[:-9])
        translator = scripted(str.upper)
        translator.translate_file(source, output, beam=beam)
        assert sum("dog" in text for text in translator.shown) == len(LINES) - known
        assert {*tmp_path.iterdir()} == {source, output}


# The command, but it saves at once and is then killed, however fast the machine is.
KILLED_AT_FIRST_SAVE = """
import os, signal
from nmt.__main__ import main
from nmt.files import journal

save, journal._QUICK_SECONDS = journal.Journal._save, 0
journal.Journal._save = lambda self: (save(self), os.kill(os.getpid(), signal.SIGKILL))
main()
"""


def test_a_killed_run_goes_on_and_leaves_nothing_behind(tmp_path):
    source = write(tmp_path / "a.en", [f"Tom has {number} dogs." for number in range(200)])
    command = "translate", source, "-o", tmp_path / "a.de", "--threads=1"
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT_FIRST_SAVE, *command], cwd=ROOT, check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert {path.suffix for path in tmp_path.iterdir()} == {".en", ".journal"}
    assert b"Going on from" in spawn(*command).communicate()[1]
    assert {path.name for path in tmp_path.iterdir()} == {"a.en", "a.de"}
    lines = (tmp_path / "a.de").read_text().splitlines()
    assert [str(number) in line for number, line in enumerate(lines)] == [True] * 200


def test_two_updates_of_one_file_at_once_both_take_effect(tmp_path):
    path = write(tmp_path / "a.xcstrings", ['{"sourceLanguage": "en", "strings": {"go on": {}}}'])

    def slow(text):
        scripted(str.title, to="fr").translate_file(path, path, update=True)
        return text.upper()

    assert not scripted(slow).translate_file(path, path, update=True).backups
    languages = json.loads(path.read_text())["strings"]["go on"]["localizations"]
    assert {code: each["stringUnit"]["value"] for code, each in languages.items()} == {
        "de": "GO ON",
        "fr": "Go On",
    }


def test_a_run_that_dies_between_an_output_and_its_record_repeats_no_paragraph(
    tmp_path, monkeypatch
):
    source, output = write(tmp_path / "a.md", ["one dog"]), tmp_path / "b.md"
    scripted(str.upper).translate_file(source, output, update=True)
    write(source, ["one dog\n\ntwo cats"])
    with monkeypatch.context() as patch:
        patch.setattr(Output, "save_record", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            scripted(str.upper).translate_file(source, output, update=True)
    assert scripted(str.upper).translate_file(source, output, update=True).unchanged
    assert output.read_text() == "ONE DOG\n\nTWO CATS\n"
