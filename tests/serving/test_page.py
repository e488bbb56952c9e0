import shutil

import pytest
from playwright.sync_api import expect
from support.servers import chromium

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
expect.set_options(timeout=60_000)

DROP = """([name, content]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([content], name));
    return transfer;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails a test whose page throws, opens a dialog, or tries to reach another host."""
    faults = []
    page = browser.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.route(
        lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert faults == []


def drop(page, zone, name, content):
    page.dispatch_event(zone, "drop", {"dataTransfer": page.evaluate_handle(DROP, [name, content])})


def test_typing_shows_scores_decision_and_words(page, url):
    text = "🌹🌹 <img src=x onerror=alert(1)> you idiot, bye"
    page.goto(url)
    page.fill("#comment", text)
    expect(page.locator("#decision")).to_have_text("Flagged: toxic")
    expect(page.locator("mark")).to_have_text("idiot")
    expect(page.locator("#words")).to_have_text(text)
    expect(page.locator("tr.decided")).to_contain_text("0.982")
    page.fill("#comment", "好看")
    expect(page.locator("#decision")).to_have_text("Not flagged")
    page.select_option("#model", "danmaku")
    expect(page.locator("#decision")).to_have_text("positive")


def test_dropped_files_come_back_scored_and_charted(page, url, danmaku_xml):
    page.goto(url)
    with page.expect_download() as download:
        drop(page, "#table", "评论.csv", "text\nyou idiot\n")
    assert download.value.suggested_filename == "评论-scored.csv"
    assert "score_toxic" in download.value.path().read_text(encoding="utf-8")
    page.fill("#text-column", "absent")
    drop(page, "#table", "a.csv", "text\nhi\n")
    expect(page.locator("#table .failed")).to_contain_text("absent")
    drop(page, "#danmaku", "1.xml", danmaku_xml)
    timeline = page.frame_locator("#timeline")
    expect(timeline.locator("svg, canvas").first).to_be_visible()
    expect(timeline.locator("body")).to_contain_text("好看")


def test_the_page_asks_for_the_key(page, keyed_url):
    page.goto(keyed_url)
    page.fill("#key", "s3cret+/=")
    page.press("#key", "Enter")
    page.fill("#comment", "idiot")
    expect(page.locator("#decision")).to_have_text("Flagged: toxic")
    expect(page.locator("#key-form")).to_be_hidden()


def test_the_api_docs_work_offline(page, url):
    page.goto(f"{url}/docs")
    page.get_by_text("/v1/models/{name}/predict").click()
    expect(page.locator(".opblock-body")).to_contain_text("Thanks for the fix.")
