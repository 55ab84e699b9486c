"""Something that happened to someone, and every question about it."""

import re
from collections.abc import Callable
from functools import partial

from parlai_internal.conversations.dates import When, day_name, meaning
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.tasks.exercises.material import Item
from parlai_internal.tasks.exercises.persons import Other, capitalized, first, names_self, second, third
from parlai_internal.tasks.exercises.wording import (
    NOT_MENTIONED,
    NOT_SAID,
    NOT_TOLD,
    Answer,
    Question,
    Subject,
    Wording,
    core,
)


def on_the_day(day: str) -> str:
    return ("on " if re.fullmatch(r"\d+ \w+ \d+", day) else "" if "before" in day else "in ") + day


def _date(wording: Wording, story: Item, when: When) -> str | None:
    if when.day is None:
        return None
    is_same_day = story["time"] in wording.material.phrases["same_day"]
    return day_name(when.day) if is_same_day else meaning(story["time"], when.day)


def _when_it_happened(wording: Wording, story: Item, when: When) -> str:
    if not (day := _date(wording, story, when)):
        return f'You said "{story["time"]}", and that was {when or "in an earlier chat"}.'
    return f"That was {on_the_day(day)}."


def _suits_anyone(story: Item) -> bool:
    return "prompt" not in story and story["say"].startswith(("I ", "I'", "My "))


def told_story(wording: Wording) -> Subject:
    """The user's or, less often, the bot's or a third person's."""
    draw = wording.chance.random()
    story = wording.story(_suits_anyone if draw < 0.2 else bool)
    introduced, asked, answered = wording.someone()
    of_other, by_bot = draw < 0.2 and _suits_anyone(story), draw > 0.9
    in_question: Callable[[str], str] = partial(third, other=asked) if of_other else second if by_bot else first
    in_answer: Callable[[str], str] = partial(third, other=answered) if of_other else first if by_bot else second
    said = capitalized(third(story["say"], introduced)) if of_other else first(story["say"])
    told = wording.telling(said) if of_other else wording.telling(said, ASSISTANT if by_bot else USER, story)
    unknown = Answer(NOT_SAID if by_bot else NOT_TOLD)
    questions = [
        Question(wording.asking(ask, in_question), [Answer(capitalized(in_answer(answer)), core(said)), unknown])
        for ask, _, answer in story["qa"]
    ]
    if by_bot:
        return Subject([told], questions)
    questions.append(Question(wording.asking(story["untold"][0], in_question), [unknown]))
    if "when" in story and "time" in story:
        answer = Answer(partial(_when_it_happened, wording, story), core(said))
        questions.append(Question(wording.asking(story["when"], in_question), [answer, unknown]))
    personal = [ask for ask, _, _ in story["qa"] if re.search(r"\b[Ii]\b", ask)]
    if personal and (of_other or wording.sometimes(0.3)):
        wrong_person = first if of_other else partial(third, other=asked)
        questions.append(Question(wording.asking(wording.chance.choice(personal), wrong_person), [unknown]))
    return Subject([told], questions)


def overheard_story(wording: Wording, pair: dict[str, Other]) -> Subject:
    """For an onlooker, who wants a few words. `pair` has whoever stands in for the user and for the bot."""
    story, (speaker, listener) = wording.story(), wording.chance.sample((USER, ASSISTANT), 2)
    said, unknown = first(story["say"]), Answer(NOT_MENTIONED)

    def about(who: str, ask: str, *answers: Answer) -> Question:
        return Question(capitalized(third(ask, pair[who])), [*answers, unknown])

    questions = [about(speaker, ask, Answer(short, said)) for ask, short, _ in story["qa"]]
    if "when" in story and "time" in story:
        answer = Answer(lambda when: _date(wording, story, when) or story["time"], said)
        questions.append(about(speaker, story["when"], answer))
    if names_self(ask := story["qa"][0][0]) and wording.sometimes(0.4):
        questions.append(about(listener, ask))
    return Subject([wording.telling(said, speaker, story)], questions)
