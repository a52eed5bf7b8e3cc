"""The two promises: what a release offered keeps working, and what it wrote keeps opening.

Everything here is compared with what the released code itself wrote into `tests/fixtures`.
"""

import json
import shutil

import interface
import pytest
from support import FIXTURES, TINY, contents, log_of, train_tiny

import nmt
from nmt.engines.pytorch.engine import TorchEngine

RELEASED = json.loads((FIXTURES / "released.json").read_text())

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
    for name, option in released.items():  # one that took one value may come to take several
        assert current[name] in (option, option | {"repeatable": True})
    assert not any(current[name]["required"] for name in current.keys() - released.keys())


@pytest.mark.parametrize("name", RELEASED["calls"])
def test_every_released_call_still_binds_the_same_arguments(name):
    released, current = RELEASED["calls"][name], interface.parameters(name)
    positional = [parameter for parameter in released if not parameter["keyword_only"]]
    assert current[: len(positional)] == positional
    assert all(parameter in current for parameter in released)
    assert all(parameter["default"] for parameter in current if parameter not in released)


@pytest.mark.parametrize("model", ["format-2/finished", "format-2/base"], ids=["ours", "OPUS-MT"])
def test_a_released_kind_of_model_still_runs_in_torch_when_asked(model):
    language = nmt.info(FIXTURES / model).target_languages[0]
    translator = nmt.Translator.load(FIXTURES / model, target_language=language, engine="torch")
    assert isinstance(translator.engine, TorchEngine)


@pytest.mark.parametrize("name", RELEASED["names"])
def test_every_released_name_is_exported_and_a_result_keeps_its_fields(name):
    assert name in nmt.__all__
    assert {*RELEASED["names"][name]} <= {*interface.attributes(name)}


def test_the_commands_and_the_log_keep_their_json_keys(tiny, tmp_path):
    current = interface.command_keys(tiny, tmp_path)
    for output, keys in RELEASED["keys"].items():
        assert {*keys} <= {*current[output]}, output


def test_every_route_keeps_its_status_and_its_json_keys():
    current = interface.server_answers()
    for request, answer in RELEASED["server"].items():
        assert current[request]["status"] == answer["status"], request
        assert {*answer["keys"]} <= {*current[request]["keys"]}, request


def translations(run, engine):
    """Return each result of a stored folder, with the text and the score that its release gave."""
    folder = FIXTURES / run
    expected = json.loads((folder.parent / "translations.json").read_text())[folder.name]
    choice = {"target_language": "de"} if nmt.info(folder).directions else {}
    translator = nmt.Translator.load(folder, engine=engine, **choice)
    results = translator.translate_in_detail(expected, beam=1)
    return [(result, *expected[result.source]) for result in results]


@pytest.mark.parametrize("run", FINISHED | UNFINISHED)
def test_a_stored_folder_translates_as_its_release_did(run):
    for result, text, score in translations(run, "torch"):
        assert (result.translation, result.score) == (text, pytest.approx(score, abs=0.01))
    assert nmt.info(FIXTURES / run).finished == (run in FINISHED)


@pytest.mark.parametrize("run", FINISHED | UNFINISHED)
def test_a_stored_folder_translates_on_the_default_engine(run):
    for result, text, score in translations(run, "auto"):
        if run == "format-3/adapters":
            # Its weights are random, so 8 bits change the text. test_pretrained.py holds
            # CTranslate2's text to transformers' in fp32.
            assert (result.origin, bool(result.translation)) == ("model", True)
        else:
            assert (result.translation, result.score) == (text, pytest.approx(score, abs=0.05))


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
