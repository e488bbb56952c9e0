"""A fitted network must compute what its library computes."""

import numpy as np
import pytest
import torch
import xgboost
from sklearn.feature_extraction.text import TfidfVectorizer

from tonegate.pipeline.networks.blueprint import Blueprint, build_network
from tonegate.pipeline.networks.tfidf import Tfidf


def blueprint(name):
    return Blueprint(name, {}, labels=2, vocabulary=40, pad_id=0, table_widths={"word2vec": 12})


@pytest.fixture
def ids():
    random = np.random.default_rng(0)
    real = np.arange(20) < random.integers(1, 21, (300, 1))
    return torch.from_numpy(random.integers(1, 40, (300, 20)) * real)


def test_tfidf_is_scikit_learns(ids):
    texts = [" ".join(f"t{token}" for token in row if token) for row in ids.tolist()]
    theirs = TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, 2)).fit_transform(texts)
    ours = Tfidf(blueprint("tfidf_logistic"), rarest=2, bigrams=True).fit(list(ids.split(64)))
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.parametrize("name", ["tfidf_logistic", "tfidf_xgboost", "word2vec_svm"])
@torch.no_grad()
def test_the_graph_gives_the_librarys_logits(name, ids):
    network = build_network(blueprint(name))
    features = network.describe(list(ids.split(64)))
    truths = [(ids == 7).any(dim=1), (ids[:, :3] > 30).any(dim=1)]
    models = [network.fit_label(features, truth.numpy(), seed=0) for truth in truths]
    network.adopt(models)
    expected = [
        model.predict(xgboost.DMatrix(features), output_margin=True)
        if name == "tfidf_xgboost"
        else model.decision_function(features)
        for model in models
    ]
    np.testing.assert_allclose(network(ids).numpy().T, expected, atol=1e-3)
