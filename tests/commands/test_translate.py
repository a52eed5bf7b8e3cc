import gzip
import json
import os
import select
import subprocess
import sys

import pytest
from support import ROOT, cli, contents, spawn, visible_contents, write

import nmt
from nmt.errors import NmtError

LINES = ["red dog runs", "", "big old fish eats blue bird", "---", "cat"]


@pytest.fixture(scope="module")
def expected(tiny):
    return "".join(f"{line}\n" for line in nmt.Translator.load(tiny).translate(LINES))


def test_stdin_a_file_and_an_output_file_agree(tiny, expected, tmp_path):
    assert cli("translate", "-m", tiny, stdin="\n".join(LINES)).stdout == expected
    source = tmp_path / "in.txt.gz"
    source.write_bytes(gzip.compress("\r\n".join(LINES).encode("utf-16")))
    assert cli("translate", "-m", tiny, source).stdout == expected
    output = write(tmp_path / "out.txt", ["old"] * 99)
    assert cli("translate", "-m", tiny, source, "-o", output).stdout == ""
    assert output.read_text(encoding="utf-8") == expected


def test_several_paths_are_mirrored(tiny, expected, tmp_path):
    for name in "a/x.txt", "a/deep/y.txt", "b/x.txt", "a/.hidden":
        write(tmp_path / name, LINES)
    assert cli("translate", "-m", tiny, tmp_path / "a", tmp_path / "b/x.txt").exit_code == 2
    cli("translate", "-m", tiny, tmp_path / "a", tmp_path / "b/x.txt", "-o", tmp_path / "out")
    names = "a/x.txt", "a/deep/y.txt", "b/x.txt"
    assert visible_contents(tmp_path / "out") == {
        tmp_path / "out" / name: expected.encode() for name in names
    }


def test_json_and_n_best(tiny, expected):
    lines = cli("translate", "-m", tiny, "--json", stdin="\n".join(LINES)).stdout.splitlines()
    objects = list(map(json.loads, lines))
    assert [list(entry)[:4] for entry in objects] == [
        ["source", "translation", "score", "warnings"]
    ] * 5
    assert [entry["source"] for entry in objects] == LINES
    assert [entry["translation"] for entry in objects] == expected.splitlines()
    assert [entry["score"] is None for entry in objects] == [False, True, False, True, False]
    entry = json.loads(
        cli("translate", "-m", tiny, "--n-best", 3, stdin="red\u2028dog").stdout.splitlines()[0]
    )
    assert [list(each) for each in entry["alternatives"]] == [["translation", "score"]] * 3


def test_warnings_name_the_line_and_outlast_quiet(tiny, tmp_path):
    source = write(tmp_path / "in.txt", ["7", "Собака бежит."])
    result = cli("translate", "-m", tiny, source, "--quiet")
    assert f"Warning: {source}, line 2: a sentence is all in letters" in result.stderr
    assert len(result.stdout.splitlines()) == 2
    assert cli("translate", "--quiet", stdin="7\n").stderr == ""


def test_languages_are_checked(tiny):
    assert cli("translate", "-m", tiny, "--from", "en-GB", "--to", "de_AT", stdin="").exit_code == 0
    result = cli("translate", "-m", tiny, "--from", "fr", stdin="")
    assert result.exit_code == 1
    assert "--from fr" in result.stderr


def test_the_input_is_never_the_output(tiny, tmp_path):
    source = write(tmp_path / "in" / "a.txt", LINES)
    (tmp_path / "link").symlink_to(source)
    before = contents(tmp_path)
    for given, output in (
        (source, source),
        (source, tmp_path / "link"),
        (source, source.parent),
        (source.parent,) * 2,
    ):
        result = cli("translate", "-m", tiny, given, "-o", output)
        assert (result.exit_code, contents(tmp_path)) == (1, before)
        assert "destroy the input" in result.stderr


def test_the_model_is_never_the_output(tiny):
    result = cli("translate", "-m", tiny, "-o", tiny / "config.json", stdin="red\n")
    assert "destroy the input" in result.stderr


def test_a_failure_half_way_leaves_the_old_output(tiny, tmp_path, monkeypatch):
    def failing(*_):
        yield LINES
        raise NmtError("the disk went away")

    monkeypatch.setattr("nmt.files.plain_texts.stream_blocks", failing)
    output = write(tmp_path / "out.txt", ["old"])
    assert cli("translate", "-m", tiny, "-o", output, stdin="").exit_code == 1
    assert contents(tmp_path) == {output: b"old\n"}


def test_a_bad_byte_stops_a_file_before_any_output(tiny, tmp_path):
    source = tmp_path / "in.txt"
    source.write_bytes(b"red\n" * 99_999 + b"caf\xe9\n")
    result = cli("translate", "-m", tiny, source)
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"{source}, line 100000" in result.stderr


def test_an_open_pipe_is_answered_at_once_in_utf8_and_a_closed_one_ends_quietly(tiny):
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    with spawn("translate", "-m", tiny, env=ascii_locale, bufsize=0) as process:
        process.stdin.write("€ 5\n".encode())
        assert select.select([process.stdout], [], [], 90)[0]
        assert process.stdout.readline().decode() == "€ 5\n"
        process.stdout.close()
        process.stdin.write(b"7\n")
        assert (process.wait(90), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize(
    "arguments", ["--help", "train --help", "info", "evaluate --hyp LICENSE --ref LICENSE"]
)
def test_help_info_and_scoring_files_never_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "nmt", *arguments.split()]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in modules
    assert "torch" not in modules


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--to", "fr"], "-m google-t5/t5-small --from en --to fr"),
        (["--from", "es", "--to", "en"], "-m Helsinki-NLP/opus-mt-es-en --from es --to en"),
        (["--from", "ja"], "-m facebook/m2m100_418M --from ja --to de"),
        (["--to", "quy"], "-m facebook/nllb-200-distilled-600M --from en --to quy"),
    ],
)
def test_a_pair_that_the_starter_lacks_gets_the_exact_command(tmp_path, options, advice):
    source = write(tmp_path / "my notes.txt", ["Hello."])
    result = cli("translate", source, *options)
    assert result.exit_code == 1
    assert f"nmt translate '{source}' {advice}\n" in result.stderr


def test_text_beyond_the_starter_gets_the_exact_command_and_everyday_text_does_not():
    hard = (
        "Regulators scrutinised the conglomerate's quarterly disclosures amid mounting litigation."
    )
    command = "nmt translate -m google-t5/t5-small --from en --to de"
    assert command in cli("translate", stdin=hard).stderr
    assert command not in cli("translate", stdin="The dog is sleeping in the garden.").stderr
