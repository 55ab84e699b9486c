"""Subjects and real talk, made into conversations. Only the last speaker's turns in the last session are taught."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from parlai_internal.conversations import Conversation, Gap, Session, Turn
from parlai_internal.conversations.dates import When, whens
from parlai_internal.conversations.relationships import cast
from parlai_internal.conversations.times import stamp
from parlai_internal.conversations.values import ASSISTANT, USER, DialogueState
from parlai_internal.tasks.exercises.facts import advice, never_told, owned_fact
from parlai_internal.tasks.exercises.material import Item, Material
from parlai_internal.tasks.exercises.memories import alternating, follow_up, remembered
from parlai_internal.tasks.exercises.notes import follow_ups, in_two_roles, real_fact
from parlai_internal.tasks.exercises.persons import first
from parlai_internal.tasks.exercises.stories import overheard_story, told_story
from parlai_internal.tasks.exercises.styles import Style, some_style
from parlai_internal.tasks.exercises.wording import Answer, Exchange, Question, Subject, Wording

# How often each comes.
KINDS = {
    "drill": 33,
    "memory": 4,
    "quiz": 1,
    "onlooker": 2,
    "scene": 6,
    "fresh-scene": 41,
    "talk": 6,
    "fresh-talk": 1,
    "news": 6,
}
_HOURS_APART = (3, 20, 26, 50, 75, 120, 170, 250, 340, 500, 800, 1500, 3000)
_QUESTIONS, _REMARKS_IN_A_DRILL = 8, 2


class Cue(NamedTuple):
    """The session so far, and each reply to it after the evidence that it needs. The last needs none."""

    turns: tuple[Turn, ...]
    replies: Sequence[tuple[tuple[str, ...], str]]
    opens: bool


class Exercise(NamedTuple):
    """With `cues`, the last session only lists them: each is a target apart from the others.

    The cues have no answer for a model that is shown some of the `linked` turns, but not their evidence.
    A drill's cues all read the same passages.
    """

    conversation: Conversation
    instructions: str | None = None
    cues: Sequence[Cue] = ()
    linked: frozenset[str] = frozenset()
    is_drill: bool = False


class Composer:
    def __init__(self, material: Material, real: Sequence[Conversation], name: str) -> None:
        self._material, self._real, self._name, self._chance = material, real, name, Random(name)
        self._wording = Wording(material, self._chance)

    def compose(self, kinds: dict[str, int]) -> Exercise:
        (kind,) = self._chance.choices(list(kinds), list(kinds.values()))
        self._name = f"{self._name}-{kind}"
        return getattr(self, f"_{kind.replace('-', '_')}")()

    def _real_session(self, *, with_notes: bool = True) -> Session:
        """Between a user and the bot. In talk between people, either may stand for the user."""
        real = self._chance.choice(self._real)
        session = self._chance.choice([one for one in real.sessions if one.turns])
        people = [who for who in real.speakers if who != real.bot]
        users = people if real.bot else [self._chance.choice(people)]
        return in_two_roles(session if with_notes else session._replace(summary=None), users)

    def _filler(self) -> Exchange:
        turns = self._real_session(with_notes=False).turns
        start = self._chance.randrange(max(1, len(turns) - 1))
        return turns[start : start + 2]

    def _past(self, subjects: Sequence[Subject], fillers: int, last: Exchange = ()) -> list[list[Turn]]:
        count, placed = self._chance.randint(3, 8), list[tuple[float, Exchange]]()
        evidence = {text for subject in subjects for exchange in subject.told for _, text in exchange}
        padding = (self._filler() for _ in range(fillers))
        unrelated = ([one] for one in padding if evidence.isdisjoint(text for _, text in one))
        for told in (*(subject.told for subject in subjects), *unrelated):
            placed += zip(sorted(self._chance.random() * count for _ in told), told, strict=True)
        sessions = [[turn for at, one in sorted(placed) if int(at) == n for turn in one] for n in range(count)]
        sessions[-1] += last
        return [turns for turns in sessions if turns]

    def _timed(self, sessions: Sequence[Sequence[Turn]], *, dated: float = 0.85) -> list[Session]:
        """Most have times, some only gaps, and a few neither."""
        draw, timed = self._chance.random(), list[Session]()
        moment = datetime(2019, 1, 1) + timedelta(hours=self._chance.randrange(80_000))
        for turns in sessions:
            apart = timedelta(hours=self._chance.choice(_HOURS_APART) * self._chance.uniform(0.8, 1.2) // 1)
            moment += apart
            seconds = apart.days * 86400 if apart.days and draw > 0.5 else apart.total_seconds()
            gap = Gap.of(seconds) if timed and draw < 0.96 else None
            timed.append(Session(tuple(turns), gap, times=(stamp(moment),) * max(1, len(turns)) * (draw < dated)))
        return timed

    def _exercise(
        self,
        sessions: list[Session],
        style: Style,
        asked: Sequence[Question],
        openings: Sequence[Question] = (),
        lead_in: Exchange = (),
    ) -> Exercise:
        """Each question that is `asked` follows the `lead_in`. Each of the `openings` begins the session."""
        *past, now = sessions
        dates = whens(DialogueState(tuple(past), gap=now.gap, time=(*now.times, None)[0]))

        def when_said(evidence: str) -> When:
            held = (any(evidence in said for _, said in one.turns) for one in past)
            return next((when for when, has_it in zip(dates, held, strict=True) if has_it), When(days_ago=0))

        def replies(answers: Sequence[Answer]) -> list[tuple[tuple[str, ...], str]]:
            return [
                ((evidence, *more), style.applied(text if isinstance(text, str) else text(when_said(evidence))))
                for text, evidence, more in answers
            ]

        cues = [
            Cue(style.of((*lead, *before, *([Turn(USER, text)] if text else []))), replies(answers), opens)
            for questions, lead, opens in ((asked, lead_in, False), (openings, (), True))
            for text, answers, before in questions
        ]
        turns = tuple(turn for cue in cues for turn in (*cue.turns[-1:], Turn(ASSISTANT, cue.replies[0][1])))
        now = now._replace(turns=turns, times=now.times[:1] * len(turns))
        return Exercise(Conversation(self._name, (*past, now)), style.instructions, cues)

    def _subject(self) -> Subject:
        draw, wording = self._chance.random(), self._wording
        if draw < 0.1:
            return real_fact(wording, self._real_session()) or told_story(wording)
        return (advice if draw < 0.14 else told_story if draw < 0.4 else owned_fact)(wording)

    def _some(self, questions: Sequence[Question], count: int) -> list[Question]:
        return self._chance.sample(questions, min(count, len(questions)))

    def _small_talk(self) -> Question:
        """Something that needs no memory, so that the bot does not plead ignorance to everything."""
        if self._wording.sometimes(0.25):
            story = self._wording.story(lambda one: "prompt" not in one)
            return Question.answered(first(story["say"]), story["react"])
        return Question.answered(*self._plain_talk()[:2])

    def _plain_talk(self) -> list[str]:
        return self._wording.filled(self._wording.fresh(self._material.scenes, _is_plain))["turns"]

    def _plain_memory(self) -> Item:
        return self._wording.filled(self._wording.fresh(self._material.memories, _is_plain))

    def _distraction(self) -> Subject:
        """Without it, whatever was not said in real talk would be the answer."""
        return remembered(self._plain_memory()) if self._wording.sometimes(0.5) else told_story(self._wording)

    def _lead_in(self, subject: Subject) -> Exchange:
        """Often none. Otherwise small talk, or a question on another subject."""
        draw = self._chance.random()
        if draw < 0.25:
            return alternating(self._plain_talk()[: self._chance.choice((2, 2, 4, 6))])
        text, answers, before = self._chance.choice(subject.questions)
        reply = answers[0].text
        return (*before, *alternating([str(text), reply])) if draw < 0.4 and isinstance(reply, str) else ()

    def _memory(self) -> Exercise:
        memory = self._wording.filled(self._wording.fresh(self._material.memories))
        main, others, is_plain = remembered(memory), [self._distraction() for _ in range(3)], _is_plain(memory)
        asked, last, openings = list(main.questions), tuple[Turn, ...](), []
        linked = frozenset(text for exchange in main.told for _, text in exchange)
        if is_plain and self._wording.sometimes(0.3):
            asked.append(self._small_talk())
        if "later" in memory and is_plain and self._wording.sometimes(0.4):
            main, last = main._replace(told=main.told[:-1]), main.told[-1]
            openings.append(self._opening([follow_up(memory)], greeted=self._wording.sometimes(0.8)))
        sessions = self._timed([*self._past([main, *others], self._chance.randint(8, 36), last), ()])
        style = some_style(self._wording, 0.15) if is_plain else Style(memory.get("instructions"))
        exercise = self._exercise(sessions, style, asked, openings, self._lead_in(others[0]) if is_plain else ())
        return _in_its_roles(exercise._replace(linked=linked), memory)

    def _drill(self) -> Exercise:
        """The questions on two subjects share their passages, so each costs under a third of one that is searched."""
        sometimes = self._wording.sometimes
        memory = self._wording.filled(self._wording.fresh(self._material.memories))
        is_plain = _is_plain(memory)
        subjects = [remembered(memory), self._subject() if sometimes(0.7) else remembered(self._plain_memory())]
        # The second subject's answers would not obey the first's own system prompt.
        asked = [one for subject in subjects[: 1 + is_plain] for one in self._some(subject.questions, _QUESTIONS)]
        asked += [Question.answered(*self._plain_talk()[:2]) for _ in range(_REMARKS_IN_A_DRILL * is_plain)]
        sessions = self._timed([*self._past(subjects, self._chance.randint(3, 8)), ()])
        style = some_style(self._wording, 0.2) if is_plain else Style(memory.get("instructions"))
        lead_in = alternating(self._plain_talk()[:2]) if is_plain and sometimes(0.25) else ()
        exercise = self._exercise(sessions, style, self._some(asked, len(asked)), lead_in=lead_in)
        return _in_its_roles(exercise._replace(is_drill=True), memory)

    def _opening(self, follow_ups: Sequence[Answer], *, greeted: bool) -> Question:
        greeting = self._wording.phrase("greetings") if greeted else None
        welcome = self._wording.phrase("wellbeing" if greeting and "how" in greeting.lower() else "welcomes")
        answers = [*follow_ups, Answer("How have you been?")]
        return Question(greeting, [one._replace(text=f"{welcome} {one.text}") for one in answers])

    def _news_to_ask_after(self) -> tuple[Exchange, Answer]:
        memory = self._plain_memory()
        if "later" in memory:
            return tuple(turn for told in memory["told"] for turn in alternating(told)), follow_up(memory)
        story = self._wording.story()
        said = first(story["say"])
        return self._wording.telling(said, USER, story), Answer(story["later"], said)

    def _quiz(self) -> Exercise:
        """Questions on one subject, which differ in little but the answer, and a few on others."""
        sometimes = self._wording.sometimes
        main, other, third = self._subject(), self._subject(), self._distraction()
        asked = self._some(main.questions, _QUESTIONS)
        asked += other.questions[: sometimes(0.1)]
        if sometimes(0.4):
            asked.append(never_told(self._wording))
        if sometimes(0.3):
            asked.append(self._small_talk())

        lead_in = self._lead_in(third)
        if sometimes(0.1) and main.told[-1][-1].speaker == ASSISTANT:
            main, lead_in = main._replace(told=main.told[:-1]), main.told[-1]

        last, news = self._news_to_ask_after() if sometimes(0.2) else ((), None)
        sessions = self._timed([*self._past([main, other, third], self._chance.randint(8, 28), last), ()])
        opening = [self._opening([news], greeted=sometimes(0.7))] if news else []
        return self._exercise(sessions, some_style(self._wording, 0.2), asked, opening, lead_in)

    def _news(self) -> Exercise:
        """After a real session, the bot asks after something that the user said."""
        real = self._real_session()
        turns, asking = real.turns, list(follow_ups(self._wording, real))
        if len(asking) < 3 or self._wording.sometimes(0.6):
            told, news = self._news_to_ask_after()
            place = self._chance.randint(0, len(turns))
            turns, asking = (*turns[:place], *told, *turns[place:]), [news, *asking]
        sessions = self._timed([*self._past([], self._chance.randint(0, 8)), turns, ()])
        openings = [self._opening(asking, greeted=greeted) for greeted in (True, self._wording.sometimes(0.3))]
        return self._exercise(sessions, some_style(self._wording, 0.2), [], openings)

    def _onlooker(self) -> Exercise:
        pair = {USER: self._wording.named(), ASSISTANT: self._wording.named()}
        while pair[USER] == pair[ASSISTANT]:
            pair[USER] = self._wording.named()
        main, *others = (overheard_story(self._wording, pair) for _ in range(4))
        sessions = self._timed([*self._past([main, *others], self._chance.randint(4, 10)), ()], dated=1)
        named = [one.renamed({role: other.name for role, other in pair.items()}) for one in sessions]
        return self._exercise(named, Style(self._wording.phrase("brevity")), self._some(main.questions, _QUESTIONS))

    def _scene(self, *, has_past: bool = True) -> Exercise:
        scene = self._wording.filled(self._chance.choice(self._material.scenes))
        style = some_style(self._wording, 0.3) if _is_plain(scene) else Style(scene.get("instructions"))
        turns = style.of(alternating(scene["turns"][: len(scene["turns"]) // 2 * 2]))
        past = self._past([self._distraction()], self._chance.randint(2, 20)) if has_past else []
        return _in_its_roles(
            Exercise(Conversation(self._name, tuple(self._timed([*past, turns]))), style.instructions), scene
        )

    def _fresh_scene(self) -> Exercise:
        return self._scene(has_past=False)

    def _talk(self) -> Exercise:
        """A real session after its own past, for its bot or else for one of its speakers."""
        real = self._chance.choice(self._real)
        sessions = [one for one in real.sessions if one.turns]
        *past, now = sessions[: self._chance.randint(min(2, len(sessions)), len(sessions))]
        # More often the one who opens it, since openings lean most on the past.
        speaker = real.bot or (now.turns[0].speaker if self._wording.sometimes(0.6) else None)
        if not (turns := _until_a_turn_by(speaker, now.turns[: self._chance.randint(2, 12)])):
            return self._scene()
        return Exercise(real._replace(id=self._name, sessions=(*past, now._replace(turns=turns)), bot=None))

    def _fresh_talk(self) -> Exercise:
        """With no past, which teaches how people talk at a fifth of the cost."""
        if not (turns := _until_a_turn_by(ASSISTANT, self._real_session().turns)):
            return self._scene()
        return Exercise(Conversation(self._name, (Session(turns),)))


def _is_plain(item: Item) -> bool:
    return "instructions" not in item and "relationship" not in item


def _in_its_roles(exercise: Exercise, item: Item) -> Exercise:
    if not (relationship := item.get("relationship")):
        return exercise
    names = dict(zip((ASSISTANT, USER), cast(relationship, item["role"]), strict=True))
    sessions = tuple(one.renamed(names) for one in exercise.conversation.sessions)
    cues = [cue._replace(turns=Session(cue.turns).renamed(names).turns) for cue in exercise.cues]
    return exercise._replace(conversation=Conversation(exercise.conversation.id, sessions, relationship), cues=cues)


def _until_a_turn_by(speaker: str | None, turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    return turns[: max((n for n, (who, _) in enumerate(turns, 1) if speaker in (who, None)), default=0)]
