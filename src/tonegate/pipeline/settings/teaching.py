"""The settings of sources and teachers, which both give labels to rows."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tonegate.common.settings import Section
from tonegate.tables.label_columns import LabelColumns

Value = Annotated[float, Field(ge=0, le=1)]


class Ignore(Section):
    """Rows that carry `label` and match `pattern` are left out, and counted."""

    label: str
    pattern: str


class Source(LabelColumns):
    # Relative to data/raw, or to data/sample while the task has no real data. May be a glob.
    path: str
    format: str = "table"
    role: Literal["split", "train", "validation", "test", "unlabelled"] = "split"
    optional: bool = False
    # The rows' language, if it is not the task's: one for all, or a column that gives each row's.
    language: str | None = None
    language_column: str | None = None
    # Values for the unknown labels of a row that has no label at a half or more.
    assume: dict[str, Value] = {}
    # How much its labels count in the loss.
    weight: PositiveFloat = 1.0
    # A fixed subsample of its training rows.
    max_rows: PositiveInt | None = None
    # Rows with these values in these columns become the test-only source "<name>-unseen".
    hold_out: dict[str, list[str]] = {}
    ignore: list[Ignore] = []
    # A test-only source on which thresholds are chosen again, for a second set of scores.
    adapt_on: str | None = None
    # How many times an epoch its training rows are seen.
    repeat: PositiveInt = 1
    # False keeps a teacher from softening its labels, for rows that a teacher gets wrong.
    taught: bool = True
    labelled_by: str = ""
    terms: str = ""


class Teacher(Section):
    task: str | None = None
    model: str | None = None
    hub: str | None = None
    max_tokens: Annotated[int, Field(gt=2, lt=512)] = 128
    # How much it counts beside a source's labels. The default follows from train.teacher_weight.
    weight: PositiveFloat | None = None
    temperature: PositiveFloat | None = None
    # The sources whose rows it scores and the labels that it gives. The default is all.
    sources: list[str] | None = None
    labels: list[str] | None = None
    # A label, to the teacher's output that gives it where that has another name.
    columns: dict[str, str] = {}

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if [self.task, self.model, self.hub].count(None) != 2:
            raise ValueError("give exactly one of task, model and hub")
        return self

    @property
    def name(self) -> str:
        return self.task or self.model or self.hub or ""
