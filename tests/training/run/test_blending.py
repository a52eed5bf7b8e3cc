import copy

import numpy as np
import pytest
from support import toy_pairs, train_tiny
from torch.testing import assert_close

from nmt.errors import NmtError
from nmt.store.finding import open_model, starter_folder
from nmt.training.run.blending import SHARES, Blender
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import TransformerRun, write_base_layers
from nmt.training.run.state import read_state
from nmt.training.start.general_text import general_sentences


@pytest.fixture
def state(tiny):
    return read_state(tiny / "run/state.safetensors")


@pytest.mark.parametrize("spoiled", ["base", "tuned"])
def test_the_blend_leans_away_from_the_worse_model(tiny, tmp_path, state, spoiled):
    good, folder = open_model(tiny).load(), RunFolder(tmp_path)
    models = {"base": copy.deepcopy(good.model), "tuned": good.model}
    models[spoiled].decoder[-1].after_feed_forward.norm.weight.data *= -3
    write_base_layers(folder, models["base"])
    run = TransformerRun(folder, state, models["tuned"])
    share = Blender([(toy_pairs(40), good.tokenizer)], state.plan).best_share(run.blended)
    assert share == (1.0 if spoiled == "base" else min(SHARES))
    before, after, found = (
        model.decoder[-1].after_feed_forward.norm.weight
        for model in (*models.values(), run.blended(share))
    )
    assert_close(found, before.lerp(after, share))


def test_a_damaged_copy_of_the_base_is_named(tiny, tmp_path, state):
    folder = RunFolder(tmp_path)
    folder.run.mkdir()
    folder.base.write_bytes(b"cut short")
    with pytest.raises(NmtError, match=r"base\.safetensors is damaged"):
        TransformerRun(folder, state, open_model(tiny).load_model()).blended(1.0)


@pytest.mark.parametrize(("target", "rehearses"), [("de", True), ("nl", False)])
def test_general_text_is_rehearsed_and_measured_only_in_the_bases_own_direction(
    files, tmp_path, caplog, target, rehearses
):
    options = {"model": starter_folder(), "target_language": target, "steps": 3}
    train_tiny(files, tmp_path / "tuned", {"dev_sentences": 4, "batch_tokens": 2048}, **options)
    folder = RunFolder(tmp_path / "tuned")
    saved = read_state(folder.state)
    dataset = folder.read_dataset(saved.config.architecture)
    tokenizer = folder.read_tokenizer(saved.config)
    sources = {tokenizer.decode(ids.tolist()) for ids, _ in dataset.take(np.arange(len(dataset)))}
    general = set(general_sentences(starter_folder(), "en"))
    measured = dict(folder.read_general())
    assert (bool(sources & general), bool(measured)) == (rehearses, rehearses)
    assert len(dataset) - saved.summary.pairs >= len(sources & general)
    assert not sources & measured.keys()
