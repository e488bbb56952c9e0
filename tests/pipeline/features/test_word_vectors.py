import sys

import numpy as np
import pytest

from tonegate.pipeline.features.word_vectors import fit_fasttext, fit_glove, load_table
from tonegate.pipeline.settings.task import Vectors
from tonegate.runtime.errors import TonegateError

models = pytest.importorskip("gensim.models")

TOKENS = ["cat", "##dog", "[PAD]"]


@pytest.mark.parametrize(("name", "header"), [("glove.txt", ""), ("wiki.vec", "2 2\n")])
def test_text_files_load_by_token(name, header, tmp_path):
    (tmp_path / name).write_text(f"{header}dog 3 4\ncat 1 2\n")
    assert load_table(tmp_path / name, TOKENS).tolist() == [[1, 2], [3, 4], [0, 0]]


def test_fasttext_binaries_load(tmp_path):
    model = models.FastText([["cat", "dog"]], vector_size=4, min_count=1, bucket=50, workers=1)
    models.fasttext.save_facebook_model(model, str(tmp_path / "wiki.bin"))
    np.testing.assert_allclose(load_table(tmp_path / "wiki.bin", TOKENS)[1], model.wv["dog"], 1e-5)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("these are not vectors\n")
    with pytest.raises(TonegateError, match="not a GloVe, fastText or Word2Vec file"):
        load_table(tmp_path / "notes.txt", TOKENS)


def test_without_gensim_glove_is_fitted_and_fasttext_names_the_way_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    inputs = [np.array([0, 1, 2], np.int32)], TOKENS, Vectors(dimension=4, epochs=1)
    assert fit_glove(*inputs).shape == (3, 4)
    with pytest.raises(TonegateError, match="fasttext: false"):
        fit_fasttext(*inputs)


@pytest.mark.parametrize("fit", [fit_glove, fit_fasttext])
def test_words_that_keep_company_get_like_vectors(fit):
    random = np.random.default_rng(0)
    sentences = [random.integers(0, 5, 12, dtype=np.int32) + 5 * (n % 2) for n in range(300)]
    table = fit(sentences, list("abcdefghij"), Vectors(dimension=8, epochs=60))
    table = table - table.mean(axis=0)
    likeness = table @ table.T
    assert likeness[:5, :5].mean() > 0 > likeness[:5, 5:].mean()
