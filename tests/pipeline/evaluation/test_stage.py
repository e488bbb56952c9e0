import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lxml import html
from support.trained import comments, leave_trained, make_params, make_rows

from tonegate.evaluation.details import read_details
from tonegate.evaluation.scores import with_scores
from tonegate.pipeline.evaluation.stage import evaluate
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError

NAN = float("nan")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(**task):
    params = make_params(**task)
    evaluate(params.task("toxicity"), params)
    return read_details(Path("reports/toxicity"))


def values(estimates):
    return {name: estimate["value"] for name, estimate in estimates.items()}


def test_headline_pools_split_sources_and_counts_a_group_once():
    misses = make_rows([f"clown {n}" for n in range(50)], {"toxic": [1] * 50}, "chat", key=7)
    outside = make_rows(["idiot", "idiot too", "pal"], {"toxic": [0, 0, 1]}, "forum-unseen", "test")
    leave_trained(
        [comments(80), comments(80, 80, part="train"), misses.astype({"key": "u8"}), outside]
    )
    details = run()
    headline = details["headline"]
    assert (headline["rows"], headline["left_out"]) == (81, 49)
    assert values(headline["labels"]["toxic"]["measures"])["recall"] == pytest.approx(30 / 31)
    assert values(headline["overall"])["two_class_f1"] == pytest.approx((60 / 61 + 100 / 101) / 2)
    assert values(headline["overall"])["macro_f1"] == pytest.approx((60 / 61 + 1) / 2)
    unseen = details["sources"]["forum-unseen"]
    assert (unseen["test_only"], list(unseen["labels"])) == (True, ["toxic"])
    assert unseen["labelled_by"] == "the raters of forum-unseen"
    assert values(unseen["overall"])["mean_roc_auc"] == 0


def test_outputs_repeat_byte_for_byte_and_saved_scores_are_reused():
    paths = leave_trained([comments(80)])

    def outputs():
        run()
        return {path.name: path.read_bytes() for path in paths.report.rglob("*.*")}

    first = outputs()
    assert first == outputs()
    assert json.loads(first["metrics.json"])["mean_roc_auc"] == 1
    assert first["roc.csv"].splitlines()[1:] == [b"0,0", b"0,1", b"1,1"]
    saved = pd.read_parquet(paths.report / "scores.parquet")
    saved.assign(score_toxic=np.float32(0.25)).to_parquet("saved.parquet")
    scored = with_scores(Classifier(paths.bundle), comments(2, 79), Path("saved.parquet"))
    assert scored["score_toxic"].tolist() == pytest.approx([0.25, 0.982], abs=1e-3)
    leave_trained([comments(80)], biases=[4, 0])
    scored = with_scores(Classifier(paths.bundle), comments(1, 79), Path("saved.parquet"))
    assert scored["score_toxic"].tolist() == [0.5]


def test_two_classes_are_judged_by_the_higher_of_their_scores():
    keywords = {"positive": ["good"], "negative": ["bad"], "neutral": ["first"]}
    texts = ["good", "good first", "good, they say", "bad", "first"]
    labels = {"positive": [1, 1, 0, 0, 0], "negative": [0, 0, 1, 1, 0], "neutral": [0, 0, 0, 0, 1]}
    leave_trained([make_rows(texts, labels)], keywords, kind="multi_class", biases=[0, 0, 1])
    settings = {"resamples": 20, "two_class": ["positive", "negative"]}
    headline = run(labels=list(keywords), kind="multi_class", evaluate=settings)["headline"]
    overall = values(headline["overall"])
    assert headline["two_class_rows"] == 4
    assert (overall["two_class_accuracy"], overall["two_class_recall"]) == (0.75, 1)
    assert overall["two_class_precision"] == pytest.approx(2 / 3)
    assert overall["accuracy"] == 0.6
    assert overall["macro_f1"] == pytest.approx((1 / 2 + 2 / 3 + 2 / 3) / 3)


def test_adapted_thresholds_slices_and_identity_terms():
    dev, test = (comments(80, n, source=s, role="test") for n, s in ((100, "dev"), (200, "cad")))
    test["slice_group"] = np.where(test["label_toxic"], "abuse", "chat")
    for rows in (dev, test):
        rows["label_threat"] = NAN
    named = ["Gays kill time", "a gay couple", "nosegay kill"]
    clean = make_rows(named, {"toxic": [0] * 3, "threat": [0] * 3})
    leave_trained([comments(80), clean, dev, test], thresholds=[0.99, 0.5])
    sources = {"forum": {}, "dev": {"role": "test"}, "cad": {"role": "test", "adapt_on": "dev"}}
    details = run(
        sources={name: {"path": name, **source} for name, source in sources.items()},
        evaluate={"resamples": 20, "identity_terms": ["gay", "muslim"]},
    )
    cad = details["sources"]["cad"]
    assert values(cad["overall"])["macro_f1"] == 0
    assert values(cad["adapted"]["overall"])["macro_f1"] == 1
    accuracy = {name: own["accuracy"]["value"] for name, own in cad["slices"]["group"].items()}
    assert accuracy == {"abuse": 0, "chat": 1}
    ((term, found),) = details["headline"]["identity_terms"].items()
    assert (term, found["clean_rows"]) == ("gay", 2)
    wilson = {"value": 0.5, "low": 0.0945, "high": 0.9055}
    assert found["false_positive_rate"] == pytest.approx(wilson, abs=1e-4)


def test_report_shows_failures_as_text_and_an_unmet_target():
    markup = "<script>alert(1)</script><img src=x>"
    point = {"precision": 0.6, "recall": 0.5, "flagged_share": 0.1, "positives": 12}
    rows = make_rows([markup], {"toxic": [1], "threat": [0]})
    paths = leave_trained([comments(80), rows], operating_points={"toxic": point, "threat": point})
    Path("checks.csv").write_text(
        f"Kind;Text;Label;Expected\nplain;idiot;Toxic;TRUE\nplain;{markup};toxic;1\ncalm;hi;threat;0",
        encoding="utf-16",
    )
    details = run(
        evaluate={"resamples": 20, "behaviour": "checks.csv"},
        decisions={"labels": {"threat": {"precision": 0.9}}},
    )
    assert details["behaviour"] == {
        "plain": {"passed": 1, "checks": 2},
        "calm": {"passed": 1, "checks": 1},
    }
    page = html.fromstring((paths.report / "report.html").read_bytes())
    assert not page.xpath("//script | //*[@src or @href]")
    assert page.text_content().count(markup) == 2
    assert "threat: precision 0.9 cannot be met" in page.text_content()
    assert len(page.xpath("//svg")) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("kind,text,label,expected\na,hi,spam,1", "row 2: label is 'spam'"),
        ("kind,text,label,expected\na,hi,toxic,maybe", "row 2: expected is 'maybe'"),
        ("kind,text,label\na,hi,toxic", "checks.csv.*expected"),
    ],
)
def test_a_faulty_behaviour_file_is_named(content, message):
    leave_trained([comments(8)])
    Path("checks.csv").write_text(content)
    with pytest.raises(TonegateError, match=message):
        run(evaluate={"behaviour": "checks.csv"})
