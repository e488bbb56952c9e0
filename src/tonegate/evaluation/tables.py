"""The figures as tables of text, for the HTML report, the model card and the terminal."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tonegate.evaluation.bootstrap import Estimate
from tonegate.evaluation.details import Assessment, Details, IdentityTerm
from tonegate.evaluation.figures import LABEL_MEASURES, Figures
from tonegate.runtime.bundle import Manifest
from tonegate.runtime.policy import DecisionRule

TITLES = {
    "mean_roc_auc": "Mean ROC-AUC",
    "mean_average_precision": "Mean average precision",
    "macro_f1": "Macro-F1 over labels",
    "accuracy": "Accuracy (every label right)",
    "calibration_error": "Calibration error",
    "two_class_accuracy": "Two-class accuracy",
    "two_class_f1": "Two-class F1 (mean of both)",
    "two_class_precision": "Precision",
    "two_class_recall": "Recall",
    "two_class_positive_f1": "F1",
    "roc_auc": "ROC-AUC",
    "average_precision": "Average precision",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
_OVERALL = list(TITLES)[:7]
_TWO_CLASS = [name for name in TITLES if name.startswith("two_class")]
_BY_SOURCE = ["mean_roc_auc", "macro_f1", "accuracy"]
_NONE = "–"


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def interval(estimate: Estimate | None) -> str:
    return "{value:.4f} ({low:.3f}–{high:.3f})".format(**estimate) if estimate else _NONE


def level(threshold: float) -> str:
    return "never" if threshold > 1 else f"{threshold:.3f}"


def overall(figures: Figures) -> TextTable:
    known = [name for name in _OVERALL if name in figures["overall"]]
    rows = [[TITLES[name], interval(figures["overall"][name])] for name in known]
    return TextTable(["Measure", "Score (95% interval)"], rows)


def by_label(figures: Figures) -> TextTable:
    rows = [
        [label, f"{own['hits'] + own['misses']:,}", *_cells(own["measures"], LABEL_MEASURES)]
        for label, own in figures["labels"].items()
    ]
    return TextTable(["Label", "Positives", *map(TITLES.__getitem__, LABEL_MEASURES)], rows)


def by_source(details: Details) -> TextTable:
    rows = [
        [name, labeller or _NONE, f"{figures['rows']:,}", *_cells(figures["overall"], _BY_SOURCE)]
        for name, labeller, figures in _sources(details)
    ]
    return TextTable(["Source", "Labelled by", "Rows", *map(TITLES.__getitem__, _BY_SOURCE)], rows)


def two_class(details: Details) -> TextTable:
    sources = _sources(details)
    if sum(not source["test_only"] for source in details["sources"].values()) != 1:
        sources.insert(0, ("Headline rows", "", details["headline"]))
    rows = [
        [name, f"{figures['two_class_rows']:,}", *_cells(figures["overall"], _TWO_CLASS)]
        for name, _, figures in sources
        if figures["two_class_rows"]
    ]
    return TextTable(["Source", "Rows", *map(TITLES.__getitem__, _TWO_CLASS)], rows)


def thresholds(manifest: Manifest) -> TextTable:
    """Each label's threshold, and what it gave on validation rows."""
    columns = {"Threshold": manifest.thresholds, "Review from": manifest.review_thresholds}
    points = [manifest.operating_points.get(label, {}) for label in manifest.labels]
    for name in ("precision", "recall", "flagged_share", "review_share", "positives"):
        if all(name in point for point in points):
            columns[name.replace("_", " ").capitalize()] = [point[name] for point in points]
    cells = {
        title: [f"{value:,.0f}" if title == "Positives" else level(value) for value in values]
        for title, values in columns.items()
        if values
    }
    rows = list(map(list, zip(manifest.labels, *cells.values(), strict=True)))
    return TextTable(["Label", *cells], rows if cells else [])


def actions(assessment: Assessment) -> TextTable:
    taken = assessment.get("actions", {}).items()
    rows = [[action, f"{own['rows']:,}", interval(own["labelled"])] for action, own in taken]
    return TextTable(["Action", "Rows", "Share that truly has a label"], rows)


def policy(rule: DecisionRule) -> TextTable:
    rows = [
        [label, level(block), level(rule.review[label]) if rule.review[label] < block else _NONE]
        for label, block in rule.block.items()
    ]
    return TextTable(["Label", "Block from", "Review from"], rows)


def behaviour(details: Details) -> TextTable:
    kinds = details["behaviour"].items()
    return TextTable(["Kind", "Passed"], [[k, f"{n['passed']} of {n['checks']}"] for k, n in kinds])


def identity_terms(details: Details) -> TextTable:
    """False-positive rates on clean rows that hold a term. Test-only sources get own columns."""
    sets = {"Headline rows": details["headline"]}
    sets |= {name: source for name, source in details["sources"].items() if source["test_only"]}
    found = {name: own["identity_terms"] for name, own in sets.items() if own["identity_terms"]}
    terms = sorted(set().union(*found.values()))
    rows = [[term, *(_rate(own.get(term)) for own in found.values())] for term in terms]
    return TextTable(["Term", *found], rows)


def slices(assessment: Assessment, column: str) -> TextTable:
    rows = [
        [value, f"{own['rows']:,}", interval(own["accuracy"]), _number(own["mean_roc_auc"])]
        for value, own in assessment["slices"][column].items()
    ]
    return TextTable([column, "Rows", "Accuracy", "Mean ROC-AUC"], rows)


def _sources(details: Details) -> list[tuple[str, str, Figures]]:
    listed: list[tuple[str, str, Figures]] = []
    for name, source in details["sources"].items():
        listed.append((name + " (test only)" * source["test_only"], source["labelled_by"], source))
        if adapted := source["adapted"]:
            title = f"{name}, thresholds adapted on {adapted['on']}"
            listed.append((title, source["labelled_by"], adapted))
    return listed


def _cells(estimates: Mapping[str, Estimate], names: Sequence[str]) -> list[str]:
    return [interval(estimates.get(name)) for name in names]


def _rate(term: IdentityTerm | None) -> str:
    return f"{interval(term['false_positive_rate'])} of {term['clean_rows']:,}" if term else _NONE


def _number(value: float | None) -> str:
    return _NONE if value is None else f"{value:.4f}"
