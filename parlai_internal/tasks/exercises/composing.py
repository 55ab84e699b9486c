"""Drills and real talk, made into conversations. Only the last speaker's turns in the last session are taught."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from parlai_internal.conversations import Conversation, Gap, Session, Turn
from parlai_internal.conversations.dates import whens
from parlai_internal.conversations.relationships import cast
from parlai_internal.conversations.times import stamp
from parlai_internal.conversations.values import ASSISTANT, USER, DialogueState
from parlai_internal.tasks.exercises.drills import NOT_MENTIONED, NOT_TOLD, Drill, Drills, Exchange
from parlai_internal.tasks.exercises.material import Material
from parlai_internal.tasks.exercises.persons import Other, first

# How often each comes. One with a true past costs several times what a scene does.
KINDS = {"quiz": 42, "onlooker": 12, "scene": 16, "talk": 8, "fresh-talk": 10, "news": 12}
_SKILLS = {
    "whose_fact": 26,
    "changed_fact": 19,
    "detail": 18,
    "untold": 11,
    "when_it_happened": 7,
    "when_it_was_said": 6,
    "real_fact": 10,
    "advice": 3,
}
_HOURS_APART = (3, 20, 26, 50, 75, 120, 170, 250, 340, 500, 800, 1500, 3000)


class Check(NamedTuple):
    """If a model is not shown the `evidence` for a turn, it is taught to say this `instead`."""

    evidence: str
    instead: str


class Exercise(NamedTuple):
    """`checks` are by the turn's place in the last session."""

    conversation: Conversation
    instructions: str | None = None
    checks: dict[int, Check] = {}  # noqa: RUF012


