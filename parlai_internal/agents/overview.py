"""What a training run understood of the user's own files, said before it starts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from parlai.core.opt import Opt

from parlai_internal.errors import UserError

_SAMPLED_TARGETS = 500


def overview(teacher: Any, agent: Any) -> Iterator[str]:
    """`teacher` is the train split's."""
    whose = {"both": "everyone's", "bot": "the bot's", "first": "the first speaker's", "second": "the second speaker's"}
    speakers = teacher.targets.selection.speakers
    yield f"Split  Conversations  Sessions   Targets ({whose.get(speakers, f'{speakers!r}s')} turns)"
    for split in ("train", "valid", "test"):
        try:
            targets = (teacher if split == "train" else type(teacher)(Opt(teacher.opt, datatype=split))).targets
        except UserError as error:
            yield f"{split:<5}  {error}"
            continue
        conversations, sessions = np.count_nonzero(targets.per_conversation), np.count_nonzero(targets.per_session)
        yield f"{split:<5}  {conversations:>13,}  {sessions:>8,}  {len(targets):>8,}"
    yield _truncation(teacher.targets, agent)


def _truncation(targets: Any, agent: Any) -> str:
    numbers = np.unique(np.linspace(0, len(targets) - 1, _SAMPLED_TARGETS).astype(int))
    examples, framing = [targets[int(number)] for number in numbers], agent.framing

    def overflows(state: Any) -> bool:
        recent = state._replace(turns=state.turns[-framing.room :])
        return len(framing.joined(framing.context(recent), framing.room + 16)) > framing.room

    contexts = np.mean([overflows(example.state) for example in examples])
    labels = np.mean([len(framing.encode(example.target)) >= agent.label_truncate for example in examples])
    return (
        f"Of {len(examples):,} sampled targets, {contexts:.0%} lose the start of their session (--text-truncate) "
        f"and {labels:.0%} are cut at {agent.label_truncate} tokens (--label-truncate)."
    )
