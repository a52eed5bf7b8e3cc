"""Load one of transformers' models safely, and give it the methods of our own Transformer."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn

from nmt.errors import NmtError
from nmt.model.architecture import Architecture
from nmt.store.config import RESTORE
from nmt.store.families.pretrained.families import CLASSES, Stored
from nmt.store.families.pretrained.tensors import renamed
from nmt.store.tensors import StoredTensor
from nmt.store.weights import Weights, read_tensors, require_intact

OUTPUT = "lm_head.weight"
# Of config.json, only a class's own fields and these are passed on. Other keys can make
# transformers download and run code, such as an attention kernel.
_EXTRA_KEYS = "tie_word_embeddings", "decoder_start_token_id"

_CHANGING_SETTINGS = threading.Lock()


def read_network(
    stored: Stored, architecture: Architecture, files: Sequence[Path], config_path: Path
) -> Any:
    """Return transformers' model in fp32, with no dropout. transformers itself reads no file."""
    weights: Weights = {}
    for path in files:
        part = read_tensors(path)
        require_intact(part, path)
        weights |= part
    mismatch = NmtError(
        f"{files[0]} does not hold the tensors that {config_path} describes. {RESTORE}"
    )
    try:
        # Before anything is built, so that a config cannot make us allocate more than its weights.
        if sum(t.numel() for t in weights.values()) < architecture.parameters // 2:
            raise mismatch
        output = _keep_one_embedding_matrix(weights, stored)
        network, report = _from_tensors(stored, architecture, weights)
    except (AttributeError, KeyError, RuntimeError, StopIteration, TypeError, ValueError) as error:
        raise mismatch from error
    # Older files also hold tables of positions, which are now computed.
    left_over = [name for name in report["unexpected_keys"] if "embed_positions" not in name]
    if left_over or report["missing_keys"] or report["mismatched_keys"]:
        raise mismatch
    if output is not None and not architecture.variant.tied_output:
        network.lm_head.weight = nn.Parameter(output.float())
    return network.eval().requires_grad_(False)


def embeddings_name(stored: Stored) -> str:
    return "shared.weight" if stored["model_type"] == "t5" else "model.shared.weight"


def _keep_one_embedding_matrix(weights: Weights, stored: Stored) -> Tensor | None:
    """Leave one copy of the embeddings in `weights`. Remove and return any output layer.

    Published files hold the embeddings under any of their names, or under all of them.
    """
    output = weights.pop(OUTPUT, None)
    names = [name for name in weights if name.endswith(("shared.weight", "embed_tokens.weight"))]
    copies = [weights.pop(name) for name in names]
    embeddings = copies[0] if copies else output
    if embeddings is None:
        raise KeyError(OUTPUT)
    weights[embeddings_name(stored)] = embeddings
    return output


def _from_tensors(
    stored: Stored, architecture: Architecture, weights: Weights
) -> tuple[Any, dict[str, Any]]:
    prefix = CLASSES[stored["model_type"]]
    config_class = getattr(transformers, f"{prefix}Config")
    keys = {*config_class.__annotations__, *_EXTRA_KEYS} & stored.keys()
    with quiet_transformers():
        config = config_class(**{key: stored[key] for key in keys} | {"tie_word_embeddings": True})
        if "scale_decoder_outputs" in vars(config):  # only T5's has this
            config.scale_decoder_outputs = architecture.variant.scaled_output
        return getattr(transformers, f"{prefix}ForConditionalGeneration").from_pretrained(
            None, config=config, state_dict=weights, dtype=torch.float32, output_loading_info=True
        )


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back transformers' progress bars and advice, and then put its settings back."""
    logging = transformers.utils.logging
    with _CHANGING_SETTINGS:
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        # `disable_progress_bar` would also reset the choices of bars in huggingface_hub.
        hook = logging.set_tqdm_hook(lambda _, items, __: logging.EmptyTqdm(*items))
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)


def stored_weights(network: Any, stored: Stored) -> Weights:
    """Return the tensors that a file of this model holds, with the embeddings only once."""
    weights = network.state_dict()
    tied = weights[OUTPUT].data_ptr() == weights[embeddings_name(stored)].data_ptr()
    return {
        name: tensor
        for name, tensor in weights.items()
        if not name.endswith("embed_tokens.weight") and not (tied and name == OUTPUT)
    }


