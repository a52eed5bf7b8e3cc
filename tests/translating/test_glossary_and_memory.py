import json

from scripted import rewritten, scripted
from support import cli, write

from nmt.formats.corpora.pairs import CorpusOptions
from nmt.translating.memory import TranslationMemory


def test_the_command_reads_both_and_marks_what_it_remembered(tiny, tmp_path):
    glossary = write(tmp_path / "terms.csv", ["en,de", "dog,Wauwau"])
    memory = write(tmp_path / "memory.tsv", ["Red %s runs.\t%s rennt, rot."])
    lines = "  Red %s runs.\nbig dog eats\nRed %s runs. Old cat eats.\n---"
    result = cli(
        "translate", "-m", tiny, "--json", "--glossary", glossary, "--memory", memory, stdin=lines
    )
    found = list(map(json.loads, result.stdout.splitlines()))
    assert [each["origin"] for each in found] == ["memory", "model", "mixed", "source"]
    assert (found[0]["translation"], found[0]["score"]) == ("  %s rennt, rot.", None)
    assert "Wauwau" in found[1]["translation"]


def test_a_memory_may_not_lose_markup_and_is_flagged_if_it_changes_a_placeholder(tmp_path):
    rows = ["Go <b>in</b>.\t<b>Rein</b> da.", "Go <i>out</i>.\tRaus.", "Hi {a}.\tHallo {b}."]
    memory = TranslationMemory(
        [write(tmp_path / "memory.tsv", rows)], CorpusOptions(None, None, "utf-8")
    )
    page = rewritten(
        tmp_path / "a.html", "<p>Go <b>in</b>.<p>Go <i>out</i>.", str.upper, memory=memory
    )
    assert page == "<p><b>Rein</b> da.<p><i>Raus</i>."
    assert "placeholders" in scripted(memory=memory).translate_in_detail(["Hi {a}."])[0].warnings[0]
