"""Several languages in one command, and the counts for a quote."""

import json
import shutil
from pathlib import Path

import pytest
from scripted import scripted
from support import cli, contents, write

from nmt.errors import NmtError
from nmt.files.project import Project
from nmt.store.finding import open_model


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The starter's weights under two names, since it is the only real model here."""
    monkeypatch.chdir(tmp_path)
    for language in "de", "fr":
        config = shutil.copytree(open_model(None).path, tmp_path / f"en-{language}") / "config.json"
        config.write_text(config.read_text().replace('"de"', f'"{language}"'))
    strings = '<resources><string name="a">The dog is sleeping.</string></resources>'
    write(tmp_path / "values/strings.xml", [strings])
    write(tmp_path / "fr_CA.tsv", ["en\tfr", "The dog is sleeping.\tLe chien dort."])
    output = "-o", "values-{lang}/strings.xml"
    return "translate", "values/strings.xml", "-m", "en-{lang}", "--to=de", "--to=fr-CA", *output


def test_each_language_gets_its_own_model_memory_output_and_review(project, tmp_path):
    command = *project, "--memory", "{lang}.tsv", "--update"
    assert cli(*command, "--dry-run", "--strict").exit_code == 1
    result = cli(*command, "--review", "{lang}.xlsx")
    assert (result.exit_code, "There is no de.tsv" in result.stderr) == (0, True)
    assert "Der Hund schläft" in (tmp_path / "values-de/strings.xml").read_text()
    assert "Le chien dort." in (tmp_path / "values-fr-rCA/strings.xml").read_text()
    assert {path.name for path in tmp_path.glob("*.xlsx")} == {"de.xlsx", "fr-CA.xlsx"}
    assert cli(*command, "--dry-run", "--strict").exit_code == 0


@pytest.mark.parametrize(
    ("options", "status"), [(["--memory", "{lang}.tmx"], 1), (["--review", "one.xlsx"], 2)]
)
def test_a_slip_is_refused_before_any_work(project, tmp_path, options, status):
    before = contents(tmp_path)
    assert cli(*project, *options).exit_code == status
    assert contents(tmp_path) == before


def test_a_quote_needs_no_output(project):
    result = cli(*project[:-2], "--memory", "{lang}.tsv", "--dry-run", "--json")
    quotes = {
        each["language"]: each["bands"] for each in map(json.loads, result.stdout.splitlines())
    }
    assert quotes["de"]["New"] == quotes["fr-CA"]["100%"] == {"sentences": 1, "words": 4}


def test_a_dry_run_counts_each_sentence_in_one_band_and_translates_none(tmp_path):
    translator = scripted()
    translator.learn("Please open the red gate now.", "Bitte jetzt das rote Tor öffnen.")
    translator.learn("Wait 5 minutes.", "5 Minuten warten.")
    write(
        tmp_path / "in/a.md",
        ["Please open the **red** gate now. Call {name} at half-past six.", "", "`code`"],
    )
    lines = [
        "Wait 10 minutes.",
        "Please open the old gate now.",
        "Call {user} at half-past six.",
        "猫が寝る。",
    ]
    write(tmp_path / "in/b.txt", lines)
    quote = translator.translate_file(tmp_path / "in", tmp_path / "out", dry_run=True).quote
    assert quote.words == {"100%": 6, "95-99%": 3, "85-94%": 6, "Repeated": 4, "New": 4 + 4}
    assert (quote.sentences.total(), translator.shown) == (6, [])
    assert not (tmp_path / "out").exists()


def test_no_language_is_made_from_anothers_output(project, tmp_path):
    for folder in "docs", "docs/img", "docs/es":
        write(tmp_path / folder / "a.txt", ["The dog is sleeping."])
    command = "translate", "docs", "-m", "en-{lang}", "--to=de", "--to=fr", "-o", "docs/{lang}"
    for _ in range(2):
        assert "docs/es is taken for another" in cli(*command, "--update").stderr
    folders = {path.parent.relative_to("docs").as_posix() for path in Path("docs").rglob("*.txt")}
    assert folders == {".", "img", "es", "de", "de/img", "fr", "fr/img"}


def test_two_codes_for_one_file_are_refused(project):
    result = cli(*project[:2], "--to=zh-TW", "--to=zh-Hant", "-o", "_locales/{lang}/strings.xml")
    assert (result.exit_code, "would both write" in result.stderr) == (2, True)


