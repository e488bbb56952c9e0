import gzip
import json
import random
import zlib

import brotli
import pytest
from support.danmaku import (
    WRITERS,
    bilibili_pb,
    bilibili_xml,
    iqiyi_xml,
    raw_deflate,
    tencent_json,
)

from tonegate.danmaku.formats import is_danmaku_file, read_danmaku, wire
from tonegate.danmaku.formats.saved import parse, read_recording
from tonegate.danmaku.formats.videos import read_videos
from tonegate.runtime.errors import TonegateError

ROWS = [(2**60 + 1, 12, "好看🔥 <&>", "a1"), (7, 0, "007", "b2"), (8, 3, "NA", "c3")]
TEXTS = ["007", "NA", "好看🔥 <&>"]
XML = bilibili_xml(ROWS).decode()
CRAWL = (
    b'{"format":"tonegate-crawl","version":1,"platform":"bilibili","video":"1","title":"",'
    b'"duration_s":400,"segment_s":360,"started":1}\n{"segment":0,"comments":[["1",2.5,"a",""]]}\n'
)


@pytest.fixture
def save(tmp_path):
    def write(name, data):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table_without_senders(save, name):
    path = save(name, WRITERS[name](ROWS + ROWS[:1]))
    assert is_danmaku_file(path)
    assert read_danmaku(path).to_dict("list") == {
        "id": ["7", "8", str(2**60 + 1)],
        "time_s": [0, 3, 12],
        "text": TEXTS,
    }


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("bom.xml", XML.encode("utf-8-sig")),
        ("notepad.xml", XML.encode("utf-16")),
        ("declared.xml", XML.replace("UTF-8", "GBK").encode("gb18030")),
        ("misdeclared.xml", XML.encode("gb18030")),
        ("curl.xml", raw_deflate(XML.encode())),
        ("packed.XML.gz", gzip.compress(XML.encode())),
        ("list.so", XML),
        ("renamed.txt", XML),
        ("pretty.xml", XML.replace("<d ", "\r\n <d user='x'\n ").replace('"', "'")),
        ("remark.xml", XML.replace("<state>", '<!-- <d p="1,1">no</d> --><state>')),
        ("cdata.xml", XML.replace("&lt;&amp;&gt;", "<![CDATA[<&>]]>")),
        ("unpacked.xml", iqiyi_xml(ROWS)),
        ("from-browser.br", brotli.decompress(WRITERS["1_60_1_0123abcd.br"](ROWS))),
        ("xml-inside.br", brotli.compress(iqiyi_xml(ROWS))),
        ("30000", tencent_json(ROWS).decode().encode("utf-16")),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_files_as_people_save_them(save, name, data):
    path = save(name, data)
    assert is_danmaku_file(path)
    assert read_danmaku(path)["text"].tolist() == TEXTS


def test_malformed_xml_loses_no_row(save):
    bodies = ["甜&虐", "<前排>", "好\x08看", "a&#0;b&#128293;", "<!--", "<d>", "x&copy y", "-->"]
    rows = [f'<d p="{n},1,25,0,0,0,a,{n + 1}">{body}</d>' for n, body in enumerate(bodies)]
    xml = "<i>" + "<unknown a=1>".join(rows) + '<d p="20,1">没关<d p="x">没时间</d><d p="30,1">断'
    texts = read_danmaku(save("a.xml", xml.encode() + "了".encode()[:2]))["text"].tolist()
    expected = ["甜&虐", "<前排>", "好看", "ab🔥", *bodies[4:], "没关", "没时间", "断\ufffd"]
    assert sorted(texts) == sorted(expected)


def test_an_unclosed_iqiyi_comment_does_not_swallow_its_sender(save):
    path = save("a.xml", iqiyi_xml(ROWS).replace(b"</content>", b""))
    assert read_danmaku(path)["text"].tolist() == TEXTS


