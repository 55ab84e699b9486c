"""Running a model over the examples, once: its results are kept under a hash of all that they depend on."""

import hashlib
import json
import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from parlai.core.message import Message
from parlai.core.torch_generator_agent import PPLMetric
from parlai.scripts.train_model import set_seed

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.console import Progress, say
from parlai_internal.errors import UserError
from parlai_internal.evaluation.contestants import Contestant
from parlai_internal.evaluation.measures import Results
from parlai_internal.files import write_json
from parlai_internal.tasks.targets import PASTS

# Raise this when a model would answer the same messages differently, so that kept results lapse.
_RESULTS_VERSION = 1

Answer = dict[str, Any]


class Runner:
    """`messages` holds the same examples under each `--past`, and `probes` the recall test's.

    Only the examples that are `answered` get a reply.
    """

    def __init__(
        self,
        messages: dict[str, list[Message]],
        answered: Sequence[bool],
        probes: Sequence[Sequence[Message]],
        folder: Path,
        batch_size: int,
    ) -> None:
        self._folder, self._batch_size = folder, batch_size
        self._has_past = [bool(message["state"].past) for message in messages["own"]]
        # An example with no past is the same under every condition.
        self._messages = {
            past: [one for one, has_past in zip(asked, self._has_past, strict=True) if has_past or past == "own"]
            for past, asked in messages.items()
        }
        self._other_pasts = list(messages)[1:]
        self._probes = [f"recall test {number} of {len(probes)}" for number in range(1, len(probes) + 1)]
        self._messages |= dict(zip(self._probes, map(list, probes), strict=True))
        self._answered = [number for number, wanted in enumerate(answered) if wanted]
        self._replying = "own" if all(answered) else "replies"
        self._messages[self._replying] = [messages["own"][number] for number in self._answered]
        self._digests = {past: digest(asked) for past, asked in self._messages.items()}

    def results(self, contestant: Contestant) -> Results:
        fingerprint, agent = contestant.fingerprint(), cache(contestant.open)
        scored: dict[Hashable, Answer] = {}

        def answers(past: str) -> list[Answer]:
            generate = past == self._replying
            key = digest([_RESULTS_VERSION, fingerprint, self._digests[past], past, generate])
            path, part = self._folder / f"{key[:24]}.json", f"past {past}" if past in PASTS else past
            with suppress(FileNotFoundError, ValueError):
                kept = json.loads(path.read_bytes())["examples"]
                say(f"{contestant.name}, {part}: using saved results.")
                return kept
            say(f"{contestant.name}, {part}: running {len(self._messages[past]):,} examples.")
            found = self._run(agent(), self._messages[past], contestant.name, scored, generate=generate)
            write_json(path, {"version": _RESULTS_VERSION, "model": contestant.name, "past": past, "examples": found})
            return found

        own = answers("own")
        results = Results([""] * len(own), [[]] * len(own))
        for number, one in zip(self._answered, own if self._replying == "own" else answers("replies"), strict=True):
            results.replies[number], results.retrieved[number] = one["reply"] or "", one["retrieved"]
        if all(one["tokens"] for one in own):
            results.tokens = [one["tokens"] for one in own]
            results.losses["own"] = [one["loss"] for one in own]
            for past in self._other_pasts:
                others = iter(answers(past))
                pairs = zip(own, self._has_past, strict=True)
                results.losses[past] = [(next(others) if has_past else one)["loss"] for one, has_past in pairs]
            results.probes = [[one["loss"] for one in answers(probe)] for probe in self._probes]
        return results

    def _run(
        self, agent: Any, messages: list[Message], name: str, scored: dict[Hashable, Answer], *, generate: bool
    ) -> list[Answer]:
        """What a model cannot tell from a message in `scored` is not scored again."""
        set_seed(0)
        agent.skip_generation = not generate
        keys = [_as_read(agent, message) for message in messages]
        answers = {number: scored[key] for number, key in enumerate(keys) if key in scored and not generate}
        # Batches are made up alike under every condition, so a model blind to the past gives equal losses.
        flags = self._has_past if messages is self._messages["own"] else [True] * len(messages)
        with Progress(name) as bar:
            for wanted in (True, False):
                numbers = [number for number, flag in enumerate(flags) if flag == wanted and number not in answers]
                for start in range(0, len(numbers), self._batch_size):
                    batch = numbers[start : start + self._batch_size]
                    for number, act in zip(batch, _act(agent, [messages[n] for n in batch]), strict=True):
                        answers[number] = _answer(messages[number], act, name)
                    bar.update(len(answers) / len(messages))
        scored |= {key: answers[number] for number, key in enumerate(keys) if key and key not in scored}
        return [answers[number] for number in range(len(messages))]


def _as_read(agent: Any, message: Message) -> Hashable:
    """A target with all that one of our models reads for it, or None where that is more than tokens."""
    if not isinstance(agent, MultiSessionAgent):
        return None
    (prompt,) = agent.prompts([message["state"]])
    place = (message["conversation_id"], message["session"], len(message["state"].turns))
    return (*place, *message["eval_labels"], prompt) if prompt.cues is None else None


def digest(values: Sequence[Any]) -> str:
    hashed = hashlib.sha256()
    for value in values:
        hashed.update(json.dumps(value).encode())
    return hashed.hexdigest()


def _act(agent: Any, messages: list[Message]) -> list[Message]:
    """Each message is an episode of its own, so one agent can observe a whole batch in turn."""
    batched = hasattr(agent, "batch_act") and hasattr(agent, "self_observe")
    outcomes = []
    for message in messages:
        observation = agent.observe(message.copy())
        if batched:
            agent.self_observe(Message())
            outcomes.append(observation)
        else:
            outcomes.append(agent.act())
    return agent.batch_act(outcomes) if batched else outcomes


def _answer(message: Message, act: Message, name: str) -> Answer:
    ppl = (act.get("metrics") or {}).get("ppl")
    loss, tokens = (float(ppl._numer), float(ppl._denom)) if isinstance(ppl, PPLMetric) else (0.0, 0.0)
    if not math.isfinite(loss):
        raise UserError(f"{name} gives a loss that is not finite on {message['conversation_id']}.")
    return {
        "conversation": message["conversation_id"],
        "session": message["session"],
        "turn": len(message["state"].turns) + 1,
        "loss": loss,
        "tokens": tokens,
        "reply": act.get("text"),
        "retrieved": act.get("retrieved") or [],
    }
