"""The report's line charts, as points from 0 to 1 that the template draws in SVG."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from tonegate.evaluation.curves import by_threshold, curves
from tonegate.evaluation.figures import Outcomes
from tonegate.runtime.policy import DecisionRule

_CURVES = {"roc": "ROC", "precision_recall": "Precision and recall", "calibration": "Calibration"}
_TICKS = 4


class Axis(NamedTuple):
    title: str
    end: float

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(step / _TICKS, f"{self.end * step / _TICKS:.3g}") for step in range(_TICKS + 1)]


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: dict[str, list[list[float]]]
    diagonal: bool
    # Upright lines, by name, at a share of the x axis.
    marks: Mapping[str, float] = {}


def draw(outcomes: Outcomes, training: pd.DataFrame) -> list[Chart]:
    by_label = {
        label: curves(truth, scores)
        for label, truth, scores in zip(
            outcomes.labels, outcomes.truth.T, outcomes.scores.T, strict=True
        )
    }
    charts = []
    for name, title in _CURVES.items():
        lines = {label: own[name] for label, own in by_label.items()}
        x, y = (Axis(column.replace("_", " "), 1) for column in lines[outcomes.labels[0]].columns)
        charts.append(_chart(title, x, y, lines, diagonal=name != "precision_recall"))
    lines = {
        "training": training[["epoch", "loss"]].dropna(),
        "validation": training[["epoch", "validation_loss"]].dropna(),
    }
    if (highest := training[["loss", "validation_loss"]].max(axis=None)) > 0:
        x = Axis("epoch", np.ceil(max(training["epoch"].max(), 1) / _TICKS) * _TICKS)
        step = 10 ** np.floor(np.log10(highest / _TICKS))
        y = Axis("loss", np.ceil(highest / _TICKS / step) * step * _TICKS)
        charts.append(_chart("Training", x, y, lines, diagonal=False))
    return charts


def draw_thresholds(outcomes: Outcomes, rule: DecisionRule) -> list[Chart]:
    """One for each label that has a positive row."""
    charts = []
    for label, truth, scores in zip(
        outcomes.labels, outcomes.truth.T, outcomes.scores.T, strict=True
    ):
        if (truth == 1).any():
            axes = Axis("threshold", 1), Axis("share", 1)
            chart = _chart(label, *axes, by_threshold(truth, scores), diagonal=False)
            levels = {rule.review[label]: "review", rule.block[label]: "block"}
            charts.append(chart._replace(marks={n: at for at, n in levels.items() if at <= 1}))
    return charts


def _chart(
    title: str, x: Axis, y: Axis, lines: Mapping[str, pd.DataFrame], diagonal: bool
) -> Chart:
    points = {
        name: (line.to_numpy(float) / [x.end, y.end]).tolist() for name, line in lines.items()
    }
    return Chart(title, x, y, points, diagonal)