@pytest.mark.parametrize("name", ["1.xml", "1-0.pb"])
@pytest.mark.parametrize(
    ("mode", "content", "visible"),
    [
        (7, '[1,"2","1-1",4.5,"再见/n\\"了",0,oops', ['再见 "了']),
        (7, "[broken", []),
        (8, "Player.seek(0)", []),
        (9, "def text t {}", []),
    ],
)
def test_scripts_are_counted_but_not_scored(save, name, mode, content, visible):
    path = save(name, WRITERS[name]([(1, 5, content, "a")], mode))
    assert len(read_recording(path).comments) == 1
    assert read_danmaku(path)["text"].tolist() == visible


def test_the_apps_own_xml_gives_milliseconds(save):
    path = save("a.xml", '<?xml version="2.0"?><i><d p="99,0,61500,1,25,0,0,0,ab">好</d></i>')
    assert read_danmaku(path).to_numpy().tolist() == [["99", 61.5, "好"]]


def test_rows_without_ids_are_all_kept(save):
    assert len(read_danmaku(save("a.xml", bilibili_xml([(0, 1, "哈", "a")] * 3)))) == 3


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pb", b"\x10\x01", "closed"),
        ("a.pb", bilibili_pb(ROWS)[:-3], "cut short"),
        ("a.z", zlib.compress(iqiyi_xml(ROWS))[:-9], "cut short"),
        ("a.br", WRITERS["1_60_1_0123abcd.br"](ROWS)[:-9], "Brotli"),
        ("a.xml", "", "empty"),
        ("a.xml", "<html><i>412</i></html>", "not Bilibili's"),
        ("a.json", '{"code": 1}', "barrage_list"),
        ("a.jsonl", CRAWL.replace(b'"version":1', b'"version":2'), "upgrade Tonegate"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_bad_files_name_themselves_and_the_cause(save, name, data, cause):
    with pytest.raises(TonegateError, match=f"{name}.*{cause}"):
        read_danmaku(save(name, data))


@pytest.mark.parametrize(("suffix", "pack"), [(".z", zlib.compress), (".br", brotli.compress)])
def test_decompression_is_capped(monkeypatch, suffix, pack):
    monkeypatch.setattr(wire, "MAX_BYTES", 10_000)
    with pytest.raises(TonegateError, match="limit"):
        parse(pack(b" " * 200_000), suffix)


def test_tables_are_not_taken_for_danmaku(save):
    assert not is_danmaku_file(save("a.jsonl", json.dumps({"text": "<i>"})))
    assert not is_danmaku_file(save("a.csv", "text\n<i>"))
    assert not is_danmaku_file(save("a.txt", "<i>so</i> dumb\n"))


def test_segments_of_one_video_belong_together(save):
    late = [(9, 800, "好", "a")]
    paths = [
        save("123456-0.pb", bilibili_pb(ROWS)),
        save("123456-2.pb", bilibili_pb(late)),
        save("one/danmaku.xml", XML),
        save("two/danmaku.xml", XML),
        save("ep-1.json", tencent_json(ROWS)),
        save("ep-2.json", tencent_json(ROWS)),
    ]
    videos = read_videos(paths)
    assert [len(video.comments) for video in videos] == [4, 3, 3, 3, 3]
    assert videos[0].missing_segments() == [(360, 720)]


def mutate(data, rng):
    scraps = [
        b"<",
        b"&#",
        b"]]>",
        b"<![CDATA[",
        b"<!--",
        b"null",
        b"[]",
        b"1e999",
        b"-",
        b'"',
        b"\xff",
    ]
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        filler = rng.choice([b"", rng.randbytes(2), rng.choice(scraps), data[start - 9 : start]])
        data = data[:start] + filler + data[start + rng.choice([0, 1, 2, 8]) :]
    return data


@pytest.mark.parametrize(
    ("suffix", "seed", "pack"),
    [
        (".xml", XML.encode(), bytes),
        (".xml", bilibili_xml([(1, 5, '[1,2,"1-1",4,"a\\u597d",0]', "a")], 7), bytes),
        (".pb", bilibili_pb(ROWS), bytes),
        (".z", iqiyi_xml(ROWS), zlib.compress),
        (".z", zlib.compress(iqiyi_xml(ROWS)), bytes),
        (".br", brotli.decompress(WRITERS["1_60_1_0123abcd.br"](ROWS)), bytes),
        (".br", WRITERS["1_60_1_0123abcd.br"](ROWS), bytes),
        (".json", tencent_json(ROWS, create_time="17"), bytes),
        (".json", b'{"segment_index":{"0":{"segment_name":"t/v1/0/30000"}}}', bytes),
        (".jsonl", CRAWL, bytes),
        (".json", b'{"comments":[{"cid":1,"p":"1.5,1,0,a","m":"x"}]}', bytes),
        (
            ".ass",
            b"[Script Info]\n[Events]\nDialogue: 2,0:00:02.50,0:00:07.50,R,,0,0,0,,{\\p0}a",
            bytes,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fuzzed_files_are_read_or_refused_cleanly(suffix, seed, pack, rounds=500):
    rng = random.Random(0)
    assert parse(pack(seed), suffix).platform
    for _ in range(rounds):
        try:
            recording = parse(pack(mutate(seed, rng)), suffix)
        except TonegateError:
            continue
        assert all(start < end for start, end in recording.missing_segments())
        for comment in recording.distinct_comments():
            assert comment.time_s is None or comment.time_s >= 0
            assert (comment.id + comment.text + comment.sender).encode() is not None


RECORDED = {
    "bilibili/2170097.xml": 973,
    "bilibili/2170097-0.pb": 973,
    "bilibili/1617171254.xml": 1200,
    "bilibili/1617171254-0.pb": 2032,
    "bilibili/1617171254-1.pb": 293,
    "bilibili/285968687.xml": 1800,
    "bilibili/285968687-0.pb": 2358,
    "bilibili/285968687-1.pb": 115,
    "bilibili/745913430.xml": 3600,
    "bilibili/745913430-0.pb": 16437,
    "bilibili/31973115923-107.pb": 0,
    "iqiyi/5981449914376200_300_1.z": 2050,
    "iqiyi/5981449914376200_300_5.z": 1985,
    "iqiyi/5981449914376200_300_11.z": 1639,
    "tencent/barrage-60000.json": 1197,
}


def test_recorded_replies_give_their_known_counts(real_data):
    folder = real_data / "danmaku_wire"
    assert {name: len(read_danmaku(folder / name)) for name in RECORDED} == RECORDED
    (video,) = read_videos(folder.glob("bilibili/2170097*"))
    assert len(video.distinct_comments()) == 973
    (video,) = read_videos(folder.glob("iqiyi/*"))
    assert len(video.missing_segments()) == 9


def test_an_id_that_all_rows_share_merges_none(save):
    rows = [(900001, 122, "好看", f"fan{n}") for n in range(12)]
    (video,) = read_videos([save("a.xml", bilibili_xml(rows))])
    assert len({comment.sender for comment in video.distinct_comments()}) == 12
    numbered = bilibili_pb([(n, *row[1:]) for n, row in enumerate(rows[:9], 1)])
    (video,) = read_videos([*video.files, save("a.pb", numbered)])
    assert len(video.distinct_comments()) == 12


LATE = [(9, 400, "好", "a")]
OTHER = [(21, 5, "别的", "z")]


@pytest.mark.parametrize(
    ("files", "counts"),
    [
        ({"123456.xml": ROWS, "123456.pb": ROWS}, {"123456": 3}),
        ({"123456.xml": ROWS, "123456-1.pb": LATE, "654321.pb": OTHER}, {"123456": 4, "654321": 1}),
        ({"ep 1.xml": ROWS, "ep 1.pb": ROWS, "ep 2.pb": LATE}, {"ep 1": 3, "ep": 1}),
        ({"ep-1.pb": ROWS, "ep-2.pb": OTHER}, {"ep-1": 3, "ep-2": 1}),
        ({"seg.so": ROWS, "seg (1).so": LATE, "seg(2).so": ROWS}, {"seg": 4}),
        ({"seg.so": ROWS, "seg (1).so": OTHER}, {"seg": 3, "seg (1)": 1}),
        ({"a.xml": ROWS, "a - 副本.xml": ROWS + LATE}, {"a": 4}),
        ({"a.xml": ROWS, "a (1).xml": OTHER}, {"a": 3, "a (1)": 1}),
    ],
    ids=lambda value: "+".join(value),
)
def test_files_are_joined_by_name_unless_their_comments_disagree(save, files, counts):
    paths = [
        save(name, (bilibili_xml if name.endswith("xml") else bilibili_pb)(rows))
        for name, rows in files.items()
    ]
    assert {video.video: len(video.distinct_comments()) for video in read_videos(paths)} == counts


def test_xml_gives_a_videos_length_but_fills_no_segment(save):
    xml = save("a.xml", bilibili_xml([*ROWS, (9, 800, "好", "a")]))
    assert read_videos([xml])[0].missing_segments() == []
    (video,) = read_videos([xml, save("a-0.pb", bilibili_pb(ROWS))])
    assert video.missing_segments() == [(360, 720), (720, 1080)]


@pytest.mark.parametrize("xml", [XML.encode(), iqiyi_xml(ROWS)], ids=["bilibili", "iqiyi"])
def test_xml_that_is_cut_short_says_so(save, caplog, xml):
    assert read_recording(save("a.xml", xml + b"\r\n<!-- saved -->\n")).caveats == []
    path = save("a.xml", xml[: len(xml) // 2])
    assert read_recording(path).caveats == ["cut_short"]
    read_danmaku(path)
    assert "a.xml is cut short" in caplog.text


def test_paid_messages_are_comments(save):
    extra = '<gift ts="1" uid="5"/><sc ts="10.5" uid="77" price="30000">加油 &amp; 晚安</sc></i>'
    comments = read_recording(save("a.xml", XML.replace("</i>", extra))).comments
    assert len(comments) == 4
    assert [comment[1:4] for comment in comments if comment.paid] == [(10.5, "加油 & 晚安", "77")]


ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 2,0:00:02.50,0:00:07.50,Roll,,0,0,0,,{\move(1280, 0, -90, 0)}好看,\h真的
Dialogue: 2,1:02:05.20,1:02:10.20,Roll,,0,0,0,,{\an8\pos(640, 0)}{\c&HD8EE54}第二遍
Dialogue: 0,0:00:08.00,0:00:08.25,message_box,,0,0,0,,{\pos(20,688)}某人: 小花花 x1
Dialogue: 0,0:00:09.00,0:00:09.25,Roll,,0,0,0,,{\pos(20,688)\p1}m 0 0 l 500 0
Comment: 0,0:00:09.00,0:00:09.25,Roll,,0,0,0,,{\pos(20,688)}filtered out
"""


@pytest.mark.parametrize(
    ("name", "encoding", "line_end"), [("a.ass", "utf-8-sig", "\r\n"), ("a.txt", "utf-16", "\r")]
)
def test_ass_gives_its_comments_without_codes_gifts_or_drawings(save, name, encoding, line_end):
    path = save(name, ASS.replace("\n", line_end).encode(encoding))
    assert is_danmaku_file(path)
    recording = read_recording(path)
    assert [c[1:3] for c in recording.comments] == [(2.5, "好看, 真的"), (3725.2, "第二遍")]
    assert recording.caveats == ["gift_box"]


def test_ass_beside_its_xml_is_not_a_second_video(save):
    (video,) = read_videos([save("a.ass", ASS), save("a.xml", XML)])
    assert (len(video.comments), video.caveats) == (3, ["converted"])


def test_dandanplay_gives_seconds_and_senders(save):
    rows = [
        {"cid": 1, "p": "95.20,1,16777215,[BiliBili]aa01", "m": "棒"},
        {"p": "4,5,0", "m": "来"},
    ]
    path = save("a.json", json.dumps({"count": 2, "comments": rows}))
    assert is_danmaku_file(path)
    comments = read_recording(path).comments
    assert [c[1:4] for c in comments] == [(95.2, "棒", "[BiliBili]aa01"), (4, "来", "")]


def test_other_xml_is_not_taken_for_danmaku(save):
    other = '<?xml version="1.0"?><rss><wp:comment><i>Hi</i></wp:comment></rss>'
    assert not is_danmaku_file(save("a.xml", other))
    assert is_danmaku_file(save("a.xml", XML.replace("<i>", "<!-- see <rss> --><i>")))
