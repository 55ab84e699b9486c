"""`parlai display_data`: whole conversations for our tasks; `--verbose` shows the raw messages."""

from typing import Any

import numpy as np
from parlai.core.script import register_script
from parlai.scripts import display_data as stock

from parlai_internal.compat.logs import quiet_unless
from parlai_internal.conversations.transcript import transcript
from parlai_internal.scripts._shared import require_task, uses_our_task
from parlai_internal.tasks.loading import open_task
from parlai_internal.tasks.questions.teacher import asks_questions
from parlai_internal.tasks.targets import Targets


@register_script("display_data", aliases=["dd"])
class DisplayData(stock.DisplayData):
    def run(self) -> Any:
        opt = self.opt
        require_task(opt)
        if not uses_our_task(opt) or opt["verbose"] or opt["display_add_fields"]:
            with quiet_unless(opt["verbose"] or not asks_questions(opt)):
                return super().run()
        for task in opt["task"].split(","):
            _display(open_task(opt, task=task).targets, opt["num_examples"])
        return None


def _display(targets: Targets, examples: int) -> None:
    positions = np.flatnonzero(targets.per_conversation)
    for position in map(int, positions[targets.starts[positions] < examples]):
        # The last target's state holds the past as --past has made it.
        last = targets[int(targets.starts[position + 1]) - 1]
        conversation = targets.corpus.read(position)
        places = targets.places(position)
        past = last.state.past or tuple(
            session if any(place.session == number for place in places) else session._replace(turns=(), summary=None)
            for number, session in enumerate(conversation.sessions[: last.place.session])
        )
        if targets.selection.past == "own":
            # Under the file's own names, which a state replaces with roles.
            past = conversation.sessions[: last.place.session]
        if targets.selection.past == "swapped":
            places = [place for place in places if place.session == last.place.session]
        shown = conversation._replace(sessions=(*past, conversation.sessions[last.place.session]))
        print("\n".join(transcript(shown, {(place.session, place.turn) for place in places})), end="\n\n")
    by_session = ", ".join(f"{count:,} in session {n}" for n, count in targets.per_session_number().items())
    print(f"* marks a target. Read {len(positions):,} conversations from {targets.corpus.source}.")
    print(f"loaded {len(targets)} episodes with a total of {len(targets)} examples: {by_session}")
