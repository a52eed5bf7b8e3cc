"""Several models, of every kind, and which glossary goes with which direction."""

import asyncio
import json
import shutil

import pytest
from serving import serving
from support import train_tiny, write

import nmt
from nmt.server.loading import LoadOptions, load_models
from nmt.server.models import name_of
from nmt.store.finding import open_model

LINES = ["The dog is sleeping.", "Good morning."]


def loaded(*models, glossaries=(), memories=(), engine="auto"):
    return load_models(models, LoadOptions([*glossaries], [*memories], "utf-8", engine, "cpu", 1))


def translated(models, source, target, lines=LINES):
    direction = models.direction_named(source, target)
    return asyncio.run(models.translator(direction)).translate(lines)


@pytest.fixture
def relabelled(tmp_path):
    """Gives the starter, said to be for other languages."""

    def copy(sources, targets):
        folder = shutil.copytree(open_model(None).path, tmp_path / f"{sources}{targets}")
        config = json.loads((folder / "config.json").read_text())
        config |= {"source_languages": sources, "target_languages": targets}
        (folder / "config.json").write_text(json.dumps(config))
        return folder

    return copy


@pytest.mark.parametrize("engine", ["ctranslate2", "torch"])
def test_a_model_of_many_languages_serves_each_direction_from_one_copy(pretrained, engine):
    folder = pretrained("NLLB-200")
    models = loaded(folder, engine=engine)
    assert {"de", "fr"} <= {*models.targets["en"]}
    outputs = []
    for source, target in ("en", "de"), ("en", "fr"), ("fr", "en"):
        alone = nmt.Translator.load(
            folder, source_language=source, target_language=target, engine=engine
        )
        outputs.append(translated(models, source, target))
        assert outputs[-1] == alone.translate(LINES)
    assert outputs[0] != outputs[1]


def test_a_faulty_glossary_stops_a_model_of_many_languages_from_starting(relabelled, tmp_path):
    languages = ["ar", "cs", "de", "en", "es", "fr", "it"]
    glossary = write(tmp_path / "terms.csv", ["fr,de", "jardin,Garten", "porte,"])
    with pytest.raises(nmt.NmtError, match="only one side"):
        loaded(relabelled(languages, languages), glossaries=[glossary])


def test_a_model_trained_both_ways_serves_both(files, tmp_path):
    folder = train_tiny(files, tmp_path / "both", steps=20, both_ways=True).output
    models, lines = loaded(folder), ["red cat sees dog"]
    assert models.targets == {"en": ["de"], "de": ["en"]}
    for source, target in models.directions:
        alone = nmt.Translator.load(folder, target_language=target)
        served = asyncio.run(models.translator((source, target)))
        assert served.translate_in_detail(lines) == alone.translate_in_detail(lines)


def test_the_first_model_with_a_direction_has_it(tiny, caplog):
    models = loaded(open_model(None).path, tiny)
    assert translated(models, "en", "de") == nmt.Translator.load().translate(LINES)
    assert f"{tiny} is not used" in caplog.text


def test_a_model_that_names_no_language_takes_any(relabelled):
    models = loaded(relabelled([], ["de"]))
    assert models.targets == {"und": ["de"], "de": []}
    assert translated(models, "sw", "de") == nmt.Translator.load().translate(LINES)


def test_a_target_that_the_model_does_not_name_is_not_taken_in_silence(relabelled):
    with serving(loaded(relabelled(["en"], []))) as client:
        asked = [client.translate(LINES[0], target=code).json["warnings"] for code in ("fr", "und")]
    assert asked == [["the model does not name its target language, which may not be French."], []]


def test_codes_are_listed_as_clients_know_them(relabelled):
    models = loaded(relabelled(["eng_Latn"], ["zho_Hans", "zho_Hant", "pt_BR", "tl", "srp_Cyrl"]))
    assert models.targets["en"] == ["zh-Hans", "zh-Hant", "pt-BR", "tl", "sr"]
    with pytest.raises(nmt.NmtError, match="not supported"):
        models.language("sr-Latn")
    asked = "zh", "zt", "zh-TW", "pb"
    assert [*map(models.language, asked)] == ["zh-Hans", "zh-Hant", "zh-Hant", "pt-BR"]


def test_each_language_of_a_model_that_is_not_told_its_source_has_its_targets(pretrained):
    models = loaded(pretrained("MADLAD-400"))
    assert {*models.targets["de"]} == {*models.targets["und"]} - {"de"} >= {"fr"}
    assert translated(models, "de", "fr") == translated(models, "und", "fr")


@pytest.mark.parametrize(
    ("own", "listed"),
    [
        (["pob", "por"], ["pt-BR", "pt"]),
        (["pbt_Arab", "tgl_Latn"], ["ps", "tl"]),
        (["aka_Latn", "twi_Latn"], ["ak", "tw"]),
        (["nno_Latn", "nob_Latn"], ["nn", "nb"]),
        (["acm_Arab", "crh_Latn"], ["acm", "crh"]),
        (["pbt", "ps"], ["pbt", "ps"]),
    ],
)
def test_libretranslates_codes_and_the_models_own_lead_to_one_language(relabelled, own, listed):
    models = loaded(relabelled(["en"], own))
    assert models.targets["en"] == listed
    for code, usual in zip(own, listed, strict=True):
        assert {*map(models.language, (code, code[:3], usual))} == {usual}
        assert asyncio.run(models.translator(("en", usual))).config.target_language == code
    assert len({*map(name_of, listed)}) == 2


def test_a_short_code_has_the_script_of_the_models_own(relabelled):
    with serving(loaded(relabelled(["en"], ["acm_Arab", "crh_Latn"]))) as client:
        assert client.ask("/frontend/settings").json["rightToLeft"] == ["acm"]
        assert client.translate(LINES[0], target="crh-Cyrl").status == 400


def test_each_file_applies_to_the_directions_that_it_names_or_else_to_the_first(
    relabelled, tmp_path
):
    folders = [relabelled(*pair) for pair in ((["en"], ["de"]), (["en"], ["fr"]), (["fr"], ["de"]))]
    memories = [
        write(tmp_path / "named.tsv", ["en\tfr", "Good morning.\tBien le bonjour."]),
        write(tmp_path / "unnamed.tsv", ["The dog is sleeping.\tDer Köter pennt."]),
    ]
    kept = write(tmp_path / "kept.txt", ["garden"])
    models = loaded(*folders, memories=memories, glossaries=[kept])
    plain = nmt.Translator.load().translate(LINES)
    assert translated(models, "en", "de") == ["Der Köter pennt.", plain[1]]
    assert translated(models, "en", "fr") == [plain[0], "Bien le bonjour."]
    assert translated(models, "fr", "de") == plain
    for direction in models.directions:
        assert "garden" in translated(models, *direction, ["I like the garden."])[0]
    brands = [f"Brand{number}\tBrand{number}" for number in range(99)]
    terms = write(tmp_path / "terms.tsv", [*brands, "garden\tPark"])
    named = write(tmp_path / "named.csv", ["en,de", "garden,Park"])
    models = loaded(*folders, relabelled([], []), glossaries=[terms, named])
    outputs = [translated(models, *each, ["I like the garden."]) for each in models.directions]
    assert ["Park" in output for (output,) in outputs] == [True, False, False, False]
    foreign = write(tmp_path / "foreign.tsv", ["es\tit", "perro\tcane"])
    with pytest.raises(nmt.NmtError, match=r"foreign\.tsv has none of the directions"):
        loaded(*folders, glossaries=[foreign])
