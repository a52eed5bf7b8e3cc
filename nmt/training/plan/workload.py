"""What a plan is made for: a model, a corpus, a budget and a machine."""

from dataclasses import dataclass, field

from nmt.model.architecture import Architecture
from nmt.training.plan.budget import Budget
from nmt.training.plan.methods import FROM_SCRATCH, Method
from nmt.training.plan.settings import Overrides

BYTES_PER_TOKEN = 4  # the estimate used until there is a tokenizer


@dataclass(frozen=True)
class Machine:
    kind: str  # cpu, cuda or mps
    threads: int
    workers: int
    bf16: bool
    ranks: int = 1
    speed_factor: float | None = None  # its measured speed, over that of the rule of thumb

    @property
    def hardware(self) -> str:
        return f"{self.ranks} x {self.kind}, {self.threads} threads, bf16: {self.bf16}"

    def usual_speed(self, shape: Architecture, method: Method) -> float:
        """Return the tokens that it trains on in a second, by a rule of thumb."""
        if self.kind == "cpu":
            flops = 45e9 * self.threads**0.9
            ceiling = 12e3 * self.workers  # what Python's overhead allows, however small the model
        elif self.kind == "cuda":
            flops, ceiling = (40e12 if self.bf16 else 5e12), 300e3
        else:
            flops, ceiling = 1e12, 50e3
        work = 6 * shape.parameters
        if method.uses_adapters:  # frozen layers, and only a sample of the output layer
            work = 4 * max(shape.parameters - shape.vocabulary * shape.width, 1)
        return self.ranks * min(flops / work, ceiling)


@dataclass(frozen=True)
class Workload:
    """Token counts here are the mean of the source's count and the target's."""

    shape: Architecture
    pairs: int
    tokens: float
    budget: Budget
    machine: Machine
    method: Method = FROM_SCRATCH
    overrides: Overrides = field(default_factory=dict)  # the settings that are decided already

    @property
    def usual_speed(self) -> float:
        return self.machine.usual_speed(self.shape, self.method)

    @property
    def expected_speed(self) -> float:
        """In tokens a second: as measured, if it has been."""
        return (self.machine.speed_factor or 1.0) * self.usual_speed

    @property
    def planned_speed(self) -> float:
        """Only a budget of time is planned by a measurement, so that any other's plan repeats."""
        return self.expected_speed if self.budget.unit == "seconds" else self.usual_speed

    @property
    def tokens_seen(self) -> float:
        amount = self.budget.amount
        if self.budget.unit == "seconds":
            return amount * self.planned_speed
        if self.budget.unit == "epochs":
            return amount * self.tokens
        # The batch for which the planner's rule gives this many steps.
        return amount * self.batch_tokens(amount / 2)

    @property
    def epochs(self) -> float:
        return self.tokens_seen / self.tokens

    @property
    def seconds(self) -> float:
        return self.tokens_seen / self.planned_speed

    def batch_tokens(self, wanted: float) -> int:
        """Return the batch size that was set, or else the nearest to `wanted` within the limits.

        A batch must keep the device busy, and leave an epoch at least twenty updates.
        """
        least, most = (256, 8192) if self.machine.kind == "cpu" else (4096, 32768)
        tokens = max(least * self.machine.ranks * self.machine.workers, min(wanted, most))
        nearest = 128 * round(max(512, min(tokens, self.tokens / 20)) / 128)
        return int(self.overrides.get("batch_tokens", nearest))
