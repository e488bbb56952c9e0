"""`tonegate crawl` and `tonegate timeline`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tonegate.common import workspace
from tonegate.common.terminal import printable
from tonegate.runtime.errors import TonegateError

app = typer.Typer()

Folder = Annotated[Path, typer.Option(help="Where crawls are kept.")]


@app.command()
def crawl(
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="Links to videos.")],
    folder: Folder = workspace.CRAWLS,
) -> None:
    """Collect danmaku from Bilibili, iQiyi or Tencent Video.

    Run it again to resume, or to add newer comments. Mind each site's terms.
    """
    from tonegate.danmaku import crawlers

    crawlers.crawl(urls, folder, lambda crawled: print(printable(str(crawled))))


@app.command()
def timeline(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE_OR_URL...",
            help="Links, saved danmaku files, folders, or tables with a time and a text column.",
        ),
    ],
    model: Annotated[str, typer.Option(help="A name, a folder or a models:/ URI.")] = "danmaku",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page. [default: timeline.html]")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="Also write the comparison here (.xlsx or .csv).")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON; write a page only with --output.")
    ] = False,
    text_column: Annotated[str | None, typer.Option(help="A table's text column.")] = None,
    time_column: Annotated[str | None, typer.Option(help="A table's time column.")] = None,
    folder: Folder = workspace.CRAWLS,
) -> None:
    """Chart where an audience cheered and groaned, and compare videos."""
    import pandas as pd

    from tonegate.common.files import replacing
    from tonegate.danmaku import crawlers
    from tonegate.danmaku.crawlers.links import is_link
    from tonegate.danmaku.timeline.audience import check_labels
    from tonegate.danmaku.timeline.inputs import input_files, read_inputs
    from tonegate.danmaku.timeline.page import render_page, summary_lines
    from tonegate.danmaku.timeline.report import build_report
    from tonegate.loading import load_classifier
    from tonegate.tables.spreadsheet import check_writable, write_table

    links = [
        text for text in inputs if is_link(text) and ("://" in text or not Path(text).exists())
    ]
    paths = input_files(Path(text) for text in inputs if text not in links)
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise TonegateError("--output must end in .html. For data, use --table or --json.")
    if table:
        check_writable(table)
        if table.resolve() in [path.resolve() for path in paths]:
            raise TonegateError(f"--table would overwrite the input {table}. Choose another name.")
    classifier = load_classifier(model)
    check_labels(classifier)
    if links:
        crawls = crawlers.crawl(links, folder, lambda done: _note(str(done)))
        paths += [crawled.folder for crawled in crawls]
    report = build_report(classifier, read_inputs(paths, text_column, time_column))
    if as_json:
        print(json.dumps(report))
    else:
        print(*map(printable, summary_lines(report)), sep="\n")
        output = output or Path("timeline.html")
    if output:
        with replacing(output) as partial:
            partial.write_text(render_page(report), encoding="utf-8")
        _note(f"Wrote {output}")
    if table:
        write_table(table, pd.DataFrame(report["comparison"]))
        _note(f"Wrote {table}")


def _note(line: str) -> None:
    typer.echo(printable(line), err=True)
