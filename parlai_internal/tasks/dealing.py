"""The order in which training meets its examples."""

import numpy as np
from parlai.utils.distributed import get_rank, num_workers

from parlai_internal.tasks.targets import Targets


class Dealer:
    """Deals each epoch in shuffled groups of neighbouring turns by one speaker of one conversation.

    A group shares its past, which a model then encodes once. The order is a function of the seed and
    `position` alone, so a resumed run goes on by setting `position`. Processes take a batch each in turn,
    and so together deal what one process would with a batch as large as all of theirs.
    """

    def __init__(self, targets: Targets, group_size: int, seed: int, batch_size: int = 1) -> None:
        self.position = 0
        self._batch_size, self._dealt = batch_size, 0
        self._targets, self._group_size, self._seed = targets, group_size, seed
        self._epoch = -1

    def deal(self) -> int:
        epoch, offset = divmod(self.position + get_rank() * self._batch_size, len(self._targets))
        self._dealt += 1
        self.position += 1
        if self._dealt % self._batch_size == 0:
            self.position += (num_workers() - 1) * self._batch_size
        if epoch != self._epoch:
            self._shuffle(epoch)
        group = self._ends.searchsorted(offset, "right")
        slot = int(self._starts[group] + offset - (self._ends[group - 1] if group else 0))
        conversation = int(self._targets.starts.searchsorted(slot, "right")) - 1
        first = int(self._targets.starts[conversation])
        return first + self._by_speaker(conversation)[slot - first]

    def _shuffle(self, epoch: int) -> None:
        total = len(self._targets)
        begins_group = np.zeros(total + 1, dtype=bool)
        begins_group[self._targets.starts] = True
        firsts, counts = self._targets.starts[:-1], self._targets.per_conversation
        for offset in range(self._group_size, counts.max(), self._group_size):
            begins_group[firsts[counts > offset] + offset] = True
        bounds = np.flatnonzero(begins_group).astype(np.int32)
        order = np.arange(len(bounds) - 1, dtype=np.int32)
        np.random.default_rng([self._seed, epoch]).shuffle(order)
        self._epoch, self._starts = epoch, bounds[order]
        self._ends = np.diff(bounds)[order].cumsum()

    def _by_speaker(self, position: int) -> list[int]:
        conversation, places = self._targets.corpus.read(position), self._targets.places(position)
        speakers = [conversation.state_before(place.session, place.turn).speaker for place in places]
        return sorted(range(len(places)), key=speakers.__getitem__)
