import pytest

from nmt.files.language_paths import fill_in_language, fill_in_model


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("locales/{lang}.json", "de pt-BR zh-Hans zh-TW sr-Latn es-419 he"),
        ("res/values-{lang}/strings.xml", "de pt-rBR b+zh+Hans zh-rTW b+sr+Latn b+es+419 iw"),
        ("{lang}.lproj/App.strings", "de pt-BR zh-Hans zh-Hant sr-Latn es-419 he"),
        ("po/{lang}.po", "de pt_BR zh_CN zh_TW sr@latin es_419 he"),
        ("locale/{lang}/LC_MESSAGES", "de pt_BR zh_CN zh_TW sr@latin es_419 he"),
        ("_locales/{lang}/messages.json", "de pt_BR zh_CN zh_TW sr_Latn es_419 he"),
        ("app_{lang}.arb", "de pt_BR zh_Hans zh_TW sr_Latn es_419 he"),
    ],
)
def test_each_platform_gets_its_own_spelling(path, expected):
    languages = "German", "pt_br", "zh-Hans", "zh-TW", "sr-Latn", "es-419", "he"
    filled = [fill_in_language(path, language) for language in languages]
    assert filled == [path.replace("{lang}", code) for code in expected.split()]


@pytest.mark.parametrize(
    ("path", "language", "existing"),
    [
        ("{lang}.json", "pt-BR", "pt_BR.json"),
        ("{lang}.po", "zh-Hans", "zh_Hans.po"),
        ("values-{lang}", "he", "values-he"),
        ("values-{lang}", "zh-Hans", "values-zh-rCN"),
    ],
)
def test_a_file_under_another_spelling_gets_no_twin(tmp_path, path, language, existing):
    (tmp_path / existing).touch()
    assert fill_in_language(f"{tmp_path}/{path}", language) == f"{tmp_path}/{existing}"


def test_only_a_model_serves_another_variety(tmp_path):
    (tmp_path / "en-pt").mkdir()
    assert fill_in_model(f"{tmp_path}/en-{{lang}}", "pt-BR") == f"{tmp_path}/en-pt"
    assert fill_in_language(f"{tmp_path}/en-{{lang}}", "pt-BR") == f"{tmp_path}/en-pt-BR"


def test_an_old_code_is_only_for_android_and_java(tmp_path):
    for name in "in", "app_in.properties":
        (tmp_path / name).touch()
    assert fill_in_language(tmp_path / "{lang}", "id") == f"{tmp_path}/id"
    assert fill_in_language(tmp_path / "app_{lang}.properties", "id").endswith("_in.properties")
