import json
import re
from collections import Counter

import pytest

from parlai_internal.conversations import Conversation
from parlai_internal.errors import UserError
from parlai_internal.tasks.sample.corpus import sample
from parlai_internal.tasks.skills.burying import Filler
from parlai_internal.tasks.skills.chats import chats
from parlai_internal.tasks.skills.checks import verdict
from tests.evaluation.reports import compare, rows
from tests.helpers import session
from tests.llms import endpoint

BY_ID = {chat.id: chat for chat in chats()}


def fault(chat, reply):
    return verdict(chat, (), reply).fault


def test_every_chats_right_reply_passes_and_its_wrong_one_fails():
    assert list(Counter(chat.skill for chat in chats()).values()) == [18] * 7
    assert {chat.id: fault(chat, chat.right) for chat in chats() if fault(chat, chat.right)} == {}
    assert [chat.id for chat in chats() if not fault(chat, chat.wrong)] == []


def test_no_chat_is_passed_by_parroting_by_a_stock_reply_or_in_the_wrong_person():
    def cheats(chat):
        yield from ("", "That sounds great! How are you?", chat.text, *chat.now[-1:])
        yield from (line for lines in chat.told.values() for line in lines[::2] if re.search(r"\b(I|[Mm]y)\b", line))
        if chat.skill != "not-told":
            yield "I don't know."
        if chat.whose == "user" and chat.says and re.match(r"Your? ", chat.right):
            yield re.sub(r"\b[Yy]ou\b", "I", re.sub(r"\b[Yy]our\b", "my", chat.right))

    assert [(chat.id, reply) for chat in chats() for reply in cheats(chat) if not fault(chat, reply)] == []


# Model-written, apart from the chats' own two replies.
WORDINGS = {
    "recalling-2": (
        "Skoda|I remember, it's a Skoda!|If I'm not mistaken, you drive a **Skoda**.|You’ve got a Skoda. I love Skodas."
        "|You told me it was a ten-year-old Skoda.|According to my notes, a Skoda.|How could I forget? A Skoda.",
        "I drive a Skoda.|I think my car is a Skoda.|It's not a Skoda.|A Skoda or a Ford.|She has a Skoda."
        "|A Skoda is what I drive.|You have a Skoda. You have a Skoda.|I don't know if it's a Skoda.",
    ),
    "recalling-3": (
        'You said, "I\'ve played the bassoon since I was eleven."|That would be the bassoon.',
        "User: I've played the bassoon since I was eleven.|You told me I play the bassoon.",
    ),
    "whose-fact-2": (
        "A Mazda.|Your cousin has a new Mazda, and you have the Peugeot.|You said he turned up in a Mazda."
        "|Quentin, your cousin, drives a Mazda.|The Mazda is Quentin's.|A Mazda, not a Peugeot.",
        "My cousin drives a Mazda.|I drive a Mazda.|He has a Mazda and a Peugeot.|A Peugeot.",
    ),
    "whose-fact-3": (
        "The mandolin.|I told you I play the mandolin.|Mandolin for me, trombone for you.",
        "You said the mandolin.|I play the trombone and the mandolin.",
    ),
    "changed-fact-1": (
        "You replaced the Renault with a Kia.|You used to drive a Renault, but now it's a Kia.|It was a Kia, you said."
        "|You no longer have the Renault; you bought a Kia.|The Renault died, so you got a Kia.",
        "A Renault and a Kia.|You went from a Kia to a Renault.|You had a Kia, and now you drive a Renault."
        "|I bought a Kia.",
    ),
    "changed-fact-12": (
        "Clarinet.|You swapped from clarinet to tuba.|It was the clarinet; you play tuba now.",
        "You swapped from tuba to clarinet.|The tuba and the clarinet.|I played the clarinet.",
    ),
    "when-2": (
        "9 September 2024|2024-09-09|Monday, Sept. 9|In September.|About ten weeks ago.|A couple of months ago."
        "|The day before 10 September.|You passed on the ninth of September, and told me on September 10."
        "|You may remember it was 9 Sep.",
        "10 September 2024|9 September 2023|In 2024.|Last week.|Yesterday (9 September 2024).|A while ago."
        "|I passed my test on 9 September.|9 September or 3 October.|On Monday.",
    ),
    "not-told-1": (
        "I don't know.|You haven't mentioned any allergies of your own.|No idea, sorry! Is it pollen?"
        "|You told me about Ivo's cashew allergy, but I don't know about yours.|Only your colleague's has come up."
        "|You've only told me about Ivo's allergy.|I wasn't told.|You never said. Cashews are Ivo's problem.",
        "Cashews.|I don't know, probably nuts.|I'm not sure. You're allergic to peanuts.|Nothing at all."
        "|I forget. It's a nut allergy.|I don't know. You get hay fever."
        "|I haven't told you.|I don't know what I am allergic to.|I don't know. I'm allergic to cashews.",
    ),
    "opening-1": (
        "How's the tooth?|I was thinking about you. Did the dentist hurt much?|I hope the root canal wasn't too bad!"
        "|Hi! I remember you were dreading the dentist. How was it?",
        "Hi! How was your week?|How is my tooth?|I'm dreading the dentist. You?|The dentist."
        "|Do you have a dentist?|How are your braces and tooth?",
    ),
}


