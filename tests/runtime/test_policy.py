import multiprocessing
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from support.bundles import keyword_bundle

import tonegate
from tonegate.runtime.errors import TonegateError


@pytest.fixture
def load(toxicity_bundle, tmp_path):
    def with_policy(text, bundle=toxicity_bundle, encoding="utf-8"):
        (tmp_path / "policy.yaml").write_bytes(text.encode(encoding))
        return tonegate.load(bundle, policy=tmp_path / "policy.yaml")

    return with_policy


def decisions(classifier, *texts):
    verdicts = classifier.judge(texts)
    return list(zip(verdicts.actions, verdicts.rules, strict=True))


def test_thresholds_are_laid_over_the_bundles(load):
    classifier = load("thresholds: {toxic: {block: 0.99, review: 0.4}}")
    assert decisions(classifier, "idiot", "kill", "hello", "") == [
        ("review", "toxic >= 0.4"),
        ("block", "threat >= 0.5"),
        ("allow", ""),
        ("unscored", ""),
    ]
    assert classifier.predict(["idiot", "kill"]) == [[], ["threat"]]
    assert decisions(load("thresholds: {toxic: never, threat: never}"), "kill") == [("allow", "")]
    assert decisions(load("thresholds: {toxic: 0.01}"), "hello") == [("block", "toxic >= 0.01")]


@pytest.mark.parametrize(
    "text",
    [
        "you GLORPNIK!",
        "gl0rpn1k",
        "such g l o r p n i k",
        "g.l.o.r.p.n.i.k",
        "glorrrrpnik's",
        "ｇｌｏｒｐｎｉｋ",
        "glоrp\u200bnik",
        "(glorpnik),fine",
        "你是glorpnik吧",
        "fine " * 500 + "glorpnik",
    ],
    ids=range(10),
)
def test_a_blocked_term_is_caught_in_disguise(load, text):
    classifier = load("block_terms: [Glorpnik]")
    assert decisions(classifier, text) == [("block", "block_terms: Glorpnik")]
    assert classifier.predict([text]) == [["toxic"]]
    assert classifier.scores([text])[0, 0] < 0.5


def test_terms_are_whole_words_and_stay_text(load):
    classifier = load("block_terms: [ass, no, 007, free gold, कम]")
    blocked = ["no", "agent 007", "FREE\n gold", "free-gold", "बहुत कम"]
    passed = ["class assets", "false 7", "free. Gold", "free golden", "कमी"]
    assert classifier.judge(blocked + passed).actions == ["block"] * 5 + ["allow"] * 5


def test_chinese_terms_are_substrings(load, danmaku_bundle):
    classifier = load("block_terms: [剧透狗]\nallow_terms: [难兄难弟]", danmaku_bundle)
    texts = ["好一个剧透狗啊", "剧 透*狗", "劇透狗", "剧透了", "一对难兄难弟啊"]
    assert classifier.judge(texts).actions == ["block"] * 3 + ["allow"] * 2
    assert classifier.predict(texts)[::4] == [["positive"], ["neutral"]]


def test_an_allowed_term_shelters_only_itself(load):
    classifier = load("allow_terms: [Idiot Box, Dick]\nblock_terms: [box, dick head]")
    harmless = ("allow", "allow_terms: Idiot Box")
    assert decisions(classifier, "my idiot box broke", "Idiot Box", "1d1ot-box") == [harmless] * 3
    assert classifier.scores(["Idiot Box"]).max() < 1e-6
    abusive = [
        "idiot box,moron",
        "idiot box idiot",
        "idiot. Box",
        "a box, an idiot box",
        "dick head",
    ]
    assert classifier.judge(abusive).actions == ["block"] * 5


def test_terms_are_found_in_any_row_of_a_large_call_and_after_the_cache_is_renewed(
    load, monkeypatch
):
    monkeypatch.setattr("tonegate.runtime.terms._CACHED_CHARACTERS", 10)
    classifier = load("block_terms: [free gold]")
    texts = ["free \u200b gold", "free the gold", f"free gold,{'x-' * 40}", "gold free"] * 300
    for _ in range(2):
        assert classifier.judge(texts).actions == ["block", "allow"] * 600


def test_an_explanation_marks_the_blocked_term(load):
    spans = load("block_terms: [glorpnik]").explain("what a gl0rpnik you are")
    assert [span.text for span in spans] == ["gl0rpnik"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read(load, encoding):
    classifier = load("# ours\r\nblock_terms:\r\n  - größe\r\nallow_terms:\r\n", encoding=encoding)
    assert classifier.judge(["Größe"]).actions == ["block"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blok_terms: [a]", "line 1: unknown key 'blok_terms'. Use block_terms"),
        ("block_terms: [a]\nblock_terms: [b]", "line 2: 'block_terms' is given twice"),
        ("block_terms: a, b", "terms are a list"),
        ("block_terms:\n- re: you", "line 2: expected one value"),
        ("block_terms: [a", "line 2"),
        ("block_terms:\n- a\n- #tag", "line 3: a term is blank"),
        ("block_terms: [!kick me]", "starts with # or !"),
        ('block_terms: ["\\u200b"]', "blank once normalised"),
        ("block_terms: [glorp*]", "no wildcards"),
        ("block_terms: [剧透，广告]", "ASCII comma"),
        ("block_terms: [Cat]\nallow_terms: [cat]", "both blocks and allows 'Cat'"),
        ("thresholds: {toxic: {block: 90}}", "from 0 to 1"),
        ("thresholds: {toxic: {block: nan}}", "from 0 to 1"),
        ("thresholds: {toxic: {block: 0,9}}", "unknown key '9'"),
        ("thresholds: {toxik: 0.5}", "'toxik', but the labels of toxicity are: toxic, threat"),
        ("thresholds: {toxic: {review: 0.6}}", "blocked from 0.5"),
    ],
)
def test_a_fault_in_the_file_is_named(load, text, message):
    with pytest.raises(TonegateError, match=message):
        load(text)


def test_a_table_is_not_scored_as_its_column_names(toxicity_bundle):
    classifier, table = tonegate.load(toxicity_bundle), pd.DataFrame({"text": ["idiot", "hi"]})
    for wrong in (table, {"text": ["idiot"]}, table.to_numpy(), table.to_dict("records")):
        with pytest.raises(TonegateError, match="Pass"):
            classifier.scores(wrong)
    assert classifier.predict(table["text"]) == [["toxic"], []]


def test_a_pickle_carries_the_bundle_and_the_policy(load, tmp_path):
    classifier = load("block_terms: [glorpnik]", keyword_bundle(tmp_path / "b", {"spam": ["buy"]}))
    pickled = pickle.dumps(classifier)
    shutil.rmtree(classifier.folder)
    restored = pickle.loads(pickled)
    assert restored.version == classifier.version
    assert np.array_equal(restored.scores(["buy"]), classifier.scores(["buy"]))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(restored.predict, [["glorpnik"], ["hi"]]) == [[["spam"]], [[]]]
