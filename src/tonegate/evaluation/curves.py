"""Curves, thinned to what a chart can show. A curve's two columns are its x and y."""

from pathlib import Path

import numpy as np
import pandas as pd

from tonegate.common.files import replacing
from tonegate.evaluation.figures import Outcomes
from tonegate.evaluation.metrics import Array, Calibration, sweep

_MOST_POINTS = 200


def curves(truth: Array, scores: Array) -> dict[str, pd.DataFrame]:
    """ROC, precision-recall and calibration. Each is empty unless both answers occur."""
    _, hits, alarms = sweep(truth, scores)
    shown = np.empty(0, np.intp)
    if len(hits) and hits[-1] and alarms[-1]:
        travelled = (hits / hits[-1] + alarms / alarms[-1]) / 2
        shown = np.unique(travelled.searchsorted(np.linspace(0, 1, _MOST_POINTS)))
    hits, alarms = hits[shown], alarms[shown]
    recall, false_positive_rate = hits / hits[-1:], alarms / alarms[-1:]
    origin = [0.0] if len(shown) else []
    mean_score, observed = Calibration(truth, scores).curve()
    return {
        "roc": pd.DataFrame(
            {
                "false_positive_rate": [*origin, *false_positive_rate],
                "true_positive_rate": [*origin, *recall],
            }
        ),
        "precision_recall": pd.DataFrame({"recall": recall, "precision": hits / (hits + alarms)}),
        "calibration": pd.DataFrame({"score": mean_score, "observed": observed}),
    }


def by_threshold(truth: Array, scores: Array) -> dict[str, pd.DataFrame]:
    """Precision, recall and flagged share. Each is empty unless there is a positive."""
    levels, hits, alarms = sweep(truth, scores)
    thresholds = np.linspace(0, 1, _MOST_POINTS + 1, dtype=np.float32)
    reached = (-levels).searchsorted(-thresholds, "right") - 1
    shown = (reached >= 0) & bool(hits.any())
    flagged, caught = (hits + alarms)[reached[shown]], hits[reached[shown]]
    shares = {
        "precision": caught / flagged,
        "recall": caught / hits[-1:],
        "flagged share": flagged / (hits + alarms)[-1:],
    }
    return {
        name: pd.DataFrame({"threshold": thresholds[shown], "share": share})
        for name, share in shares.items()
    }


def write_plots(folder: Path, outcomes: Outcomes, training: pd.DataFrame) -> None:
    """For `dvc plots`, which draws one line a file: so all labels are pooled."""
    pooled = curves(outcomes.truth.ravel(), outcomes.scores.ravel())
    for name, curve in (pooled | {"training": training}).items():
        with replacing(folder / f"{name}.csv") as partial:
            curve.to_csv(partial, index=False, float_format="%.5g", lineterminator="\n")
