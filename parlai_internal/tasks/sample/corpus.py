"""A small corpus for trying things out. No person said any of it.

Its templates and word lists are model-written. Each session brings one new fact, and later sessions
return to earlier facts without repeating them first, so some replies can come only from the past.
"""

import random
from typing import NamedTuple

from parlai_internal.conversations import Conversation, Gap, Session, Turn
from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.relationships import roles

SIZES = {"train": 300, "valid": 40, "test": 40}


class Topic(NamedTuple):
    values: str
    news: tuple[str, ...]
    summary: str
    asking_after: tuple[str, ...]
    quiz: str
    answer: str


_TOPICS = (
    Topic(
        "dog cat rabbit hamster turtle horse goat snake lizard duck",
        ("I just adopted a {}.", "We have a new {} at home.", "My aunt gave me her {}."),
        "{who} has a new {}.",
        ("How is your {} doing?", "Has your {} settled in?"),
        "Do you remember what pet I have?",
        "Yes, you have a {}.",
    ),
    Topic(
        "Paris Tokyo Rome Cairo Lisbon Berlin Sydney Toronto Dublin Madrid",
        ("I am going to {} soon.", "I booked a trip to {}.", "I will be flying to {}."),
        "{who} is travelling to {}.",
        ("How was your trip to {}?", "Did you enjoy {}?"),
        "Do you remember where I was going?",
        "Yes, you were going to {}.",
    ),
    Topic(
        "piano guitar violin drums trumpet tennis chess golf karate ballet",
        ("I started {} lessons.", "I signed up for a {} class.", "I am finally learning {}."),
        "{who} is taking {} lessons.",
        ("How are your {} lessons going?", "Are you still learning {}?"),
        "Do you remember what I am learning?",
        "Yes, you are learning {}.",
    ),
    Topic(
        "bakery library hospital museum bank farm hotel school zoo factory",
        ("I got a job at the {}.", "The {} hired me.", "I start work at the {} on Monday."),
        "{who} has a job at the {}.",
        ("How is your job at the {}?", "Do you like working at the {}?"),
        "Do you remember where I work?",
        "Yes, you work at the {}.",
    ),
)
_RELATIONSHIPS = ("Neighbors", "Classmates", "Co-workers")
_HELLOS = ("Hello!", "Hi, how are you?", "Hey, good to see you.", "Good morning!")
_HELLOS_AGAIN = ("Hello again!", "Hi, I am back.", "Hey, it has been a while.", "Nice to see you again.")
_WHAT_IS_NEW = ("Hi! What is new with you?", "Hello! Any news?", "Good to see you. What have you been up to?")
_DELIGHT = ("That is great news!", "How exciting! I am happy for you.", "Wonderful, tell me more next time.")
_ALL_IS_WELL = ("It is going well.", "Better than I hoped.", "Good, thanks for asking.")
_GOODBYES = ("I have to go now.", "Thanks. Talk to you later.", "See you soon!")
_FAREWELLS = ("Goodbye, take care!", "See you next time.", "Bye for now!")


def sample(split: str) -> list[Conversation]:
    return [_conversation(f"sample-{split}-{number}") for number in range(1, SIZES[split] + 1)]


def _conversation(name: str) -> Conversation:
    chance = random.Random(name)
    pick = chance.choice
    relationship = pick(_RELATIONSHIPS)
    speakers = roles(relationship)
    facts = [(topic, pick(topic.values.split())) for topic in chance.sample(_TOPICS, 3)]
    sessions = []
    for number, (topic, value) in enumerate(facts):
        news = pick(topic.news).format(value)
        if number == 0:
            lines = [
                pick(_HELLOS),
                pick(_WHAT_IS_NEW),
                news,
                pick(_DELIGHT),
                pick(_GOODBYES),
                pick(_FAREWELLS),
            ]
        else:
            latest, detail = facts[number - 1]
            greeting = [pick(_HELLOS_AGAIN), pick(latest.asking_after).format(detail)]
            oldest, detail = facts[0]
            quiz = [oldest.quiz, oldest.answer.format(detail)]
            lines = (greeting + quiz if number > 1 else pick([greeting, quiz])) + [
                f"{pick(_ALL_IS_WELL)} {news}",
                pick(_DELIGHT),
            ]
        turns = tuple(Turn(speakers[position % 2], line) for position, line in enumerate(lines))
        gap = Gap(pick(INTERVALS)) if number else None
        sessions.append(Session(turns, gap, topic.summary.format(value, who=speakers[0])))
    return Conversation(name, tuple(sessions), relationship)
