"""How a request changes its own next-token probabilities, before the search prunes anything.

Votes multiply the model's probabilities, which are then made to add up to 1 again. So they choose
first among what the model finds plausible. A bonus is added afterwards:

    weight = probability * (1 + vote)
    score = log(weight / the sum of all weights) + bonus

These scores make up the hypothesis's log-probability. Steering cannot lift a banned token, a
blocked repeat or the length limit.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # translating does not wait for NumPy's import
    import numpy as np
    from numpy.typing import NDArray

MAX_STEERED = 256  # tokens, for one hypothesis at one step
MAX_VOTE = 1e30  # so that any sum of them fits in 32 bits


class Steer(NamedTuple):
    token: int
    vote: float = 0.0
    bonus: float = 0.0  # in nats; -inf rules the token out


# Called for each live hypothesis at each step, in any order and from any thread. It is given the
# tokens so far, without forced ones, and the decoder's last state, of shape (width), to read only.
Steering = Callable[[list[int], "NDArray[np.float32]"], Sequence[Steer]]


def steers_of(steering: Steering, tokens: list[int], state: "NDArray[np.float32]") -> list[Steer]:
    """Ask `steering`, and return one steer for each token that it names. Repeats add up."""
    merged: dict[int, Steer] = {}
    for token, vote, bonus in steering(tokens, state):
        if not 0 <= vote <= MAX_VOTE:
            raise ValueError(f"A vote must be from 0 to {MAX_VOTE}, but token {token} has {vote}.")
        if not bonus < math.inf:
            raise ValueError(f"A bonus must be a number or -inf, but token {token} has {bonus}.")
        if earlier := merged.get(token):
            vote, bonus = vote + earlier.vote, bonus + earlier.bonus
        merged[token] = Steer(int(token), float(vote), float(bonus))
    if len(merged) > MAX_STEERED:
        raise ValueError(f"One step can steer {MAX_STEERED} tokens, not {len(merged)}.")
    return list(merged.values())
