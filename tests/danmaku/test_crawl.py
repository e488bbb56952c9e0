import gzip
import hashlib
import json

import numpy as np
import pytest
from support import danmaku as formats
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.danmaku.crawlers import crawl, fetch, store
from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.videos import read_videos
from tonegate.runtime.errors import TonegateError

BV = "BV1aa411c7aA"
API = "api.bilibili.com"
VIEW = f"{API}/x/web-interface/wbi/view?bvid={BV}"
TVID = "6265416625426700"
SHARED = "NjI2NTQxNjYyNTQyNjcwMA"
BULLET = f"cmts.iqiyi.com/bullet/67/00/{TVID}"
IQIYI = f"https://www.iqiyi.com/v_abc.html?tvid={TVID}"
BARRAGE = "dm.video.qq.com/barrage"
TENCENT = "https://v.qq.com/x/page/x0000000001.html"


def segment(number, cid=11):
    return f"{API}/x/v2/dm/web/seg.so?type=1&oid={cid}&segment_index={number}"


def view(*cids, **extra):
    pages = [{"cid": cid, "part": "上", "duration": 1000} for cid in cids]
    return {"code": 0, "data": {"title": "标题", "pages": pages, **extra}}


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    first = (1, 5, "好看", "feedbeef")
    xml = formats.raw_deflate(formats.bilibili_xml([first, (3, 9, "前排", "feedbeef")]))
    episode = {"id": 123, "cid": 11, "title": "1", "duration": 1_000_000}
    season = {"code": 0, "result": {"title": "番", "episodes": [episode]}}
    starts = ("60000", "0", "30000")
    with formats.replaying(monkeypatch, tmp_path / "home" / "sender.key") as server:
        server.routes |= {
            VIEW: view(11),
            f"{API}/x/web-interface/wbi/view?aid=170": view(11),
            f"{API}/x/web-interface/wbi/view?aid=171": view(99, forward=170),
            f"{API}/x/web-interface/wbi/view?aid=172": view(99, redirect_url="/bangumi/play/ep123"),
            f"{API}/pgc/view/web/season?ep_id=123": season,
            f"{API}/pgc/view/web/season?season_id=456": season,
            f"{API}/pgc/review/user?media_id=7": {
                "code": 0,
                "result": {"media": {"season_id": 456}},
            },
            "b23.tv/abc": (302, {"Location": f"https://m.bilibili.com/video/{BV}?p=1"}, b""),
            "bili2233.cn/abc": (302, {"Location": f"https://www.bilibili.com/video/{BV}"}, b""),
            segment(1): formats.bilibili_pb([first]),
            segment(2): 304,
            segment(3): formats.bilibili_pb([(2, 800, "难看", "cafe1234")]),
            "comment.bilibili.com/11.xml": (200, {"Content-Encoding": "deflate"}, xml),
            f"pcw-api.iqiyi.com/video/video/baseinfo/{TVID}": {"data": {"durationSec": 400}},
            f"{BULLET}_60_2_3795ee87.br": formats.iqiyi_br([(1, 70, "好", "feedbeef")]),
            f"{BULLET}_300_2.z": formats.iqiyi_z([(2, 350, "棒", "feedbeef")]),
            f"{BARRAGE}/base/x0000000001": {
                "segment_span": "30000",
                "segment_index": {start: {"segment_name": f"t/v1/{start}"} for start in starts},
            },
            f"{BARRAGE}/segment/x0000000001/t/v1/0": {"barrage_list": [{"ad": 1}]},
            f"{BARRAGE}/segment/x0000000001/t/v1/30000": {"barrage_list": []},
            f"{BARRAGE}/segment/x0000000001/t/v1/60000": (
                200,
                {"Content-Encoding": "gzip"},
                gzip.compress(formats.tencent_json([(1, 61, "哈", "feedbeef")])),
            ),
        }
        yield server


@pytest.fixture
def stored(tmp_path):
    return lambda: {path: path.read_bytes() for path in sorted(tmp_path.glob("data/crawls/*/*/*"))}


def texts(files):
    return [comment.text for video in read_videos(files) for comment in video.distinct_comments()]


@pytest.mark.parametrize(
    "link",
    [
        BV,
        "av170",
        "av171",
        "av172",
        "ep123",
        f"www.bilibili.com/video/{BV}/?spm_id_from=333#reply",
        f"https://www.bilibili.com/festival/2024?bvid={BV}",
        "【标题-哔哩哔哩】 https://b23.tv/abc，快来看",
        "bili2233.cn/abc",
        "https://player.bilibili.com/player.html?aid=170&page=1",
        "https://www.bilibili.com/bangumi/play/ss456",
        "https://www.bilibili.com/bangumi/media/md7/",
    ],
)
def test_bilibili_links_give_both_formats_past_an_empty_segment(server, stored, link):
    crawl([link])
    assert texts(stored()) == ["好看", "前排", "难看"]


