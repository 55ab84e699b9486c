import signal

from playwright.sync_api import expect

from tests.servers import page_in, server_process
from tests.web.front_ends import relaying, sent
from tests.web.pages import MARKUP, button, enter, send, sign_in
from tests.web.test_chat_api import KEY, chat_server, say, stored


def skip_ahead(page, gap):
    page.get_by_role("button", name="New session").click()
    page.get_by_label("Skip ahead").select_option(gap)
    page.get_by_label("Relationship").select_option("Parent and Child")
    page.get_by_label("You are").select_option("Child")
    page.get_by_role("button", name="Start session").click()
    expect(page.locator(".divider").last).to_contain_text(f"{gap} later · Parent and Child")


def test_two_sessions_across_a_server_killed_with_a_message_on_its_way(page, pet_haht, tmp_path):
    serve = ("serve -mf", pet_haht, "--memory", tmp_path / "memory.db")
    said = ["I just adopted a goat.", "Do you remember what pet I have?"]
    with server_process(*serve) as first:
        page.goto(first.url)
        sign_in(page, "ana")
        expect(page.get_by_label("Message")).to_be_focused()
        send(page, said[0])
        skip_ahead(page, "3 days")
        first.process.send_signal(signal.SIGSTOP)
        enter(page, said[1])
        page.get_by_label("Message").fill("And its na")
    expect(page.locator(".stalled")).to_contain_text("cannot be reached")
    with server_process(*serve, port=first.port) as second:
        page.reload()
        expect(page.locator(".bubble.user")).to_have_text(said)
        button(page, "Retry").click()
        expect(page.locator(".bubble.bot[id^=turn]").nth(1)).to_have_text("a goat")
        expect(page.get_by_label("Message")).to_have_value("And its na")
        assert stored(second)[::2] == said
        second.process.terminate()
        assert second.process.wait(30) == 0 and len(second.log.read_text().splitlines()) == 1


def test_a_personal_link_on_a_phone_where_markup_stays_text(phone, tmp_path):
    page = phone
    with chat_server(tmp_path / "memory.db", key=KEY) as server:
        say(server, "Bo's secret", "bo", key=KEY)
        page.goto(server.call("GET", "/api/link", user=MARKUP, key=KEY)["url"])
        expect(page.locator("#who")).to_have_text(MARKUP)
        send(page, MARKUP + "x" * 200)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360 and "token" not in page.url
        page.get_by_role("button", name="Memory").click()
        page.get_by_label("Correct turn 1 of session 1").click()
        page.get_by_label("New text of turn 1").fill(MARKUP)
        page.get_by_label("Save turn 1").click()
        expect(page.locator(".bubble.user")).to_have_text(MARKUP)
        assert page.locator("img").count() == 0 and page.title() == "Chat"
        page.locator("#who").click()
        page.get_by_label("Name").fill("bo")
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in .problem")).to_contain_text("personal link")
        assert "secret" not in page.content()


def test_the_page_gives_its_time_zone_and_marks_the_turn_that_a_reply_drew_on(browser, tmp_path):
    def script(_, prompt):
        return {"message": {"content": "Pickles, of course." if "?" in prompt else "That is great news!"}}

    with relaying(tmp_path / "memory.db", script) as server, page_in(browser, timezone_id="Asia/Tokyo") as page:
        page.goto(f"{server.url}/#user=ana")
        expect(page.locator("#who")).to_have_text("ana")
        for text in ("My goat ate my hat.", "I named her Pickles."):
            send(page, text)
        skip_ahead(page, "3 weeks")
        send(page, "What is my goat called?")
        assert server.call("GET", "/api/memory", user="ana")["time_zone"] == "Asia/Tokyo" and "Today" in sent(server)[0]
        page.reload()
        expect(page.locator(".drawn-on")).to_have_text(["I named her Pickles."])
        send(page, "My goat won a prize.")
        expect(page.locator(".source")).to_have_text(["Drew on session 1, turn 3"])
        expect(page.locator(".drawn-on")).to_have_count(0)
        button(page, "session 1, turn 3").click()
        expect(page.locator(".drawn-on")).to_have_text(["I named her Pickles."])
        button(page, "Memory").click()
        button(page, "Forget turn 3 of session 1").click()
        button(page, "Download").click()
        expect(page.locator(".source")).to_have_count(0)
