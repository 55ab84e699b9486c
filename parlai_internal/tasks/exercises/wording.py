"""The parts of every exercise: what is told in the past, what is asked now, and how each is worded."""

import re
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

from parlai_internal.conversations import Turn
from parlai_internal.conversations.dates import When
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.tasks.exercises.material import Item, Material
from parlai_internal.tasks.exercises.persons import Other, capitalized, first, indirect, within_a_sentence

NOT_TOLD = "I don't think you've told me that."
NOT_SAID = "I don't remember telling you that."
NOT_MENTIONED = "Not mentioned."

_AROUND_A_SENTENCE = ("asides", "direct", "checks")
_USUAL_SLOTS = {"woman": "women", "woman2": "women", "man": "men", "man2": "men", "when": "times"}
_MOST_DRAWS = 100
_BEFORE_A_VOWEL = re.compile(r"(^A|\ba) (?=(?!one|once|[Ee]u|and\b|or\b|is\b)[aeioAEIO][a-z])")

Exchange = tuple[Turn, ...]


class Answer(NamedTuple):
    """Right for a model that is shown the `evidence`, and any `more`. It may depend on when the first was said."""

    text: str | Callable[[When], str]
    evidence: str = ""
    more: tuple[str, ...] = ()


class Question(NamedTuple):
    """The first of its `answers` whose evidence is shown is taught, and the last needs none.

    With no `text`, the bot speaks first. The turns `before` it are part of it.
    """

    text: str | None
    answers: Sequence[Answer]
    before: Exchange = ()

    @classmethod
    def answered(cls, text: str | None, answer: str) -> "Question":
        return cls(text, [Answer(answer)])


class Subject(NamedTuple):
    """`told` goes into the past, in order."""

    told: Sequence[Exchange]
    questions: Sequence[Question]


class Wording:
    """For one conversation, in which no fact or story comes twice."""

    def __init__(self, material: Material, chance: Random) -> None:
        self.material, self.chance, self._used = material, chance, set[object]()

    def sometimes(self, share: float) -> bool:
        return self.chance.random() < share

    def phrase(self, kind: str, *parts: str) -> str:
        form = self.chance.choice(self.material.phrases[kind])
        if re.search(r"[\w,] \{", form) and kind in _AROUND_A_SENTENCE:
            parts = tuple(map(within_a_sentence, parts))
        if form.startswith("{} ") and kind in _AROUND_A_SENTENCE and parts[0][-1].isalnum():
            parts = (parts[0] + ("?" if kind == "direct" else "."),)
        return form.format(*parts)

    def fresh(self, items: list[Item], fits: Callable[[Item], object] = bool) -> Item:
        """A split with little material may have none left that fits."""
        drawn = (self.chance.choice(items) for _ in range(_MOST_DRAWS))
        item = next((one for one in drawn if fits(one) and _key(one) not in self._used), None)
        item = item or self.chance.choice([one for one in items if fits(one)] or items)
        self._used.add(_key(item))
        return item

    def filled(self, item: Item) -> Item:
        """With a different value in each of its slots, so that an answer must be read and cannot be learnt."""
        phrases, values = self.material.phrases, dict[str, str]()
        usual = {slot: phrases[kind] for slot, kind in _USUAL_SLOTS.items()}
        for slot, choices in (usual | item.get("slots", {})).items():
            values[slot] = self.chance.choice([one for one in choices if one not in values.values()] or choices)

        def filled_in(found: re.Match[str]) -> str:
            value = values.get(found[1], found[0])
            begins = found[1] in values and found.string[: found.start()][-2:] in ("", ". ", "! ", "? ")
            return value[:1].upper() + value[1:] if begins and not found.string.islower() else value

        def throughout(part: Any) -> Any:
            if not isinstance(part, str):
                return list(map(throughout, part))
            return _BEFORE_A_VOWEL.sub(r"\1n ", re.sub(r"\{(\w+)\}", filled_in, part))

        return {key: throughout(part) for key, part in item.items() if key != "slots"} | {"time": values["when"]}

    def story(self, fits: Callable[[Item], object] = bool) -> Item:
        """With its `time` filled in."""
        story = self.fresh(self.material.stories, fits)
        time = self.phrase("same_day" if self.sometimes(0.25) else "times")
        say = story["say"].replace("{when}", time)
        dated = {"time": time} if "{when}" in story["say"] else {}
        return story | dated | {"say": say if story["say"][0] != "{" else capitalized(say)}

    def named(self) -> Other:
        is_woman = self.sometimes(0.5)
        return Other(self.phrase("women" if is_woman else "men"), is_woman)

    def someone(self) -> tuple[Other, Other, Other]:
        """As introduced, as asked about, and as the bot then calls them."""
        name, is_woman = self.named()
        tie = self.phrase("her_ties" if is_woman else "his_ties")
        by_name, by_tie = (name, name), (f"my {tie}", f"your {tie}")
        ways = [(f"my {tie} {name}", *by_name), (f"my {tie} {name}", *by_tie), (f"my {tie}", *by_tie), (name, *by_name)]
        told, asked, answered = (Other(one, is_woman) for one in self.chance.choice(ways))
        return told, asked, answered

    def telling(self, text: str, speaker: str = USER, story: Item | None = None) -> Exchange:
        listener = ASSISTANT if speaker == USER else USER
        before = story.get("prompt") if story else self.phrase("nudges") if self.sometimes(0.2) else None
        text = self.phrase("asides", text) if not story and self.sometimes(0.25) else text
        after = story["react"] if story else self.phrase("acknowledgements")
        return (*([Turn(listener, before)] if before else []), Turn(speaker, text), Turn(listener, after))

    def asking(self, question: str, person: Callable[[str], str] = first, about: str | None = None) -> str:
        draw, about = self.chance.random(), about or indirect(question)
        if about and draw < 0.3:
            return self.phrase("about_word" if about.startswith("my ") and draw < 0.1 else "indirect", person(about))
        text = capitalized(person(question)) if question[0] == "*" or question[0].isupper() else person(question)
        return self.phrase("direct", text) if draw > 0.75 else text.lower().rstrip("?") if draw > 0.65 else text


def _key(item: Item) -> object:
    return item.get("about", id(item))


def core(said: str) -> str:
    """What is left of it inside any aside."""
    return said[1:]