@dataclass
class Cache:
    """What decoding keeps between steps, with one row for each hypothesis."""

    source_states: Tensor  # (hypotheses, source, width)
    source_mask: Tensor
    past: Any = None  # transformers' keys and values
    states: Tensor | None = None  # (hypotheses, width), from the last step

    def select(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        self.past.self_attention_cache.reorder_cache(hypotheses)
        # While every sentence keeps as many rows, what was made of the source stays as it is.
        if sentences is not None or len(hypotheses) != len(self.source_mask):
            self.past.cross_attention_cache.reorder_cache(hypotheses)
            self.source_states = self.source_states[hypotheses]
            self.source_mask = self.source_mask[hypotheses]


class PretrainedModel(nn.Module):
    """Has the methods of `Transformer` that search and training use, with the same meanings.

    The tokens that open every target are added here, so no caller sees them.
    """

    allows_half_precision = False  # T5's activations overflow in fp16
    _attention: list[Tensor] | None = None  # in a view that records each layer's cross-attention

    def __init__(self, network: Any, architecture: Architecture, forced: list[int]) -> None:
        super().__init__()
        self.network: Any = network
        self.architecture, self.forced, config = architecture, forced, network.config
        start = getattr(config, "decoder_start_token_id", None)
        if start is None:
            start = config.pad_token_id if config.model_type == "t5" else config.eos_token_id
        self.opening = [start, *forced]
        self.max_length = architecture.table_positions - len(self.opening)
        self._output_scale = architecture.width**-0.5 if architecture.variant.scaled_output else 1.0

    def with_forced(self, forced: Sequence[int]) -> Self:
        """Return a view of the same weights, set to write another language."""
        view = copy.copy(self)
        view.forced, view.opening = [*forced], [self.opening[0], *forced]
        view.max_length = self.max_length + len(self.forced) - len(forced)
        return view

    @property
    def device(self) -> torch.device:
        return self.network.lm_head.weight.device

    def forward(self, source: Tensor, source_mask: Tensor, target: Tensor) -> Tensor:
        """Return the (batch, target, width) states from which each target token is predicted."""
        inputs = torch.cat([self._opening(target), target[:, :-1]], dim=1)
        states = self._decode(inputs, self.encode(source, source_mask), keep=False)
        return states[:, len(self.forced) :]

    def forward_with_attention(
        self, source: Tensor, source_mask: Tensor, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the states, and the (batch, target, layers, heads, source) cross-attention."""
        view, by_layer = copy.copy(self), list[Tensor]()
        view._attention = by_layer
        states = view(source, source_mask, target)
        return states, torch.stack(by_layer, dim=1).movedim(3, 1)[:, len(self.forced) :]

    def encode(self, source: Tensor, source_mask: Tensor) -> Cache:
        encoded = self.network.get_encoder()(input_ids=source, attention_mask=source_mask)
        return Cache(encoded.last_hidden_state, source_mask)

    def step(self, tokens: Tensor, cache: Cache) -> Tensor:
        """Return the (hypotheses, vocabulary) log-probabilities of the token after `tokens`."""
        inputs = tokens[:, -1:] if tokens.shape[1] else self._opening(tokens)
        cache.states = self._decode(inputs, cache, keep=True)[:, -1]
        return self.linear_and_softmax(cache.states)

    def linear_and_softmax(self, states: Tensor) -> Tensor:
        return self.logits(states).log_softmax(-1)

    def logits(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.network.lm_head.weight, self.output_bias)

    @property
    def output_bias(self) -> Tensor | None:
        bias = getattr(self.network, "final_logits_bias", None)
        return None if bias is None else bias[0]

    def stored_tensors(self) -> dict[str, StoredTensor]:
        """Return the weights under our names, as a folder of this model would give them."""
        stored = self.network.config.to_dict() | {"decoder_start_token_id": self.opening[0]}
        tensors = self._merged(stored_weights(self.network, stored))
        return renamed(tensors, stored, self.architecture, "The model")

    def _merged(self, weights: Weights) -> dict[str, StoredTensor]:
        return {name: StoredTensor.of_torch(tensor) for name, tensor in weights.items()}

    def _opening(self, like: Tensor) -> Tensor:
        return like.new_tensor(self.opening).expand(len(like), -1)

    def _decode(self, inputs: Tensor, cache: Cache, keep: bool) -> Tensor:
        decoder = self.network.get_decoder()
        if self._attention is not None:
            decoder = _with_eager_attention(decoder)
        decoded = decoder(
            input_ids=inputs,
            encoder_hidden_states=cache.source_states,
            encoder_attention_mask=cache.source_mask,
            cache=cache.past,
            use_cache=keep,
            output_attentions=self._attention is not None,
        )
        if self._attention is not None:
            self._attention += decoded.cross_attentions
        cache.past = decoded.cache
        return decoded.last_hidden_state * self._output_scale


def _with_eager_attention(decoder: Any) -> Any:
    """Return a copy that shares the decoder's weights, and whose attention shows its weights.

    The decoder itself keeps the faster kernel, since other threads may be running it.
    """
    shared = {id(tensor): tensor for tensor in (*decoder.parameters(), *decoder.buffers())}
    eager = copy.deepcopy(decoder, shared)
    eager.set_attn_implementation("eager")
    return eager
