import json
import random
import subprocess
import sys

import pytest
from support.danmaku import bilibili_xml, iqiyi_z, tencent_json
from typer.testing import CliRunner

import tonegate
from tonegate.cli import app
from tonegate.danmaku.timeline import timeline_html
from tonegate.danmaku.timeline.comparison import shares
from tonegate.danmaku.timeline.inputs import read_inputs
from tonegate.danmaku.timeline.report import build_report
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import read_table

PRAISE = [(58 + n * 4 / 14, ["好看", "好看好看！", "太棒了"][n % 3], f"fan{n}") for n in range(15)]


@pytest.fixture(scope="module")
def classifier(danmaku_bundle):
    return tonegate.load(danmaku_bundle)


@pytest.fixture
def save(tmp_path):
    def write(rows, name="a.xml", writer=bilibili_xml):
        (tmp_path / name).write_bytes(writer([(n, *row) for n, row in enumerate(rows, 1)]))
        return tmp_path / name

    return write


@pytest.fixture
def report(classifier, save):
    return lambda *arguments: build_report(classifier, read_inputs([save(*arguments)]))


def crowd(start, end, per_second, mix, seed=0):
    rng = random.Random(seed)
    count = int((end - start) * per_second)
    texts = rng.choices(["好", "烂", "路过"], mix, k=count)
    return [(start + n / per_second, text, f"u{start}x{n}") for n, text in enumerate(texts)]


def spans(report):
    return [(peak["sentiment"], peak["start_s"], peak["end_s"]) for peak in report["peaks"]]


@pytest.mark.parametrize("background", [[], crowd(0, 180, 0.3, (0, 0, 1))], ids=["alone", "chat"])
@pytest.mark.parametrize(("start", "step"), [(20, 0), (20, 0.05), (57, 0.1), (0, 1.5), (0, 6)])
def test_one_flooding_sender_makes_no_peak(report, background, start, step):
    flood = [(start + n * step, "难看", "troll") for n in range(80)]
    result = report(flood + PRAISE + background)
    assert result["comments"] == 95 + len(background)
    assert spans(result) == [("positive", 58, 63)]
    (peak,) = result["peaks"]
    assert (peak["comments"], peak["people"]) == (15, 15)
    assert [(e["text"][:2], e["count"]) for e in peak["examples"]] == [("好看", 10), ("太棒", 5)]


def test_the_same_words_from_many_senders_do_make_a_peak(report):
    groans = [(20 + n / 20, "难看", f"u{n}") for n in range(80)]
    assert spans(report(groans + PRAISE)) == [("negative", 20, 24), ("positive", 58, 63)]


def test_without_senders_copies_sent_together_are_a_flood(report):
    rows = [(at, text, "") for at, text, _ in PRAISE[:13]] + [(20, "难看", "")] * 80
    result = report(rows, "a.json", lambda rows: tencent_json(rows, create_time="1700000000"))
    assert [peak["sentiment"] for peak in result["peaks"]] == ["positive"]


def test_shares_find_a_peak_where_volume_is_capped(report):
    usual = (3, 1, 6)
    rows = crowd(0, 100, 7, usual) + crowd(100, 120, 7, (1, 6, 3)) + crowd(120, 300, 7, usual, 1)
    ((sentiment, start, end),) = spans(report(rows, "a.z", iqiyi_z))
    assert (sentiment, start, end) == (
        "negative",
        pytest.approx(100, abs=5),
        pytest.approx(120, abs=5),
    )


def test_counts_find_a_peak_where_all_is_praise(report):
    rows = crowd(0, 300, 0.5, (1, 0, 0)) + crowd(200, 205, 10, (1, 0, 0))
    assert spans(report(rows)) == [("positive", 200, 205)]


def test_a_steady_audience_with_a_busy_opening_and_a_gap_has_no_peak(report):
    mix = (3, 2, 5)
    assert not report(crowd(0, 5, 40, mix) + crowd(5, 300, 3, mix) + crowd(900, 990, 3, mix))[
        "peaks"
    ]


def test_repeats_are_grouped_and_counted(report):
    texts = ["2333", "2333333", "２３３３", "2333", "第三集打卡", "第三集打卡！", "🌹", "😭", "23"]
    (video,) = report([(n, text, f"u{n}") for n, text in enumerate(texts)])["videos"]
    assert video["counts"] == {"positive": 0, "negative": 0, "neutral": 9}
    assert [(e["text"], e["count"]) for e in video["repeated"]] == [("2333", 4), ("第三集打卡", 2)]


