"""TF-IDF over token ids, written in torch so that a bundle's graph holds it."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from tonegate.pipeline.networks.blueprint import Blueprint

_BIGRAM_BUCKETS = 2**19
_MIXING_PRIME = 1_000_003


class Tfidf(nn.Module):
    """scikit-learn's weights with `sublinear_tf`. A term needs `rarest` windows to get one."""

    idf: Tensor

    def __init__(self, blueprint: Blueprint, rarest: int, bigrams: bool = False) -> None:
        super().__init__()
        self.pad_id, self.vocabulary = blueprint.pad_id, blueprint.vocabulary
        self.rarest, self.bigrams = rarest, bigrams
        self.size = self.vocabulary + _BIGRAM_BUCKETS * bigrams
        self.register_buffer("idf", torch.ones(self.size))

    def fit(self, batches: list[Tensor]) -> sparse.csr_array:
        """Learns how rare each term is, and returns the windows' weights."""
        unweighted = self._matrix(batches)
        windows = np.bincount(unweighted.indices, minlength=self.size)
        idf = np.log((1 + unweighted.shape[0]) / (1 + windows)) + 1
        self.idf.copy_(torch.from_numpy(idf * (windows >= self.rarest)))
        return self._matrix(batches)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Terms and their weights. A repeated term's weight is shared among its places."""
        kinds = [(ids, ids != self.pad_id)]
        if self.bigrams:
            hashed = (ids[:, :-1] * _MIXING_PRIME + ids[:, 1:]) % _BIGRAM_BUCKETS
            kinds.append((hashed + self.vocabulary, ids[:, 1:] != self.pad_id))
        terms, real = (torch.cat(parts, dim=1) for parts in zip(*kinds, strict=True))
        counts = torch.cat([_counts(*kind) for kind in kinds], dim=1)
        weights = (1 + counts.log()) * self.idf[terms] * real
        length = ((weights * weights / counts).sum(dim=1, keepdim=True) + 1e-12).sqrt()
        return terms, weights / counts / length

    def _matrix(self, batches: list[Tensor]) -> sparse.csr_array:
        parts = []
        for ids in batches:
            terms, weights = (tensor.cpu().numpy() for tensor in self(ids))
            rows, places = (indices.astype(np.int32) for indices in weights.nonzero())
            entries = weights[rows, places], (rows, terms[rows, places].astype(np.int32))
            parts.append(sparse.csr_array(entries, shape=(len(ids), self.size)))
        return sparse.vstack(parts, format="csr")


def _counts(terms: Tensor, real: Tensor) -> Tensor:
    same = (terms[:, :, None] == terms[:, None]).float()
    return (same @ real.float()[..., None])[..., 0].clamp(min=1)
