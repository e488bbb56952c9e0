"""The comparison, the highlights and the notes as a formatted Excel workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tonegate.common.files import replacing
from tonegate.danmaku.timeline.audience import REACTIONS, SENTIMENTS
from tonegate.danmaku.timeline.comparison import ALL_VIDEOS
from tonegate.danmaku.timeline.phrases import Phrases
from tonegate.danmaku.timeline.report import Json
from tonegate.danmaku.timeline.summary import note_lines
from tonegate.tables.xlsx_writer import new_workbook, write_rows

_DAY_S = 86_400
_LONGEST_EXAMPLE = 120
_NUMBER_FORMATS = {
    **dict.fromkeys((*REACTIONS, *SENTIMENTS, "share"), "0.0%"),
    **dict.fromkeys(("start", "end"), "[h]:mm:ss"),
    "comments": "#,##0",
    "strength": "0.0",
}
_WIDTHS = {"video": 30, "title": 30, "kind": 20, "examples": 100, "note": 120}
_HIGHLIGHT_COLUMNS = "video kind rank start end comments share strength weak examples"


def write_workbook(path: Path, report: Json, say: Phrases) -> None:
    comparison = [_in_words(row, say) for row in report["comparison"]]
    notes = [*note_lines(report, say), say("weak means"), say("footer", **report["model"])]
    with replacing(path) as partial, partial.open("wb") as file, new_workbook(file) as book:
        _add_sheet(book, "comparison", list(comparison[0]), comparison, say)
        _add_sheet(book, "highlights", _HIGHLIGHT_COLUMNS.split(), [*_highlights(report, say)], say)
        _add_sheet(book, "notes", ["note"], [{"note": note} for note in notes], say)


def _in_words(row: Json, say: Phrases) -> Json:
    is_total = row["video"] == ALL_VIDEOS
    platform = row["platform"] if say.language == "en" else say.platform(row["platform"])
    return row | {"platform": platform, "video": say("all videos") if is_total else row["video"]}


def _highlights(report: Json, say: Phrases) -> Iterator[Json]:
    for video in report["videos"]:
        for kind, peaks in video["highlights"].items():
            for rank, peak in enumerate(peaks, 1):
                yield peak | {
                    "video": video["title"] or video["video"],
                    "kind": say(f"most {kind}"),
                    "rank": rank,
                    "start": peak["start_s"] / _DAY_S,
                    "end": peak["end_s"] / _DAY_S,
                    "share": None if kind == "busy" else peak["share"],
                    "weak": say("weak") if peak["weak"] else "",
                    "examples": " | ".join(
                        f"{example['text'][:_LONGEST_EXAMPLE]} ×{example['count']}"
                        for example in peak["examples"]
                    ),
                }


def _add_sheet(book: Any, name: str, columns: list[str], rows: list[Json], say: Phrases) -> None:
    sheet = book.add_worksheet(say(name))
    heading = book.add_format({"bold": True, "bg_color": "#E1E4EA", "bottom": 1})
    for position, column in enumerate(columns):
        measure, _, bound = column.rpartition("_")
        is_bound = bound in ("low", "high")
        if is_bound:
            title = say(f"column {bound}", name=say(f"column {measure}"))
        else:
            title = say(f"column {column}")
        style = {
            "num_format": _NUMBER_FORMATS.get(measure if is_bound else column, "General"),
            "font_color": "#707884" if is_bound else "#000000",
            "text_wrap": column == "note",
        }
        width = _WIDTHS.get(column, max(len(title.encode("gbk")), 6) + 4)
        sheet.set_column(position, position, width, book.add_format(style))
        sheet.write_string(0, position, title, heading)
    write_rows(book, sheet, ([row[column] for column in columns] for row in rows), first=1)
    sheet.freeze_panes(1, 2 if len(columns) > 2 else 0)
    sheet.autofilter(0, 0, len(rows), len(columns) - 1)
