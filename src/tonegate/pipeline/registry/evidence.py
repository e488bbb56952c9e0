"""What is kept with a version so that later candidates can be judged against it. No text is."""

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
from tonegate.pipeline.registry.words import words
from tonegate.runtime.bundle import Manifest
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.normalise import hash_texts
from tonegate.tables.labelled import label_columns

EVIDENCE = "evidence"

_ROWS = "rows.parquet"
_WORDS = "words.npy"


@dataclass(frozen=True)
class Champion:
    """The present champion, or an earlier one."""

    number: int
    classifier: Classifier
    # Every row of its split: key, text_id, role, part, length and label_*.
    rows: pd.DataFrame
    # Hashes of the words in the rows that it was fitted on.
    words: Array
    # Its test rows, with their labels and scores.
    test_scores: Path

    @classmethod
    def fetch(cls, store: Store, version: Version) -> Self:
        classifier = Classifier(bundle_folder(store, version), str(version.number))
        folder = fetch_folder(store, version, EVIDENCE, (_ROWS, _WORDS, SCORES))
        # Release 0.1 had another name for this column.
        rows = pd.read_parquet(folder / _ROWS).rename(columns={"form": "text_id"})
        return cls(version.number, classifier, rows, np.load(folder / _WORDS), folder / SCORES)

    def never_fitted_on(self, rows: pd.DataFrame) -> pd.DataFrame:
        fitted = self.rows[self.rows["part"] != "test"]
        # By its own normaliser, since today's may give a text another id.
        text_ids = self.classifier.windower.normaliser.text_ids(rows["text"].tolist())
        return rows[~(rows["key"].isin(fitted["key"]) | np.isin(text_ids, fitted["text_id"]))]

    def with_its_labels(self, scored: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
        """Today's test rows that are new to it. Those with `judged` have the labels of its day."""
        rows, columns = without_mends(self.never_fitted_on(scored)), label_columns(labels)
        then = without_mends(pd.read_parquet(self.test_scores))
        # Release 0.1 tested on corrections too.
        then = then[then["role"] != "correction"]
        found = pd.DataFrame(np.nan, rows.index, columns, "float32")
        # From the closest match on. A source may have been renamed, or a text saved differently.
        for same in (["source", "text_hash"], ["text_hash"], ["key"]):
            matches = rows[same].merge(then.drop_duplicates(same), "left").set_axis(rows.index)
            found = found.mask(found.isna().all(axis=1), matches[columns], axis=0)
        return rows.assign(judged=found.notna().any(axis=1), **found.fillna(rows[columns]))

    def unknown_word_shares(self, texts: Iterable[str]) -> Array:
        by_text = [own for own in map(words, texts) if own]
        distinct = list(set().union(*by_text))
        unknown = dict(zip(distinct, ~np.isin(hash_texts(distinct), self.words), strict=True))
        return np.array([sum(map(unknown.__getitem__, own)) / len(own) for own in by_text])


def without_mends(rows: pd.DataFrame) -> pd.DataFrame:
    """With the labels that the rows' sources gave, since corrections never judge."""
    unmended = rows.filter(regex="^unmended_")
    return rows.assign(
        **{name.replace("unmended", "label", 1): unmended[name] for name in unmended}
    )


def write_evidence(
    folder: Path, manifest: Manifest, rows: pd.DataFrame, scored: pd.DataFrame
) -> None:
    write_scores(folder / SCORES, scored, manifest.digest)
    kept = rows[["key", "text_id", "role", "part", *label_columns(manifest.labels)]]
    kept.assign(length=rows["text"].str.len()).to_parquet(folder / _ROWS, index=False)
    known: set[str] = set()
    for text in rows.loc[rows["part"] != "test", "text"]:
        known.update(words(text))
    np.save(folder / _WORDS, np.sort(hash_texts(known)))
