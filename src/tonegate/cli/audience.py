"""`tonegate crawl` and `tonegate timeline`."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from tonegate.common import workspace
from tonegate.common.terminal import printable
from tonegate.runtime.errors import TonegateError

app = typer.Typer()

Folder = Annotated[Path, typer.Option(help="Where crawls are kept.")]
Lang = Annotated[
    str | None, typer.Option(metavar="en|zh", help="English or 中文. By default, the locale's.")
]


@app.command()
def crawl(
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="Links to videos.")],
    folder: Folder = workspace.CRAWLS,
    lang: Lang = None,
) -> None:
    """Collect danmaku from Bilibili, iQiyi or Tencent Video.

    Run it again to resume, or to add newer comments. Mind each site's terms.
    """
    from tonegate.danmaku import crawlers
    from tonegate.danmaku.timeline.phrases import Phrases

    say = Phrases(_language(lang))
    crawlers.crawl(urls, folder, lambda done: print(printable(say("crawled", **vars(done)))))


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
        Path | None, typer.Option(help="Also write the comparison (.csv), with highlights (.xlsx).")
    ] = None,
    clips: Annotated[
        Path | None,
        typer.Option(help="Also write the highlights for LosslessCut (.llc) or as times (.txt)."),
    ] = None,
    lead_in: Annotated[
        int, typer.Option(min=0, help="Seconds by which a clip starts before its comments.")
    ] = 10,
    top: Annotated[
        int | None,
        typer.Option(min=1, help="Highlights of each kind. By default 5, and 1 more a 10 minutes."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON; write a page only with --output.")
    ] = False,
    lang: Lang = None,
    text_column: Annotated[str | None, typer.Option(help="A table's text column.")] = None,
    time_column: Annotated[str | None, typer.Option(help="A table's time column.")] = None,
    time_unit: Annotated[
        Literal["s", "ds", "ms", "m:ss", "h:mm:ss"] | None,
        typer.Option(help="That column's unit: ds is tenths; m:ss reads Excel's 1:56:00 as 1:56."),
    ] = None,
    sender_column: Annotated[
        str | None, typer.Option(help="A table's sender column, or 'none'.")
    ] = None,
    video_column: Annotated[
        str | None, typer.Option(help="A table's video or episode column, or 'none'.")
    ] = None,
    folder: Folder = workspace.CRAWLS,
) -> None:
    """Chart where an audience cheered, groaned and wept, and compare videos."""
    from tonegate.danmaku import crawlers
    from tonegate.danmaku.crawlers.links import is_link
    from tonegate.danmaku.timeline import Options
    from tonegate.danmaku.timeline.audience import check_labels
    from tonegate.danmaku.timeline.inputs import read_inputs
    from tonegate.danmaku.timeline.outputs import Outputs
    from tonegate.danmaku.timeline.phrases import Phrases
    from tonegate.danmaku.timeline.report import build_timeline
    from tonegate.danmaku.timeline.summary import note_lines, summary_lines
    from tonegate.loading import load_classifier

    options = Options(
        lang=_language(lang),
        top=top,
        text_column=text_column,
        time_column=time_column,
        time_unit=time_unit,
        sender_column=sender_column,
        video_column=video_column,
    )
    say = Phrases(options.lang)
    page = output or (None if as_json else Path("timeline.html"))
    outputs = Outputs(page, table, clips, lead_in, options.lang)
    links = [
        text for text in inputs if is_link(text) and ("://" in text or not Path(text).exists())
    ]
    paths = [Path(text) for text in inputs if text not in links]
    classifier = load_classifier(model)
    check_labels(classifier)
    if links:
        crawls = crawlers.crawl(links, folder, lambda done: _note(say("crawled", **vars(done))))
        paths += [crawled.folder for crawled in crawls]
    read = read_inputs(paths, options)
    outputs.spare(read.videos)
    result = build_timeline(classifier, read, options.top)
    if as_json:
        print(json.dumps(result.report))
    else:
        print(*map(printable, summary_lines(result.report, say)), sep="\n", flush=True)
    for line in note_lines(result.report, say):
        _note(line)
    for path in outputs.write(result, read.videos):
        _note(say("wrote", path=path))


def _language(chosen: str | None) -> Literal["en", "zh"] | None:
    """None where nothing asks for a language: that is English, but a page follows its browser."""
    from tonegate.danmaku.timeline.phrases import system_is_chinese

    if not chosen:
        return "zh" if system_is_chinese() else None
    if not (found := re.fullmatch("(?:(zh)|en)(?:[-_].*)?", chosen.lower())):
        raise TonegateError(f"--lang must be en or zh, not '{chosen}'.")
    return "zh" if found[1] else "en"


def _note(line: str) -> None:
    typer.echo(printable(line), err=True)
