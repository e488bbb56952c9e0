import json
import os
import sys
from datetime import time, timedelta

import openpyxl
import pytest
from support.danmaku import PRAISE

from tonegate.danmaku.timeline import Options
from tonegate.danmaku.timeline.inputs import read_inputs
from tonegate.danmaku.timeline.report import build_timeline
from tonegate.runtime.errors import TonegateError


@pytest.fixture
def read(tmp_path):
    def table(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_inputs([tmp_path / name], Options(**options))

    return table


def times(inputs):
    return [comment.time_s for video in inputs.videos for comment in video.comments]


def names(paths):
    return [video.video for video in read_inputs(paths, Options()).videos]


@pytest.mark.parametrize(
    "content",
    [
        "time,text\n61.5,好\nNA,烂\n".encode(),
        "Time;Text\r\n61,5;好\r\n;烂\r\n".encode("utf-8-sig"),
        "弹幕内容,出现时间\n好,01:01.5\n烂,\n".encode("gbk"),
        "time_s\tcomment\n0:01:01.500\t好\n\t烂\n".encode("utf-16"),
        "time,progress,content\n2024-01-01,61500,好\n2024-01-01,,烂\n",
        "出现时间（毫秒）,发送时间,内容\n61500,20:15:03,好\n,20:16:04,烂\n",
        "send_time_ms,appearMs,text\n1700000000000,61500,好\n1700000000000,,烂\n",
        "时间,弹幕时间,弹幕\n20:15:03,61.5,好\n20:16:04,,烂\n",
        "时间,弹幕时间,弹幕\n61.5,2024/1/2 20:15,好\n,2024/1/2 20:16,烂\n",
        "time (ms);text;集数\n61.500;好;1\n;烂;1\n;;合计\n",
        "progress,视频时间,弹幕\n61500,1:01,好\n,,烂\n",
    ],
    ids=range(11),
)
def test_tables_give_the_time_in_the_video(classifier, read, content):
    inputs = read(content)
    assert [(c.time_s, c.text) for c in inputs.videos[0].comments] == [(61.5, "好"), (None, "烂")]
    (video,) = build_timeline(classifier, inputs).report["videos"]
    assert (video["comments"], video["untimed"], video["shares"]["negative"]) == (2, 1, 0.5)


@pytest.mark.parametrize("cells", ["1,5\n1.203", "1.5\n1,203", "0:01,5\n20:03", "1.5\n1 203"])
def test_thousands_separators_are_told_from_decimal_marks(read, cells):
    assert times(read("text\ttime\na\t" + cells.replace("\n", "\nb\t"), "a.tsv")) == [1.5, 1203]


@pytest.mark.parametrize(
    ("content", "cause", "option", "expected"),
    [
        ("when,text\n1,a\n", "--time-column", {"time_column": "when"}, [1]),
        ("time,text\n905,a\n14195,b\n", "3:56:35 long", {"time_unit": "ds"}, [90.5, 1419.5]),
        ("时间,text\n0,a\n900000,b\n", "--time-unit", {"time_unit": "ms"}, [0, 900]),
        ("progress,text\n5,a\n120,b\n", "in doubt", {"time_unit": "s"}, [5, 120]),
        ("progress,text\n5.25,a\n9000,b\n", "in doubt", {"time_unit": "s"}, [5.25, 9000]),
        ("time,text\n1:56,a\n25:30:00,b\n", "Excel", {"time_unit": "m:ss"}, [116, 1530]),
        ("time,text\n0:05:00,a\n", "Excel", {"time_unit": "h:mm:ss"}, [300]),
        ("time,text\n0.080555556,a\n", "Excel", {"time_unit": "s"}, [0.081]),
        ("时间,text\n20:15:03,a\n", "time of day", {"time_column": "时间"}, [72903]),
        ("出现时间,视频时间,text\n5,9,a\n", "differ", {"time_column": "视频时间"}, [9]),
    ],
)
def test_doubt_is_refused_until_an_option_settles_it(read, content, cause, option, expected):
    with pytest.raises(TonegateError, match=f"a.csv: .*{cause}"):
        read(content)
    assert times(read(content, **option)) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,text\n1,a\n1700000000,b\n", "Row 3: '1700000000'"),
        ('time,text\n"1,234",a\n', "thousands"),
        ("time,text\n,a\n", "is empty"),
    ],
)
def test_bad_times_are_refused(read, content, cause):
    with pytest.raises(TonegateError, match=cause):
        read(content)


