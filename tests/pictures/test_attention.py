import numpy as np
import pytest
import torch
from support import cli, random_model

from nmt.model.attention import MultiHeadAttention
from nmt.pictures.attention import attention_panels
from nmt.pictures.canvas import font_families
from nmt.pictures.recording import record_attention
from nmt.store.finding import open_model


def test_the_weights_reproduce_each_modules_own_output():
    model, source, target, outputs = random_model(), [4, 5, 6, 0], [7, 8, 0], {}
    recorded, values = record_attention(model, source, target), {}
    modules = {n: m for n, m in model.named_modules() if isinstance(m, MultiHeadAttention)}
    for name, module in modules.items():
        assert "attend" not in vars(module)
        module.output.register_forward_pre_hook(
            lambda _, x, name=name: outputs.update({name: x[0]})
        )
        projection = getattr(module, "key_value", None) or module.query_key_value
        projection.register_forward_hook(
            lambda _, __, y, name=name: values.update({name: modules[name].split_heads(y)[-1][0]})
        )
    model(torch.tensor([source]), torch.ones(1, 4, dtype=torch.bool), torch.tensor([target]))
    assert recorded.keys() == outputs.keys()
    for name, weights in recorded.items():
        heads = (weights @ values[name]).transpose(0, 1).flatten(1)
        torch.testing.assert_close(heads, outputs[name][0])


def test_the_panels_are_labelled_masked_and_averaged(tiny):
    checkpoint = open_model(tiny).load()
    mean, first, second = (attention_panels(checkpoint, "red 猫", 1, h)[1] for h in (None, 1, 2))
    for panel, one, other in zip(mean, first, second, strict=True):
        assert panel.weights.shape == (len(panel.queries), len(panel.keys))
        np.testing.assert_allclose(np.nansum(panel.weights, axis=1), 1, atol=1e-5)
        np.testing.assert_allclose(panel.weights, (one.weights + other.weights) / 2, atol=1e-6)
    assert (np.isnan(mean[1].weights) == np.triu(np.ones_like(mean[1].weights), 1)).all()
    assert mean[0].keys[-4:] == ["猫", "…", "…", "</s>"]


def test_the_command_draws_any_text_and_prints_the_translation(tiny, tmp_path):
    result = cli("attention", r"red $\frac$ dog", "-m", tiny, "-o", tmp_path / "a.png")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 1)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("more", [["a", "--layer=2"], ["a", "--head=3"], [" "], ["a " * 99]])
def test_what_cannot_be_drawn_is_refused(tiny, tmp_path, more):
    result = cli("attention", "-m", tiny, "-o", tmp_path / "a.png", *more)
    assert result.exit_code
    assert "1 to" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_script_is_looked_for_and_else_named(monkeypatch, caplog):
    from matplotlib import font_manager

    other = str(font_manager.findfont("STIXGeneral"))
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [other])
    assert font_families("a\N{SCRIPT SMALL G}") == ["DejaVu Sans", "STIXGeneral"]
    assert not caplog.text
    font_families("猫")
    assert "Noto Sans CJK" in caplog.text
