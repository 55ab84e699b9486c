"""A fact of which the user, the bot and a third person may each have a value, and every question about it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from parlai_internal.conversations import Turn
from parlai_internal.conversations.dates import When
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.tasks.exercises.material import Item
from parlai_internal.tasks.exercises.persons import capitalized, first, names_self, second, third, within_a_sentence
from parlai_internal.tasks.exercises.wording import (
    NOT_SAID,
    NOT_TOLD,
    Answer,
    Exchange,
    Question,
    Subject,
    Wording,
    core,
)

Person = Callable[[str], str]

_FAVOURITE = re.compile(r"my favou?rite [\w ]+")
# How many values each has had: the user, the bot and a third person.
_CASTS = {
    (1, 0, 0): 3,
    (2, 0, 0): 5,
    (3, 0, 0): 2,
    (1, 1, 0): 2,
    (1, 0, 1): 4,
    (1, 1, 1): 1,
    (2, 0, 1): 2,
    (1, 0, 2): 1,
    (0, 0, 1): 2,
    (0, 1, 1): 1,
}


class _Owner(NamedTuple):
    """`said` has each value with the sentence that gave it, the oldest first."""

    said: Sequence[tuple[str, str]]
    asked: Person
    answered: Person


def when_told(when: When) -> str:
    return f"You told me {'on ' * bool(when.day)}{str(when) or 'in an earlier chat, but I have no date for it'}."


def _not_told(about: str) -> Answer:
    return Answer(NOT_TOLD.replace("that", about))


def never_told(wording: Wording) -> Question:
    fact = wording.fresh(wording.material.facts)
    if wording.sometimes(0.35):
        return Question.answered(wording.asking(wording.chance.choice(fact["untold"])), NOT_TOLD)
    ask = wording.chance.choice(fact["ask"])
    return Question(wording.asking(ask, about=fact["about"] if wording.sometimes(0.7) else None), [Answer(NOT_TOLD)])


def advice(wording: Wording) -> Subject:
    """The bot suggested one thing, and the user likes another."""
    if not (favourites := [one for one in wording.material.facts if _FAVOURITE.fullmatch(one["about"])]):
        return owned_fact(wording)
    fact = wording.fresh(favourites)
    kind, (own, advised) = fact["about"].split(" ", 2)[-1], wording.chance.sample(fact["values"], 2)
    said, liked = wording.phrase("advice_given", advised), first(wording.chance.choice(fact["say"]).format(v=own))
    told = [(Turn(USER, wording.phrase("advice_sought", kind)), Turn(ASSISTANT, said)), wording.telling(liked)]
    suggestion = [Answer(f"I suggested {advised}.", said), Answer("I don't remember suggesting one.")]
    favourite = [Answer(capitalized(second(fact["answer"][0].format(v=own))), core(liked)), Answer(NOT_TOLD)]
    questions = [Question(wording.phrase("advice_recalled", kind), suggestion) for _ in range(2)]
    questions.append(Question(wording.asking(wording.chance.choice(fact["ask"]), about=fact["about"]), favourite))
    return Subject(wording.chance.sample(told, 2), questions)


def owned_fact(wording: Wording) -> Subject:
    return _Fact(wording).subject()


def _suits_anyone(fact: Item) -> bool:
    return all(any(map(names_self, fact[key])) for key in ("say", "change", "ask", "answer"))


class _Fact:
    def __init__(self, wording: Wording) -> None:
        self._wording, self._chance = wording, wording.chance
        (counts,) = self._chance.choices(list(_CASTS), list(_CASTS.values()))
        self._is_shared = any(counts[1:])
        self._fact = wording.fresh(wording.material.facts, _suits_anyone if self._is_shared else bool)
        self._unused = self._chance.sample(self._fact["values"], len(self._fact["values"]))
        introduced, asked, answered = wording.someone()

        def of_other(text: str) -> str:
            return capitalized(third(text, introduced))

        self._user = _Owner(self._history(counts[0], first), first, second)
        self._bot = _Owner(self._history(counts[1], first), second, first)
        self._other = _Owner(
            self._history(counts[2], of_other), lambda text: third(text, asked), lambda text: third(text, answered)
        )

    def _forms(self, key: str) -> list[str]:
        """Shuffled. Where several people have the fact, a sentence must say whose it is."""
        forms = self._fact[key]
        forms = [form for form in forms if names_self(form) or not self._is_shared] or forms
        return self._chance.sample(forms, len(forms))

    def _history(self, count: int, person: Person) -> list[tuple[str, str]]:
        values = [self._unused.pop() for _ in range(count)]
        forms = [self._forms("say")[0], *self._forms("change") * 2]
        return [(value, person(forms[n].format(v=value, old=values[n - 1]))) for n, value in enumerate(values)]

    def subject(self) -> Subject:
        questions = list(self._about_user())
        if self._other.said or self._wording.sometimes(0.3):
            questions += self._about(self._other, 1 + (bool(self._other.said) and not self._user.said))
        if self._bot.said:
            questions += self._about(self._bot, 1 + (not self._user.said))
        return Subject(self._told(), questions)

    def _told(self) -> list[Exchange]:
        telling = self._wording.telling
        own, others = ([said for _, said in owner.said] for owner in (self._user, self._other))
        if own and others and self._wording.sometimes(0.35):
            both = self._chance.sample([own.pop(0), others.pop(0)], 2)
            told = [telling(" ".join(said + "." * said[-1].isalnum() for said in both))]
        else:
            told = []
        queues = [[*map(telling, own)], [*map(telling, others)], [telling(s, ASSISTANT) for _, s in self._bot.said]]
        while waiting := [queue for queue in queues if queue]:
            told.append(self._chance.choice(waiting).pop(0))
        return told

    def _stating(self, owner: _Owner, value: str, key: str = "answer") -> str:
        return capitalized(owner.answered(self._forms(key)[0].format(v=value)))

    def _admission(self, owner: _Owner) -> Answer:
        if owner is self._bot:
            return Answer(NOT_SAID)
        is_named = owner is self._user or names_self(self._fact["about"])
        return _not_told(owner.answered(self._fact["about"])) if is_named else Answer(NOT_TOLD)

    def _current(self, owner: _Owner, guess: str | None = None) -> list[Answer]:
        """The newest value that is shown."""
        answers = []
        for value, said in reversed(owner.said):
            text = self._stating(owner, value)
            verdict = f"{'Yes' if guess == value else 'No'}, {within_a_sentence(text)}"
            answers.append(Answer(verdict if guess else text, core(said)))
        return [*answers, self._admission(owner)]

    def _about(self, owner: _Owner, wordings: int) -> Iterator[Question]:
        asking, about = self._wording.asking, self._fact["about"]
        if owner is self._other and not (self._is_shared or _suits_anyone(self._fact)):
            return
        for ask in self._forms("ask")[:wordings]:
            if owner is self._user or names_self(ask):
                is_named = owner is self._user or (owner is self._other and names_self(about))
                yield Question(asking(ask, owner.asked, about if is_named else None), self._current(owner))
        if len(owner.said) == 2 and (owner is self._user or names_self(ask := self._forms("ask_old")[0])):
            (old, before), (_, change) = owner.said
            text = self._stating(owner, old, "answer_old")
            answers = [Answer(text, core(before)), *[Answer(text, core(change))] * (old in change), Answer(NOT_TOLD)]
            yield Question(asking(self._forms("ask_old")[0] if owner is self._user else ask, owner.asked), answers)
        if owner.said and self._is_shared and self._wording.sometimes(0.5):
            value, said = owner.said[-1]
            answers = [Answer(self._stating(owner, value), core(said)), Answer(NOT_TOLD)]
            yield Question(asking(self._fact["who"][0].format(v=value)), answers)

    def _about_user(self) -> Iterator[Question]:
        user, fact, wording, choice = self._user, self._fact, self._wording, self._chance.choice
        yield from self._about(user, 1 + bool(user.said))
        if user.said or wording.sometimes(0.4):
            yield Question(first(choice(fact["oblique"])), self._current(user))
        if user.said and wording.sometimes(0.8):
            yield Question.answered(wording.asking(choice(fact["untold"])), NOT_TOLD)
        values = [value for owner in (user, self._bot, self._other) for value, _ in owner.said]
        guess = user.said[-1][0] if user.said and wording.sometimes(0.2) else choice([*values, *self._unused[:1]])
        if wording.sometimes(0.7):
            check = wording.asking(choice(fact["yes_no"]).format(v=guess))
        else:
            check = wording.phrase("checks", first(self._forms("answer")[0].format(v=guess)).rstrip("."))
        yield Question(check, self._current(user, guess))
        if user.said and wording.sometimes(0.6):
            value, said = choice(user.said)
            clause = f"that {within_a_sentence(self._forms('answer')[0].format(v=value)).rstrip('.')}"
            topic = choice((fact["about"], clause)) if len(user.said) == 1 else clause
            question = wording.phrase("when_told", first(topic))
            yield Question(question, [Answer(when_told, core(said)), Answer(NOT_TOLD)])
