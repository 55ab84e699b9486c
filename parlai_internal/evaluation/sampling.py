"""Which targets a comparison runs, where it cannot afford them all. The choice depends on the targets alone."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parlai_internal.tasks.targets import Example


class Sample(NamedTuple):
    """The targets in `numbers` are run. The masks are over those.

    Openings are all run, but outside their own scope only those `drawn` count, or they would weigh too much.
    """

    numbers: list[int]
    drawn: np.ndarray
    answered: np.ndarray


def sample(examples: Sequence[Example], most_targets: int, most_replies: int) -> Sample:
    """A limit of 0 is none. A smaller sample is part of a larger one."""
    order = random.Random(1).sample(range(len(examples)), len(examples))
    drawn = order[: most_targets or None]
    numbers = sorted({*drawn, *(number for number, example in enumerate(examples) if example.place.is_opening)})
    answered = drawn[:most_replies] if most_replies else numbers
    return Sample(numbers, np.isin(numbers, drawn), np.isin(numbers, answered))
