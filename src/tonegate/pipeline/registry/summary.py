"""What the register stage decided and why: `reports/decisions/<task>.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypedDict

Decision = Literal["champion", "challenger", "experiment"]

# A summary shows this many of a long list of rows.
SHOWN_ROWS = 20


class Compared(TypedDict):
    """The interval is that of the candidate less the champion."""

    candidate: float
    champion: float
    low: float
    high: float


class Group(TypedDict):
    rows: int
    mean_roc_auc: Compared


class Comparison(TypedDict):
    rows: int
    mean_roc_auc: Compared
    labels: dict[str, Compared]
    # Languages and test-only sources.
    groups: dict[str, Group]
    # Checks in all, and how many the candidate and the champion passed.
    behaviour: dict[str, int]


class Mend(TypedDict):
    file: str
    row: int
    label: str
    value: int


class Corrections(TypedDict):
    trained: int
    learnt: int
    # Rows, by reason.
    left_out: dict[str, int]
    # How many labels of test rows they changed, and the first of those.
    mended: int
    mends: list[Mend]


class Shift(TypedDict):
    name: str
    before: float
    after: float
    shifted: bool


class Drift(TypedDict):
    new_rows: int
    measures: list[Shift]


class Summary(TypedDict):
    """Fixed when a version is registered. It is a tag in MLflow, so it holds no comment."""

    task: str
    decision: Decision
    reasons: list[str]
    warnings: list[str]
    metrics: dict[str, float]
    lineage: dict[str, str]
    compared_with: int | None
    comparison: Comparison | None
    # The best earlier champion, if that is better than this version.
    best: int | None
    # "candidate" and "champion", to each label's threshold, flagged_share, precision and recall.
    operating_points: dict[str, dict[str, dict[str, float]]]
    # How many reference rows the two models decide differently.
    differing_rows: int
    corrections: Corrections | None
    data_changes: list[str]
    drift: Drift | None
    experiment_id: str


class Outcome(Summary):
    """One run of the stage."""

    model: str
    # None if the bundle's version was deleted in MLflow. The summary's keys are then left out.
    version: int | None
    run_id: str
    # False if the bundle was registered already; the summary is then the earlier one.
    registered: bool
    champion: int | None
    # The first rows of the file at `differences_path`.
    differences: list[dict[str, Any]]
    pruned: list[int]


def outcome_path(task: str) -> Path:
    return Path("reports/decisions") / f"{task}.json"


def differences_path(task: str) -> Path:
    return Path("reports/decisions") / f"{task}-differences.csv"


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    """Plain text, which may hold users' label and file names."""
    version = f"{outcome['model']} version {outcome['version']}"
    champion = f"version {outcome['champion']}" if outcome["champion"] else "none"
    if outcome["version"] is None:
        yield (
            f"Nothing new: this model was deleted from {outcome['model']} in MLflow, "
            f"so it stays out. Champion: {champion}."
        )
    elif not outcome["registered"]:
        yield f"Nothing new: this model is {version}. Champion: {champion}."
    else:
        yield f"Registered {version} as {outcome['decision']}. Champion: {champion}."
        yield from outcome["reasons"]
        if outcome["decision"] != "champion":
            yield f"If you want it all the same, run: tonegate promote {outcome['model']}"
        yield from evidence_lines(outcome)
        if pruned := ", ".join(map(str, outcome["pruned"])):
            yield f"Deleted old versions, as gate.keep_versions says: {pruned}."


def evidence_lines(summary: Summary) -> Iterator[str]:
    """Summaries from release 0.1 lack the keys that are read with `get`."""
    if comparison := summary["comparison"]:
        yield from _comparison_lines(summary, comparison)
    yield from _decision_lines(summary.get("operating_points", {}))
    if differing := summary.get("differing_rows"):
        yield (
            f"The two models decide {differing:,} reference rows differently: see "
            f"{differences_path(summary['task']).as_posix()}, or gate/ among the run's artifacts."
        )
    if corrections := summary.get("corrections"):
        yield from _correction_lines(corrections)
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


def _comparison_lines(summary: Summary, comparison: Comparison) -> Iterator[str]:
    mean = comparison["mean_roc_auc"]
    yield (
        f"Mean ROC-AUC of {', '.join(comparison['labels'])}: {mean['candidate']:.4f} against "
        f"{mean['champion']:.4f} for version {summary['compared_with']}, on "
        f"{comparison['rows']:,} rows (difference {mean['low']:+.4f} to {mean['high']:+.4f})."
    )
    reported = summary["metrics"].get("mean_roc_auc", mean["candidate"])
    if abs(reported - mean["candidate"]) >= 5e-5:
        yield (
            f"MLflow's mean_roc_auc is {reported:.4f}, since it takes every label and test row, "
            "with corrections applied. The gate takes the labels with enough positives, and the "
            "rows that are new to both models, labelled as they were for the champion."
        )
    if (behaviour := comparison["behaviour"])["checks"]:
        yield "Behaviour checks: {candidate} against {champion}, of {checks}.".format(**behaviour)


def _decision_lines(points: dict[str, dict[str, dict[str, float]]]) -> Iterator[str]:
    """For example, "toxic: threshold 0.41 to 0.38, flagged share 9.5% to 9.9%, ..."."""
    for label, after in points.get("candidate", {}).items():
        before = points.get("champion", {}).get(label, {})
        parts = [
            f"{name.replace('_', ' ')} "
            + " to ".join(_figure(name, own[name]) for own in (before, after) if name in own)
            for name in after
        ]
        yield f"Decisions for {label}: {', '.join(parts)}."


def _figure(name: str, value: float) -> str:
    if name == "threshold":
        return "never" if value > 1 else f"{value:.3f}"
    return f"{value:.1%}"


def _correction_lines(corrections: Corrections) -> Iterator[str]:
    left_out = ", ".join(f"{count:,} ({why})" for why, count in corrections["left_out"].items())
    learnt = "Corrections: it learnt {learnt:,} of the {trained:,} that it was trained on."
    yield learnt.format(**corrections) + (f" Not trained on: {left_out}." if left_out else "")
    if mended := corrections["mended"]:
        mends = ["{file} row {row}, {label} to {value}".format(**m) for m in corrections["mends"]]
        more = f"; and {mended - len(mends):,} more" if mended > len(mends) else ""
        yield f"They mend {mended:,} of the test labels in reports: {'; '.join(mends)}{more}."
