"""Questions from many threads, answered together."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, suppress

from parlai_internal.conversations.answers import Answer, Settings
from parlai_internal.conversations.model import Model
from parlai_internal.database import DatabaseTrouble
from parlai_internal.memory.speaker import Question, Speaker
from parlai_internal.memory.store import MemoryStore

# A batch waits for those it expects for this share of the last one's time, within these limits in seconds.
_SHARE_TO_GATHER, _SHORTEST_WAIT, _LONGEST_WAIT = 0.25, 0.08, 0.5
_SECONDS_BETWEEN_CHECKS = 1.0
_USUAL_BATCH_SIZE = 16

_Job = tuple[Question, Future[Answer]]


class BatchingSpeaker(Speaker):
    """An endpoint is called from each asker's own thread instead, by `batch_size` at most if that is given."""

    def __init__(
        self,
        model: Model,
        store: MemoryStore,
        offends: Callable[[str], bool] | None,
        batch_size: int | None,
        retriever: str | None = None,
    ) -> None:
        super().__init__(model, store, offends, retriever)
        self._batch_size = batch_size or _USUAL_BATCH_SIZE
        self._calls = threading.Semaphore(batch_size) if batch_size else nullcontext()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="model", daemon=True)
        self._thread.start()

    def _answer_one(self, question: Question) -> Answer:
        if self.is_remote:
            with self._calls:
                return super()._answer_one(question)
        future: Future[Answer] = Future()
        self._jobs.put((question, future))
        return future.result()

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        expected, took = 1, 0.0
        while True:
            batch = self._gather(expected, min(max(took * _SHARE_TO_GATHER, _SHORTEST_WAIT), _LONGEST_WAIT))
            if jobs := [job for job in batch if job]:
                started = time.monotonic()
                for alike in _by_settings(jobs):
                    self._run(alike)
                took = time.monotonic() - started
            else:
                with suppress(DatabaseTrouble):
                    self.heed_erasures()
            if None in batch:
                return
            # Those just answered may ask again at once. A lone user is never kept waiting for company.
            expected = len(jobs) + self._jobs.qsize()

    def _gather(self, expected: int, seconds: float) -> list[_Job | None]:
        batch = []
        with suppress(queue.Empty):
            batch.append(self._jobs.get(timeout=_SECONDS_BETWEEN_CHECKS))
            deadline = time.monotonic() + seconds
            while len(batch) < self._batch_size:
                patience = max(0, deadline - time.monotonic()) if len(batch) < expected else 0
                batch.append(self._jobs.get(timeout=patience))
        return batch

    def _run(self, jobs: list[_Job]) -> None:
        try:
            answers = self.answer_all([question for question, _ in jobs])
        except Exception as error:
            if len(jobs) == 1:
                jobs[0][1].set_exception(error)
            # One by one, so that a question that fails takes no other with it.
            for job in jobs if len(jobs) > 1 else ():
                self._run([job])
        else:
            for (_, future), answer in zip(jobs, answers, strict=True):
                future.set_result(answer)


def _by_settings(jobs: list[_Job]) -> list[list[_Job]]:
    groups: dict[Settings, list[_Job]] = {}
    for job in jobs:
        groups.setdefault(job[0].settings, []).append(job)
    return list(groups.values())
