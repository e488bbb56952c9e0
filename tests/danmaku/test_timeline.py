import pandas as pd
import pytest
from support.danmaku import PRAISE, bilibili_pb, crowd, iqiyi_z, tencent_json

import tonegate
from tonegate.danmaku.timeline import Options, timeline_html
from tonegate.danmaku.timeline.comparison import shares
from tonegate.danmaku.timeline.examples import typical
from tonegate.danmaku.timeline.inputs import read_inputs
from tonegate.danmaku.timeline.report import build_timeline
from tonegate.danmaku.timeline.sorrow import is_sorrow
from tonegate.runtime.errors import TonegateError


@pytest.fixture
def report(classifier, save_rows):
    def build(*arguments):
        return build_timeline(classifier, read_inputs([save_rows(*arguments)], Options())).report

    return build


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


def test_a_steady_audience_with_a_gap_has_no_peak(report):
    assert not report(crowd(0, 300, 3, (3, 2, 5)) + crowd(900, 990, 3, (3, 2, 5)))["peaks"]


def test_a_rush_is_a_peak_for_its_leading_feeling_though_that_is_no_majority(report):
    result = report(crowd(0, 40, 20, (3, 1, 6)) + crowd(40, 600, 1, (3, 1, 6)))
    assert spans(result) == [("positive", 0, 40)]
    busiest = result["videos"][0]["highlights"]["busy"][0]
    assert (busiest["start_s"], busiest["end_s"], busiest["comments"]) == (0, 40, 800)


def test_the_one_segment_at_hand_is_no_rush_beside_the_thin_xml(classifier, save_rows):
    segment = save_rows(crowd(0, 360, 5, (3, 1, 6)), "a-0.pb", bilibili_pb)
    xml = save_rows(crowd(360, 1000, 0.5, (3, 1, 6)))
    (video,) = build_timeline(classifier, read_inputs([segment, xml], Options())).report["videos"]
    assert video["notes"] == [{"note": "missing", "count": 2, "spans": "6:00–16:39"}]
    assert all(peak["weak"] for peaks in video["highlights"].values() for peak in peaks)


def test_highlights_are_ranked_marked_and_more_in_a_longer_video(classifier, save_rows):
    sizes = [10, 30, 3, 20, 12, 14, 16, 18]
    rows = [
        row
        for n, size in enumerate(sizes)
        for row in crowd(n * 200, n * 200 + 4, size / 4, (1, 0, 0))
    ]
    inputs = read_inputs([save_rows(rows + crowd(0, 1500, 0.5, (0, 0, 1), senders="v"))], Options())

    def liked(top):
        (video,) = build_timeline(classifier, inputs, top).report["videos"]
        return [(peak["comments"], peak["weak"]) for peak in video["highlights"]["liked"]]

    assert liked(20) == [(size, size == 3) for size in sorted(sizes, reverse=True)]
    assert (len(liked(None)), len(liked(2))) == (7, 2)


def test_sorrow_is_one_reaction_and_the_models_labels_stay(report):
    texts = ["好感动", "难过", "淚目"] * 5
    tears = [(100 + n / 5, text, f"t{n}") for n, text in enumerate(texts)]
    result = report(tears + crowd(0, 300, 0.3, (0, 0, 1)))
    assert spans(result) == [("moved", 100, 103)]
    (video,) = result["videos"]
    assert video["counts"] == {"positive": 5, "negative": 5, "neutral": 95}
    assert video["reactions"] == {"liked": 0, "disliked": 0, "other": 90, "moved": 15}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, True) for text in ("心疼女主", "哭了", "泪目", "好可憐", "😭😭", "呜呜呜")],
        *[(text, False) for text in ("笑哭了", "[笑哭]", "丑哭", "一点都不感动", "泪爷来了")],
        *[(text, False) for text in ("好帅呜呜", "心疼我的会员钱", "好可怜哈哈哈", "15555")],
    ],
)
def test_sorrow_is_told_from_its_lookalikes(classifier, text, expected):
    assert is_sorrow(classifier.windower.normaliser(text)) == expected


def test_a_lead_example_is_sure_and_examples_differ():
    said = [("后撤步", 0.8, 6), ("太难看了", 0.99, 3), ("难看了", 0.99, 2), ("无聊", 0.95, 2)]
    rows = [(text, text, sure) for text, sure, people in said for _ in range(people)]
    scored = pd.DataFrame(rows, columns=["text", "group", "confidence"])
    scored = scored.assign(person=scored.index, sentiment=1, reaction=1)
    assert [e["text"] for e in typical(scored, 5, True, [])] == ["太难看了", "后撤步", "无聊"]
    assert typical(scored, 5, True, ["太难看"])[0]["text"] == "无聊"


def test_distinctive_words_are_neither_common_ones_nor_one_persons(report):
    named = [(n, f"这个林黛玉第{n}次", f"u{n}") for n in range(10)]
    flood = [(n, f"广告第{n}次", "troll") for n in range(30)]
    chat = [(n, f"第{n}次", f"v{n}") for n in range(200)]
    assert [w["word"] for w in report(named + flood + chat)["videos"][0]["words"]] == ["林黛玉"]


def test_a_sender_that_every_row_names_is_a_placeholder(report):
    rows = [(at, text, "tool") for at, text, _ in PRAISE] + [
        (n * 9, f"第{n}", "tool") for n in range(20)
    ]
    assert spans(report(rows)) == [("positive", 58, 63)]


def test_repeats_are_grouped_and_counted(report):
    texts = ["2333", "2333333", "２３３３", "2333", "第三集打卡", "第三集打卡！", "🌹", "😭", "23"]
    (video,) = report([(n, text, f"u{n}") for n, text in enumerate(texts)])["videos"]
    assert video["counts"] == {"positive": 0, "negative": 0, "neutral": 9}
    assert [(e["text"], e["count"]) for e in video["repeated"]] == [("2333", 4), ("第三集打卡", 2)]


def test_intervals_match_wilsons_published_example():
    result = shares({"positive": 81, "negative": 182})
    assert (result["positive_low"], result["positive_high"]) == (0.2553, 0.3662)


def test_a_model_without_sentiments_is_refused(toxicity_bundle, save_rows):
    with pytest.raises(TonegateError, match="--model danmaku"):
        timeline_html(tonegate.load(toxicity_bundle), [save_rows(PRAISE)])
