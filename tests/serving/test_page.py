import shutil
import threading
from types import SimpleNamespace

import anyio
import httpx
import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from support.bundles import keyword_bundle
from support.servers import chromium, running

from tonegate.serving.app import create_app
from tonegate.serving.options import ServerOptions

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


@pytest.fixture
def proxy(url):
    """A proxy in front of the server. It may answer in its place, or hold some requests back."""
    state = SimpleNamespace(reply=None, hold=b"nothing", release=threading.Event())

    async def forward(request):
        body = await request.body()
        if state.hold in body:
            await anyio.to_thread.run_sync(state.release.wait)
        if state.reply:
            return state.reply
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=120) as client:
            target = f"{request.url.path}?{request.url.query}"
            reply = await client.request(
                request.method, target, content=body, headers=request.headers.raw
            )
        return Response(reply.content, reply.status_code, reply.headers)

    routes = [Route("/{path:path}", forward, methods=["GET", "POST"])]
    with running(Starlette(routes=routes)) as state.url:
        yield state
        state.release.set()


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
    drop(page, "#table", "a.csv", "text\nhi\n")
    for wrong, message in (("密钥", "only English letters"), ("wrong", "That key is not valid.")):
        page.fill("#key", wrong)
        page.press("#key", "Enter")
        expect(page.locator("#error")).to_contain_text(message)
    page.fill("#key", "s3cret+/=")
    page.press("#key", "Enter")
    page.fill("#comment", "idiot")
    expect(page.locator("#decision")).to_have_text("Flagged: toxic")
    expect(page.locator("#key-form")).to_be_hidden()
    expect(page.locator(".failed")).to_have_count(0)


def test_the_api_docs_work_offline(page, url):
    page.goto(f"{url}/docs")
    page.get_by_text("/v1/models/{name}/predict").click()
    expect(page.locator(".opblock-body")).to_contain_text("Thanks for the fix.")


def test_doubt_is_a_choice_and_the_result_a_report(page, url):
    page.goto(url)
    table = "Post,Comment\nwhat a day,<b>you</b> idiot\nso it goes,\nwell then,Ты и все это знают\n"
    drop(page, "#table", "a.csv", table)
    expect(page.locator(".choices button")).to_have_text(["Comment", "Post"])
    assert "--" not in page.inner_text("#table")
    with page.expect_download() as download:
        page.get_by_role("button", name="Comment").click()
    assert "idiot,0.982014" in download.value.path().read_text(encoding="utf-8")
    expect(page.locator("#report-counts")).to_have_text("3 rows read, 2 scored, 1 flagged")
    expect(page.locator("#report-source")).to_contain_text("Column “Comment” in a.csv")
    expect(page.locator("#report-language")).to_contain_text("Russian")
    expect(page.locator("#worst li")).to_contain_text(["<b>you</b> idiot"])
    expect(page.locator("#worst mark")).to_have_text("idiot")
    expect(page.locator(".failed")).to_have_count(0)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (HTMLResponse("<h1>502 Bad Gateway</h1>", 502), "did not answer"),
        (PlainTextResponse("Internal Server Error", 500), "error 500"),
        (HTMLResponse("<h1>Sign in</h1>"), "other than Tonegate"),
    ],
    ids=["502", "500", "sign-in"],
)
def test_a_proxys_failure_is_worded_and_goes_when_it_is_over(page, proxy, reply, message):
    page.goto(proxy.url)
    expect(page.locator("#version")).not_to_be_empty()
    proxy.reply = reply
    page.fill("#comment", "idiot")
    drop(page, "#table", "a.csv", "text\nhi\n")
    expect(page.locator(".failed")).to_contain_text([message, message])
    proxy.reply = None
    page.fill("#comment", "you idiot")
    expect(page.locator("#decision")).to_have_text("Flagged: toxic")
    expect(page.locator(".failed")).to_have_count(0)


def test_a_server_that_stops(page, toxicity_bundle, tmp_path):
    with running(create_app([str(toxicity_bundle)], ServerOptions(feedback=tmp_path / "a"))) as url:
        page.goto(url)
        page.fill("#comment", "fine")
        expect(page.locator("#decision")).to_have_text("Not flagged")
    page.fill("#comment", "idiot")
    expect(page.locator("#error")).to_have_text("The server did not answer. Is it still running?")
    expect(page.locator("#result")).to_be_hidden()


def test_a_stalled_answer_is_waited_for_in_plain_sight(page, proxy):
    page.goto(proxy.url)
    page.fill("#comment", "fine")
    expect(page.locator("#decision")).to_have_text("Not flagged")
    proxy.hold = b"idiot"
    page.fill("#comment", "idiot")
    expect(page.locator("#decision")).to_have_text("Waiting for the server…")
    proxy.release.set()
    expect(page.locator("#decision")).to_have_text("Flagged: toxic")


def test_a_slow_upload_gives_way_to_a_later_one(page, proxy):
    page.goto(proxy.url)
    proxy.hold = b"slow.csv"
    with page.expect_request("**/file?*"):
        drop(page, "#table", "slow.csv", "text\nidiot\n")
    with page.expect_event("requestfailed"):
        drop(page, "#table", "later.csv", "text\nfine\nfine\n")
    expect(page.locator("#table [role=status]")).to_have_text("Save later-scored.csv")
    expect(page.locator("#report-counts")).to_have_text("2 rows read, 2 scored, 0 flagged")


def test_a_long_comment_scrolls_to_its_words_and_punctuation_is_not_marked(page, url):
    page.goto(url)
    page.fill("#comment", "so it goes\n" * 60 + "**[==idiot==]**")
    expect(page.locator("mark")).to_have_text("idiot")
    expect(page.locator("mark")).to_be_in_viewport()


def test_eight_labels_and_a_policy_fit_a_phone(page, serve, tmp_path):
    others = ["severe_toxic", "obscene", "threat", "insult", "identity_hate"]
    others += ["sexual_explicit", "self_harm"]
    bundle = keyword_bundle(tmp_path / "b", {"toxic": ["idiot"]} | {name: ["x"] for name in others})
    policy = tmp_path / "policy.yaml"
    policy.write_text("thresholds: {self_harm: {block: never}}\nblock_terms: [дурак]", "utf-8")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(str(serve(bundle, policies=[str(policy)]).base_url))
    page.fill("#comment", "Ты полный дурак, и все это знают")
    expect(page.locator("#reason")).to_contain_text("block_terms: дурак")
    expect(page.locator("#language")).to_contain_text("Russian")
    expect(page.locator("#scores tr").last).to_contain_text("never")
    assert min(bar.bounding_box()["width"] for bar in page.locator(".bar").all()) >= 48
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_timelines_doubts_are_settled_on_the_page(page, url):
    page.goto(url)
    drop(page, "#danmaku", "a.csv", "at,弹幕,评论\n4200,好看,难看\n61500,好,难\n")
    page.get_by_role("button", name="弹幕").click()
    expect(page.locator("#danmaku .failed")).to_contain_text("Name it with “Time column”")
    page.get_by_label("Time column").fill("at")
    page.get_by_label("Time unit").select_option("ms")
    page.get_by_role("button", name="Chart it again").click()
    expect(page.frame_locator("#timeline").locator("body")).to_contain_text("in milliseconds")
