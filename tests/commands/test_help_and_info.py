import shlex
import subprocess

import pytest
from support import NMT, cli
from typer.main import get_command

from nmt.commands.app import COMMANDS, build_app


def test_the_list_of_commands_cuts_no_description_off():
    listed = " ".join(cli("--help").stdout.split())
    for command in get_command(build_app()).commands.values():
        assert command.help.partition("\n")[0] in listed


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_ends_with_examples_that_it_accepts(name):
    examples = cli(name, "--help").stdout.partition("Examples:")[2].strip().splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example.rpartition("|")[2])
        assert words[:2] == ["nmt", name]
        get_command(build_app()).commands[name].make_context(name, words[2:])


def test_info_takes_the_model_with_or_without_m_and_shows_its_settings(tiny):
    assert cli("info", tiny).stdout == cli("info", "-m", tiny).stdout
    assert "batch_tokens=128" in cli("info", tiny).stdout
    assert cli("info", tiny, "-m", tiny).exit_code == 2


def test_info_needs_no_torch(tiny):
    command = [NMT[0], "-X", "importtime", *NMT[1:], "info", tiny]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " nmt.store.finding\n" in imported
    assert " torch\n" not in imported