def test_times_typed_in_excel(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["时间", "弹幕"])
    for cell in (time(1, 56), timedelta(hours=25, minutes=30), time(1, 2, 3)):
        book.active.append([cell, "这一段真好看"])
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(TonegateError, match="Excel 会把"):
        read_inputs([path], Options(lang="zh"))
    assert times(read_inputs([path], Options(time_unit="m:ss"))) == [116, 1530, 3723]


def test_bahamut_counts_tenths_and_names_senders(read):
    rows = [{"text": "好", "position": 0, "time": 905, "sn": 1, "userid": "viewer"}]
    inputs = read(json.dumps(rows), "a.json")
    assert inputs.videos[0].comments[0][1:4] == (90.5, "好", "viewer")
    assert inputs.notes[0]["time_unit"] == "ds"


@pytest.mark.parametrize(
    "name", ["发送者ID", "用户名", "userid", "用户MID哈希", "User Name", "昵称"]
)
def test_sender_columns_are_found_and_reported(read, name):
    inputs = read(f"time,text,uid,{name}\n1,a,0,ann\n2,b,0,bo\n3,c,0,匿名\n")
    assert [comment.sender for comment in inputs.videos[0].comments] == ["ann", "bo", ""]
    assert inputs.notes[0]["sender_column"] == name


def test_video_columns_part_episodes(read):
    content = (
        "time,text,剧名,集数,组,cid\n1,a,甲,10,x,1\n2,b,甲,2,x,2\n3,c,乙,2,y,3\n4,d,乙,2,y,4\n"
    )

    def videos(**options):
        return [video.video for video in read(content, **options).videos]

    assert videos() == ["乙 2", "甲 2", "甲 10"]
    assert videos(video_column="组") == ["x", "y"]
    assert videos(video_column="none") == ["a"]
    with pytest.raises(TonegateError, match="'谁' is missing"):
        videos(sender_column="谁")


def test_a_folder_gives_its_tables_too_and_names_what_it_leaves_out(save_rows, tmp_path):
    save_rows(PRAISE)
    (tmp_path / "b.csv").write_text("time,text\n1,a\n")
    (tmp_path / "cast.csv").write_text("name,role\nann,lead\n")
    (tmp_path / "a.mp4").write_bytes(b"\0\1\2")
    inputs = read_inputs([tmp_path], Options())
    assert [video.video for video in inputs.videos] == ["a", "b"]
    assert [(n["file"], n["note"]) for n in inputs.notes] == [
        ("b.csv", "table"),
        ("cast.csv", "skipped"),
    ]
    (tmp_path / "c.csv").write_text("time,text\n99999,a\n")
    with pytest.raises(TonegateError, match=r"c\.csv.*in doubt"):
        read_inputs([tmp_path], Options())


def test_a_folder_passes_over_no_kind_of_table(tmp_path):
    (tmp_path / "a.ndjson").write_text('{"time": 1, "text": "fine"}\n')
    assert names([tmp_path]) == ["a"]


@pytest.mark.parametrize(
    "expected",
    [["第2集", "第10集"], ["第一集", "第二集", "第十集", "第二十一集"], ["1上", "1中", "1下"]],
)
def test_episodes_are_in_their_natural_order(save_rows, expected):
    assert names([save_rows(PRAISE, f"{name}.xml") for name in expected[::-1]]) == expected


def test_equal_names_are_told_apart(save_rows, tmp_path):
    paths = [save_rows(PRAISE, f"{season}/ep.xml") for season in ("s1", "s2")]
    for show in "ab":
        (tmp_path / f"{show}.csv").write_text("time,text,episode\n1,a,1\n")
    assert names([*paths, tmp_path / "*.csv"]) == ["s1/ep", "s2/ep", "a/1", "b/1"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_in_another_encoding_becomes_text(save_rows):
    name = os.fsdecode("ep集.xml".encode("gbk"))
    assert names([save_rows(PRAISE, name)]) == ["ep\ufffd\ufffd"]


def test_a_pattern_that_the_shell_left_alone_is_expanded(save_rows, tmp_path):
    for name in ("[HD] 第1集.xml", "[HD] 第2集.xml", "H 花絮.xml"):
        save_rows(PRAISE, name)
    assert names([tmp_path / "[HD] *.xml"]) == ["[HD] 第1集", "[HD] 第2集"]
