"""A model's description, held to the model that transformers, or our own code, builds."""

import math

import pytest
import torch
import transformers
from marian import write_marian

from nmt.model.architecture import Architecture
from nmt.model.transformer import Transformer
from nmt.store.families.pretrained.architectures import read_architecture
from nmt.store.finding import open_model
from nmt.store.tensor_names import tensor_shapes

T5 = {"vocab_size": 50, "d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_heads": 3}
BART = {"vocab_size": 50, "d_model": 16, "encoder_layers": 2, "decoder_layers": 3}
BART |= {"encoder_ffn_dim": 24, "decoder_ffn_dim": 24}
BART |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4}
UNUSUAL = {"decoder_ffn_dim": 40, "decoder_attention_heads": 2, "tie_word_embeddings": False}
CONFIGS = {
    "T5": ("t5", T5),
    "T5, unusual": ("t5", T5 | {"num_decoder_layers": 1, "relative_attention_num_buckets": 8}),
    "MADLAD-400": ("t5", T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "M2M-100 and NLLB-200": ("m2m_100", BART),
    "M2M-100, unusual": ("m2m_100", BART | UNUSUAL | {"activation_function": "gelu_new"}),
    "mBART-50": ("mbart", BART),
    "mBART-50, unusual": ("mbart", BART | UNUSUAL | {"max_position_embeddings": 64}),
}


@pytest.fixture(params=CONFIGS)
def described(request):
    """Our description of a config.json, and the model that transformers builds from it."""
    model_type, stored = CONFIGS[request.param]
    config = transformers.AutoConfig.for_model(model_type, **stored)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    if model_type == "t5" and not stored.get("tie_word_embeddings", True):
        # It unties T5's output layer only on finding one in a file.
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    return read_architecture(stored | {"model_type": model_type}), model


def test_the_count_of_parameters_is_that_of_transformers(described):
    architecture, model = described
    copies = 0
    if not architecture.variant.tied_output:  # then it also unties each stack's embeddings
        tables = {p for n, p in model.named_parameters() if "shared" in n or "embed_tokens" in n}
        copies = (len(tables) - 1) * architecture.vocabulary * architecture.width
    assert architecture.parameters == model.num_parameters() - copies
    assert not architecture.follows_paper


def test_the_norms_activation_and_scales_are_those_of_transformers(described):
    architecture, model = described
    variant, encoder = architecture.variant, model.get_encoder()
    modules = dict(encoder.named_modules())
    norms = [each for name, each in modules.items() if "norm" in name.rpartition(".")[2]]
    assert len(norms) == 2 * architecture.encoder_layers + variant.pre_norm + variant.embedding_norm
    x = torch.linspace(-0.002, 0.004, architecture.width)  # so small that the epsilon shows
    norm = torch.rms_norm if variant.norm == "rms" else torch.layer_norm
    torch.testing.assert_close(norms[0](x), norm(x, x.shape, eps=variant.norm_epsilon))

    x = torch.linspace(-3, 3, 25)
    theirs = next(each for name, each in modules.items() if name.endswith(("act", "activation_fn")))
    gelu = torch.nn.GELU("tanh" if variant.tanh_gelu else "none")
    ours = {"relu": torch.relu, "gelu": gelu}[architecture.activation]
    torch.testing.assert_close(theirs(x), ours(x))

    scale = math.sqrt(architecture.width) if variant.scaled_embeddings else 1
    embed = encoder.embed_tokens
    torch.testing.assert_close(embed(torch.tensor(5)), scale * embed.weight[5])


def test_opus_mt_has_the_parameters_of_transformers(tmp_path):
    """transformers counts the sinusoids, but not the output layer's bias."""
    folder = write_marian(tmp_path / "model")
    model = transformers.MarianMTModel.from_pretrained(folder)
    learned = sum(p.numel() for name, p in model.named_parameters() if "positions" not in name)
    architecture = open_model(folder).config.architecture
    assert architecture.parameters == learned + model.final_logits_bias.numel()
    assert architecture.follows_paper


@pytest.mark.parametrize("imported", [{}, {"source_vocabulary": 60, "start_vector": True}])
def test_the_table_names_every_tensor_of_our_transformer(imported):
    architecture = Architecture(50, 2, 3, 16, 24, 4, **imported)
    model = Transformer(architecture)
    assert dict(tensor_shapes(architecture)) == {n: t.shape for n, t in model.state_dict().items()}
    assert architecture.parameters == sum(each.numel() for each in model.parameters())
