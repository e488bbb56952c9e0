"""GloVe, FastText and Word2Vec tables with one row a token: from standard files, or fitted."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from tqdm import tqdm

from tonegate.pipeline.settings.task import Vectors
from tonegate.runtime.errors import TonegateError

Table = NDArray[np.float32]
Sentences = Sequence[NDArray[np.int32]]

_CONTEXT = 5
# The files are sorted by frequency, and a token that is rarer than this is not in any vocabulary.
_WORDS_READ = 500_000
_GLOVE_BATCH = 16_384
_GLOVE_SATURATION = 50


def load_table(path: Path, tokens: list[str]) -> Table:
    """From GloVe's .txt, or fastText's .vec or .bin. A token that the file lacks gets zeros."""
    if not path.is_file():
        raise TonegateError(f"The word vector file {path} does not exist.")
    try:
        if path.suffix == ".bin":
            vectors = _gensim().fasttext.load_facebook_vectors(path)
        else:
            with path.open("rb") as file:
                has_header = len(file.readline().split()) == 2
            vectors = _gensim().KeyedVectors.load_word2vec_format(
                path, no_header=not has_header, limit=_WORDS_READ, unicode_errors="replace"
            )
    except (ValueError, EOFError, NotImplementedError, AssertionError) as error:
        raise TonegateError(f"{path} is not a GloVe, fastText or Word2Vec file: {error}") from error
    # Tokenizers mark a word's start or continuation, and the files hold plain words.
    return _look_up(vectors, [token.removeprefix("##").lstrip("▁Ġ ") for token in tokens])


def fit_fasttext(sentences: Sentences, tokens: list[str], settings: Vectors) -> Table:
    return _fit_gensim("FastText", sentences, tokens, settings, min_n=3, max_n=4, bucket=100_000)


def fit_word2vec(sentences: Sentences, tokens: list[str], settings: Vectors) -> Table:
    return _fit_gensim("Word2Vec", sentences, tokens, settings, sg=1)


def _gensim() -> Any:
    try:
        return import_module("gensim.models")
    except ModuleNotFoundError as error:
        raise TonegateError(
            "FastText, Word2Vec and files of word vectors need gensim, which has no release for "
            "Python 3.14. Use Python 3.11 to 3.13 or, for cogate_lstm, add this to the task in "
            "params.yaml: architecture: {fasttext: false}"
        ) from error


def _fit_gensim(
    kind: str, sentences: Sentences, tokens: list[str], settings: Vectors, **options: int
) -> Table:
    class Corpus:
        def __iter__(self) -> Iterator[list[str]]:
            for ids in tqdm(sentences, desc=kind, leave=False):
                yield [tokens[index] for index in ids.tolist()]

    # One worker, since several give different vectors on each run.
    model = getattr(_gensim(), kind)(
        Corpus(),
        vector_size=settings.dimension,
        window=_CONTEXT,
        epochs=settings.epochs,
        min_count=1,
        workers=1,
        seed=0,
        **options,
    )
    return _look_up(model.wv, tokens)


def fit_glove(sentences: Sentences, tokens: list[str], settings: Vectors) -> Table:
    """Pennington et al. 2014: weighted least squares on log co-occurrence counts."""
    pairs = _co_occurrences(sentences, len(tokens))
    rows, columns = (torch.from_numpy(ids.astype(np.int64)) for ids in pairs.coords)
    counts = torch.from_numpy(pairs.data)
    weights, targets = (counts / _GLOVE_SATURATION).clamp(max=1) ** 0.75, counts.log()
    generator = torch.Generator().manual_seed(0)
    # The last column is the bias.
    shape = (2, len(tokens), settings.dimension + 1)
    words, contexts = (t.requires_grad_() for t in torch.randn(shape, generator=generator) * 0.02)
    optimiser = torch.optim.Adam([words, contexts], lr=0.02, fused=True)
    for _ in tqdm(range(settings.epochs), desc="glove"):
        for batch in torch.randperm(len(counts), generator=generator).split(_GLOVE_BATCH):
            word = torch.embedding(words, rows[batch])
            context = torch.embedding(contexts, columns[batch])
            estimate = (word[:, :-1] * context[:, :-1]).sum(1) + word[:, -1] + context[:, -1]
            optimiser.zero_grad()
            (weights[batch] * (estimate - targets[batch]) ** 2).sum().backward()
            optimiser.step()
    table: Table = (words + contexts).detach()[:, :-1].numpy()
    table[np.bincount(rows, minlength=len(tokens)) == 0] = 0
    return table


def _co_occurrences(sentences: Sentences, vocabulary: int) -> sparse.coo_array:
    ids = np.concatenate(sentences)
    owners = np.repeat(np.arange(len(sentences), dtype=np.int32), list(map(len, sentences)))
    counts = sparse.csr_array((vocabulary, vocabulary), dtype=np.float32)
    for distance in range(1, _CONTEXT + 1):
        together = owners[distance:] == owners[:-distance]
        coordinates = (ids[:-distance][together], ids[distance:][together])
        closeness = np.full(together.sum(), 1 / distance, np.float32)
        counts += sparse.csr_array((closeness, coordinates), shape=counts.shape)
    counts += counts.T
    # Faint pairs are most of the pairs, and have almost no weight in the loss.
    counts.data[counts.data < 1] = 0
    counts.eliminate_zeros()
    return counts.tocoo()


def _look_up(vectors: Any, words: list[str]) -> Table:
    unknown = np.zeros(vectors.vector_size, np.float32)
    return np.stack([vectors[word] if word and word in vectors else unknown for word in words])
