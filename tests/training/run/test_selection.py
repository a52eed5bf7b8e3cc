import pytest

from nmt.training.run.selection import Mark, Marks, Selection


def marks(new=(), old=(), agreement=()):
    return Marks(*([Mark(each, each) for each in scores] for scores in (new, old, agreement)))


@pytest.mark.parametrize(
    ("candidate", "is_kept"),
    [
        (marks([23], [20]), True),  # another domain gains, whatever the old one loses
        (marks([20.5], [30]), False),
        (marks([19.9], [45]), True),
        (marks([20], [40]), False),
    ],
)
def test_the_bases_dev_set_counts_but_has_no_veto(candidate, is_kept):
    base = marks([20], [40])
    assert Selection(False, False).prefers(candidate, base, base, keeps_base=True) == is_kept


@pytest.mark.parametrize(
    ("candidate", "is_kept"),
    [
        (marks(old=[40, 30], agreement=[90]), True),  # later, though less good than what is kept
        (marks(old=[50, 29], agreement=[90]), False),
        (marks(old=[40, 30], agreement=[60]), False),
    ],
)
def test_corrections_are_learned_for_as_long_as_no_direction_is_harmed(candidate, is_kept):
    base, kept = marks(old=[40, 30], agreement=[100]), marks(old=[42, 32], agreement=[95])
    assert Selection(True, False).prefers(candidate, kept, base, keeps_base=False) == is_kept


def test_a_new_direction_with_no_dev_set_is_not_given_up_for_the_base():
    base = marks(old=[40])
    assert Selection(False, True).prefers(marks(old=[39]), base, base, keeps_base=True)
    assert not Selection(False, False).prefers(marks(old=[39]), base, base, keeps_base=True)
