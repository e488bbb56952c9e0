"""Writes an evaluation: JSON and CSV for programs, and one offline page for people."""

import re
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from tonegate.common.files import replacing, write_json
from tonegate.evaluation import charts, tables
from tonegate.evaluation.curves import write_plots
from tonegate.evaluation.details import DETAILS, Assessor, Details
from tonegate.evaluation.figures import Outcomes
from tonegate.evaluation.scores import SCORES, headline_rows, write_scores
from tonegate.evaluation.tables import TextTable

REPORT = "report.html"
METRICS = "metrics.json"

_VERSION = re.compile(rb'<b id="version">[^<]*</b>')
_WORST_ERRORS = 5
_TRAINING = ["epoch", "loss", "validation_loss", "validation_auc"]


def write_report(
    folder: Path,
    details: Details,
    assessor: Assessor,
    scored: pd.DataFrame,
    checks: pd.DataFrame,
    epochs: list[dict[str, float]],
) -> None:
    classifier, manifest = assessor.classifier, assessor.classifier.manifest
    rows, outcomes = assessor.outcomes(headline_rows(scored))
    training = pd.DataFrame(epochs, columns=_TRAINING)
    multi_class = manifest.kind == "multi_class"
    environment = Environment(
        loader=PackageLoader("tonegate.evaluation"), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("report.html").render(
        classifier=classifier,
        manifest=manifest,
        version=""
        if manifest.digest.startswith(classifier.version)
        else f"Version {classifier.version}.",
        details=details,
        tables=tables,
        ticks=charts.TICKS,
        charts=charts.draw(outcomes, training),
        threshold_charts=charts.draw_thresholds(outcomes, classifier.rule),
        confusion=_class_confusion(outcomes) if multi_class else _label_confusion(details),
        errors=_worst_errors(rows, outcomes),
        failures=checks[~checks["passed"]].to_dict("records"),
    )
    with replacing(folder / REPORT) as partial:
        partial.write_bytes(page.encode(errors="replace"))
    write_scores(folder / SCORES, scored, manifest.digest)
    write_plots(folder / "plots", outcomes, training)
    write_json(folder / DETAILS, details)
    write_json(folder / METRICS, headline_metrics(details))


def name_version(page: bytes, version: str) -> bytes:
    """The evaluate stage writes its report before the registry has given the bundle a version."""
    return _VERSION.sub(lambda _: f'<b id="version">{escape(version)}.</b>'.encode(), page, count=1)


def headline_metrics(details: Details) -> dict[str, float]:
    metrics = {name: value["value"] for name, value in details["headline"]["overall"].items()}
    if kinds := details["behaviour"].values():
        passed, checks = (sum(kind["passed"] for kind in kinds), sum(k["checks"] for k in kinds))
        metrics["behaviour_pass_rate"] = passed / checks
    return {name: round(value, 5) for name, value in metrics.items()}


def _class_confusion(outcomes: Outcomes) -> TextTable:
    counts = (outcomes.truth == 1).T.astype(np.int64) @ outcomes.flags
    rows = [
        [label, *map("{:,}".format, row)]
        for label, row in zip(outcomes.labels, counts, strict=True)
    ]
    return TextTable(["True class", *(f"Decided {label}" for label in outcomes.labels)], rows)


def _label_confusion(details: Details) -> TextTable:
    rows = [
        [label, *map("{:,}".format, (n["hits"], n["misses"], n["false_alarms"], n["passes"]))]
        for label, n in details["headline"]["labels"].items()
    ]
    return TextTable(
        ["Label", "Rightly flagged", "Missed", "Falsely flagged", "Rightly passed"], rows
    )


def _worst_errors(rows: pd.DataFrame, outcomes: Outcomes) -> dict[str, pd.DataFrame]:
    """For each label, the most confident false alarms and misses."""
    errors = {}
    for label, truth, scores, flags in outcomes.by_label():
        own = rows[["file", "row", "text"]].assign(score=scores)
        errors[f"Wrongly {label}"] = own[flags & (truth == 0)].nlargest(_WORST_ERRORS, "score")
        errors[f"Missed {label}"] = own[~flags & (truth == 1)].nsmallest(_WORST_ERRORS, "score")
    return {title: listed for title, listed in errors.items() if len(listed)}
