"""Every setting of a training run, and the `--set` overrides of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from nmt.errors import UsageError
from nmt.model.architecture import ACTIVATIONS, Architecture

Overrides = dict[str, Any]


def _public_number(default: float, low: float, high: float = 1e9) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def _public_choice(*choices: str) -> Any:
    """Return a field that takes one of `choices`. The first is the default."""
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class Plan:
    """How the model is trained. A run that was saved without a field gets its default.

    A plain field is only saved with the run. One made by `_public_number` or `_public_choice` is
    also a key of `--set`, which `nmt info` shows, docs/training.md explains, and no release drops.
    """

    max_length: int = _public_number(256, 4, 4096)
    batch_tokens: int = _public_number(2048, 1, 2**22)
    micro_batches: int = _public_number(2, 1, 4096)
    learning_rate: float = _public_number(0.007, 0)
    warmup_steps: int = _public_number(100, 0)
    weight_decay: float = _public_number(0.0, 0, 1)
    dropout: float = _public_number(0.0, 0, 0.9)
    label_smoothing: float = _public_number(0.1, 0, 0.9)
    output_sampling: float = _public_number(1.0, 0.01, 1)
    copying: float = _public_number(0.03, 0, 1)
    placeholders: float = _public_number(0.03, 0, 1)
    joining: float = _public_number(0.02, 0, 1)
    precision: str = _public_choice("auto", "fp32", "bf16")
    storage: str = _public_choice("fp32", "fp16")
    validations: int = _public_number(8, 1)
    dev_sentences: int = _public_number(2000, 1)
    patience: int = _public_number(0, 0)
    save_seconds: float = _public_number(600, 0)
    momentum: float = _public_number(0.95, 0, 0.999)
    blending: str = _public_choice("on", "off")
    rehearsal: float = _public_number(0.0, 0, 4)
    adapter_rank: int = _public_number(0, 0, 1024)  # 0 if the model is trained whole
    reverse_share: float = _public_number(0.0, 0, 0.9)  # of the budget, before back-translating
    embedding_decay: float = _public_number(0.0, 0, 10)
    repeat_margin: float = _public_number(0.0, 0, 10)
    splitting: float = _public_number(0.0, 0, 1)

    @property
    def samples_output(self) -> bool:
        """An adapted model needs no random sample, since it picks the likeliest pieces itself."""
        return self.output_sampling < 1 and not self.adapter_rank

    @property
    def public_settings(self) -> Overrides:
        return {key: getattr(self, key) for key in _public_limits(type(self))}


def _public_limits(plan: type[Plan]) -> dict[str, Mapping[str, Any]]:
    return {entry.name: entry.metadata for entry in fields(plan) if entry.metadata}


# These shape what a run stores when it starts, or its loss, so a larger budget keeps them.
FIXED_KEYS = (
    "max_length",
    "rehearsal",
    "adapter_rank",
    "reverse_share",
    "repeat_margin",
    "splitting",
)

# The sizes of `Architecture` that `--set` may change before a model exists, with their limits.
_SHAPE_LIMITS: dict[str, Mapping[str, Any]] = {
    "vocabulary": {"range": (1, 1e6)},
    "encoder_layers": {"range": (1, 100)},
    "decoder_layers": {"range": (1, 100)},
    "width": {"range": (2, 16384)},
    "feed_forward": {"range": (1, 65536)},
    "heads": {"range": (1, 1e9)},
    "activation": {"choices": ACTIVATIONS},
}
SHAPE_KEYS = tuple(_SHAPE_LIMITS)

_LIMITS = _SHAPE_LIMITS | _public_limits(Plan)
_TYPES = {entry.name: entry.type for entry in (*fields(Architecture), *fields(Plan))}


def parse_overrides(settings: Mapping[str, object] | Iterable[str] | None) -> Overrides:
    """Check `KEY=VALUE` strings, or a mapping, against the keys, types and ranges above."""
    if isinstance(settings, Mapping):
        settings = [f"{key}={value}" for key, value in settings.items()]
    overrides: Overrides = {}
    for setting in [settings] if isinstance(settings, str) else settings or []:
        key, _, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if key not in _LIMITS:
            raise UsageError(f"--set {setting}: unknown key. The keys are {', '.join(_LIMITS)}.")
        value = _parse_value(key, text)
        if overrides.setdefault(key, value) != value:
            raise UsageError(f"--set {key} takes one value, but is given several.")
    return overrides


def _parse_value(key: str, text: str) -> object:
    kind, limits = _TYPES[key], _LIMITS[key]
    if "choices" in limits:
        if text in limits["choices"]:
            return text
        raise UsageError(f"--set {key}={text}: choose from {', '.join(limits['choices'])}.")
    low, high = limits["range"]
    try:
        value = int(text) if kind is int else float(text)
    except ValueError:
        value = None
    if value is None or not low <= value <= high:
        noun = "a whole number" if kind is int else "a number"
        raise UsageError(f"--set {key}={text}: give {noun} from {low:,.10g} to {high:,.10g}.")
    return value


def override_shape(shape: Architecture, overrides: Overrides) -> Architecture:
    try:
        return replace(shape, **{key: overrides[key] for key in SHAPE_KEYS if key in overrides})
    except ValueError as error:
        raise UsageError(f"--set: {error}.") from error
