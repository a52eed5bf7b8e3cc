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
LONGEST_UNASKED = 8 * 3600  # seconds; `auto` does not choose a model that would take longer


@dataclass(frozen=True)
class Machine:
    kind: str  # cpu, cuda or mps
    threads: int
    workers: int
    bf16: bool
    ranks: int = 1

    def tokens_per_second(self, architecture: Architecture) -> float:
        """Return the training speed, estimated by a rule of thumb.

        Timing a step instead would make the plan differ from run to run.
        """
        if self.kind == "cpu":
            flops = 45e9 * self.threads**0.9
            ceiling = 12e3 * self.workers  # what Python's overhead allows, however small the model
        elif self.kind == "cuda":
            flops, ceiling = (40e12 if self.bf16 else 5e12), 300e3
        else:
            flops, ceiling = 1e12, 50e3
        return self.ranks * min(flops / (6 * architecture.parameters), ceiling)

    def micro_batches(self, batch: int, width: int) -> int:
        """Return the fewest micro-batches into which a batch must be split to fit in memory.

        A CPU gets at least two, so that training gives the same result on one thread as on two.
        """
        group, room = (max(2, self.workers), 2048) if self.kind == "cpu" else (1, 2**23 // width)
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
        return amount * int(overrides.get("batch_tokens", self.batch(amount / 4)))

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
    machine = work.machine
    seen = work.tokens_seen(architecture, overrides)
    seconds = work.seconds(architecture, overrides)
    # One Muon step costs about as much as training on 2 * width tokens.
    wanted = max(math.sqrt(seen) / 2, 2 * architecture.width)
    batch = overrides.get("batch_tokens", work.batch(wanted))
    # Passes count for less when the model is too small to learn the corpus by heart.
    passes = seen / work.tokens * min(1, architecture.parameters / (4 * work.tokens))
    # From 0 at 4 passes to 1 at 128: how hard to work against overfitting.
    repetition = _clamp(math.log2(passes / 4) / 5, 0, 1)
    rate = 0.007 * math.sqrt(128 / architecture.width)
    if fine_tuning:  # a wider base has more to forget
        rate *= 0.3 * min(1, math.sqrt(128 / architecture.width))
    breadth = architecture.width / 128
    dropout = 0.3 * min(1, repetition * min(breadth, math.sqrt(breadth)))
    sampled = machine.kind == "cpu" and architecture.vocabulary > 1600 and not fine_tuning
    share = max(0.2, 800 / architecture.vocabulary) if sampled else 1.0
    validations = overrides.get("validations", round(_clamp(seconds / 600, 8, 100)))
    values = {
        "batch_tokens": batch,
        "micro_batches": machine.micro_batches(batch, architecture.width),
        "learning_rate": round(rate, 5),
        # A weight would decay away over about half the run. Fine-tuning has no decay, so that the
        # base model keeps what it knows.
        "weight_decay": 0.0
        if fine_tuning
        else round(_clamp(2 * batch / seen / rate, 0.01, 0.2), 3),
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


def _clamp(value: float, low: float, high: float) -> float:
    return max(low, min(value, high))
