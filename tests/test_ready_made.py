from pathlib import Path

import pytest
from starlette.testclient import TestClient

import tonegate
from tonegate.evaluation.behaviour import check_behaviour
from tonegate.serving.app import create_app

BEHAVIOUR = Path(__file__).parents[1] / "data" / "behaviour"


@pytest.mark.parametrize(("name", "passes"), [("toxicity", 116), ("danmaku", 71)])
def test_a_ready_made_model_is_small_described_and_behaves(name, passes):
    classifier = tonegate.load(name)
    assert sum(path.stat().st_size for path in classifier.folder.iterdir()) <= 10_000_000
    assert classifier.version in (classifier.folder / "MODEL_CARD.md").read_text("utf-8")
    assert not classifier.manifest.lineage["sample"]
    assert check_behaviour(classifier, BEHAVIOUR / f"{name}.csv")["passed"].sum() >= passes


def test_ready_made_models_are_served_under_their_own_names():
    client = TestClient(create_app(["toxicity", "danmaku"]), base_url="http://localhost")
    assert list(client.get("/readyz").json()) == ["toxicity", "danmaku"]
