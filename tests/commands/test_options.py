import pytest
from support import cli
from typer.main import get_command

from nmt.commands.app import build_app

SINGLE_OPTIONS = [
    (name, option.opts)
    for name, command in get_command(build_app()).commands.items()
    for option in command.params
    if option.param_type_name == "option" and not (option.multiple or option.is_flag)
]


def test_two_values_for_an_option_that_takes_one_are_refused():
    assert ("translate", ["--model", "-m"]) in SINGLE_OPTIONS
    for command, names in SINGLE_OPTIONS:
        result = cli(command, f"{names[0]}=1", names[-1], "2")
        assert result.exit_code == 2
        assert f"{'/'.join(names)} takes one value" in result.stderr


def test_the_same_value_or_flag_may_be_given_twice(tiny):
    assert cli("info", "-m", tiny, "--model", tiny, "-q", "-q").exit_code == 0


@pytest.mark.parametrize(("second", "refused"), [("width=32", True), ("width=16", False)])
def test_a_setting_has_one_value_too(second, refused):
    result = cli("train", "--corpus", "none.tsv", "-o", "out", "--set", "width=16", "--set", second)
    assert ("--set width" in result.stderr) == refused
