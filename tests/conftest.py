import os
from pathlib import Path

import pytest
from support.bundles import keyword_bundle

import tonegate  # noqa: F401  (switches telemetry off before any library is imported)

# Tiny networks gain nothing from threads, and test workers share the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the real data sets are not beside this clone")
    return REAL_DATA


@pytest.fixture(scope="session")
def toxicity_bundle(tmp_path_factory):
    keywords = {"toxic": ["idiot", "moron", "kill"], "threat": ["kill"]}
    return keyword_bundle(tmp_path_factory.mktemp("toxicity"), keywords)


@pytest.fixture(scope="session")
def danmaku_bundle(tmp_path_factory):
    keywords = {"positive": ["好", "哈", "棒"], "negative": ["难", "烂", "差"], "neutral": []}
    folder = tmp_path_factory.mktemp("danmaku")
    return keyword_bundle(folder, keywords, task="danmaku", kind="multi_class", language="zh")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from support.encoders import tiny_bert

    return tiny_bert(tmp_path_factory.mktemp("bert"))
