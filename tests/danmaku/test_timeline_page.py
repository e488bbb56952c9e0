import html
import shutil

import pytest
from playwright.sync_api import expect
from support.danmaku import PRAISE, crowd
from support.servers import chromium

from tonegate.danmaku.timeline import Options, timeline_html

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
expect.set_options(timeout=60_000)

MARKUP = "</script><!--<img src=x onerror=alert(1)>"
ROWS = [
    *PRAISE,
    *crowd(0, 200, 0.2, (0, 0, 1)),
    (151, MARKUP, "a"),
    (152, "小明演得好", "b"),
    (20, "小明太爛了", "c"),
    (21, "心疼小明", "d"),
    (199.5, "完", "e"),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser, classifier, save_rows):
    """Fails a test whose page throws, opens a dialog or asks for anything."""
    faults = []
    files = [
        save_rows(ROWS),
        save_rows(PRAISE, "b 一个很长的名字" * 4 + ".xml"),
        save_rows([], "c.xml"),
    ]

    def opened(lang=None, framed=False, **context):
        page = browser.new_page(**context)
        page.set_default_timeout(60_000)
        for event in ("pageerror", "dialog", "request", "console"):
            page.on(event, lambda fault: faults.append(fault))
        source = timeline_html(classifier, files, options=Options(lang=lang))
        assert "fan1" not in source
        frame = (
            f'<iframe sandbox="allow-scripts" width=1000 height=700 srcdoc="{html.escape(source)}">'
        )
        page.set_content(frame if framed else source)
        return page.frame_locator("iframe") if framed else page

    yield opened
    for context in browser.contexts:
        context.close()
    assert faults == []


def at(chart, seconds):
    return {"x": chart.bounding_box()["width"] * seconds / 200, "y": 60}


def test_a_click_anywhere_lists_that_moments_comments_as_text(open_page):
    video = open_page().locator(".video").first
    chart = video.locator(".u-over").first
    chart.click(position=at(chart, 152))
    expect(video.locator(".moment b")).to_have_text("2:30–2:35")
    expect(video.locator(".moment bdi")).to_have_text(["路过", MARKUP, "小明演得好"])
    video.get_by_label("Later").click()
    expect(video.locator(".moment b")).to_have_text("2:35–2:40")
    video.get_by_label("Zoom in").click()
    expect(video.locator(".volume-title")).to_contain_text("each 2 s")


def test_a_search_redraws_the_chart_and_gives_its_reactions(open_page):
    page = open_page()
    video = page.locator(".video").first
    chart = video.locator("canvas").first
    before = chart.screenshot()
    page.fill("#search", "小明")
    found = "“小明”: 3 found, 33% liked, 33% disliked, 33% moved or sad"
    expect(video.locator(".found")).to_have_text(found)
    expect(page.locator("tr .found")).to_contain_text([found, "0 found", "0 found"])
    expect(video.locator(".moment bdi")).to_have_text(["小明太爛了", "心疼小明"])
    assert chart.screenshot() != before
    page.fill("#search", "烂 完")
    expect(video.locator(".found")).to_contain_text("2 found")


@pytest.mark.parametrize(
    ("lang", "locale", "title"),
    [
        (None, "zh-CN", "弹幕情感时间线"),
        ("zh", "en-US", "弹幕情感时间线"),
        ("en", "zh-CN", "Audience timeline"),
    ],
)
def test_the_language_follows_the_option_then_the_browser_then_the_button(
    open_page, lang, locale, title
):
    page = open_page(lang, locale=locale)
    expect(page.locator("h1")).to_have_text(title)
    page.click("#language")
    expect(page.locator("h1")).not_to_have_text(title)
    expect(page.locator(".moment p").first).to_contain_text("喜欢" if lang == "en" else "liked")


def test_a_phone_shows_everything_and_takes_a_tap(open_page):
    page = open_page(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    chart = page.locator(".u-over").first
    chart.tap(position=at(chart, 22))
    expect(page.locator(".moment").first).to_contain_text("心疼小明")
    right_edges = "nodes => nodes.map(node => node.getBoundingClientRect().right)"
    assert max(page.locator("main *").evaluate_all(right_edges)) <= 390


def test_in_a_frame_a_highlight_shows_its_comments(open_page):
    frame = open_page(framed=True)
    video = frame.locator(".video").first
    video.locator(".liked article").first.click()
    expect(video.locator(".moment b")).to_have_text("0:58–1:03")
    expect(video.locator(".moment li").first).to_have_text("好看×10")
    frame.locator("tr button").last.click()
    expect(frame.get_by_text("no comments to chart")).to_be_in_viewport()
