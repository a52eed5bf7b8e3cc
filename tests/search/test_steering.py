import math

import pytest

from nmt.search.steering import MAX_STEERED, Steer, steers_of


def checked(*steers):
    return steers_of(lambda tokens, state: steers, [], None)


def test_repeats_of_a_token_add_up():
    steers = Steer(3, 0.25, 1.0), Steer(4, bonus=-math.inf), Steer(3, 0.5, -3.0), Steer(4, 0, 2.0)
    assert checked(*steers) == [Steer(3, 0.75, -2.0), Steer(4, 0.0, -math.inf)]


def test_the_limit_counts_different_tokens():
    most = list(map(Steer, range(MAX_STEERED)))
    assert checked(*most, *most) == most
    with pytest.raises(ValueError, match=f"not {MAX_STEERED + 1}"):
        checked(*most, Steer(MAX_STEERED))


@pytest.mark.parametrize(
    ("vote", "bonus"),
    [(-0.1, 0), (1e31, 0), (math.nan, 0), (math.inf, 0), (0, math.nan), (0, math.inf)],
)
def test_a_number_without_meaning_is_refused(vote, bonus):
    with pytest.raises(ValueError, match="token 7"):
        checked(Steer(7, vote, bonus))