def test_intervals_match_wilsons_published_example():
    result = shares({"positive": 81, "negative": 182})
    assert (result["positive_low"], result["positive_high"]) == (0.2553, 0.3662)


@pytest.mark.parametrize(
    "content",
    [
        "time,text\n61.5,好\nNA,烂\n".encode(),
        "Time;Text\r\n61,5;好\r\n;烂\r\n".encode("utf-8-sig"),
        "弹幕内容,出现时间\n好,01:01.5\n烂,\n".encode("gbk"),
        "time_s\tcomment\n0:01:01.500\t好\n\t烂\n".encode("utf-16"),
        "time,progress,content\n2024-01-01,61500,好\n2024-01-01,,烂\n".encode(),
    ],
)
def test_plain_tables(classifier, tmp_path, content):
    (path := tmp_path / "a.csv").write_bytes(content)
    (recording,) = recordings = read_inputs([path])
    assert [(c.time_s, c.text) for c in recording.comments] == [(61.5, "好"), (None, "烂")]
    (video,) = build_report(classifier, recordings)["videos"]
    assert (video["comments"], video["untimed"], video["shares"]["negative"]) == (2, 1, 0.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("when,text\n1,a\n", "--time-column"),
        ("time,text\n1,a\n1700000000,b\n", "Row 3: '1700000000'"),
        ('time,text\n"1,234",a\n', "thousands"),
        ("time,text\n,a\n", "is empty"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, content, cause):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(TonegateError, match=cause):
        read_inputs([path])


@pytest.mark.parametrize("cells", ["1,5\n1.203", "1.5\n1,203", "0:01,5\n20:03"])
def test_thousands_separators_are_told_from_decimal_marks(tmp_path, cells):
    (path := tmp_path / "a.tsv").write_text("text\ttime\na\t" + cells.replace("\n", "\nb\t"))
    assert [comment.time_s for comment in read_inputs([path])[0].comments] == [1.5, 1203]


def test_the_page_keeps_comments_as_text_and_needs_nothing_else(classifier, save):
    rows = [(at, "好<script>alert(1)</script>", who) for at, _, who in PRAISE]
    page = timeline_html(classifier, [save(rows), save([], "empty.xml")])
    assert "好&lt;script&gt;" in page
    assert "no comments to chart" in page
    assert not any(sign in page for sign in ("<script", "http:", "https:", "fan1"))


def test_a_file_name_in_another_encoding_still_gives_a_page(classifier, save):
    (recording,) = read_inputs([save(PRAISE)])
    recording.video = "ep" + "集".encode("gbk").decode(errors="surrogateescape")
    assert build_report(classifier, [recording])["videos"][0]["video"] == "ep\ufffd\ufffd"


def test_a_pattern_that_the_shell_left_alone_is_expanded(save, tmp_path):
    for name in ("[HD] 第1集.xml", "[HD] 第2集.xml", "H 花絮.xml"):
        save(PRAISE, name)
    videos = read_inputs([tmp_path / "[HD] *.xml"])
    assert [video.video for video in videos] == ["[HD] 第1集", "[HD] 第2集"]


def test_a_model_without_sentiments_is_refused(toxicity_bundle, save):
    with pytest.raises(TonegateError, match="--model danmaku"):
        timeline_html(tonegate.load(toxicity_bundle), [save(PRAISE)])


def test_the_command_compares_videos(danmaku_bundle, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [
        save([(at, "好\x9b2J", who) for at, _, who in PRAISE]),
        save([(1, "烂", "a")], "=1+1.xml"),
    ]
    arguments = ["timeline", *map(str, files), "--model", str(danmaku_bundle), "--table", "t.xlsx"]
    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert "好\\x9b2J (15)" in printed
    assert "Comparison" in (tmp_path / "timeline.html").read_text(encoding="utf-8")
    assert read_table(tmp_path / "t.xlsx")[
        ["video", "comments", "positive"]
    ].to_numpy().tolist() == [
        ["a", "15", "1"],
        ["=1+1", "1", "0"],
        ["(all videos)", "16", "0.9375"],
    ]


def test_json_needs_only_the_base_install(danmaku_bundle, save, tmp_path):
    absent = ["torch", "dvc", "prefect", "mlflow", "sklearn", "scipy", "opencc", "emoji", "onnx"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from tonegate.cli import main; main()"
    command = [sys.executable, "-c", script, "timeline", save(PRAISE), "--model", danmaku_bundle]
    done = subprocess.run([*command, "--json"], capture_output=True, check=True, cwd=tmp_path)
    assert spans(json.loads(done.stdout)) == [("positive", 58, 63)]
    assert not (tmp_path / "timeline.html").exists()
