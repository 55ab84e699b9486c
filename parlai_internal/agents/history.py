"""How an agent comes by its `DialogueState`."""

from parlai.core.message import Message

from parlai_internal.conversations import DialogueState
from parlai_internal.conversations.values import SILENCE


class StateHistory:
    """In place of ParlAI's `History`: takes a message's own state, or builds one from plain messages."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.state = DialogueState()

    def update_history(self, observation: Message, temp_history: str | None = None) -> None:
        text = (observation.get("text") or "").strip()
        if observation.get("state") is not None:
            self.state = observation["state"]
        elif text and text != SILENCE:
            self.state = self.state.with_turn("A", text)

    def add_reply(self, text: str) -> None:
        self.state = self.state.with_turn(self.state.speaker, text)
