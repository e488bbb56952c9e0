import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bundles import keyword_bundle

import tonegate
from tonegate.runtime.errors import TonegateError

seeded = settings(derandomize=True, deadline=None, max_examples=50)


@pytest.fixture(scope="module")
def classifier(toxicity_bundle):
    return tonegate.load(toxicity_bundle)


def test_blank_texts_are_unscored_and_the_rest_stay_text(classifier):
    texts = ["", "  ", None, float("nan"), pd.NA, "\u200b", "NA", "None", 666, "[PAD]", "\ud800 x"]
    assert np.isnan(classifier.scores(texts)[:, 0]).tolist() == [True] * 6 + [False] * 5
    assert classifier.predict(texts) == [[]] * len(texts)
    assert classifier.scores([]).shape == (0, 2)


def test_one_string_is_not_read_as_its_characters(classifier):
    with pytest.raises(TonegateError, match="list of texts"):
        classifier.scores("hello")


def test_many_texts_keep_their_order(classifier):
    texts = [f"{'word ' * (n % 70)}{'idiot' * (n % 3 == 0)} {'x' * (n % 60)}." for n in range(1500)]
    assert classifier.predict(iter(texts)) == [["toxic"] * (n % 3 == 0) for n in range(1500)]


@seeded
@given(st.lists(st.integers(0, 200), max_size=5))
def test_windows_cover_every_token(classifier, sizes):
    windows = classifier.windower.cut(["word " * size for size in sizes])
    owners = np.repeat(np.arange(len(sizes)), sizes)
    covered = np.zeros(len(owners), bool)
    for start, length, owner in zip(windows.starts, windows.lengths, windows.owners, strict=True):
        assert 0 < length <= 30 and (owners[start : start + length] == owner).sum() == length
        covered[start : start + length] = True
    assert covered.all()


@seeded
@given(st.text(max_size=400), st.text(max_size=400))
def test_spans_are_offsets_into_the_original(classifier, before, after):
    text = f"{before} so, m o r o n, so {after}"
    spans = classifier.explain(text)
    assert [(span.start, span.text) for span in spans] == [(len(before) + 5, "m o r o n")]
    assert text[spans[0].start : spans[0].end] == "m o r o n"


def test_explanations_find_repeated_and_buried_words(classifier):
    text = "idiot and idiot " + "fine " * 300 + "kill"
    assert [span.text for span in classifier.explain(text, "toxic")] == ["idiot", "idiot", "kill"]
    assert [span.text for span in classifier.explain(text, "threat")] == ["kill"]
    assert classifier.explain("all fine") == classifier.explain("") == classifier.explain("?") == []


def test_the_label_explained_by_default_is_one_that_was_decided(tmp_path):
    keywords = {"toxic": ["idiot"], "threat": ["kill"]}
    bundle = keyword_bundle(tmp_path, keywords, scales=[1.0, 0.5], thresholds=[0.999, 0.5])
    spans = tonegate.load(bundle).explain("idiot, I will kill")
    assert [(span.text, span.label) for span in spans] == [("kill", "threat")]


def test_damaged_and_newer_bundles_are_named(toxicity_bundle, tmp_path):
    folder = shutil.copytree(toxicity_bundle, tmp_path / "moved")
    assert tonegate.load(folder).predict(["idiot"]) == [["toxic"]]
    (folder / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(TonegateError, match=r"damaged: model\.onnx"):
        tonegate.load(folder)
    (folder / "bundle.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(TonegateError, match="format 99"):
        tonegate.load(folder)
    with pytest.raises(TonegateError, match="Unknown model 'toxicty'"):
        tonegate.load("toxicty")


@pytest.mark.parametrize(
    "edit", [{"thresholds": [0.5]}, {"thresholds": ["high", 0.5]}, {"kind": "binary"}]
)
def test_a_manifest_edited_wrongly_is_named(toxicity_bundle, tmp_path, edit):
    manifest = shutil.copytree(toxicity_bundle, tmp_path / "edited") / "bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | edit))
    with pytest.raises(TonegateError, match=f"damaged.*{next(iter(edit))}"):
        tonegate.load(manifest.parent)


def test_scoring_imports_no_heavy_library(toxicity_bundle):
    program = (
        "import sys, tonegate; tonegate.load(sys.argv[1]).predict(['hi']);"
        "print({'torch', 'pandas', 'mlflow', 'pydantic'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, toxicity_bundle], text=True)
    assert output.strip() == "set()"
