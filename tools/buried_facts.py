"""A user's questions about their own past, from the exercises' model-written material, for fitting the search."""

from collections.abc import Iterator, Sequence
from random import Random

from parlai_internal.conversations import Conversation, Session, Turn
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.tasks.exercises.material import material
from parlai_internal.tasks.exercises.memories import alternating, remembered
from parlai_internal.tasks.exercises.persons import first
from parlai_internal.tasks.exercises.wording import Wording

_SESSIONS, _OTHER_FACTS = 10, 5


def buried_facts(split: str, real: Sequence[Conversation], rounds: int) -> Iterator[tuple[list[Session], str, str]]:
    """Each past, question and evidence.

    So that its style does not give the evidence away, it may share a turn with real talk, and other model-written
    facts stand beside it. A third of the pasts are wholly model-written.
    """
    texts, chance = material(split), Random(split)
    talk = [[text for _, text in session.turns] for one in real for session in one.sessions if session.turns]
    scenes = [one["turns"] for one in material("train").scenes if len(one) == 1]
    for fact in texts.facts * rounds:
        wording, is_real = Wording(texts, chance), chance.random() < 2 / 3
        lines = chance.sample(talk, _SESSIONS) if is_real else chance.sample(scenes, _SESSIONS)
        sessions = [list(alternating(one)) for one in lines]
        others = [one for one in texts.facts if one["about"] != fact["about"]]
        for other in chance.sample(others, _OTHER_FACTS):
            _insert(sessions, wording.telling(first(other["say"][0].format(v=other["values"][0]))), chance)
        story = wording.story()
        _insert(sessions, wording.telling(first(story["say"]), USER, story), chance)
        yield _frozen(sessions), first(chance.choice(story["qa"])[0]), first(story["say"])
        old, new = chance.sample(fact["values"], 2)
        for form, ways in (("say", ("ask", "oblique")), ("change", ("ask",))):
            said = first(chance.choice(fact[form]).format(v=old if form == "say" else new, old=old))
            text, draw = said + "." * said[-1].isalnum(), chance.random()
            if draw < 0.3:
                text = f"{text} {wording.phrase('nudges')}"
            elif draw < 0.5:
                text = f"{chance.choice(chance.choice(talk))} {text}"
            _insert(sessions, (Turn(USER, text), Turn(ASSISTANT, wording.phrase("acknowledgements"))), chance)
            yield from ((_frozen(sessions), first(chance.choice(fact[way])), said) for way in ways)


def buried_memories(split: str, real: Sequence[Conversation]) -> Iterator[tuple[list[Session], str, str]]:
    """The same for the material in free words. Several share a past, in which each stands in the others' way."""
    texts, chance = material(split), Random(split)
    talk = [[text for _, text in session.turns] for one in real for session in one.sessions if session.turns]
    memories = chance.sample(texts.memories, len(texts.memories))
    for start in range(0, len(memories), _OTHER_FACTS):
        sessions = [list(alternating(one)) for one in chance.sample(talk, _SESSIONS)]
        subjects = [remembered(Wording(texts, chance).filled(one)) for one in memories[start : start + _OTHER_FACTS]]
        for told in (told for subject in subjects for told in subject.told):
            _insert(sessions, told, chance)
        for text, (best, *_), before in (question for subject in subjects for question in subject.questions):
            if text and best.evidence and not before:
                yield _frozen(sessions), text, best.evidence


def _insert(sessions: list[list[Turn]], told: Sequence[Turn], chance: Random) -> None:
    session = chance.choice(sessions)
    place = chance.randrange(0, len(session), 2)
    session[place:place] = told


def _frozen(sessions: list[list[Turn]]) -> list[Session]:
    return [Session(tuple(turns)) for turns in sessions]
