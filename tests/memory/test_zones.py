import time
from datetime import datetime, timezone

import pytest
from dateutil.parser import isoparse
from hypothesis import example, given
from hypothesis import strategies as st

from parlai_internal.api import UserChat, UserError
from parlai_internal.conversations.times import stamp
from parlai_internal.memory.zones import local_time
from tests.helpers import Parrot, parlai, write_lines
from tests.memory.test_commands import record
from tests.web.test_chat_api import chat_server, say

# The last evening of March in Los Angeles, and an April morning in UTC.
LATE = "2025-04-01T03:00:00Z"


@pytest.fixture
def machine_in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@given(st.datetimes(), st.sampled_from(["Africa/Monrovia", "America/Los_Angeles", "Pacific/Kiritimati", None]))
@example(datetime.min, "America/Los_Angeles")
def test_a_local_time_is_the_same_moment_in_a_form_that_can_be_read(moment, zone):
    assert isoparse(local_time(stamp(moment), zone)) == isoparse(stamp(moment))


def test_a_state_is_in_the_users_zone_or_else_the_machines(database, machine_in_tokyo):
    model, west = Parrot(), "2025-03-31T20:00:00.000-07:00"
    for zone, expected in ((None, "2025-04-01T12:00:00.000+09:00"), ("America/Los_Angeles", west), (None, west)):
        with UserChat(model, "ana", database, time_zone=zone) as chat:
            chat.add("I baked bread.", time=LATE)
            chat.reply("Hi")
            assert chat.conversation().sessions[0].times[0].endswith("+00:00")
        state = model.states[-1]
        assert state.past[0].times == (expected,) and state.time[-6] == expected[-6]
        assert abs(isoparse(state.time) - datetime.now(timezone.utc)).total_seconds() < 60
    with pytest.raises(UserError, match="no time zone"):
        UserChat(model, "ana", database, time_zone="Mars/Olympus")


def test_the_commands_search_and_show_by_the_users_day(tmp_path, capsys):
    def run(*arguments):
        parlai("memory", *arguments, "--user ana --memory", tmp_path / "memory.db")
        return capsys.readouterr().out

    said = record("bread", "scones", "undated")
    for session, moment in zip(said["sessions"], (LATE, "2025-04-01T20:00:00Z"), strict=False):
        session["turns"][0]["time"] = moment
    run("import --time-zone America/Los_Angeles --file", write_lines(tmp_path / "in.jsonl", [said]))
    search = ("search --retriever lexical --top 1 --query", ["What happened on 31 March?"])
    assert run(*search) == "   1.1  2025-03-31  A: bread\n" and "scones" in run(*search, "--time-zone UTC")
    assert "2025-03-31 20:00 UTC-07:00" in run("show") and "UTC" not in run("show --session 3")
    run("set --time-zone UTC")
    assert "2025-04-01 03:00 UTC\n" in run("show")
    for arguments, cause in (
        ("set", "needs --time-zone"),
        ("export --time-zone UTC", "--time-zone does not apply"),
        ("show --timezone UTC", "--timezone does not apply"),
    ):
        with pytest.raises(UserError, match=cause):
            run(arguments)


def test_an_import_keeps_its_speakers_names_though_a_zone_was_stored_first(tmp_path):
    said = record("bread") | {"bot": "Mia"}
    said["sessions"][0]["turns"].append({"speaker": "Mia", "text": "Tasty!"})
    with UserChat(Parrot(), "ana", path := tmp_path / "memory.db", time_zone="UTC") as chat:
        parlai("memory import --user ana --memory", path, "--file", write_lines(tmp_path / "in.jsonl", [said]))
        assert (chat.conversation().bot, chat.conversation().speakers[-1]) == ("Mia", "Mia")


def test_the_api_sets_a_zone_refuses_an_unknown_one_and_forgets_it_with_the_user(tmp_path):
    def set_zone(zone, **options):
        return server.call("PATCH", "/api/memory", {"time_zone": zone}, user="ana", **options)

    with chat_server(tmp_path / "memory.db", model := Parrot()) as server:
        assert set_zone("Asia/Kolkata")["time_zone"] == "Asia/Kolkata"
        for bad in ("", "Europe", "Europe/Atlantis", "../UTC", "a\0"):
            assert "no time zone" in set_zone(bad, expect=400)["error"]["message"]
        say(server, "Hi")
        assert model.states[-1].time.endswith("+05:30")
        assert server.call("DELETE", "/api/memory", user="ana")["time_zone"] is None
