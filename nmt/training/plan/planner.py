"""The rules that choose a model and a plan from the corpus, the budget and the machine."""

import math
from dataclasses import replace

from nmt.model.architecture import Architecture
from nmt.training.plan.budget import Budget
from nmt.training.plan.methods import Method
from nmt.training.plan.settings import SHAPE_KEYS, Overrides, Plan, override_shape
from nmt.training.plan.workload import Machine, Workload

# For each width: encoder layers, decoder layers and heads. The feed-forward size is 4 * width.
SHAPES_BY_WIDTH = {
    64: (2, 2, 4),
    96: (3, 2, 4),
    128: (4, 2, 4),
    160: (4, 2, 4),
    192: (4, 2, 4),
    256: (6, 2, 4),
    384: (6, 3, 6),
    512: (6, 6, 8),
    1024: (6, 6, 16),
}
SIZES = {"tiny": 128, "small": 256, "base": 512, "big": 1024}
SMALLEST = Architecture(1000, 2, 2, 64, 256, 4)  # stands in until a shape has been chosen

TOKENS_PER_PARAMETER = 2.5  # what a model must see in training to beat the next smaller one
PARAMETERS_PER_CORPUS_TOKEN = 10  # past this, a larger model only overfits sooner
ADAPTER_RATE = 0.0035  # the share of its own size by which a matrix may change in one step
REVERSE_SHARE = 0.35  # of the budget, that is spent before back-translating
LONGEST_UNASKED = 8 * 3600  # seconds; `auto` does not choose a model that would take longer


def default_budget(tokens: float, method: Method, tokens_per_second: float) -> Budget:
    """Return 20 epochs for 400,000 tokens, or 2 with adapters; and more for a smaller corpus."""
    if not method.uses_adapters:
        return Budget("epochs", round(_clamp(20 * math.sqrt(4e5 / tokens), 3, 100)))
    epochs = round(_clamp(2 * math.sqrt(4e5 / tokens), 1, 10))
    if epochs * tokens / tokens_per_second > LONGEST_UNASKED:
        return Budget("seconds", LONGEST_UNASKED)
    return Budget("epochs", epochs)


def choose_shape(work: Workload, size: str) -> Workload:
    """Return the work for the widest model that the budget can train and the corpus can support."""
    chosen = SIZES.get(size, min(SHAPES_BY_WIDTH))
    for width in SHAPES_BY_WIDTH if size == "auto" else ():
        trial = replace(work, shape=_shape_of_width(width, work.tokens))
        trained = trial.tokens_seen >= TOKENS_PER_PARAMETER * trial.shape.parameters
        supported = trial.shape.parameters <= PARAMETERS_PER_CORPUS_TOKEN * work.tokens
        timely = work.budget.unit == "seconds" or trial.seconds <= LONGEST_UNASKED
        if trained and (width <= SIZES["tiny"] or (supported and timely)):
            chosen = width
    return replace(work, shape=override_shape(_shape_of_width(chosen, work.tokens), work.overrides))


def _shape_of_width(width: int, tokens: float) -> Architecture:
    encoder_layers, decoder_layers, heads = SHAPES_BY_WIDTH[width]
    # Each piece must occur often enough to be learned, and the output layer must stay
    # within about a third of the model's work.
    pieces = _clamp(min(4000 * (tokens / 5e5) ** 0.75, width**2 / 4), 1000, 32000)
    vocabulary = int(round(pieces, -2))
    return Architecture(vocabulary, encoder_layers, decoder_layers, width, 4 * width, heads)