def test_a_review_settles_only_its_own_variety(project, tmp_path):
    command = *project[:4], "--to=de", "--to=de-CH", *project[-2:], "--update"
    cli(*command, "--review", "reviews/{lang}.xlf")
    swiss = tmp_path / "reviews/de-CH.xlf"
    swiss.write_text(swiss.read_text().replace("schläft", "pfuuset"))
    assert cli(*command, "--memory", "reviews").exit_code == 0
    assert "pfuuset" in (tmp_path / "values-de-rCH/strings.xml").read_text()
    assert "schläft" in (tmp_path / "values-de/strings.xml").read_text()


def test_a_quote_in_json_counts_only_what_an_update_would_translate(project, tmp_path):
    cli(*project, "--update")
    source = tmp_path / "values/strings.xml"
    source.write_text(source.read_text().replace("</res", '<string name="b">A cat.</string></res'))
    before = contents(tmp_path)
    lines = cli(*project, "--update", "--dry-run", "--json").stdout.splitlines()
    assert [json.loads(line)["bands"]["Total"]["words"] for line in lines] == [2, 2]
    assert contents(tmp_path) == before


def test_a_folders_quote_needs_no_output(tmp_path):
    write(tmp_path / "a.md", ["One two."])
    write(tmp_path / "in/a.txt", ["Three four five."])
    write(tmp_path / "b.pdf", ["Not counted."])
    before = contents(tmp_path)
    report = scripted().translate_file(tmp_path, "-", dry_run=True)
    assert (report.quote.words, contents(tmp_path)) == ({"New": 5}, before)


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_a_quote_leaves_out_what_a_review_has(project, tmp_path, name):
    write(tmp_path / name, ["A dog runs."])
    cli("translate", name, "-o", "out/", "--review", "review.xlf")
    write(tmp_path / name, ["A dog runs.", "", "Two cats sleep here."])
    result = cli("translate", name, "-o", "out/", "--memory", "review.xlf", "--dry-run", "--json")
    assert json.loads(result.stdout)["bands"]["Total"] == {"sentences": 1, "words": 4}
    assert "would merge 1 reviewed sentence with 0 corrections" in result.stderr


@pytest.mark.parametrize(
    ("headings", "second", "is_shared"),
    [
        ("en", "fr", False),
        ("Source,Translation", "fr", True),
        ("en", "de-CH", True),
        ("en,de,de-CH", "de-CH", False),
    ],
)
def test_two_languages_never_share_a_column(project, tmp_path, headings, second, is_shared):
    table = write(tmp_path / "a.csv", [f"key,{headings}", "a,The dog is sleeping."])
    result = cli("translate", "a.csv", "-m", "en-{lang}", "--to=de", "--to", second, "--update")
    assert (result.exit_code, "would share one column" in result.stderr) == (is_shared, is_shared)
    assert table.read_text().count("Hund") == (1 if is_shared else 2)


def test_a_project_in_python_has_the_commands_rules(tmp_path):
    table = write(tmp_path / "a.csv", ["key,en", "a,go on"])
    write(tmp_path / "de.tmx", [])
    project, memory = Project(table, "-", ["de", "de-CH"], update=True), tmp_path / "{lang}.tmx"
    assert project.files_by_language(memory) == {"de": [memory], "de-CH": []}
    project.translate("de", scripted(str.upper))
    with pytest.raises(NmtError, match="would share one column"):
        project.translate("de-CH", scripted(to="de-CH"))
    assert table.read_text() == "key,en,de\na,go on,GO ON\n"


@pytest.mark.parametrize(("language", "locale"), [("de-CH", "de_CH"), ("de-Latn", "de@latin")])
def test_a_po_file_declares_the_locale_that_it_is_named_for(project, tmp_path, language, locale):
    write(tmp_path / "app.pot", ['msgid "The dog is sleeping."', 'msgstr ""'])
    for _ in range(2):
        result = cli("translate", "app.pot", "--to", language, "-o", "{lang}.po", "--update")
        assert result.exit_code == 0
    assert f"Language: {locale}\\n" in (tmp_path / f"{locale}.po").read_text()


def test_a_review_among_the_sources_is_not_delivered(project, tmp_path):
    write(tmp_path / "docs/a.md", ["A dog runs."])
    for option in "--review", "--memory":
        assert cli("translate", "docs", "-o", "out", option, "docs/review.xlsx").exit_code == 0
    assert not (tmp_path / "out/review.xlsx").exists()
