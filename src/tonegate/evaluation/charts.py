"""The report's line charts, which the template draws in SVG."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from tonegate.evaluation.curves import by_threshold, curves
from tonegate.evaluation.figures import Outcomes
from tonegate.runtime.policy import DecisionRule

_CURVES = {"roc": "ROC", "precision_recall": "Precision and recall", "calibration": "Calibration"}
TICKS = 4


class Chart(NamedTuple):
    title: str
    # A line's two columns are its x and y. The first line's names label the axes.
    lines: dict[str, pd.DataFrame]
    # Both axes start at 0.
    ends: tuple[float, float] = (1, 1)
    diagonal: bool = False
    # Upright lines, by name.
    marks: Mapping[str, float] = {}


def draw(outcomes: Outcomes, training: pd.DataFrame) -> list[Chart]:
    by_label = {label: curves(truth, scores) for label, truth, scores, _ in outcomes.by_label()}
    charts = []
    for name, title in _CURVES.items():
        lines = {label: own[name] for label, own in by_label.items()}
        charts.append(Chart(title, lines, diagonal=name != "precision_recall"))
    if (highest := training[["loss", "validation_loss"]].max(axis=None)) > 0:
        lines = {
            "training": training[["epoch", "loss"]].dropna(),
            "validation": training[["epoch", "validation_loss"]].dropna(),
        }
        # The axes end where their ticks fall on round numbers.
        last_epoch = np.ceil(max(training["epoch"].max(), 1) / TICKS) * TICKS
        step = 10 ** np.floor(np.log10(highest / TICKS)) * TICKS
        charts.append(Chart("Training", lines, (last_epoch, np.ceil(highest / step) * step)))
    return charts


def draw_thresholds(outcomes: Outcomes, rule: DecisionRule) -> list[Chart]:
    """One for each label that has a positive row."""
    charts = []
    for label, truth, scores, _ in outcomes.by_label():
        if (truth == 1).any():
            levels = {rule.review[label]: "review", rule.block[label]: "block"}
            marks = {name: level for level, name in levels.items() if level <= 1}
            charts.append(Chart(label, by_threshold(truth, scores), marks=marks))
    return charts
