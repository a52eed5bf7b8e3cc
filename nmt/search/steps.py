"""Work that needs several searches is a generator: it yields each one, and is sent its result.

So one caller can wait for each search in turn, and another can do other work meanwhile.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

from nmt.search.hypotheses import Hypothesis, OnBatchDone, SearchRequest, SearchSettings


class Search(NamedTuple):
    """The arguments of `Engine.search`."""

    requests: Sequence[SearchRequest]
    settings: SearchSettings
    progress: OnBatchDone = None


Outcome = TypeVar("Outcome")
Found = list[list[Hypothesis]]  # for each request, best first
Steps = Generator[Search, Found, Outcome]
