"""Where a table keeps its texts and labels."""

from tonegate.common.settings import Section


class LabelColumns(Section):
    text_column: str | None = None
    # One column that names a row's labels. Without it, each label has a column of its own name.
    label_column: str | None = None
    # A value of `label_column`, to the task's label that it means; null means none of them.
    label_map: dict[str | int, str | None] = {}
    # A label, to the column that holds it where that has another name.
    columns: dict[str, str] = {}
    # The labels that this source says anything about; the others are unknown, not false.
    labels: list[str] | None = None
    # Columns by which the report breaks down this source's scores.
    slices: list[str] = []
