import shutil
import subprocess
import sys
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from support.registry import WEAK, release

import tonegate
from tonegate.loading import fetch
from tonegate.loading.store import find_store
from tonegate.runtime.errors import TonegateError

CHAMPION = "models:/toxicity@champion"
WITHOUT_TONEGATE = """
import sys
sys.modules.update(dict.fromkeys(["tonegate", "torch", "transformers", "sklearn"]))
import mlflow.pyfunc
for uri in ("models:/toxicity@champion", "models:/toxicity@challenger"):
    print(mlflow.pyfunc.load_model(uri).predict(["you moron", "hello"])["predicted"].tolist())
"""


def test_plain_mlflow_loads_two_versions_with_no_set_up():
    release(1)
    release(2, WEAK)
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_TONEGATE], text=True)
    assert printed.splitlines() == ["['toxic', '']", "['', '']"]
    assert not [path for path in Path("mlruns").rglob("*") if path.suffix in (".pkl", ".pickle")]


def test_every_form_of_input_gives_the_same_rows():
    release()
    classifier = tonegate.load(CHAMPION)
    model = mlflow.pyfunc.load_model(str(classifier.folder.parent))
    texts = ["kill it", "007"]
    expected = model.predict(texts)
    assert list(expected) == ["score_toxic", "score_threat", "predicted"]
    assert np.array_equal(expected.iloc[:, :2], classifier.scores(texts))
    for given in (
        np.array(texts),
        pd.Series(texts, dtype="category"),
        pd.DataFrame({"comment": texts}),
        pd.DataFrame({"id": [1, 2], "text": texts}),
        {"text": texts},
        [{"text": text} for text in texts],
    ):
        pd.testing.assert_frame_equal(model.predict(given), expected)
    for given in ("kill it", {"text": "kill it"}, np.array("kill it")):
        pd.testing.assert_frame_equal(model.predict(given), expected[:1])
    blanks = model.predict(pd.Series([None, " "], index=[7, 9]))
    assert (blanks["score_toxic"].isna().all(), list(blanks.index)) == (True, [7, 9])
    assert list(model.predict([])) == list(expected)
    with pytest.raises(ValueError, match="name one 'text'"):
        model.predict({"a": ["x"], "b": ["y"]})


def test_the_tracking_uri_reaches_a_store_from_anywhere(tmp_path, monkeypatch):
    release()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    monkeypatch.chdir(tmp_path)
    assert (
        fetch.resolve_version(CHAMPION) == tonegate.load("models:/toxicity/latest").version == "1"
    )


def test_a_download_counts_only_when_whole(server_url, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server_url)
    release()
    graph = tonegate.load(CHAMPION).folder / "model.onnx"
    whole = graph.read_bytes()
    monkeypatch.chdir(tmp_path)
    # As on another machine, where the server's folders do not exist.
    monkeypatch.setattr(fetch.Store, "local_folder", lambda store, location: tmp_path / "absent")
    graph.write_bytes(whole[:50])
    with pytest.raises(TonegateError, match="damaged"):
        tonegate.load(CHAMPION)
    graph.write_bytes(whole)
    assert tonegate.load(CHAMPION).predict(["idiot"]) == [["toxic"]]
    shutil.rmtree(graph.parent)
    assert tonegate.load(CHAMPION).predict(["idiot"]) == [["toxic"]]
    with pytest.raises(TonegateError, match="no version 'challenger'"):
        tonegate.load("models:/toxicity@challenger")
