"""The files that `tonegate timeline` writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tonegate.common.files import replacing
from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.timeline.clips import SUFFIXES, write_clips
from tonegate.danmaku.timeline.options import Language
from tonegate.danmaku.timeline.page import render_page
from tonegate.danmaku.timeline.phrases import Phrases
from tonegate.danmaku.timeline.report import Timeline
from tonegate.danmaku.timeline.workbook import write_workbook
from tonegate.runtime.errors import TonegateError
from tonegate.tables.spreadsheet import check_writable, write_table


@dataclass(frozen=True)
class Outputs:
    """Refuses a wrong name at once, before any crawling or scoring."""

    page: Path | None
    table: Path | None
    clips: Path | None
    lead_in_s: int
    language: Language | None

    def __post_init__(self) -> None:
        say = Phrases(self.language)
        if self.page and self.page.suffix.lower() not in (".html", ".htm"):
            raise TonegateError(say("bad output"))
        if self.clips and self.clips.suffix.lower() not in SUFFIXES:
            raise TonegateError(say("bad clips"))
        if self.table:
            check_writable(self.table)

    def spare(self, recordings: list[Recording]) -> None:
        """Refuses to write over a file that comments were read from."""
        read = {file for recording in recordings for file in recording.files}
        for path in (self.page, self.table, self.clips):
            if path and path.exists() and any(map(path.samefile, read)):
                raise TonegateError(Phrases(self.language)("overwrite", path=path))

    def write(self, timeline: Timeline, recordings: list[Recording]) -> Iterator[Path]:
        """Yields each file as it is written."""
        say = Phrases(self.language)
        if self.page:
            with replacing(self.page) as partial:
                partial.write_text(render_page(timeline, self.language), encoding="utf-8")
            yield self.page
        if self.table:
            if self.table.suffix.lower() == ".xlsx":
                write_workbook(self.table, timeline.report, say)
            else:
                write_table(self.table, pd.DataFrame(timeline.report["comparison"]))
            yield self.table
        if self.clips:
            yield from write_clips(self.clips, timeline.report, recordings, self.lead_in_s, say)
