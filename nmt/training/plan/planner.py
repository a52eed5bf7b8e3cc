"""The rules that choose a model and a plan from the corpus, the budget and the machine."""

import math
from dataclasses import dataclass

from nmt.model.architecture import Architecture
from nmt.training.plan.budget import Budget
from nmt.training.plan.settings import Overrides, Plan, overridden_plan, overridden_shape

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

BYTES_PER_TOKEN = 4  # the estimate used until there is a tokenizer
TOKENS_PER_PARAMETER = 2.5  # what a model must see in training to beat the next smaller one
PARAMETERS_PER_CORPUS_TOKEN = 10  # past this, a larger model only overfits sooner
ADAPTER_RATE = 0.0035  # the share of its own size by which a matrix may change in one step
LONGEST_UNASKED = 8 * 3600  # seconds; `auto` does not choose a model that would take longer


@dataclass(frozen=True)
class Machine:
    kind: str  # cpu, cuda or mps
    threads: int
    workers: int
    bf16: bool
    ranks: int = 1
    speed_factor: float = 1.0  # its measured speed, over that of the rule of thumb

    @property
    def hardware(self) -> str:
        return f"{self.ranks} x {self.kind}, {self.threads} threads, bf16: {self.bf16}"

    def tokens_per_second(self, architecture: Architecture) -> float:
        """Return the training speed: a rule of thumb, corrected by any measurement."""
        if self.kind == "cpu":
            flops = 45e9 * self.threads**0.9
            ceiling = 12e3 * self.workers  # what Python's overhead allows, however small the model
        elif self.kind == "cuda":
            flops, ceiling = (40e12 if self.bf16 else 5e12), 300e3
        else:
            flops, ceiling = 1e12, 50e3
        work = 6 * architecture.parameters
        if architecture.stated_parameters:  # frozen, and with only a sample of its output layer
            work = 4 * layer_parameters(architecture)
        return self.speed_factor * self.ranks * min(flops / work, ceiling)

    def micro_batches(self, batch: int, shape: Architecture) -> int:
        """Return the fewest micro-batches into which a batch must be split to fit in memory.

        A CPU gets at least two, so that training gives the same result on one thread as on two.
        """
        # Each worker has its own gradients, which a large model leaves room for only a few of.
        workers = max(2, min(self.workers, max(4, 2**28 // shape.parameters)))
        group, room = (workers, 2048) if self.kind == "cpu" else (1, 2**23 // shape.width)
        return group * math.ceil(batch / (group * room * self.ranks))


@dataclass(frozen=True)
class Workload:
    """The corpus, budget and machine to plan for.

    Token counts here are the mean of the source's count and the target's.
    """

    pairs: int
    tokens: float
    budget: Budget
    machine: Machine

    def tokens_seen(self, architecture: Architecture, overrides: Overrides) -> float:
        amount = self.budget.amount
        if self.budget.unit == "seconds":
            return amount * self.machine.tokens_per_second(architecture)
        if self.budget.unit == "epochs":
            return amount * self.tokens
        # The batch for which the rule in `choose_plan` gives this many steps.
        return amount * int(overrides.get("batch_tokens", self.batch(amount / 2)))

    def epochs(self, architecture: Architecture, overrides: Overrides) -> float:
        return self.tokens_seen(architecture, overrides) / self.tokens

    def seconds(self, architecture: Architecture, overrides: Overrides) -> float:
        speed = self.machine.tokens_per_second(architecture)
        return self.tokens_seen(architecture, overrides) / speed

    def batch(self, wanted: float) -> int:
        """Return the batch size in tokens that is nearest to `wanted` within the limits.

        A batch must keep the device busy, and leave an epoch at least twenty updates.
        """
        least, most = (256, 8192) if self.machine.kind == "cpu" else (4096, 32768)
        tokens = max(least * self.machine.ranks * self.machine.workers, min(wanted, most))
        return 128 * round(max(512, min(tokens, self.tokens / 20)) / 128)


def layer_parameters(architecture: Architecture) -> int:
    """Return roughly how many parameters are not embeddings."""
    return max(architecture.parameters - architecture.vocabulary * architecture.width, 1)


def default_adapter_budget(tokens: float, architecture: Architecture, machine: Machine) -> Budget:
    """Return 2 epochs for 400,000 tokens, and up to 10 for fewer; but no more than 8 hours."""
    epochs = round(_clamp(2 * math.sqrt(4e5 / tokens), 1, 10))
    if epochs * tokens / machine.tokens_per_second(architecture) > LONGEST_UNASKED:
        return Budget("seconds", LONGEST_UNASKED)
    return Budget("epochs", epochs)


def rehearsal_share(work: Workload, architecture: Architecture, overrides: Overrides) -> float:
    """Return how many general sentences to train on, as a share of the corpus's pairs.

    Adapters forget little until they have seen the corpus a few times.
    """
    forgets = not architecture.stated_parameters or work.epochs(architecture, overrides) >= 2
    return float(overrides.get("rehearsal", 1.0 if forgets else 0.0))


def affordable_rehearsal(work: Workload, architecture: Architecture, overrides: Overrides) -> int:
    """Return how many sentences the base model can translate in a twentieth of the budget."""
    # What one costs, in tokens of training. Our own Transformer has the faster search.
    cost = 40 if architecture.stated_parameters else 5
    return round(work.tokens_seen(architecture, overrides) / 20 / cost)


def default_budget(tokens: float) -> Budget:
    """Return 20 epochs for 400,000 tokens; more for a smaller corpus, and fewer for a larger."""
    return Budget("epochs", round(_clamp(20 * math.sqrt(4e5 / tokens), 3, 100)))


def choose_architecture(work: Workload, size: str, overrides: Overrides) -> Architecture:
    """Return the widest model that the budget can train and the corpus can support."""
    if size != "auto":
        return overridden_shape(_architecture_of_width(SIZES[size], work), overrides)
    chosen = min(SHAPES_BY_WIDTH)
    for width in SHAPES_BY_WIDTH:
        model = _architecture_of_width(width, work)
        trained = work.tokens_seen(model, overrides) >= TOKENS_PER_PARAMETER * model.parameters
        supported = model.parameters <= PARAMETERS_PER_CORPUS_TOKEN * work.tokens
        timely = work.budget.unit == "seconds" or work.seconds(model, overrides) <= LONGEST_UNASKED
        if trained and (width <= SIZES["tiny"] or (supported and timely)):
            chosen = width
    return overridden_shape(_architecture_of_width(chosen, work), overrides)


def _architecture_of_width(width: int, work: Workload) -> Architecture:
    encoder_layers, decoder_layers, heads = SHAPES_BY_WIDTH[width]
    # Each piece must occur often enough to be learned, and the output layer must stay
    # within about a third of the model's work.
    pieces = _clamp(min(4000 * (work.tokens / 5e5) ** 0.75, width**2 / 4), 1000, 32000)
    vocabulary = int(round(pieces, -2))
    return Architecture(vocabulary, encoder_layers, decoder_layers, width, 4 * width, heads)


def choose_plan(
    work: Workload, architecture: Architecture, overrides: Overrides, fine_tuning: bool
) -> Plan:
    if architecture.stated_parameters:
        return _adapter_plan(work, architecture, overrides)
    machine = work.machine
    seen = work.tokens_seen(architecture, overrides)
    seconds = work.seconds(architecture, overrides)
    # One Muon step costs about as much as training on 2 * width tokens.
    wanted = max(math.sqrt(seen / 2), 2 * architecture.width)
    batch = overrides.get("batch_tokens", work.batch(wanted))
    # Passes count for less when the model is too small to learn the corpus by heart.
    passes = seen / work.tokens * min(1, architecture.parameters / (4 * work.tokens))
    # From 0 at 4 passes to 1 at 128: how hard to work against overfitting.
    repetition = _clamp(math.log2(passes / 4) / 5, 0, 1)
    rate = 0.007 * math.sqrt(128 / architecture.width)
    if fine_tuning:  # a wider base has more to forget
        rate *= 0.3 * min(1, math.sqrt(128 / architecture.width))
        # Much rehearsal means a small corpus, on which a high rate gains little and forgets much.
        rate *= 1 - 0.4 * min(1, overrides.get("rehearsal", 0))
    breadth = architecture.width / 128
    dropout = 0.3 * min(1, repetition * min(breadth, math.sqrt(breadth)))
    sampled = machine.kind == "cpu" and architecture.vocabulary > 1600 and not fine_tuning
    share = max(0.2, 800 / architecture.vocabulary) if sampled else 1.0
    validations = overrides.get("validations", round(_clamp(seconds / 600, 8, 100)))
    # A weight would decay away over about half the run. Fine-tuning has no decay, so that the base
    # model keeps what it knows.
    decay = 0.0 if fine_tuning else _clamp(2 * batch / seen / rate, 0.01, 0.2)
    values = {
        "batch_tokens": batch,
        "micro_batches": machine.micro_batches(batch, architecture),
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
        "save_seconds": round(_clamp(architecture.parameters / 1e5, 30, 600)),
    }
    return overridden_plan(values, overrides)


def _adapter_plan(work: Workload, architecture: Architecture, overrides: Overrides) -> Plan:
    machine, width = work.machine, architecture.width
    seen, seconds = work.tokens_seen(architecture, overrides), work.seconds(architecture, overrides)
    epochs = work.epochs(architecture, overrides)
    batch = overrides.get("batch_tokens", work.batch(math.sqrt(seen)))
    # Each micro-batch's activations stay under about half a gigabyte on a CPU, and four on a GPU.
    room = (2**29 if machine.kind == "cpu" else 2**32) // activation_bytes(architecture)
    group = max(2, machine.workers) if machine.kind == "cpu" else 1
    # A validation costs many steps, and before the end it only guards against overfitting.
    validations = overrides.get(
        "validations", round(_clamp(max(seconds / 1200, min(epochs, 4)), 1, 100))
    )
    values = {
        "batch_tokens": batch,
        "micro_batches": group * math.ceil(batch / (group * max(room, 64) * machine.ranks)),
        "adapter_rank": min(32 if seen < 2e6 else 64, width // 2),
        "learning_rate": round(ADAPTER_RATE * min(1, (2e5 / seen) ** 0.25), 5),
        "momentum": 0.8,
        "warmup_steps": 10,
        "dropout": 0.1 if epochs >= 2 else 0.0,
        "blending": "on" if epochs >= 2 else "off",
        "label_smoothing": 0.0,
        "output_sampling": round(_clamp(2000 / architecture.vocabulary, 0.01, 1), 2),
        # The model can copy already, and it is shown its stand-ins in every pair.
        **dict.fromkeys(("copying", "placeholders", "joining"), 0.0),
        "validations": validations,
        "dev_sentences": round(_clamp(max(seen / 250, 1500) * work.pairs / work.tokens, 80, 1000)),
        "patience": 3 if work.budget.unit == "seconds" and validations > 4 else 0,
        "save_seconds": 60,
    }
    return overridden_plan(values, overrides)


def activation_bytes(architecture: Architecture) -> int:
    """Return what the backward pass keeps for one source token and one target token, roughly."""
    width, inner = architecture.width, architecture.feed_forward
    encoder, decoder = 12 * width + 2 * inner, 20 * width + 2 * inner
    return 4 * (architecture.encoder_layers * encoder + architecture.decoder_layers * decoder)


def _clamp(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))
