"""Writes each recorded result into `papers.md`, between that study's marks."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from tonegate.common.files import replacing
from tonegate.evaluation.bootstrap import Estimate
from tonegate.pipeline.studies.plots import plot_table
from tonegate.pipeline.studies.results import Result, Tabulated
from tonegate.runtime.errors import TonegateError

# Beside the page, the folder of this name holds the results and the plots.
PAGE = "papers"
DOCS = Path("docs")
# What is measured on the sample must not replace what was measured on real data.
SAMPLE_REPORTS = Path("reports/studies")


def write_pages() -> list[Path]:
    folders = [folder for folder in (DOCS, SAMPLE_REPORTS) if any(folder.glob(f"{PAGE}/*.json"))]
    if not folders:
        raise TonegateError(f"{DOCS / PAGE} holds no result. First: tonegate study run")
    return list(map(write_page, folders))


def write_page(folder: Path) -> Path:
    """The text around the marks stays. A study with no marks is added at the end."""
    results, page = sorted((folder / PAGE).glob("*.json")), folder / f"{PAGE}.md"
    text = page.read_text("utf-8-sig") if page.is_file() else "# Studies\n"
    for path in results:
        result: Result = json.loads(path.read_bytes())
        start, end = f"<!-- study {path.stem} -->", f"<!-- end of {path.stem} -->"
        if start not in text:
            text += f"\n## {path.stem}\n\n{start}{end}\n"
        before, _, rest = text.partition(start)
        if end not in rest:
            raise TonegateError(f"{page} has {start}, but no {end} after it.")
        block = "\n\n".join(_blocks(result, folder))
        text = f"{before}{start}\n{block}\n{end}{rest.partition(end)[2]}"
    with replacing(page) as partial:
        partial.write_bytes(text.encode())
    return page


def _blocks(result: Result, folder: Path) -> Iterator[str]:
    if result["sample"]:
        yield "**Run on the model-written sample: a demonstration only.**"
    counts = (f"{rows:,} ({name})" for name, rows in result["training_rows"].items())
    yield f"Labelled training rows: {', '.join(counts)}."
    if result["claims"]:
        rows = []
        for claim in result["claims"]:
            sign = "+" if claim["is_lead"] else ""
            paper = "above 0" if claim["paper"] is None else f"{claim['paper']:{sign}g}"
            ours = _cell(claim["ours"], claim["figure"], claim["is_lead"])
            rows.append([claim["says"], paper, ours, str(claim["seeds"]), claim["verdict"]])
        yield _markdown(["Claim", "Paper", "Ours", "Seeds", "Verdict"], rows)
    for table in result["tables"]:
        yield f"**{table['title']}**"
        yield _markdown(["", "Seeds", *table["columns"]], _rows(table))
        if table["plot"]:
            plot_table(table, folder / PAGE / f"{table['plot']}.svg")
            yield f"![{table['title']}]({PAGE}/{table['plot']}.svg)"


def _rows(table: Tabulated) -> Iterator[list[str]]:
    for row in table["rows"]:
        cells = zip(row["cells"], table["columns"].values(), strict=True)
        figures = [_cell(cell, figure, table["against"] is not None) for cell, figure in cells]
        yield [row["name"], str(row["seeds"]), *figures]


def _cell(estimate: Estimate | None, figure: str, signed: bool) -> str:
    if estimate is None:
        return "–"
    form = f"{'+' * signed}z.{2 if figure.endswith('roc_auc') else 1}f"
    return f"{estimate['value']:{form}} ({estimate['low']:{form}} to {estimate['high']:{form}})"


def _markdown(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)
