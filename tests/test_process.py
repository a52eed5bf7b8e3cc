"""Using a model from Python leaves the settings of the caller's process as they were."""

import gc
import logging
import os
import random
import shutil
import warnings

import huggingface_hub.utils
import pytest
import torch
import transformers
from pretrained_folders import DIRECTION

import nmt


def settings():
    libraries = "", "nmt", "transformers", "huggingface_hub"
    return {
        "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(),
        "keeps subnormal numbers": bool(torch.tensor(1e-40) * 1),
        "torch's random numbers": torch.get_rng_state().tolist(),
        "random numbers": random.getstate(),
        "environment": dict(os.environ),
        "loggers": [(each.level, [*each.handlers]) for each in map(logging.getLogger, libraries)],
        "transformers' bars": not transformers.utils.logging.tqdm([], leave=False).disable,
        "the hub's bars": not huggingface_hub.utils.are_progress_bars_disabled(),
        "warnings": [*warnings.filters],
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
    }


@pytest.fixture
def callers_choices():
    """Unlike each other and the defaults, so that resetting one shows too."""
    verbosity = transformers.utils.logging.get_verbosity()
    transformers.utils.logging.set_verbosity_info()
    transformers.utils.logging.enable_progress_bar()
    huggingface_hub.utils.disable_progress_bars()
    yield
    huggingface_hub.utils.enable_progress_bars()
    transformers.utils.logging.set_verbosity(verbosity)


@pytest.mark.usefixtures("callers_choices", "nothing_frozen")
@pytest.mark.parametrize("family", ["nmt", "T5", "NLLB-200"])
def test_describing_translating_and_exporting_change_nothing(family, tiny, pretrained, tmp_path):
    # Libraries set things of their own when they are first imported.
    pytest.importorskip("ctranslate2.converters")
    assert transformers.MarianMTModel and transformers.MarianTokenizer  # noqa: PT018
    model = shutil.copytree(tiny if family == "nmt" else pretrained(family), tmp_path / "model")
    before = settings()
    nmt.info(model)
    for engine in "auto", "torch", "ctranslate2":
        translator = nmt.Translator.load(model, engine=engine, threads=2, **DIRECTION)
        translator.translate([f"red dog {number}" for number in range(20)], beam=1)
    for format in "huggingface", "ctranslate2":
        nmt.export(model=model, output=tmp_path / format, format=format)
    assert settings() == before
