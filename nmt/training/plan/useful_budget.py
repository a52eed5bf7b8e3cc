"""Tell a budget that is too small to be of use, and find one that is not."""

import math

from nmt.training.plan.budget import Budget
from nmt.training.plan.workload import Workload

# A run is of use from so many epochs; or, on a large corpus, from so many tokens.
_FROM_SCRATCH, _FINE_TUNING = (10, 3e6), (1, 2e5)
_SHORTFALL = 10  # times; a budget that is nearer than this may serve for a trial


def useful_budget(work: Workload) -> Budget | None:
    """Return a budget in the same unit that would be of use, if this one is far too small."""
    epochs, tokens = _FINE_TUNING if work.method.has_base else _FROM_SCRATCH
    shortfall = min(epochs * work.tokens, tokens) / work.tokens_seen
    if shortfall < _SHORTFALL:
        return None
    unit, amount = work.budget.unit, work.budget.amount * shortfall
    if unit == "seconds":
        whole = 3600 if amount > 3 * 3600 else 60
        return Budget(unit, whole * math.ceil(amount / whole))
    return Budget(unit, float(f"{amount:.2g}"))
