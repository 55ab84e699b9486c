"""A rater's way through a study, as ParlAI worlds: onboarding, the task, and the end.

In a parley the rater, an agent, observes a screen and may act on it. All state is in the database, so a world lasts no
longer than it must: a terminal's for many parleys, a web request's for one.
"""

from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import quote

from parlai.core.agents import Agent
from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.worlds import World

from parlai_internal.crowdsourcing.forms import Form, Shown, check_answers, onboarding_blocks, shown_conversation
from parlai_internal.crowdsourcing.live import LiveChat, Partners
from parlai_internal.crowdsourcing.store import Desk, Lapsed, Row, StudyStore
from parlai_internal.errors import UserError

_LAPSED = "That item was left for too long and went to another rater."


def next_world(store: StudyStore, partners: Partners, rater: Agent) -> "RaterWorld":
    """Where the rater, known by its agent's id, has got to."""
    with store.desk(rater.getID()) as desk:
        known = desk.rater()
        if not known or not known.onboarded:
            return OnboardingWorld(store, rater)
        assignment = None if known.excluded else desk.current()
    return TaskWorld(store, rater, partners, assignment.ticket) if assignment else DoneWorld(store, rater)


class RaterWorld(World, ABC):
    def __init__(self, store: StudyStore, rater: Agent) -> None:
        super().__init__(Opt(task="human_eval"), [rater])
        self.store, self.study, self.rater = store, store.study, rater
        self._is_done = False

    def parley(self) -> None:
        """An action counts only on the screen that it was meant for, so one sent twice counts once."""
        with self.store.desk(self.rater.getID()) as desk:
            screen = {"title": self.study.title, "instructions": self.study.instructions, **self.screen(desk)}
        self.rater.observe(Message(screen, id="study", episode_done=False))
        action = self.rater.act()
        if action.get("step") == screen["step"]:
            self.take(action, screen)
        elif action.get("step"):
            self._check_not_lapsed(action["step"].partition(":")[0])

    def _check_not_lapsed(self, ticket: str) -> None:
        with self.store.desk(self.rater.getID()) as desk:
            assignment = desk.find(ticket)
        if assignment and not assignment.submitted and not assignment.held_until:
            raise Lapsed(_LAPSED)

    def episode_done(self) -> bool:
        return self._is_done

    @abstractmethod
    def screen(self, desk: Desk) -> Shown:
        """What the rater sees. Its `step` tells it from every other screen."""

    @abstractmethod
    def take(self, action: Message, screen: Shown) -> None:
        """Whatever is stored is committed when this returns."""


class OnboardingWorld(RaterWorld):
    def screen(self, desk: Desk) -> Shown:
        if desk.rater():
            return {"stage": "onboarding", "step": "onboarding", "blocks": onboarding_blocks(self.study)}
        return {"stage": "consent", "step": "consent", "consent": self.study.consent}

    def take(self, action: Message, screen: Shown) -> None:
        answers, questions = action.get("answers") or [], self.study.onboarding
        with self.store.desk(self.rater.getID()) as desk:
            if screen["stage"] == "consent":
                desk.consent()
            else:
                check_answers(screen["blocks"], answers)
                desk.onboard(passed=all(q.options[n] == q.answer for q, n in zip(questions, answers, strict=True)))
        self._is_done = screen["stage"] == "onboarding" or not questions


class TaskWorld(RaterWorld):
    """One item."""

    def __init__(self, store: StudyStore, rater: Agent, partners: Partners, ticket: str) -> None:
        super().__init__(store, rater)
        self._partners, self._ticket = partners, ticket

    def _assignment(self, desk: Desk) -> Row:
        if assignment := desk.find(self._ticket):
            return assignment
        raise Lapsed(_LAPSED)

    def screen(self, desk: Desk) -> Shown:
        study, assignment = self.study, self._assignment(desk)
        item, self._events = desk.item(assignment), assignment.chat
        self._form = Form(study, item, self._ticket, has_check=assignment.has_check)
        chat = self._chat = LiveChat(study, item, self._events) if item.gaps else None
        return {
            "stage": "task",
            "step": f"{self._ticket}:{len(self._events)}",
            "number": len(desk.submitted()) + 1,
            "of": study.items_per_rater,
            "conversation": shown_conversation(study, item, chat.conversation if chat else item.conversation),
            "chat": chat
            and {"role": chat.rater_role, "messages_owed": chat.messages_owed, "sessions_left": chat.sessions_left},
            "blocks": self._form.blocks() if not chat or chat.may_be_rated else [],
        }

    def take(self, action: Message, screen: Shown) -> None:
        chat = self._chat
        if chat and action.get("answers") is None:
            # Outside any transaction: other raters do not wait for the model.
            ends = action.get("end_session")
            new = self._partners.end_session(chat) if ends else self._partners.answer(chat, action.get("text") or "")
            return self._store(chat=[*self._events, *new])
        if not screen["blocks"]:
            raise UserError("The chat is not long enough to be rated yet.")
        scores, passed = self._form.read(action.get("answers") or [])
        comment = (action.get("comment") or "").encode(errors="replace").decode().strip()
        self._store(scores=scores, passed_check=passed, comment=comment)
        self._is_done = True
        return None

    def _store(self, **fields: Any) -> None:
        with self.store.desk(self.rater.getID()) as desk:
            assignment = self._assignment(desk)
            if assignment.submitted or assignment.chat != self._events:
                return
            if is_held := desk.hold(assignment):
                (desk.submit if "scores" in fields else desk.change)(assignment, **fields)
        if not is_held:
            self._is_done = True
            raise Lapsed(_LAPSED)


class DoneWorld(RaterWorld):
    """A rater who is excluded for their work sees the same ending as any other: whom to pay is the owner's call."""

    def screen(self, desk: Desk) -> Shown:
        platform, rated, rater = self.study.platform, len(desk.submitted()), desk.rater()
        if rated:
            text, code = "Thank you. Your ratings are saved.", platform.completion_code
        elif rater and rater.excluded:
            text, code = "Thank you. Your answers mean that this study is not for you.", platform.screened_out_code
        else:
            text, code = "There is nothing left to rate at the moment.", ""
        link = platform.return_url.replace("{code}", quote(code, safe="")) if rated or code else ""
        link = link.replace("{rater}", quote(self.rater.getID(), safe=""))
        self._is_done = True
        return {"stage": "done", "step": "done", "text": text, "rated": rated, "code": code, "return_url": link}

    def take(self, action: Message, screen: Shown) -> None:
        """There is nothing to answer."""
