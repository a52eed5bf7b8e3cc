"""Every setting of a training run, and the `--set` overrides of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from nmt.errors import UsageError
from nmt.model.architecture import ACTIVATIONS, Architecture

Overrides = dict[str, Any]


def _between(low: float, high: float = 1e9) -> Any:
    return field(metadata={"range": (low, high)})


def _one_of(*choices: str) -> Any:
    return field(metadata={"choices": choices})


@dataclass(frozen=True)
class Shape:
    """What is fixed once a model exists. The names are `Architecture`'s."""

    vocabulary: int = _between(1, 1e6)
    encoder_layers: int = _between(1, 100)
    decoder_layers: int = _between(1, 100)
    width: int = _between(2, 16384)
    feed_forward: int = _between(1, 65536)
    heads: int = _between(1)
    activation: str = _one_of(*ACTIVATIONS)


@dataclass(frozen=True)
class Plan:
    """How the model is trained. docs/training.md explains each value."""

    max_length: int = _between(4, 4096)
    batch_tokens: int = _between(1, 2**22)
    micro_batches: int = _between(1, 4096)
    learning_rate: float = _between(0)
    warmup_steps: int = _between(0)
    weight_decay: float = _between(0, 1)
    dropout: float = _between(0, 0.9)
    label_smoothing: float = _between(0, 0.9)
    output_sampling: float = _between(0.01, 1)
    copying: float = _between(0, 1)
    placeholders: float = _between(0, 1)
    joining: float = _between(0, 1)
    precision: str = _one_of("auto", "fp32", "bf16")
    storage: str = _one_of("fp32", "fp16")
    validations: int = _between(1)
    dev_sentences: int = _between(1)
    patience: int = _between(0)
    save_seconds: float = _between(0)


_FIELDS = {entry.name: entry for entry in (*fields(Shape), *fields(Plan))}
SHAPE_KEYS = tuple(entry.name for entry in fields(Shape))


def parse_overrides(settings: Mapping[str, object] | Iterable[str] | None) -> Overrides:
    """Check `KEY=VALUE` strings, or a mapping, against the keys, types and ranges above."""
    if isinstance(settings, Mapping):
        settings = [f"{key}={value}" for key, value in settings.items()]
    overrides = {}
    for setting in [settings] if isinstance(settings, str) else settings or []:
        key, _, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if key not in _FIELDS:
            raise UsageError(f"--set {setting}: unknown key. The keys are {', '.join(_FIELDS)}.")
        overrides[key] = _parse_value(key, text)
    return overrides


def _parse_value(key: str, text: str) -> object:
    kind, limits = _FIELDS[key].type, _FIELDS[key].metadata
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


def overridden_shape(shape: Architecture, overrides: Overrides) -> Architecture:
    try:
        return replace(shape, **{key: overrides[key] for key in SHAPE_KEYS if key in overrides})
    except ValueError as error:
        raise UsageError(f"--set: {error}.") from error


def overridden_plan(values: dict[str, Any], overrides: Overrides) -> Plan:
    return Plan(**{key: overrides.get(key, value) for key, value in values.items()})
