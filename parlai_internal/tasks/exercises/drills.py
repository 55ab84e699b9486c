"""One question for each skill, with what must have been said before it and the right answer."""

import re
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from parlai_internal.conversations import Session, Turn
from parlai_internal.conversations.dates import When, day_name, meaning
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.retrieval import summary_sentences
from parlai_internal.retrieval.terms import stems, words
from parlai_internal.tasks.exercises.material import Item, Material
from parlai_internal.tasks.exercises.persons import (
    Other,
    capitalized,
    first,
    indirect,
    names_self,
    second,
    starred,
    third,
    within_a_sentence,
)

NOT_TOLD = "I don't think you've told me that."
NOT_MENTIONED = "Not mentioned."

_AROUND_A_SENTENCE = ("asides", "direct", "checks")

Exchange = tuple[Turn, ...]


class Drill(NamedTuple):
    """`told` goes into the past, in order. The answer rests on `evidence`, and may on when that was said."""

    told: Sequence[Exchange]
    question: str
    answer: str | Callable[[When], str]
    evidence: str | None = None


class Drills:
    """For one conversation, in which no fact or story comes twice."""

    def __init__(self, material: Material, chance: Random) -> None:
        self._material, self.chance, self._used = material, chance, set[int]()

    def phrase(self, kind: str, *parts: str) -> str:
        form = self.chance.choice(self._material.phrases[kind])
        if re.search(r"[\w,] \{", form) and kind in _AROUND_A_SENTENCE:
            parts = tuple(map(within_a_sentence, parts))
        if form.startswith("{} ") and kind in _AROUND_A_SENTENCE and parts[0][-1].isalnum():
            parts = (parts[0] + ("?" if kind == "direct" else "."),)
        return form.format(*parts)

    def _fresh(self, items: list[Item], fits: Callable[[Item], object] = bool) -> Item:
        fitting = [item for item in items if fits(item)] or items
        item = self.chance.choice([item for item in fitting if id(item) not in self._used] or fitting)
        self._used.add(id(item))
        return item

    def _personal(self, texts: Sequence[str]) -> str:
        return self.chance.choice([text for text in texts if names_self(text)] or texts)

    def story(self, fits: Callable[[Item], object] = bool, time: str | None = None) -> Item:
        story = self._fresh(self._material.stories, fits)
        say = story["say"].replace("{when}", time or self.phrase("times"))
        return story | {"say": say if story["say"][0] != "{" else capitalized(say)}

    def someone(self) -> tuple[Other, Other, Other]:
        """As introduced, as asked about, and as the bot then calls them."""
        is_woman = self.chance.random() < 0.5
        name, tie = self.phrase("women" if is_woman else "men"), self.phrase("her_ties" if is_woman else "his_ties")
        by_name, by_tie = (name, name), (f"my {tie}", f"your {tie}")
        ways = [(f"my {tie} {name}", *by_name), (f"my {tie} {name}", *by_tie), (f"my {tie}", *by_tie), (name, *by_name)]
        told, asked, answered = (Other(one, is_woman) for one in self.chance.choice(ways))
        return told, asked, answered

    def telling(self, text: str, speaker: str = USER, story: Item | None = None) -> Exchange:
        listener = ASSISTANT if speaker == USER else USER
        before = story.get("prompt") if story else self.phrase("nudges") if self.chance.random() < 0.2 else None
        text = self.phrase("asides", text) if not story and self.chance.random() < 0.25 else text
        after = story["react"] if story else self.phrase("acknowledgements")
        return (*([Turn(listener, before)] if before else []), Turn(speaker, text), Turn(listener, after))

    def asking(self, question: str, person: Callable[[str], str] = first, about: str | None = None) -> str:
        draw, about = self.chance.random(), about or indirect(question)
        if about and draw < 0.3:
            return self.phrase("indirect", person(about))
        text = capitalized(person(question)) if question[0] == "*" or question[0].isupper() else person(question)
        return self.phrase("direct", text) if draw > 0.7 else text.lower().rstrip("?") if draw > 0.6 else text

    def whose_fact(self) -> Drill:
        """The user, the bot and a third person may each have their own value. Any of them may be asked about."""
        chance = self.chance
        fact = self._fresh(self._material.facts, lambda one: all(any(map(names_self, one[k])) for k in ("say", "ask")))
        introduced, asked, answered = self.someone()
        owners = chance.sample(["user", "bot", "other"], chance.choice((1, 2, 2, 2, 3)))
        values = dict(zip(owners, chance.sample(fact["values"], 3), strict=False))
        said = {owner: self._personal(fact["say"]).format(v=value) for owner, value in values.items()}
        said = {
            who: capitalized(third(text, introduced)) if who == "other" else first(text) for who, text in said.items()
        }
        told = [self.telling(text, ASSISTANT if owner == "bot" else USER) for owner, text in said.items()]
        owner = chance.choice(
            [*owners, "user"] if "user" not in owners or chance.random() < 0.6 else [*owners, "other"]
        )
        persons: dict[str, tuple[Callable[[str], str], Callable[[str], str]]] = {
            "user": (first, second),
            "bot": (second, first),
            "other": (lambda text: third(text, asked), lambda text: third(text, answered)),
        }
        in_question, in_answer = persons[owner]
        question = self.asking(self._personal(fact["ask"]), in_question, fact["about"] if owner != "bot" else None)
        if owner not in values:
            return Drill(told, question, f"You haven't told me {in_answer(fact['about'])}.")
        form = self._personal(fact["answer"])
        answer = in_answer(form.format(v=values[owner]))
        if owner == "user" and chance.random() < 0.25:
            guess = chance.choice([*values.values(), chance.choice(fact["values"])])
            question = self.phrase("checks", first(form.format(v=guess)).rstrip("."))
            answer = f"{'Yes' if guess == values[owner] else 'No'}, {within_a_sentence(answer)}"
        return Drill(told, question, capitalized(answer), _core(said[owner]))

    def changed_fact(self) -> Drill:
        chance, fact = self.chance, self._fresh(self._material.facts)
        values = chance.sample(fact["values"], chance.choice((2, 2, 2, 3)))
        forms = [chance.choice(fact["say"]), *chance.sample(fact["change"], len(values) - 1)]
        said = [first(form.format(v=values[n], old=values[n - 1])) for n, form in enumerate(forms)]
        is_old = len(values) == 2 and chance.random() < 0.4
        ask, answer = (chance.choice(fact[key + "_old" * is_old]) for key in ("ask", "answer"))
        value, evidence = (
            (values[0], said[0] if values[0] not in said[1] else said[1]) if is_old else (values[-1], said[-1])
        )
        question = self.asking(ask, about=None if is_old else fact["about"])
        return Drill([*map(self.telling, said)], question, capitalized(second(answer.format(v=value))), _core(evidence))

    def detail(self) -> Drill:
        """Of a story by the user or, less often, by the bot or about a third person."""
        story, draw = self.story(), self.chance.random()
        question, _, answer = self.chance.choice(story["qa"])
        if (
            draw < 0.15
            and "prompt" not in story
            and story["say"].startswith(("I ", "I'", "My "))
            and names_self(question)
        ):
            introduced, asked, answered = self.someone()
            said = capitalized(third(story["say"], introduced))
            question = self.asking(question, lambda text: third(text, asked))
            return Drill([self.telling(said)], question, capitalized(third(answer, answered)), _core(said))
        said, by_bot = first(story["say"]), draw > 0.85
        in_question, in_answer = (second, first) if by_bot else (first, second)
        told = [self.telling(said, ASSISTANT if by_bot else USER, story)]
        return Drill(told, self.asking(question, in_question), capitalized(in_answer(answer)), said)

    def untold(self) -> Drill:
        """A detail that a story left out, or something that never came up."""
        if (draw := self.chance.random()) < 0.35:
            fact = self._fresh(self._material.facts)
            question = self.asking(self.chance.choice(fact["ask"]), about=fact["about"])
            return Drill([], question, f"You haven't told me {second(fact['about'])}.")
        story = self.story()
        if draw < 0.55:
            return Drill([], self.asking(story.get("when") or self.chance.choice(story["qa"])[0]), NOT_TOLD)
        return Drill([self.telling(first(story["say"]), USER, story)], self.asking(story["untold"][0]), NOT_TOLD)

    def _event(self) -> tuple[Item, Callable[[When], str | None]]:
        is_same_day = self.chance.random() < 0.25
        time = self.phrase("same_day" if is_same_day else "times")

        def date(when: When) -> str | None:
            if when.day is None:
                return None
            return day_name(when.day) if is_same_day else meaning(time, when.day)

        return self.story(lambda one: "when" in one and "{when}" in one["say"], time) | {"time": time}, date

    def when_it_happened(self) -> Drill:
        story, date = self._event()

        def answer(when: When) -> str:
            if not (day := date(when)):
                return f'You said "{story["time"]}", and that was {when or "in an earlier chat"}.'
            preposition = "on " if re.fullmatch(r"\d+ \w+ \d+", day) else "" if "before" in day else "in "
            return f"That was {preposition}{day}."

        said = first(story["say"])
        return Drill([self.telling(said, USER, story)], self.asking(story.get("when", "When was that?")), answer, said)

    def when_it_was_said(self) -> Drill:
        fact = self._fresh(self._material.facts)
        value = self.chance.choice(fact["values"])
        said = first(self.chance.choice(fact["say"]).format(v=value))
        clause = within_a_sentence(self.chance.choice(fact["answer"]).format(v=value)).rstrip(".")
        question = self.phrase("when_told", first(self.chance.choice((fact["about"], f"that {clause}"))))

        def answer(when: When) -> str:
            return (
                f"You told me {'on ' * bool(when.day)}{str(when) or 'in an earlier chat, but I have no date for it'}."
            )

        return Drill([self.telling(said)], question, answer, _core(said))

    def advice(self) -> Drill:
        fact = self._fresh(self._material.facts, lambda one: re.fullmatch(r"my favou?rite [\w ]+", one["about"]))
        kind, (own, advised) = fact["about"].split(" ", 2)[-1], self.chance.sample(fact["values"], 2)
        said, liked = self.phrase("advice_given", advised), first(self.chance.choice(fact["say"]).format(v=own))
        told = [(Turn(USER, self.phrase("advice_sought", kind)), Turn(ASSISTANT, said)), self.telling(liked)]
        return Drill(self.chance.sample(told, 2), self.phrase("advice_recalled", kind), f"I suggested {advised}.", said)

    def real_fact(self, session: Session) -> Drill:
        """A sentence of a real session's summary, asked for by a word that it shares with a turn."""
        notes = [note for note in summary_sentences(session) if re.match(r"(?:I|My) [^.]{12,70}\.$", note.text)]
        for who, note in self.chance.sample(notes, len(notes)):
            subject = re.search(r"\b[Mm]y (?!favou?rite)(\w{3,})(?= (?:is|was|has|and|\w+s)\b|\.)|(\w{5,})\.$", note)
            terms = set(stems(note))
            for place, (speaker, text) in enumerate(session.turns):
                word = subject and (subject[1] or subject[2])
                if subject and speaker == who and word in words(text) and terms <= set(stems(text)):
                    by_bot = self.chance.random() < 0.3
                    own, other = (ASSISTANT, USER) if by_bot else (USER, ASSISTANT)
                    told = tuple(Turn(own if s == who else other, t) for s, t in session.turns[place : place + 2])
                    topic = f"{'your' if by_bot else 'my'} {word}" if subject[1] else str(word)
                    clause = within_a_sentence(note if by_bot else second(starred(note)))
                    question = self.phrase("about_your_word" if by_bot else "about_word", topic)
                    return Drill([told], question, f"{'I' if by_bot else 'You'} said {clause}", text)
        return self.detail()

    def about_two_others(self, pair: dict[str, Other]) -> Drill:
        """For an onlooker, who wants a few words. `pair` has whoever stands in for the user and for the bot."""
        draw, speaker = self.chance.random(), self.chance.choice((USER, ASSISTANT))
        story, date = self._event() if draw < 0.25 else (self.story(), None)
        said = first(story["say"])
        told = [self.telling(said, speaker, story)]
        question, answer, _ = self.chance.choice(story["qa"])
        if date and "when" in story:
            question = capitalized(third(story["when"], pair[speaker]))
            return Drill(told, question, lambda when: date(when) or story["time"], said)
        if draw > 0.94 and names_self(question):
            other = pair[USER if speaker == ASSISTANT else ASSISTANT]
            return Drill(told, capitalized(third(question, other)), NOT_MENTIONED)
        return Drill(told, capitalized(third(question, pair[speaker])), answer, said)


def _core(said: str) -> str:
    """What is left of it inside any aside."""
    return said[1:]