def settle_settings(
    work: Workload, max_length: int, rehearsal: float, back_translates: bool
) -> Workload:
    """Fix the settings that the stored text and the model depend on, before a speed is measured."""
    rank = min(32 if work.tokens_seen < 2e6 else 64, work.shape.width // 2)
    reverse_share = work.overrides.get("reverse_share", REVERSE_SHARE) if back_translates else 0.0
    defaults = {"adapter_rank": rank if work.method.uses_adapters else 0}
    facts = {"max_length": max_length, "rehearsal": rehearsal, "reverse_share": reverse_share}
    return replace(work, overrides=defaults | work.overrides | facts)


def choose_plan(work: Workload) -> Plan:
    """Return a plan with the work's overrides, else the rules' values, else the defaults."""
    values = _adapter_settings(work) if work.method.uses_adapters else _whole_model_settings(work)
    overrides = {key: value for key, value in work.overrides.items() if key not in SHAPE_KEYS}
    return Plan(**values | overrides)


def _whole_model_settings(work: Workload) -> Overrides:
    shape, overrides, fine_tuning = work.shape, work.overrides, work.method.has_base
    seen = work.tokens_seen
    # One Muon step costs about as much as training on 2 * width tokens.
    batch = work.batch_tokens(max(math.sqrt(seen / 2), 2 * shape.width))
    # Passes count for less when the model is too small to learn the corpus by heart.
    passes = seen / work.tokens * min(1, shape.parameters / (4 * work.tokens))
    # From 0 at 4 passes to 1 at 128: how hard to work against overfitting.
    repetition = _clamp(math.log2(passes / 4) / 5, 0, 1)
    rate = 0.007 * math.sqrt(128 / shape.width)
    if fine_tuning:  # a wider base has more to forget
        rate *= 0.3 * min(1, math.sqrt(128 / shape.width))
        # Much rehearsal means a small corpus, on which a high rate gains little and forgets much.
        rate *= 1 - 0.4 * min(1, overrides.get("rehearsal", 0))
    breadth = shape.width / 128
    dropout = 0.3 * min(1, repetition * min(breadth, math.sqrt(breadth)))
    sampled = work.machine.kind == "cpu" and shape.vocabulary > 1600 and not fine_tuning
    share = max(0.2, 800 / shape.vocabulary) if sampled else 1.0
    validations = overrides.get("validations", round(_clamp(work.seconds / 600, 8, 100)))
    # A weight would decay away over about half the run. Fine-tuning has no decay, so that the base
    # model keeps what it knows.
    decay = 0.0 if fine_tuning else _clamp(2 * batch / seen / rate, 0.01, 0.2)
    return {
        "batch_tokens": batch,
        "micro_batches": _micro_batches(batch, shape, work.machine),
        "learning_rate": round(rate, 5),
        "weight_decay": round(decay, 3),
        "embedding_decay": round(6 * decay, 2),
        "repeat_margin": 0.0 if fine_tuning else 1.5,
        "splitting": 0.0 if fine_tuning else round(0.2 * max(0, 2 * repetition - 1), 2),
        "dropout": round(max(dropout, 0.1) if fine_tuning else dropout, 2),
        "output_sampling": round(share, 2),
        "copying": round(0.03 + 0.1 * repetition, 2),
        "joining": round(0.02 + 0.1 * repetition, 2),
        "validations": validations,
        # Enough sentences to make validation a few percent of the work.
        "dev_sentences": round(_clamp(seen / 250 * work.pairs / work.tokens, 40, 2000)),
        # Stop early only after the learning rate has fallen, which may still raise the score.
        "patience": math.ceil(0.75 * validations) if work.budget.unit == "seconds" else 0,
        "save_seconds": round(_clamp(shape.parameters / 1e5, 30, 600)),
    }


def _micro_batches(batch: int, shape: Architecture, machine: Machine) -> int:
    """Return the fewest micro-batches into which a batch must be split to fit in memory.

    A CPU gets at least two, so that training gives the same result on one thread as on two.
    """
    # Each worker has its own gradients, which a large model leaves room for only a few of.
    workers = max(2, min(machine.workers, max(4, 2**28 // shape.parameters)))
    group, room = (workers, 2048) if machine.kind == "cpu" else (1, 2**23 // shape.width)
    return group * math.ceil(batch / (group * room * machine.ranks))


def _adapter_settings(work: Workload) -> Overrides:
    shape, machine, seen, epochs = work.shape, work.machine, work.tokens_seen, work.epochs
    batch = work.batch_tokens(math.sqrt(seen))
    # Each micro-batch's activations stay under about half a gigabyte on a CPU, and four on a GPU.
    room = (2**29 if machine.kind == "cpu" else 2**32) // _activation_bytes(shape)
    group = max(2, machine.workers) if machine.kind == "cpu" else 1
    # A validation costs many steps, and before the end it only guards against overfitting.
    usual = round(_clamp(max(work.seconds / 1200, min(epochs, 4)), 1, 100))
    validations = work.overrides.get("validations", usual)
    return {
        "batch_tokens": batch,
        "micro_batches": group * math.ceil(batch / (group * max(room, 64) * machine.ranks)),
        "learning_rate": round(ADAPTER_RATE * min(1, (2e5 / seen) ** 0.25), 5),
        "momentum": 0.8,
        "warmup_steps": 10,
        "dropout": 0.1 if epochs >= 2 else 0.0,
        "blending": "on" if epochs >= 2 else "off",
        "label_smoothing": 0.0,
        "output_sampling": round(_clamp(2000 / shape.vocabulary, 0.01, 1), 2),
        # The model can copy already, and it is shown its stand-ins in every pair.
        **dict.fromkeys(("copying", "placeholders", "joining"), 0.0),
        "validations": validations,
        "dev_sentences": round(_clamp(max(seen / 250, 1500) * work.pairs / work.tokens, 80, 1000)),
        "patience": 3 if work.budget.unit == "seconds" and validations > 4 else 0,
        "save_seconds": 60,
    }


def _activation_bytes(shape: Architecture) -> int:
    """Return what the backward pass keeps for one source token and one target token, roughly."""
    width, inner = shape.width, shape.feed_forward
    encoder, decoder = 12 * width + 2 * inner, 20 * width + 2 * inner
    return 4 * (shape.encoder_layers * encoder + shape.decoder_layers * decoder)


def _clamp(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))
