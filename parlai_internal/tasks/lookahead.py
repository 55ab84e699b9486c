"""Training examples that other processes work out before they are dealt, so that a GPU need not wait for them."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from copy import copy
from typing import Generic, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from parlai_internal.tasks.dealing import Dealer

Worked = TypeVar("Worked")
_EXAMPLES_AT_ONCE = 64
_STOPS = {signal.SIGINT, signal.SIGTERM}


class Lookahead(Dataset[tuple[int, Worked]], Generic[Worked]):
    """The workers are forks. `before_fork` runs in this process, and `after_fork` in each of them."""

    def __init__(
        self,
        dealer: Dealer,
        work: Callable[[int], Worked],
        workers: int,
        before_fork: Callable[[], None],
        after_fork: Callable[[], None],
    ) -> None:
        self._dealer, self._work, self._workers = dealer, work, workers
        self._before_fork, self._after_fork = before_fork, after_fork
        self._coming: Iterator[tuple[int, Worked]] = iter(())

    def __getitem__(self, number: int) -> tuple[int, Worked]:
        return number, self._work(number)

    def just_dealt(self, number: int) -> Worked:
        """The workers start at the first call, and again if the dealer was moved."""
        if (coming := next(self._coming, None)) and coming[0] == number:
            return coming[1]
        self._before_fork()
        loader = DataLoader(
            self,
            _EXAMPLES_AT_ONCE,
            sampler=iter(copy(self._dealer).deal, None),
            num_workers=self._workers,
            collate_fn=list,
            worker_init_fn=self._begin,
            multiprocessing_context="fork",
            # Or it would draw from the model's own.
            generator=torch.Generator(),
        )
        self._coming = (one for some in loader for one in some)
        return self._work(number)

    def _begin(self, _: int) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
        self._after_fork()


def _end_with(parent: int) -> None:
    """Or at its word. A signal to every process must leave the run the time to save."""
    while os.getppid() == parent:
        if (sent := signal.sigtimedwait(_STOPS, 0.5)) and sent.si_pid == parent:
            break
    os._exit(0)
