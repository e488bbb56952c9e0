"""How the data has changed since the champion was trained."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tonegate.evaluation.metrics import Array
from tonegate.evaluation.scores import headline_rows, with_scores
from tonegate.pipeline.registry.evidence import Champion
from tonegate.pipeline.registry.summary import Drift, Shift
from tonegate.runtime.bundle import Manifest

_FEWEST_ROWS = 30
_SAMPLE_ROWS = 1000
# A shift must be both large and unlikely by chance.
_LARGE_GAP = 0.1
_UNLIKELY_GAP = 1.95
_LARGE_DEVIATIONS = 0.2
_UNLIKELY_ERRORS = 3.3


def data_changes(candidate: Manifest, champion: Manifest | None) -> list[str]:
    before = champion.lineage["sources"] if champion else {}
    after = candidate.lineage["sources"]
    changes = [f"{name} was removed" for name in before if name not in after]
    for name, source in after.items():
        if name not in before:
            changes.append(f"{name} is new, with {source['read']:,} rows")
        elif source["files"] != before[name]["files"]:
            changes.append(
                f"{name} changed, from {before[name]['read']:,} to {source['read']:,} rows"
            )
    return changes


def measure_drift(rows: pd.DataFrame, champion: Champion) -> Drift:
    """Compares the rows of a split that the champion's split lacked with those that it had."""
    # Corrections were picked for being hard, so they would always look like drift.
    rows = headline_rows(rows).query("role != 'correction'")
    is_new = ~rows["key"].isin(champion.rows["key"])
    measures = []
    if is_new.sum() >= _FEWEST_ROWS:
        for name, before, after in _samples(rows[is_new], rows[~is_new], champion):
            before, after = before[~np.isnan(before)], after[~np.isnan(after)]
            if min(len(before), len(after)) >= _FEWEST_ROWS:
                measures.append(_shift(name, before, after))
    return Drift(new_rows=int(is_new.sum()), measures=measures)


def _samples(
    new: pd.DataFrame, old: pd.DataFrame, champion: Champion
) -> Iterator[tuple[str, Array, Array]]:
    labels = champion.classifier.labels
    # Train-only sources are often enriched with rare labels, so they are no yardstick.
    trained = champion.rows.query("part != 'test' and role == 'split'")
    for label in labels:
        if (column := f"label_{label}") in new:
            yield f"rate of {label}", trained[column].to_numpy(float), new[column].to_numpy(float)
    yield "length", trained["length"].to_numpy(float), new["text"].str.len().to_numpy(float)
    # On its training rows a model knows every word and is too sure, so held-out rows stand in.
    held_out, new = _sample(champion.never_fitted_on(old[old["part"] == "test"])), _sample(new)
    before, after = (champion.unknown_word_shares(own["text"]) for own in (held_out, new))
    yield "share of unknown words", before, after
    held_out = with_scores(champion.classifier, held_out, champion.test_scores)
    new = with_scores(champion.classifier, new)
    for label in labels:
        before, after = (own[f"score_{label}"].to_numpy(float) for own in (held_out, new))
        yield f"score of {label}", before, after


def _sample(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(min(len(rows), _SAMPLE_ROWS), random_state=0)


def _shift(name: str, before: Array, after: Array) -> Shift:
    """By the Kolmogorov-Smirnov gap, or by the mean, which also notices a rare label's rise."""
    both = np.concatenate([before, after])
    noise = np.sqrt(1 / len(before) + 1 / len(after))
    below = [np.sort(own).searchsorted(both, "right") / len(own) for own in (before, after)]
    gap = np.abs(below[0] - below[1]).max()
    moved = abs(after.mean() - before.mean())
    shifted = gap > max(_LARGE_GAP, _UNLIKELY_GAP * noise) or (
        moved > 1e-6 + both.std() * max(_LARGE_DEVIATIONS, _UNLIKELY_ERRORS * noise)
    )
    return Shift(
        name=name, before=float(before.mean()), after=float(after.mean()), shifted=bool(shifted)
    )
