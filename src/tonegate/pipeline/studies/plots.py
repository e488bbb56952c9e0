"""A table as dots with intervals: a panel a column."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from tonegate.common.files import replacing
from tonegate.pipeline.studies.results import Tabulated

# Text stays text, and equal results give equal files.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "tonegate", "text.parse_math": False}
_INK = "#1f5f8b"


def plot_table(table: Tabulated, path: Path) -> None:
    rows, columns = table["rows"], table["columns"]
    with matplotlib.rc_context(_STYLE | {"font.size": 9}):
        size = (2 + 2.2 * len(columns), 0.9 + 0.26 * len(rows))
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
        for column, (heading, panel) in enumerate(zip(columns, panels, strict=True)):
            for place, row in enumerate(rows):
                if cell := row["cells"][column]:
                    panel.hlines(place, cell["low"], cell["high"], color=_INK)
                    panel.plot(cell["value"], place, "o", color=_INK, markersize=4)
            if table["against"]:
                panel.axvline(0, color="grey", linewidth=0.8)
            panel.set_title(heading, fontsize=9)
            panel.grid(axis="x", color="#e6e6e6")
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set_yticks(range(len(rows)), [row["name"] for row in rows])
        panels[0].set_ylim(len(rows) - 0.5, -0.5)
        with replacing(path) as partial:
            figure.savefig(partial, format="svg", metadata={"Date": None, "Creator": None})
