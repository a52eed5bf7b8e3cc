import copy

import pytest
from support import toy_pairs
from torch.testing import assert_close

from nmt.errors import NmtError
from nmt.store.finding import open_model
from nmt.training.fine_tuning import SHARES, Blender, write_base_layers
from nmt.training.run.state import read_state


@pytest.fixture
def plan(tiny):
    return read_state(tiny / "run/state.safetensors").plan


@pytest.mark.parametrize("spoiled", ["base", "tuned"])
def test_the_blend_leans_away_from_the_worse_model(tiny, tmp_path, plan, spoiled):
    good = open_model(tiny).load()
    models = {"base": copy.deepcopy(good.model), "tuned": good.model}
    models[spoiled].decoder[-1].after_feed_forward.norm.weight.data *= -3
    write_base_layers(tmp_path / "base", models["base"])
    blend = Blender(tmp_path / "base", toy_pairs(40), good.tokenizer, plan).best(models["tuned"])
    before, after, found = (
        model.decoder[-1].after_feed_forward.norm.weight for model in (*models.values(), blend)
    )
    assert_close(found, before.lerp(after, 1.0 if spoiled == "base" else min(SHARES)))


def test_a_damaged_copy_of_the_base_is_named(tiny, tmp_path, plan):
    good = open_model(tiny).load()
    (tmp_path / "base").write_bytes(b"cut short")
    with pytest.raises(NmtError, match="base is damaged"):
        Blender(tmp_path / "base", toy_pairs(4), good.tokenizer, plan).best(good.model)
