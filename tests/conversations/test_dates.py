from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.conversations import DialogueState, Gap
from parlai_internal.conversations.dates import today, whens, with_dates
from parlai_internal.errors import UserError
from parlai_internal.retrieval.search import Search
from tests.helpers import session

MONDAY = date(2023, 5, 8)


def at(time, gap=None):
    return session("Hi", times=(time,), gap=gap and Gap(gap))


@pytest.mark.parametrize(
    ("phrase", "meant"),
    [
        ("Yesterday", "7 May 2023"),
        ("the day before yesterday", "6 May 2023"),
        ("tomorrow", "9 May 2023"),
        ("last Monday", "1 May 2023"),
        ("last Friday", "5 May 2023"),
        ("next Friday", "the Friday after 8 May 2023"),
        ("last week", "the week before 8 May 2023"),
        ("three weeks ago", "3 weeks before 8 May 2023"),
        ("10 days ago", "28 April 2023"),
        ("next month", "June 2023"),
        ("six months ago", "November 2022"),
        ("a year ago", "2022"),
    ],
)
def test_a_relative_time_is_followed_by_its_date(phrase, meant):
    assert with_dates(f"So {phrase} it rained.", MONDAY) == f"So {phrase} ({meant}) it rained."
    assert with_dates(phrase, None) == phrase


@pytest.mark.parametrize(
    "text",
    [
        "her last year at school",
        "the last week of June",
        "half a year ago",
        "1.5 years ago",
        "last week's",
        "our last night in Rome",
        "twenty two years ago",
        "two or three days ago",
    ],
)
def test_what_only_looks_like_one_is_left_alone(text):
    assert with_dates(text, MONDAY) == text


@given(st.lists(st.sampled_from(["last", "99", "0", "years", "week", "ago", "next", "Sunday"]) | st.text()), st.dates())
def test_dating_only_adds(parts, day):
    text = " ".join(parts)
    dated = iter(with_dates(text, day))
    assert all(character in dated for character in text)


def test_sessions_are_dated_in_the_zone_of_their_times():
    past = (at("2023-04-17T23:30:00-07:00"), at("2023-05-07T23:30:00-07:00", "20 days"))
    state = DialogueState(past, gap=Gap("2 hours"), time="2023-05-08T01:30:00-07:00")
    assert list(map(str, whens(state))) == ["17 April 2023, 3 weeks ago", "7 May 2023, yesterday"]
    assert today(state) == "Monday 8 May 2023"


def test_without_times_the_gaps_give_an_age_and_nothing_else_is_made_up():
    state = DialogueState((session("a"), session("b"), session("c", gap=Gap("5 days"))), gap=Gap("2 days"))
    assert list(map(str, whens(state))) == ["", "1 week ago", "2 days ago"] and today(state) == ""


def test_a_gap_that_the_user_stated_outweighs_the_clock():
    state = DialogueState((at("2023-05-08T10:00:00+00:00"),), gap=Gap("3 weeks"), time="2023-05-08T10:01:00+00:00")
    assert list(map(str, whens(state))) == ["3 weeks ago"]


@pytest.mark.parametrize("then", ["2023-05-01", "2023-05-01 10:00", "2023-05-01T10:00Z", "2023-05-01T10:00+02:00"])
@pytest.mark.parametrize("now", ["2023-05-08T10:00:00", "2023-05-08T10:00:00Z"])
def test_times_with_and_without_a_zone_go_together(then, now):
    state = DialogueState((at(None), at(then, "7 days")), gap=Gap("7 days"), time=now)
    assert list(map(str, whens(state))) == ["2 weeks ago", "1 May 2023, 1 week ago"]


@pytest.mark.parametrize("time", ["8 May 2023", "2023-13-01T10:00", 1683540000, MONDAY])
def test_a_time_that_cannot_be_read_is_named(time):
    for gap in (None, Gap("2 days")):
        with pytest.raises(UserError, match="Cannot read the time"):
            whens(DialogueState((at(time),), gap=gap, time="2023-05-08T10:00:00Z"))
    with pytest.raises(UserError, match="Cannot read the time"):
        Search("lexical").best([at(time)], "Hi", 1)
