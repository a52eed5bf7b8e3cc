import gc
import importlib.util
import logging
import os
import sys
from functools import cache

import pytest
import torch
from hypothesis import settings
from support import toy_pairs, train_tiny, write_pairs

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# As in the program itself. At the default of 700, the collector takes a tenth of the time.
gc.set_threshold(100_000)

# The suite runs as two processes. Tests of the worker threads ask for more.
os.environ["OMP_NUM_THREADS"] = "1"

# `make test` names a folder of compiled modules with sanitizers, to be used in place of the others.
if sanitized := os.environ.get("NMT_SANITIZED_MODULES"):
    for name in "nmt.engines.native._core", "nmt.training.step.native._kernels":
        path = os.path.join(sanitized, f"{name.rpartition('.')[2]}.so")
        spec = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(scope="module", autouse=True)
def _imports_left_alone_by_the_collector():
    """Every training asks for a collection, which would go through torch and transformers."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def nothing_frozen():
    """For a test that counts frozen objects, whose number falls whenever one is freed."""
    gc.unfreeze()


@pytest.fixture(autouse=True)
def _fresh_process_state(caplog):
    """Undo what a command run in this process did to the logger and the thread count."""
    logger = logging.getLogger("nmt")
    logger.handlers, logger.propagate = [logging.NullHandler()], True
    caplog.set_level(logging.INFO, "nmt")
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("toy"), toy_pairs(300))


@pytest.fixture(scope="session")
def tiny(files, tmp_path_factory):
    """A barely trained model folder, not to be changed."""
    return train_tiny(files, tmp_path_factory.mktemp("tiny") / "model", steps=30, threads=1).output


@pytest.fixture(scope="session", autouse=True)
def _own_cache_folder(tmp_path_factory):
    """Keep converted models out of the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """Gives a tiny folder of the family that is named, not to be changed."""
    from pretrained_folders import write_pretrained

    return cache(lambda family: write_pretrained(tmp_path_factory.mktemp("hf") / "model", family))
