"""What is kept with a version so that later candidates can be judged against it. No text is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tonegate.evaluation.metrics import Array
from tonegate.evaluation.scores import SCORES, write_scores
from tonegate.loading.fetch import bundle_folder, fetch_folder
from tonegate.loading.store import Store
from tonegate.loading.versions import Version
from tonegate.runtime.bundle import Manifest
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.normalise import hash_texts
from tonegate.tables.labelled import label_columns

EVIDENCE = "evidence"

_ROWS = "rows.parquet"
_WORDS = "words.npy"
# Chinese and Japanese have no spaces, so there a character stands for a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")


@dataclass(frozen=True)
class Champion:
    classifier: Classifier
    # Every row of its split: key, text_id, role, part, length and label_*.
    rows: pd.DataFrame
    # Hashes of the words in the rows that it was fitted on.
    words: Array
    test_scores: Path

    @classmethod
    def fetch(cls, store: Store, version: Version) -> Self:
        classifier = Classifier(bundle_folder(store, version), str(version.number))
        folder = fetch_folder(store, version, EVIDENCE, (_ROWS, _WORDS, SCORES))
        rows = pd.read_parquet(folder / _ROWS).rename(columns={"form": "text_id"})
        return cls(classifier, rows, np.load(folder / _WORDS), folder / SCORES)

    def never_fitted_on(self, rows: pd.DataFrame) -> pd.DataFrame:
        fitted = self.rows[self.rows["part"] != "test"]
        return rows[~(rows["key"].isin(fitted["key"]) | rows["text_id"].isin(fitted["text_id"]))]

    def unknown_word_shares(self, texts: Iterable[str]) -> Array:
        by_text = [own for own in map(_words, texts) if own]
        distinct = list(set().union(*by_text))
        unknown = dict(zip(distinct, ~np.isin(hash_texts(distinct), self.words), strict=True))
        return np.array([sum(map(unknown.__getitem__, own)) / len(own) for own in by_text])


def write_evidence(
    folder: Path, manifest: Manifest, rows: pd.DataFrame, scored: pd.DataFrame
) -> None:
    write_scores(folder / SCORES, scored, manifest.digest)
    kept = rows[["key", "text_id", "role", "part", *label_columns(manifest.labels)]]
    kept.assign(length=rows["text"].str.len()).to_parquet(folder / _ROWS, index=False)
    words: set[str] = set()
    for text in rows.loc[rows["part"] != "test", "text"]:
        words.update(_words(text))
    np.save(folder / _WORDS, np.sort(hash_texts(words)))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