def test_a_link_without_a_part_gives_every_part(server):
    server.routes |= {VIEW: view(11, 12), **{segment(n, 12): b"" for n in (1, 2, 3)}}
    assert [done.folder.name for done in crawl([BV])] == ["11", "12"]
    assert [done.title for done in crawl([f"{BV}?p=2"])] == ["标题 P2 上"]
    with pytest.raises(TonegateError, match="no part 3"):
        crawl([f"{BV}?p=3"])


@pytest.mark.parametrize(
    "link",
    [
        IQIYI,
        f"https://m.iqiyi.com/v_{np.base_repr(int(TVID) ^ 0x75706971676C, 36).lower()}.html",
        f"https://www.iqiyi.com/playShare.html?shareId=MTIz&positiveId={SHARED}%3D%3D",
        f"《剧》第1集 http://iqiyi.cn/playShare.html?shareId={SHARED}",
    ],
)
def test_iqiyi_links_need_no_lookup_and_the_older_format_fills_in(server, stored, link):
    crawl([link])
    assert server.requests[0].endswith(f"baseinfo/{TVID}")
    assert texts(stored()) == ["好", "棒"]
    assert f"{BULLET}_300_1.z" not in server.requests


def test_iqiyi_reads_the_id_from_the_link_and_reports_finding_nothing(server):
    server.routes["pcw-api.iqiyi.com/video/video/baseinfo/1169712400"] = {
        "data": {"durationSec": 9}
    }
    with pytest.raises(TonegateError, match="every segment was absent"):
        crawl(["https://www.iqiyi.com/v_19rr1lm35o.html"])


@pytest.mark.parametrize(
    "link",
    [
        TENCENT,
        "v.qq.com/x/cover/c1/x0000000001.html",
        "https://m.v.qq.com/x/m/play?vid=x0000000001",
    ],
)
def test_tencent_links(server, stored, link):
    crawl([link])
    assert texts(stored()) == ["哈"]


def test_no_identity_is_stored_and_hashes_need_the_key(server, stored, tmp_path):
    crawl([BV, IQIYI, TENCENT])
    everything = b"".join(stored().values()).decode()
    key = (tmp_path / "home" / "sender.key").read_text()
    unkeyed = hashlib.sha256(b"feedbeef").hexdigest()[:16]
    for secret in ("feedbeef", "cafe1234", "987654321", "nickname", "device", key, unkeyed):
        assert secret not in everything
    same, same_again, other = (c.sender for c in read_videos(stored())[0].distinct_comments())
    assert same == same_again != other
    (tmp_path / "home" / "sender.key").unlink()
    (again,) = crawl([BV], tmp_path / "elsewhere")
    assert same not in next(again.folder.iterdir()).read_text(encoding="utf-8")


def test_a_second_crawl_adds_only_what_is_new(server, stored):
    crawl([BV])
    before = stored()
    assert crawl([BV])[0].new == 0
    assert stored() == before
    server.routes[segment(2)] = formats.bilibili_pb([(4, 400, "新的", "a")])
    assert [(done.new, done.total) for done in crawl([BV])] == [(1, 4)]
    assert before.items() < stored().items()
    assert texts(stored().keys() - before.keys()) == ["新的"]


@pytest.mark.parametrize(
    "refusal",
    [
        412,
        403,
        429,
        (200, {"bili-status-code": "-352"}, b""),
        {"code": -412},
        {"code": -401},
        (200, {"bili-status-code": "-401"}, b""),
        b"<!DOCTYPE html><p>Are you human?",
        (503, {"Retry-After": "3600"}, b""),
    ],
)
def test_a_refusal_stops_that_platform_and_the_next_crawl_resumes(server, stored, refusal):
    server.routes[segment(2)] = [refusal, 304]
    with pytest.raises(TonegateError, match=r"refused.*av170: skipped"):
        crawl([BV, "av170", TENCENT])
    assert [route for route in server.requests if "bili" in route] == [VIEW, segment(1), segment(2)]
    assert texts(stored()) == ["好看", "哈"]
    assert read_videos(stored())[0].missing_segments() == [(360, 720), (720, 1080)]
    assert crawl([BV])[0].total == 3
    assert server.requests.count(segment(1)) == 1
    assert read_videos(stored())[0].missing_segments() == []


