from unittest.mock import patch

from nmt import Translator
from nmt.translating import pipeline


def test_a_run_of_control_characters_becomes_one_space_and_colour_codes_stay(tiny):
    with patch.object(pipeline, "protect", wraps=pipeline.protect) as protect:
        Translator.load(tiny).translate(["the\x00\r\ndog\x00\x1b[0m runs"])
    protect.assert_called_once_with("the dog \x1b[0m runs")