class Composer:
    def __init__(self, material: Material, real: Sequence[Conversation], name: str) -> None:
        self._material, self._real, self._name, self._chance = material, real, name, Random(name)
        self._drills = Drills(material, self._chance)

    def compose(self, kinds: dict[str, int]) -> Exercise:
        (kind,) = self._chance.choices(list(kinds), list(kinds.values()))
        self._name = f"{self._name}-{kind}"
        return getattr(self, f"_{kind.replace('-', '_')}")()

    def _real_session(self) -> Session:
        return self._chance.choice([one for one in self._chance.choice(self._real).sessions if one.turns])

    def _filler(self) -> Exchange:
        turns = self._real_session().turns
        start = self._chance.randrange(max(1, len(turns) - 1))
        return tuple(Turn(who, text) for who, (_, text) in zip((USER, ASSISTANT), turns[start:], strict=False))

    def _past(self, drills: Sequence[Drill], fillers: int, last: Exchange = ()) -> list[list[Turn]]:
        sessions: list[list[Exchange]] = [[] for _ in range(self._chance.randint(3, 6))]
        for told in (*(drill.told for drill in drills), *([self._filler()] for _ in range(fillers))):
            for exchange, place in zip(told, sorted(self._chance.sample(range(len(sessions)), len(told))), strict=True):
                sessions[place].insert(self._chance.randint(0, len(sessions[place])), exchange)
        sessions[-1].append(last)
        return [turns for one in sessions if (turns := [turn for exchange in one for turn in exchange])]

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

    def _asked(
        self, sessions: list[Session], drills: Sequence[Drill], instead: str
    ) -> list[tuple[str, str, Check | None]]:
        *past, now = sessions
        dates = whens(DialogueState(tuple(past), gap=now.gap, time=(*now.times, None)[0]))
        asked = []
        for _, question, answer, evidence in drills:
            if callable(answer):
                held = (any(str(evidence) in text for _, text in one.turns) for one in past)
                answer = answer(next(when for when, has_it in zip(dates, held, strict=True) if has_it))
            asked.append((question, answer, Check(evidence, instead) if evidence else None))
        return asked

    def _exercise(
        self,
        sessions: list[Session],
        asked: Sequence[tuple[str | None, str, Check | None]],
        instructions: str | None = None,
        styled: Callable[[str], str] = str,
    ) -> Exercise:
        turns, checks = list[Turn](), {}
        for said, answer, check in asked:
            turns += [Turn(USER, said)] if said else []
            if check:
                checks[len(turns)] = check._replace(instead=styled(check.instead))
            turns.append(Turn(ASSISTANT, styled(answer)))
        now = sessions[-1]._replace(turns=tuple(turns), times=sessions[-1].times[:1] * len(turns))
        return Exercise(Conversation(self._name, (*sessions[:-1], now)), instructions, checks)

    def _drill(self) -> Drill:
        (skill,) = self._chance.choices(list(_SKILLS), list(_SKILLS.values()))
        return self._drills.real_fact(self._real_session()) if skill == "real_fact" else getattr(self._drills, skill)()

    def _opening(self) -> tuple[Exchange, tuple[str | None, str, Check]]:
        drills, story = self._drills, self._drills.story()
        said, welcome = first(story["say"]), drills.phrase("welcomes")
        greeting = drills.phrase("greetings") if self._chance.random() < 0.7 else None
        welcome = "I'm well, thanks!" if greeting and "how" in greeting else welcome
        check = Check(said, f"{welcome} How have you been?")
        return drills.telling(said, USER, story), (greeting, f"{welcome} {story['later']}", check)

    def _quiz(self) -> Exercise:
        drills = [self._drill() for _ in range(self._chance.randint(4, 6))]
        last, opening = self._opening() if self._chance.random() < 0.25 else ((), None)
        sessions = self._timed([*self._past(drills, self._chance.randint(2, 7), last), ()])
        asked = [*filter(None, [opening]), *self._asked(sessions, drills, NOT_TOLD)]
        if self._chance.random() < 0.4:
            story = self._drills.story(lambda one: "prompt" not in one)
            asked.insert(self._chance.randint(1, len(asked)), (first(story["say"]), story["react"], None))
        return self._exercise(sessions, asked, *self._style())

    def _news(self) -> Exercise:
        """The bot asks after the last session, hears something new, and is asked about that at once."""
        last, opening = self._opening()
        sessions = self._timed([*self._past([], self._chance.randint(0, 6), last), ()])
        story = self._drills.story(lambda one: "prompt" not in one)
        asked: list[tuple[str | None, str, Check | None]] = [opening, (first(story["say"]), story["react"], None)]
        if self._chance.random() < 0.5:
            told, question, answer, _ = self._drills.changed_fact()
            said = [next(turn.text for turn in exchange if turn.speaker == USER) for exchange in told]
            asked += [
                (text, self._drills.phrase("news_taken" if n else "acknowledgements"), None)
                for n, text in enumerate(said)
            ]
            asked.append((question, str(answer), None))
        return self._exercise(sessions, asked, *self._style())

    def _style(self) -> tuple[str | None, Callable[[str], str]]:
        phrase = self._drills.phrase
        word, title, persona = phrase("catchwords"), phrase("titles"), phrase("personas", phrase("women"))
        styles: list[tuple[str, Callable[[str], str]]] = [
            (phrase("capitals"), str.upper),
            (phrase("lower_case"), str.lower),
            (phrase("endings", word), lambda text: f"{text} {word}"),
            (phrase("beginnings", word), lambda text: f"{word} {text}"),
            (phrase("addresses", title), lambda text: f"{text[:-1]}, {title}{text[-1]}"),
            (persona, str),
            (persona, str),
        ]
        return self._chance.choice(styles) if self._chance.random() < 0.25 else (None, str)

    def _onlooker(self) -> Exercise:
        pair = {USER: self._named(), ASSISTANT: self._named()}
        while pair[USER] == pair[ASSISTANT]:
            pair[USER] = self._named()
        drills = [self._drills.about_two_others(pair) for _ in range(6)]
        sessions = self._timed([*self._past(drills, self._chance.randint(2, 6)), ()], dated=1)
        named = [one.renamed({role: other.name for role, other in pair.items()}) for one in sessions]
        return self._exercise(named, self._asked(named, drills, NOT_MENTIONED), self._drills.phrase("brevity"))

    def _named(self) -> Other:
        is_woman = self._chance.random() < 0.5
        return Other(self._drills.phrase("women" if is_woman else "men"), is_woman)

    def _scene(self) -> Exercise:
        scene = self._chance.choice(self._material.scenes)
        said = scene["turns"][: len(scene["turns"]) // 2 * 2]
        past = self._past([], self._chance.randint(1, 3)) if self._chance.random() < 0.35 else []
        sessions = self._timed([*past, [Turn((USER, ASSISTANT)[n % 2], text) for n, text in enumerate(said)]])
        if relationship := scene.get("relationship"):
            bot, user = cast(relationship, scene["role"])
            sessions = [one.renamed({USER: user, ASSISTANT: bot}) for one in sessions]
        return Exercise(Conversation(self._name, tuple(sessions), relationship), scene.get("instructions"))

    def _talk(self) -> Exercise:
        """A real session after its own past, for one of its speakers."""
        real = self._chance.choice(self._real)
        sessions = [one for one in real.sessions if one.turns]
        *past, now = sessions[: self._chance.randint(min(2, len(sessions)), len(sessions))]
        now = now._replace(turns=now.turns[: self._chance.randint(5, 10)])
        return Exercise(real._replace(id=self._name, sessions=(*past, now), bot=None))

    def _fresh_talk(self) -> Exercise:
        """With no past, which teaches how people talk at a fifth of the cost."""
        turns = self._real_session().turns
        return Exercise(Conversation(self._name, (Session(turns[: max(1, len(turns) - self._chance.randrange(2))]),)))
