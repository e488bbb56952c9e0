"""Scores rows with a bundle, and keeps those scores so that nothing is scored twice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tonegate.common.files import replacing
from tonegate.evaluation.metrics import Array
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix

SCORES = "scores.parquet"

_CHUNK_TEXTS = 1024


def score_columns(labels: Sequence[str]) -> list[str]:
    return [f"score_{label}" for label in labels]


def score_matrix(rows: pd.DataFrame, labels: Sequence[str]) -> Array:
    return np.asarray(rows[score_columns(labels)], np.float32)


def with_scores(
    classifier: Classifier, rows: pd.DataFrame, saved: Path | None = None
) -> pd.DataFrame:
    """`rows` with `text_hash` and `score_<label>`, reusing what this bundle left in `saved`."""
    columns = score_columns(classifier.labels)
    hashes = pd.util.hash_pandas_object(rows["text"], index=False).to_numpy()
    distinct, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    scores = np.full((len(distinct), len(columns)), np.nan, np.float32)
    known = pd.read_parquet(saved) if saved and saved.is_file() else pd.DataFrame()
    if known.attrs.get("digest") == classifier.manifest.digest:
        known = known.drop_duplicates("text_hash").set_index("text_hash")
        scores[:] = score_matrix(known.reindex(distinct), classifier.labels)
    new = np.isnan(scores[:, 0]).nonzero()[0]
    with tqdm(total=len(new), desc="Scoring", unit=" texts", delay=2) as progress:
        for start in range(0, len(new), _CHUNK_TEXTS):
            chunk = new[start : start + _CHUNK_TEXTS]
            scores[chunk] = classifier.scores(rows["text"].iloc[firsts[chunk]].tolist())
            progress.update(len(chunk))
    return rows.assign(text_hash=hashes, **dict(zip(columns, scores[places].T, strict=True)))


def write_scores(path: Path, scored: pd.DataFrame, digest: str) -> None:
    table = scored.drop(columns="text")
    table.attrs = {"digest": digest}
    with replacing(path) as partial:
        table.to_parquet(partial, index=False)


def headline_rows(test_rows: pd.DataFrame) -> pd.DataFrame:
    """The test side of every source that is split. Test-only sources stay apart."""
    return test_rows[test_rows["role"] != "test"]


def one_a_group(scored: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """The best-labelled row of each near-duplicate group, of those with a label and a score."""
    if "text_id" in scored and scored["text_id"].duplicated().any():
        # One comment in two sources has the labels of both.
        given = scored.filter(regex="^label_")
        scored = scored.fillna(given.groupby(scored["text_id"]).transform("first"))
    unknown = np.isnan(label_matrix(scored, labels)).sum(axis=1)
    usable = (unknown < len(labels)) & ~np.isnan(score_matrix(scored, labels)[:, 0])
    return scored[usable].iloc[unknown[usable].argsort(kind="stable")].drop_duplicates("key")
