"""The two promises: what a release offered keeps working, and what it wrote keeps opening.

Everything here is compared with what the released code itself wrote into `tests/fixtures`.
"""

import json
import shutil

import interface
import pytest
from support import FIXTURES, TINY, cli, contents, log_of, train_tiny, write

import nmt
from nmt.engines.pytorch.engine import TorchEngine

RELEASED = json.loads((FIXTURES / "released.json").read_text())
# The default engine is now "auto", which for every model of that release is torch, as a test shows.
RELEASED["commands"]["translate"]["--engine"]["default"] = "auto"
for parameter in RELEASED["signatures"]["Translator.load"]:
    if parameter["name"] == "engine":
        parameter["default"] = repr("auto")
# These may now be repeated, once for each direction.
for option in "--to", "--dev", "--dev-src", "--dev-tgt":
    RELEASED["commands"]["train"][option]["repeatable"] = True

# The stored runs, and the options that began each: (base model, --set).
FINISHED = {
    "format-1/finished": (None, TINY),
    "format-2/finished": (None, TINY),
    "format-3/finished": (None, TINY),
    "format-4/finished": (None, TINY),
}
UNFINISHED = {
    "format-1/model": (None, TINY | {"width": 32}),
    # Fine-tuned from a Marian folder with separate vocabularies and target tags.
    "format-2/model": ("base", {"learning_rate": 0.02}),
    "format-2/blending": ("finished", {}),
    "format-3/model": (None, TINY),
    # Fine-tuned from a T5 folder, through adapters.
    "format-3/adapters": ("base", {"learning_rate": 0.02, "adapter_rank": 2, "rehearsal": 0}),
    # Stopped before it has translated its monolingual text back.
    "format-4/model": (None, TINY | {"reverse_share": 0.7}),
}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_every_released_option_is_unchanged_and_no_new_one_is_required(command):
    released, current = RELEASED["commands"][command], interface.commands()[command]
    assert {name: current.get(name) for name in released} == released
    assert not any(current[name]["required"] for name in current.keys() - released.keys())


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_every_released_call_still_binds_the_same_arguments(name):
    released, current = RELEASED["signatures"][name], interface.signatures()[name]
    positional = [parameter for parameter in released if not parameter["keyword_only"]]
    assert current[: len(positional)] == positional
    assert all(parameter in current for parameter in released)
    assert all(parameter["default"] for parameter in current if parameter not in released)


@pytest.mark.parametrize("model", ["format-2/finished", "format-2/base"], ids=["ours", "OPUS-MT"])
def test_a_released_kind_of_model_still_runs_in_torch_when_asked(model):
    language = nmt.info(FIXTURES / model).target_languages[0]
    translator = nmt.Translator.load(FIXTURES / model, target_language=language, engine="torch")
    assert isinstance(translator.engine, TorchEngine)


def test_translate_keeps_its_json_keys(tmp_path):
    def keys(*options):
        return json.loads(cli("translate", *options, stdin="Hello.").stdout)

    usual = {"source", "translation", "score", "warnings"}
    assert keys("--json").keys() >= usual
    with_alternatives = keys("--n-best", 2)
    assert with_alternatives.keys() >= usual | {"alternatives"}
    assert with_alternatives["alternatives"][0].keys() >= {"translation", "score"}
    memory = write(tmp_path / "memory.tsv", ["en\tde", "Hello.\tServus."])
    assert keys("--json", "--memory", memory)["origin"] == "memory"


def test_evaluate_keeps_its_json_keys(tmp_path):
    text = write(tmp_path / "a.de", ["Der Hund schläft im Garten."])
    (system,) = json.loads(cli("evaluate", "--hyp", text, "--ref", text, "--json").stdout)[
        "systems"
    ]
    assert system.keys() >= {"name", "bleu", "chrf", "chrf_plus_plus", "length_ratio"}
    for metric in ("bleu", "chrf", "chrf_plus_plus"):
        assert system[metric].keys() >= {"score", "signature", "interval", "p_value"}


def test_info_and_the_log_keep_their_json_keys(tiny):
    described = json.loads(cli("info", "-m", tiny, "--json").stdout)
    assert described.keys() >= {each["name"] for each in RELEASED["signatures"]["ModelInfo"]}
    released = FIXTURES / "format-2" / "finished"
    config = json.loads((released / "config.json").read_text())
    for part in ("architecture", "decoding"):
        assert described[part].keys() >= config[part].keys()
    assert {key for entry in log_of(tiny) for key in entry} >= {
        key for entry in log_of(released) for key in entry
    }


@pytest.mark.parametrize("run", FINISHED | UNFINISHED)
def test_a_stored_folder_translates_as_its_release_did(run):
    folder = FIXTURES / run
    expected = json.loads((folder.parent / "translations.json").read_text())[folder.name]
    choice = {"target_language": "de"} if nmt.info(folder).directions else {}
    translator = nmt.Translator.load(folder, engine="torch", **choice)
    for result in translator.translate_in_detail(expected, beam=1):
        text, score = expected[result.source]
        assert (result.translation, result.score) == (text, pytest.approx(score, abs=0.01))
    assert nmt.info(folder).finished == (run in FINISHED)


@pytest.fixture
def stored(run, tmp_path):
    """A copy of the run's folder, and a function that repeats its command."""
    version, name = run.split("/")
    copy = shutil.copytree(FIXTURES / version, tmp_path / version)
    base, settings = (FINISHED | UNFINISHED)[run]
    options = {"model": copy / base} if base else {}
    if version == "format-4":
        options |= {"both_ways": True} if name == "finished" else {"mono": copy / "mono.de"}
    corpus = copy / "train.en", copy / "train.de"
    return copy / name, lambda **budget: train_tiny(
        corpus, copy / name, settings, **options, **budget
    )


def losses(folder):
    return [entry["loss"] for entry in log_of(folder) if "loss" in entry]


@pytest.mark.parametrize("run", UNFINISHED)
def test_a_stored_unfinished_run_continues_from_where_it_stopped(stored):
    folder, train = stored
    steps, before = nmt.info(folder).steps, losses(folder)
    assert train().steps > steps
    assert nmt.info(folder).finished
    after = losses(folder)
    assert after[: len(before)] == before
    assert after[len(before)] < 1.2 * max(before[-2:])
    assert after[-1] < before[0]


@pytest.mark.parametrize("run", FINISHED)
def test_a_stored_finished_run_keeps_its_weights_and_trains_on_with_a_larger_budget(stored):
    folder, train = stored
    before, last_loss = contents(folder), losses(folder)[-1]
    assert train().steps == 150
    weights = folder / "model.safetensors"
    assert contents(folder)[weights] == before[weights]
    assert train(steps=170).steps == 170
    assert losses(folder)[-1] < 1.2 * last_loss
