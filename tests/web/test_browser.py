"""What only a browser can show: clicks, refreshes and layout, in real Chromium. pages/ tests what the pages say."""

import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from grillo_tasks.store.db import transaction
from tests.support.platforms.faults import TakeAndDrop
from tests.support.web import TOKEN, held_model
from tests.support.world import SUMMARY, answer, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

expect.set_options(timeout=15_000)

pytest_plugins = ["tests.support.web"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no `chromium` on PATH; on Debian: apt-get install chromium")

MARKUP = "<img src=x onerror=alert(1)></div><script>alert(2)</script>{{ 7 * 7 }}"
ODD_CHAT = "local/<i>\"'&#?%41" + "w" * 80


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser, site):
    """Signed in by the link. The test fails if the browser complains of more than a refusal, or asks another site."""
    with browser.new_context(base_url=site) as context:
        page, complaints = context.new_page(), []
        page.set_default_timeout(15_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("request", lambda request: request.url.startswith(site) or complaints.append(request.url))
        page.goto(f"/login?token={TOKEN}")
        yield page
    assert [complaint for complaint in complaints if "400 (Bad Request)" not in complaint] == []


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def press(place, name):
    button(place, name).click()


def centre(target):
    target.scroll_into_view_if_needed()
    expect(target).to_be_enabled()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def double_click(page, target, *, between):
    """The second click lands at the same spot, at the worst moment: just as `between` has appeared."""
    spot = centre(target)
    page.mouse.click(*spot)
    between.wait_for()
    page.mouse.click(*spot)
    page.wait_for_timeout(300)  # For whatever the second click may have set off.


def propose_to(grillo, *paths):
    grillo.set(observer_propose_only=True, outreach_max_per_run=0)
    for path in paths:
        grillo.line(path, hours=3)
    grillo.run("observe")


def test_the_link_signs_in_and_an_open_tab_returns_to_its_page_after_a_sign_out(page, grillo, site):
    assert (page.url, page.evaluate("document.cookie + document.referrer")) == (f"{site}/", "")
    double_click(page, button(page, "Resume"), between=button(page, "Pause"))
    assert not grillo.json("status")["paused"]
    grillo.line("local/a", hours=3)
    other = page.context.new_page()
    other.goto("/chats?q=ada")
    press(page, "Sign out")
    press(other, "Mute")
    other.get_by_label("GRILLO_API_TOKEN").fill(TOKEN)
    press(other, "Sign in")
    expect(button(other, "Mute")).to_be_visible()
    assert other.url == f"{site}/chats?q=ada"


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_on_approve_sends_one_message(browser, site, grillo, scripts):
    propose_to(grillo, "local/a", "local/b", "local/c")
    with browser.new_context(base_url=site, java_script_enabled=scripts) as context:
        page = context.new_page()
        page.goto(f"/login?token={TOKEN}&next=/outbox?status=proposed")
        page.wait_for_timeout(0 if scripts else 1100)  # With no script, the buttons rest as a page opens.
        double_click(page, button(page, "Approve").first, between=page.locator(".fate"))
        expect(page.locator("article")).to_have_count(3)
    grillo.settle()
    assert grillo.statuses("outbox") == ["proposed", "proposed", "sent"]


def test_a_double_click_on_mute_mutes_and_the_list_keeps_its_place(page, grillo):
    for number in range(30):
        grillo.line(f"local/{number}", hours=3 + number)
    page.goto("/chats?verdict=eligible")
    row = page.locator("tr", has_text="local/25")
    spot = centre(button(row, "Mute"))
    double_click(page, button(row, "Mute"), between=button(row, "Unmute"))
    assert (grillo.column("SELECT chat FROM grillo.chats WHERE muted"), page.evaluate("scrollY > 0")) == (
        ["local/25"],
        True,
    )
    assert centre(button(row, "Unmute")) == pytest.approx(spot, abs=2)
    expect(button(row, "Unmute")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(row, "Mute")).to_be_visible()


def test_a_click_on_cancel_writes_nothing_when_it_is_double_or_comes_as_the_dry_run_ends(page, grillo):
    grillo.diary()
    card = page.locator("#compaction")
    with held_model(grillo):
        press(card, "Dry run")
        double_click(page, button(card, "Cancel"), between=card.get_by_text("was cancelled"))
    grillo.settle()
    with held_model(grillo):
        press(card, "Dry run")
        spot = centre(button(card, "Cancel"))
    expect(button(card, "Run")).to_be_enabled()
    page.mouse.click(*spot)
    page.wait_for_timeout(300)
    assert grillo.column("SELECT dry_run FROM grillo.runs") == [True, True]


def test_cancel_keeps_the_press_the_focus_and_the_scroll_across_a_refresh(page, grillo):
    grillo.diary(days=5)
    grillo.diary(days=6)
    page.set_viewport_size({"width": 400, "height": 400})
    card, turns = page.locator("#compaction"), threading.Semaphore(0)
    grillo.model.script = lambda call: ("summary" not in call.keys or turns.acquire(timeout=30)) and answer(call)
    press(card, "Dry run")
    spot = centre(cancel := button(card, "Cancel"))
    cancel.focus()
    turns.release()
    expect(card.locator(".text")).to_contain_text([SUMMARY])
    expect(cancel).to_be_focused()
    assert centre(cancel) == spot
    page.mouse.move(*spot)
    page.mouse.down()
    with page.expect_request_finished():
        pass
    page.wait_for_timeout(200)
    page.mouse.up()
    expect(card).to_contain_text("cancelled after 1 of 2 days")
    turns.release()


def test_an_open_overview_shows_one_state_as_a_pass_starts_and_ends(page, grillo):
    grillo.diary()
    card, tile = page.locator("#compaction"), page.locator("#beat-compaction")
    with held_model(grillo):
        page.reload()
        page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
        grillo.start("compact_now")
        wait_for(lambda: grillo.model.calls)
        press(card, "Run")
        expect(page.get_by_role("status")).to_contain_text("already running")
        expect(page.locator("#backlog")).to_contain_text("Days1")
    grillo.settle()
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    expect(card).to_contain_text("Memories1")
    assert ("finished" in tile.inner_text(), "Days0" in page.locator("#backlog").text_content()) == (True, True)
    expect(page.get_by_role("status")).to_be_empty()
    assert "notice" not in page.url


def test_a_refresh_keeps_what_is_being_typed_and_a_refusal_keeps_it_too(page, grillo):
    grillo.line("local/a", hours=3)
    page.goto("/chat?path=local/a")
    form = page.locator("#new-note")
    form.get_by_text("Add a note").click()
    form.get_by_label("Text").fill(MARKUP)
    grillo.line("local/a", "A new line.")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#lines")).to_contain_text("A new line.")
    expect(form.get_by_label("Text")).to_be_focused()
    press(form, "Add")
    expect(page.locator("#note-1 .text")).to_have_text(MARKUP)
    expect(form.get_by_label("Text")).to_be_hidden()
    page.get_by_text("Settings of this chat").click()
    page.get_by_label("Their time zone").fill("Rome")
    press(page.locator("#settings"), "Save")
    expect(page.get_by_role("status")).to_contain_text("is not a time zone")
    expect(page.get_by_label("Their time zone")).to_have_value("Rome")


def test_a_page_says_when_grillo_does_not_answer(page):
    page.evaluate("window.realFetch = fetch; window.fetch = () => Promise.reject(); null")
    press(page, "Resume")
    expect(page.get_by_role("status")).to_contain_text("Grillo did not answer")
    expect(page.locator("#offline")).to_be_visible()
    page.evaluate("window.fetch = realFetch; document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#offline")).to_be_hidden()