@pytest.mark.parametrize("refusal", [412, {"code": -401}])
def test_a_refused_description_is_not_asked_for_in_another_way(server, refusal):
    server.routes[VIEW] = refusal
    with pytest.raises(TonegateError, match="refused"):
        crawl([BV, "av170"])
    assert server.requests == [VIEW]


def test_an_old_broken_crawl_starts_afresh(server, monkeypatch):
    server.routes[segment(2)] = [412, 304]
    with pytest.raises(TonegateError):
        crawl([BV])
    monkeypatch.setattr(store, "_RESUME_WITHIN_S", 0)
    crawl([BV])
    assert server.requests.count(segment(1)) == 2


def test_a_crawl_killed_in_mid_line_resumes(server, stored):
    crawl([BV])
    ((path, data),) = stored().items()
    path.write_bytes(data[: data.index("难看".encode()) + 1])
    assert [(done.new, done.total) for done in crawl([BV])] == [(2, 3)]


@pytest.mark.parametrize("fault", [503, formats.HANG_UP, (200, {"Content-Length": "99"}, b"\n")])
def test_passing_faults_are_retried_after_growing_pauses(server, monkeypatch, fault):
    pauses = []
    monkeypatch.setattr(fetch, "PAUSE_S", 100)
    monkeypatch.setattr(fetch, "_MAX_WAIT_S", 1000)
    monkeypatch.setattr(fetch, "BACK_OFF_S", (200, 400))
    monkeypatch.setattr(fetch.time, "sleep", pauses.append)
    server.routes[segment(1)] = [fault, fault, server.routes[segment(1)]]
    assert crawl([BV])[0].total == 3
    assert [round(pause / 100) for pause in pauses] == [0, 1, 2, 4, 1, 1, 1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (500, "HTTP 500"),
        (b"\x0a\x7fcut", "damaged"),
        (b"\0" * 20_000, "limit"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"\0" * 20_000)), "limit"),
        ((302, {"Location": "https://" + segment(2)}, b""), "keeps redirecting"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_costs_one_segment(server, stored, monkeypatch, fault, cause):
    monkeypatch.setattr(wire, "MAX_BYTES", 10_000)
    server.routes[segment(2)] = fault
    with pytest.raises(TonegateError, match=f"1 of 4 segments are missing.*{cause}"):
        crawl([BV])
    assert len(texts(stored())) == 3


@pytest.mark.parametrize("route", ["b23.tv/abc", segment(1)])
@pytest.mark.parametrize("host", ["elsewhere.invalid", "bilibili.com.invalid", "b23.tv@a.invalid"])
def test_redirects_stay_on_the_platform(server, route, host):
    server.routes[route] = (302, {"Location": f"https://{host}/video/{BV}"}, b"")
    with pytest.raises(TonegateError, match="redirects away"):
        crawl(["https://b23.tv/abc"])
    assert server.requests[-1] == route


@pytest.mark.parametrize(
    ("link", "routes", "cause"),
    [
        (BV, {VIEW: {"code": -404}}, "deleted"),
        (BV, {VIEW: {"code": -403}}, "login"),
        (BV, {VIEW: {"code": 0, "data": {"pages": 3}}}, "unknown form"),
        (BV, {segment(1): b"\x10\x01"}, "closed"),
        ("https://www.bilibili.com/cheese/play/ep1", {}, "link of a video"),
        ("https://www.iqiyi.com/a_abc.html", {}, "one episode"),
        ("https://www.iqiyi.com/playShare.html?shareId=坏", {}, "one episode"),
        ("https://www.iqiyi.com/v_abc.html?tvid=5", {}, "deleted"),
        ("https://v.qq.com/x/cover/c1.html", {}, "one episode"),
        ("https://v.qq.com/x/page/other.html", {}, "no danmaku"),
        (f"https://video.invalid/{BV}", {}, "not a link to a video"),
    ],
)
def test_faults_are_named(server, stored, link, routes, cause):
    server.routes |= routes
    with pytest.raises(TonegateError, match=cause):
        crawl([link])
    assert not stored()


def test_commands_crawl_then_chart_links_and_folders(server, danmaku_bundle):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert "3 new comments" in run("crawl", BV)
    options = ("--model", str(danmaku_bundle), "--json")
    from_links = json.loads(run("timeline", BV, IQIYI, TENCENT, *options))
    assert [video["comments"] for video in from_links["videos"]] == [3, 2, 1]
    assert json.loads(run("timeline", "data/crawls", *options)) == from_links
