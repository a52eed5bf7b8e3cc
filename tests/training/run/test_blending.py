import copy

import pytest
from support import toy_pairs
from torch.testing import assert_close

from nmt.errors import NmtError
from nmt.store.finding import open_model
from nmt.training.run.blending import SHARES, Blender
from nmt.training.run.folder import RunFolder
from nmt.training.run.run import TransformerRun, write_base_layers
from nmt.training.run.state import read_state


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