def test_restoring_and_sending_a_doubtful_message_again_ask_first(page, grillo):
    grillo.diary()
    grillo.run("compact_now")
    grillo.telegram.script = lambda message: TakeAndDrop()
    grillo.send("telegram_bot/5", "Your parcel arrives today.")
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
    for url, name in ("/memories", "Restore"), ("/outbox", "Send again"):
        page.goto(url)
        press(page, name)
    assert ("(Shared diary)" in questions[0], "twice" in questions[1]) == (True, True)
    assert (grillo.value("SELECT count(*) FROM memories"), grillo.statuses("outbox")) == (1, ["uncertain"])


def test_each_line_of_mixed_arabic_and_english_reads_in_its_own_order(page, grillo):
    grillo.line("local/a", "مرحبا بك\nSee you soon!", minutes=1)
    grillo.diary("ليلى: Hello there!\nAda: شكرا جزيلا؟ exam غدا")
    grillo.run("compact_now")
    lefts = """(text, words) => words.map((word) => {
        const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), range = new Range();
        while (!walker.nextNode().data.includes(word));
        range.setStart(walker.currentNode, walker.currentNode.data.indexOf(word));
        range.setEnd(walker.currentNode, range.startOffset + word.length);
        return range.getBoundingClientRect().left;
    })"""
    for url, left_to_right in [
        ("/chat?path=local/a", [["بك", "مرحبا"], ["See", "soon", "!"]]),
        ("/memories/1", [["ليلى", "Hello", "!"], ["غدا", "exam", "شكرا", "Ada"]]),
    ]:
        page.goto(url)
        for words in left_to_right:
            places = page.locator(".text").last.evaluate(lefts, words)
            assert places == sorted(places), words


def test_the_overview_does_not_wait_for_a_slow_preview(page, grillo):
    grillo.diary()
    with transaction() as db:
        db.sql("LOCK TABLE archived_memories")
        page.reload()
        expect(page.locator("#compaction")).to_contain_text("Counting the days")
    expect(page.locator("#compaction")).to_contain_text("Days to compact1")


def test_chat_text_stays_text_and_every_page_fits_a_phone(page, grillo):
    grillo.line(ODD_CHAT, MARKUP + "w" * 200, name=MARKUP, days=5)
    grillo.model.script = lambda call: answer(call) if call.schema else f"Do you know {MARKUP}?"
    for task in "observe", "compact_now", "recover":
        grillo.run(task)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/chats")
    press(page, "Mute")
    expect(button(page, "Unmute")).to_be_visible()
    chat = page.get_by_role("link", name=ODD_CHAT).get_attribute("href")
    quoting = ["/", "/chats", chat, "/outbox", "/memories", "/memories/1", "/runs/1", "/runs/2"]
    for url in *quoting, "/runs", "/docs", "/runs/3":
        assert page.goto(url).ok
        text, tags, width = page.evaluate(
            "[document.body.innerText, document.querySelectorAll('main :is(img, script, i)').length,"
            " document.documentElement.scrollWidth]"
        )
        assert (url, "onerror=alert(1)></div>" in text, tags, width) == (url, url in quoting, 0, 360)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