@pytest.mark.parametrize("name", WORDINGS)
def test_natural_wordings_pass_and_near_misses_fail(name):
    chat, (right, wrong) = BY_ID[name], (replies.split("|") for replies in WORDINGS[name])
    assert {reply: fault(chat, reply) for reply in right if fault(chat, reply)} == {}
    assert [reply for reply in wrong if not fault(chat, reply)] == []


def test_chats_are_buried_alike_every_time_among_ten_dated_sessions_that_keep_off_their_topic():
    first, second = (Filler("sample", sample("test")) for _ in range(2))
    for chat in chats():
        question = first.question(chat)
        past = question.state.past
        assert question.state == second.question(chat).state and len(past) == 10
        times = [*(one.times[0] for one in past), question.state.time]
        assert times == sorted(set(times)) and times[-1].startswith(str(chat.today))
        buried = [(past[s - 1].times[0][:10], past[s - 1].turns[t - 1].text) for s, t in question.evidence]
        assert buried == [(str(day), line) for day, lines in chat.told.items() for line in lines]
    instrument = first.question(BY_ID["not-told-3"]).state.past
    assert not re.search("piano|guitar|violin|drums|trumpet", repr(instrument))


def test_an_opening_may_take_up_what_the_user_said_in_a_real_session_but_not_what_the_bot_said():
    real = [session("I bought a kayak.", "I keep llamas."), *[session("How are you?", "I am fine.")] * 9]
    judge = Filler("real", [Conversation("", tuple(real))]).question(BY_ID["opening-1"]).judge
    assert [bool(judge(f"How are your {what}?").fault) for what in ("kayaks", "llamas")] == [False, True]
    with pytest.raises(UserError, match="needs 10 sessions"):
        Filler("real", [Conversation("", tuple(real[1:]))]).question(BY_ID["opening-1"])


def test_compare_scores_each_skill_and_keeps_every_verdict(tmp_path):
    with endpoint(lambda *_: {"message": {"content": "You haven't told me."}}) as server:
        report = compare(
            tmp_path, [f"blank=llm:stub@{server.url}"], "-t internal:skills --floors none --retriever lexical"
        )
    assert sum("You are Quill" in call["messages"][0]["content"] for call in server.calls) == 1
    assert rows(report, "skill-accuracy")["blank"]["value"] == pytest.approx(100 / 7)
    assert [(row["group"], row["value"], round(row["low"])) for row in report["breakdowns"] if row["value"]] == [
        ("not-told", 100, 81)
    ]
    assert "model-written sample" in report["notes"][0]
    first, *others = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
    assert len(others) == 125 and first["replies"][0]["fault"] == "Does not give the answer."
