"""System prompts that a rule can make any reply obey."""

from collections.abc import Callable
from typing import NamedTuple

from parlai_internal.conversations import Turn
from parlai_internal.conversations.values import ASSISTANT
from parlai_internal.tasks.exercises.wording import Exchange, Wording


class Style(NamedTuple):
    instructions: str | None = None
    applied: Callable[[str], str] = str

    def of(self, turns: Exchange) -> Exchange:
        return tuple(Turn(who, self.applied(text) if who == ASSISTANT else text) for who, text in turns)


def some_style(wording: Wording, share: float) -> Style:
    phrase = wording.phrase
    word, title, persona = phrase("catchwords"), phrase("titles"), phrase("personas", wording.named().name)
    emoji, question = phrase("emoji"), phrase("closing_questions")

    def addressed(text: str) -> str:
        return f"{text[:-1]}, {title}{text[-1]}" if text[-1] in ".!?" else f"{text}, {title}"

    styles = [
        Style(phrase("capitals"), str.upper),
        Style(phrase("lower_case"), str.lower),
        Style(phrase("endings", word), lambda text: f"{text} {word}"),
        Style(phrase("beginnings", word), lambda text: f"{word} {text}"),
        Style(phrase("addresses", title), addressed),
        Style(phrase("addresses", title), addressed),
        Style(phrase("with_emoji"), lambda text: f"{text} {emoji}"),
        Style(phrase("with_a_question"), lambda text: text if text.endswith("?") else f"{text} {question}"),
        Style(persona),
    ]
    style = wording.chance.choice(styles)
    if style.instructions != persona and wording.sometimes(0.4):
        style = style._replace(instructions=f"{persona} {style.instructions}")
    return style if wording.sometimes(share) else Style()
