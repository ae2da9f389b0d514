"""The page, in real Chromium."""

import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from grillo_tasks.store.db import transaction
from grillo_tasks.web import pages
from tests.support.model import Response
from tests.support.web import TOKEN, held_model
from tests.support.world import LONG_DAY, SUMMARY, answer, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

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
    """Signed in by the link. The test fails if the browser complains, or asks another site for anything."""
    with browser.new_context(base_url=site) as context:
        page, complaints = context.new_page(), []
        page.set_default_timeout(15_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("request", lambda request: request.url.startswith(site) or complaints.append(request.url))
        page.goto(f"/login?token={TOKEN}")
        yield page
    assert complaints == []


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def test_the_link_signs_in_and_the_overview_pauses_and_shows_problems(page, grillo, site):
    assert (page.url, page.evaluate("document.cookie + document.referrer")) == (f"{site}/", "")
    press(page, "Resume")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    assert not grillo.json("status")["paused"]
    grillo.pass_time(hours=4)
    press(page, "Sign out")
    page.get_by_label("GRILLO_API_TOKEN").fill(TOKEN)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text(["Observer is overdue"])


def test_chats_can_be_paged_searched_and_muted(page, grillo, monkeypatch):
    monkeypatch.setattr(pages, "ROWS", 1)
    for path in ODD_CHAT, "webhook/zoe":
        grillo.line(path, minutes=1)
    page.goto("/chats")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody")).to_contain_text("unroutable")
    page.get_by_role("searchbox").fill("&#?")
    press(page, "Search")
    press(page, "Mute")
    page.get_by_role("link", name=ODD_CHAT).click()
    expect(page.locator("main")).to_contain_text("muted by the operator")
    press(page, "Unmute")
    expect(page.locator(".line")).to_contain_text("causes the verdict")
    assert grillo.verdict(ODD_CHAT) == "live_conversation"


def test_proposals_are_approved_or_rejected_and_a_duplicate_shows_its_match(page, grillo):
    grillo.set(observer_propose_only=True, outreach_max_per_run=0)
    for path in "local/yes", "local/no":
        grillo.line(path, hours=3)
    grillo.run("observe")
    page.reload()
    page.get_by_role("link", name="2 messages wait for approval").click()
    press(page.locator("article", has_text="local/no"), "Reject")
    expect(page.locator("article")).to_have_count(1)
    press(page, "Approve")
    (text,) = wait_for(grillo.said)
    assert (grillo.said("local/yes"), grillo.send("local/yes", text.upper())) == ([text], "duplicate")
    page.goto("/outbox?status=duplicate")
    expect(page.locator(".note .text")).to_have_text(text)


def test_the_card_follows_a_dry_run_and_a_real_one_whose_day_can_be_restored(page, grillo):
    grillo.diary(days=5)
    grillo.diary(days=6)
    page.reload()
    card, turns = page.locator("#compaction"), threading.Semaphore(0)
    expect(card).to_contain_text("Remaining2")
    grillo.model.script = lambda call: ("summary" not in call.keys or turns.acquire(timeout=30)) and answer(call)
    press(card, "Dry run")
    expect(card).to_contain_text("0 of 2 days")
    turns.release()
    expect(card).to_contain_text("1 of 2 days")
    turns.release(3)
    expect(card.locator(".text")).to_contain_text([SUMMARY, SUMMARY])
    assert grillo.value("SELECT count(*) FROM memories") == 0
    press(card, "Run")
    expect(card).to_contain_text("Remaining0")
    page.goto("/memories")
    expect(page.locator("article").first.locator(".text")).to_contain_text([SUMMARY, LONG_DAY])
    page.once("dialog", lambda dialog: dialog.accept())
    press(page.locator("article").first, "Restore")
    expect(page.locator("article")).to_have_count(1)
    assert grillo.column("SELECT content FROM ai_diary") == [LONG_DAY]


def test_the_card_says_when_a_pass_was_cancelled_stopped_early_or_stood_down(page, grillo):
    grillo.diary()
    card = page.locator("#compaction")
    with held_model(grillo):
        press(card, "Run")
        press(card, "Cancel")
        expect(card).to_contain_text("The pass was cancelled")
    grillo.settle()
    grillo.model.script = lambda call: Response(401)
    press(card, "Run")
    expect(card).to_contain_text("The pass stopped early")
    grillo.sql("ALTER TABLE archived_memories RENAME TO elsewhere")
    press(card, "Run")
    expect(card).to_contain_text("The pass stood down: the archive cannot be read")
    grillo.set(compact_enabled=False)
    page.reload()
    expect(card.get_by_role("button", name="Run", exact=True)).to_be_disabled()
    assert grillo.value("SELECT count(*) FROM memories") == 0


def test_the_overview_does_not_wait_for_a_slow_preview(page, grillo):
    grillo.diary()
    with transaction() as db:
        db.sql("LOCK TABLE archived_memories")
        page.reload()
        expect(page.locator("#compaction")).to_contain_text("Counting the days")
    expect(page.locator("#compaction")).to_contain_text("Remaining1")


def test_chat_text_stays_text_and_every_page_fits_a_phone(page, grillo):
    grillo.line(ODD_CHAT, MARKUP + "w" * 200, name=MARKUP, days=5)
    grillo.model.script = lambda call: f"Do you know {MARKUP}?"
    runs = [grillo.run("observe"), grillo.run("compact_now"), grillo.run("recover")]
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/chats")
    chat = page.get_by_role("link", name=ODD_CHAT).get_attribute("href")
    quoting = [chat, "/outbox", "/memories", "/memories/1", "/runs/1"]
    for url in *quoting, "/", "/chats", "/runs", "/docs", *(f"/runs/{run['run_id']}" for run in runs[1:]):
        assert page.goto(url).ok
        text, tags, width = page.evaluate(
            "[document.body.innerText, document.querySelectorAll('main :is(img, script, i)').length,"
            " document.documentElement.scrollWidth]"
        )
        assert (url, "onerror=alert(1)></div>" in text, tags, width) == (url, url in quoting, 0, 360)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
