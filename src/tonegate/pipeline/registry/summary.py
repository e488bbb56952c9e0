"""What the register stage decided and why: `reports/decisions/<task>.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypedDict

Decision = Literal["champion", "challenger", "experiment"]


class Compared(TypedDict):
    """The interval is that of the candidate less the champion."""

    candidate: float
    champion: float
    low: float
    high: float


class Comparison(TypedDict):
    rows: int
    mean_roc_auc: Compared
    labels: dict[str, Compared]
    # Checks in all, and how many the candidate and the champion passed.
    behaviour: dict[str, int]


class Shift(TypedDict):
    name: str
    before: float
    after: float
    shifted: bool


class Drift(TypedDict):
    new_rows: int
    measures: list[Shift]


class Summary(TypedDict):
    """Fixed when a version is registered."""

    task: str
    decision: Decision
    reasons: list[str]
    warnings: list[str]
    metrics: dict[str, float]
    lineage: dict[str, str]
    compared_with: int | None
    comparison: Comparison | None
    data_changes: list[str]
    drift: Drift | None
    experiment_id: str


class Outcome(Summary):
    """One run of the stage."""

    model: str
    version: int
    run_id: str
    # False if the bundle was registered already; the summary is then the earlier one.
    registered: bool
    champion: int | None


def outcome_path(task: str) -> Path:
    return Path("reports/decisions") / f"{task}.json"


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    """Plain text, which may hold users' label and file names."""
    version = f"{outcome['model']} version {outcome['version']}"
    champion = f"version {outcome['champion']}" if outcome["champion"] else "none"
    if not outcome["registered"]:
        yield f"Nothing new: this model is {version}. Champion: {champion}."
        return
    yield f"Registered {version} as {outcome['decision']}. Champion: {champion}."
    yield from outcome["reasons"]
    yield from evidence_lines(outcome)


def evidence_lines(summary: Summary) -> Iterator[str]:
    if comparison := summary["comparison"]:
        mean = comparison["mean_roc_auc"]
        yield (
            f"Mean ROC-AUC of {', '.join(comparison['labels'])}: {mean['candidate']:.4f} against "
            f"{mean['champion']:.4f} for version {summary['compared_with']}, on "
            f"{comparison['rows']:,} rows (difference {mean['low']:+.4f} to {mean['high']:+.4f})."
        )
        if (behaviour := comparison["behaviour"])["checks"]:
            yield "Behaviour checks: {candidate} against {champion}, of {checks}.".format(
                **behaviour
            )
    yield from (f"Data: {change}." for change in summary["data_changes"])
    if (drift := summary["drift"]) and drift["new_rows"]:
        shifts = [
            "{name} {before:.3g} to {after:.3g}".format(**measure)
            for measure in drift["measures"]
            if measure["shifted"]
        ]
        found = "; ".join(shifts) or ("none" if drift["measures"] else "too few to judge")
        yield f"Drift in {drift['new_rows']:,} new rows: {found}."
    yield from (f"Warning: {warning}" for warning in summary["warnings"])
