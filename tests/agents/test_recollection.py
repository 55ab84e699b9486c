import pytest
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.conversations import DialogueState, Gap, Turn
from parlai_internal.errors import UserError
from parlai_internal.retrieval.quoting import quoted
from parlai_internal.retrieval.recollection import Recollection
from parlai_internal.retrieval.search import Search
from tests.helpers import FIXTURES, agent, load, session, text_of

SMALL_TALK = [session(f"Good morning number {n}!", "Any news?", "I have to go.", "Bye for now!") for n in range(30)]


def recollection(room=120, steady=True):
    return Recollection(Search("lexical"), lambda text: len(text.split()) + 2, room, 60, steady=steady)


def found(past, *said):
    return [one.text for one in recollection().found(DialogueState(tuple(past), session(*said).turns))]


def test_a_changed_fact_comes_back_with_its_change_in_order():
    past = [session("My job is that I am a welder."), *SMALL_TALK, session("Not a welder any more, I am a baker.")]
    assert found(past, "what is my job") == ["My job is that I am a welder.", "Not a welder any more, I am a baker."]


def test_an_answer_comes_with_the_question_that_names_its_subject():
    past = [session("Hi", "What is the boat called?", "Second Wind."), *SMALL_TALK]
    assert found(past, "Remind me what my boat is called.")[-2:] == ["What is the boat called?", "Second Wind."]


@pytest.mark.parametrize("question", ["How old is she?", "Since when?", "What was the old one?"])
def test_a_question_that_points_back_takes_its_subject_from_the_turns_before(question):
    past = [session("Tabitha turned nine."), *SMALL_TALK]
    assert "Tabitha turned nine." in found(past, "I saw Tabitha.", "Nice!", question)
    assert "Tabitha turned nine." not in found(past, "I saw Tabitha.", "Nice!", "Where do I live?")


def test_a_long_turn_gives_the_part_that_matters():
    long = "padding " * 500 + "the password hint is marmalade " + "padding " * 500
    wide = Recollection(Search("lexical"), lambda text: len(text.split()), 400, 200, steady=True)
    (one,) = wide.found(DialogueState((session(long),), session("What is my password hint?").turns))
    assert "marmalade" in one.text and len(one.text) < 700


def test_an_opening_reads_what_is_recent_and_telling():
    past = (session("I climbed Kilimanjaro barefoot."), *SMALL_TALK, session("My sister emigrates to Paraguay soon."))
    best = max(recollection().passages(DialogueState(past)), key=lambda one: one.score)
    assert best.text == "My sister emigrates to Paraguay soon."


def test_an_opening_prefers_the_users_plans_and_a_greeting_is_not_searched_for():
    past = (*SMALL_TALK, session("My operation is tomorrow.", "Oh!", "My curtains are velvet."))
    best = max(recollection().passages(DialogueState(past)), key=lambda one: one.score)
    assert best.text == "My operation is tomorrow."
    assert not found(past, "Good morning, how are you?") and found(past, "What did I do this morning?")


lines = st.lists(st.text(max_size=30) | st.sampled_from(["my goat?", "a goat " * 200, "I have a goat now"]), max_size=4)


@given(st.lists(lines, max_size=4), lines, st.integers(0, 150), st.booleans())
def test_passages_fit_and_a_steady_session_keeps_its_own(past, said, room, steady):
    chooser, state = recollection(room, steady), DialogueState(tuple(session(*one) for one in past))
    passages = chooser.passages(state._replace(turns=session(*said).turns))
    assert sum(len(one.text.split()) + 2 for one in passages) <= room
    assert not steady or [one for one in passages if not one.for_turn] == chooser.passages(state)


def test_absent_speakers_keep_their_names():
    past = (session("I swim.", "I run.").renamed({"A": "Ana", "B": "Bo"}),)
    for asker, speaker, expected in [("Ana", "Bo", ["User", "You"]), ("user", "assistant", ["Ana", "Bo"])]:
        state = DialogueState(past, (Turn(asker, "Hi"),), speaker)
        heading, *said = quoted(state, recollection().passages(state))
        assert heading == "(chat 1)" and [line.split(":")[0] for line in said] == expected


def test_each_turn_has_its_own_day_or_none():
    times = ("2023-05-08T23:58:00+00:00", "2023-05-09T00:02:00+00:00", None)
    state = DialogueState(
        (session("Hi", "I swam yesterday.", "I ran yesterday.", times=times),), time="2023-05-11T09:00"
    )
    assert list(quoted(state, recollection().passages(state))) == [
        *("(8 May 2023, 3 days ago)", "User: Hi"),
        *("(9 May 2023, 2 days ago)", "You: I swam yesterday (8 May 2023)."),
        *("(3 days ago)", "User: I ran yesterday."),
    ]


def test_a_decoder_reads_dated_evidence_just_before_the_question(causal):
    model = agent("recall", causal("Llama"), past_tokens=200, text_truncate=200)
    past = (session("I got a goat yesterday.", times=("2023-05-08T10:00:00+00:00",)),)
    state = DialogueState(past, session("Hi", "Hello", "My goat?").turns, gap=Gap("3 days"), time="2023-05-11T10:00Z")
    memory = "[Memories]\n(8 May 2023, 3 days ago)\nUser: I got a goat yesterday (7 May 2023).\n"
    read = text_of(model, model.prompts([state])[0].context)
    assert f"{memory}[Now: Thursday 11 May 2023, after 3 days]\nHi" in read and f"{memory}[Now]\nMy goat?" in read


def test_a_model_saved_before_the_search_keeps_its_ranking():
    path = FIXTURES / "models-v1" / "recall" / "model"
    assert load(path).opt["ranking"] == "words" and load(path).core.retriever.search is None
    with pytest.raises(UserError, match="--retriever does not apply"):
        load(path, retriever="lexical")


def test_a_long_blank_ending_does_not_empty_the_query():
    fact = "My job is that I am a welder." + " " * 2000
    assert found([session(fact)], "what is my job" + "\n" * 2000)[0].startswith("My job is")
