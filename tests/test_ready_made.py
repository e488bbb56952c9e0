from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

import tonegate
from tonegate.evaluation.behaviour import check_behaviour
from tonegate.pipeline.settings.idle import idle_settings
from tonegate.pipeline.settings.task import load_params
from tonegate.serving.app import create_app

BEHAVIOUR = Path(__file__).parents[1] / "data" / "behaviour"


@pytest.mark.parametrize(
    ("name", "megabytes", "passes"),
    [("toxicity", 45, 119), ("toxicity-fast", 12, 117), ("danmaku", 10, 72)],
)
def test_a_ready_made_model_is_small_described_and_behaves(name, megabytes, passes):
    classifier = tonegate.load(name)
    assert sum(path.stat().st_size for path in classifier.folder.iterdir()) <= megabytes * 1e6
    assert classifier.version in (classifier.folder / "MODEL_CARD.md").read_text("utf-8")
    assert not classifier.manifest.lineage["sample"]
    checks = BEHAVIOUR / f"{name.removesuffix('-fast')}.csv"
    assert check_behaviour(classifier, checks)["passed"].sum() >= passes


@pytest.mark.parametrize("name", ["toxicity", "toxicity-fast"])
def test_a_ready_made_score_does_not_depend_on_its_batch(name):
    classifier = tonegate.load(name)
    texts = pd.read_csv(BEHAVIOUR / "toxicity.csv")["text"].str[:300].tolist()
    singly = np.concatenate([classifier.scores([text]) for text in texts])
    np.testing.assert_allclose(classifier.scores(texts), singly, atol=1e-5)


@pytest.mark.parametrize("name", ["toxicity", "toxicity-fast", "danmaku"])
def test_a_word_is_spelt_alike_among_any_others(name):
    """Each of these words can be cut in two ways that are about equally likely."""
    words = [f"{word}.{n}" for word in ("bitty", "levier", "regget", "bulacan") for n in range(200)]
    together, apart = (tonegate.load(name).windower for _ in range(2))
    assert together.encode(words) == [apart.encode([word])[0] for word in words]


@pytest.mark.parametrize(
    ("text", "is_toxic"),
    [
        ("What a ||moron||.", True),
        ("What a mo<i>r</i>on.", True),
        ("idiot♡", True),
        ("🅼🅾🆁🅾🅽", True),
        ("😂😂😂 idiot", True),
        ("Ты тупой идиот.", True),
        ("<p>The goat is dirty.</p>", False),
        ("Die Kinder spielen im Garten.", False),
        ("Thanks Dick, that fixed it.", False),
        ("Philip K. Dick is my favourite author.", False),
    ],
)
def test_markup_symbols_and_languages_leave_the_decision_right(text, is_toxic):
    [labels] = tonegate.load("toxicity").predict([text])
    assert "toxic" in labels if is_toxic else labels == []


def test_the_recipes_are_valid():
    for task in load_params(BEHAVIOUR.parents[1] / "recipes/params.yaml").tasks.values():
        assert list(idle_settings(task)) == []


def test_ready_made_models_are_served_under_their_own_names():
    client = TestClient(create_app(["toxicity", "danmaku"]), base_url="http://localhost")
    assert list(client.get("/readyz").json()) == ["toxicity", "danmaku"]
