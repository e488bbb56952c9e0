"""A study's recorded result. It holds figures alone, and no row of the data."""

from typing import TypedDict

from tonegate.evaluation.bootstrap import Estimate


class Row(TypedDict):
    name: str
    seeds: int
    # None where the runs lack the figure.
    cells: list[Estimate | None]


class Tabulated(TypedDict):
    title: str
    columns: dict[str, str]
    against: str | None
    plot: str | None
    rows: list[Row]


class Judged(TypedDict):
    says: str
    figure: str
    is_lead: bool
    paper: float | None
    ours: Estimate | None
    # Of the arm that has fewer.
    seeds: int
    verdict: str


class Result(TypedDict):
    sample: bool
    training_rows: dict[str, int]
    tables: list[Tabulated]
    claims: list[Judged]
