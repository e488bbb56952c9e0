"""Finds one comment in files of any format, and blanks it in reports."""

import html
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from tonegate.common.files import replacing
from tonegate.common.terminal import printable
from tonegate.common.text import decode
from tonegate.feedback.forgotten import folded
from tonegate.runtime.bundle import PREPROCESSING, TOKENIZER
from tonegate.runtime.errors import TonegateError
from tonegate.tables.archives import ARCHIVES, WORKBOOKS
from tonegate.tables.cells import as_text
from tonegate.tables.reading import open_table
from tonegate.tables.sheets import open_workbook, sheet_cells

FORGOTTEN = "[forgotten]"

_REPORTS = {".csv", ".html", ".json", ".jsonl", ".md"}
_PACKED = {*ARCHIVES, *WORKBOOKS, ".parquet"}
_TABLES = {".csv", ".tsv", ".txt", *_PACKED}
_PARQUET = b"PAR1"
_HEAD_BYTES = 4096
# Reports cut long comments short, but never to less than this.
_SHORTEST_EXCERPT = 20
# Tonegate writes a comment as one of these, whole. Group 1 is the comment, as it is escaped there.
# Group 2 marks a JSON key.
_HTML_TEXT = re.compile(r"(?<=>)([^<>]+)(?=<)")
_JSON_VALUE = re.compile(r'"((?:[^"\\\n]|\\.)*+)"(\s*:)?')
_CSV_CELL = re.compile(r'"((?:[^"]|"")*+)"(\s*:)?')
_MARKDOWN_CELL = re.compile(r"(?<=\| )((?:[^|\\\n]|\\.)+?)(?= \|)")


class UnwantedComment:
    def __init__(self, text: str) -> None:
        self._folded = folded(text)
        # A summary spells out line breaks, and a table guards what a spreadsheet would run.
        self._quotations = {self._folded, folded(printable(text.strip())), f"'{self._folded}"}
        # Users' files that could not be opened, and so may hold it.
        self.unread: list[Path] = []
        # Searching for one word first spares most cells and files any closer look.
        start = " ".join(text.split())[:_SHORTEST_EXCERPT]
        self._word = max(re.findall(r"[^\W_]+", start), key=len, default="").lower()
        self._spellings = {self._word, folded(self._word), json.dumps(self._word)[1:-1]}
        ends = [r"(?<![a-z0-9])", r"(?![a-z0-9])"]
        self._within = re.compile(re.escape(self._folded).join(ends)).search

    def is_same(self, text: str) -> bool:
        return folded(text) == self._folded

    def is_quoted_as(self, text: str) -> bool:
        """Whole, or cut short."""
        if self._word not in text.lower() and text.isascii() and self._word.isascii():
            return False
        text = folded(text)
        excerpt = text.removesuffix("...")
        if excerpt == text or len(excerpt) < _SHORTEST_EXCERPT:
            return text in self._quotations
        return any(own.startswith(excerpt) for own in self._quotations)

    def blanked(self, content: str) -> str:
        """HTML, JSON, quoted CSV or a Markdown table, with a marker in the comment's place."""
        if not self.may_be_in(content):
            return content
        for pattern, unescape in (
            (_HTML_TEXT, html.unescape),
            (_JSON_VALUE, _json_string),
            (_CSV_CELL, lambda cell: cell.replace('""', '"')),
            (_MARKDOWN_CELL, lambda cell: re.sub(r"\\(\W|_)", r"\1", cell)),
        ):
            content = self._blank(pattern, unescape, content)
        return content

    def blank_in(self, path: Path) -> bool:
        """True if the report held the comment."""
        if path.suffix not in _REPORTS:
            return False
        content = path.read_bytes().decode(errors="surrogateescape")
        if (blanked := self.blanked(content)) == content:
            return False
        with replacing(path) as partial:
            partial.write_bytes(blanked.encode(errors="surrogateescape"))
        return True

    def is_in(self, path: Path, in_part: bool = False) -> bool:
        """As a cell or, with `in_part`, also within a longer text."""
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head.startswith(_PARQUET) or path.suffix.lower() in _TABLES:
            try:
                return any(self._is_among(cells, in_part) for cells in _columns(path, head))
            except (TonegateError, pa.ArrowException, CalamineError):
                if in_part and path.suffix.lower() in _PACKED:
                    self.unread.append(path)
        if b"\0" in head and not in_part:
            return False
        content = path.read_bytes().decode(errors="replace")
        if in_part:
            # A user's file may be in any encoding.
            with suppress(TonegateError, UnicodeError):
                content = decode(path.read_bytes())
        if self.blanked(content) != content:
            return True
        if not (in_part and self.may_be_in(content)):
            return False
        strings = (_json_string(match[1]) for match in _JSON_VALUE.finditer(content))
        return any(self._within(folded(own)) for own in (html.unescape(content), *strings))

    def is_in_copy(self, path: Path, name: str) -> bool:
        """For a file in DVC's cache, which has lost its `name`. A vocabulary holds no comment."""
        if Path(name).suffix.lower() not in _TABLES:
            return name not in (TOKENIZER, PREPROCESSING) and self.is_in(path)
        # A table is read by its extension.
        with TemporaryDirectory() as folder:
            return self.is_in(Path(shutil.copyfile(path, Path(folder, name))))

    def may_be_in(self, content: str) -> bool:
        lowered = content.lower()
        return any(spelling in lowered for spelling in self._spellings)

    def _blank(self, pattern: re.Pattern[str], unescape: Callable[[str], str], content: str) -> str:
        def replacement(match: re.Match[str]) -> str:
            is_key = match.lastindex == 2
            if is_key or not self.is_quoted_as(unescape(match[1])):
                return match[0]
            return match[0].replace(match[1], FORGOTTEN, 1)

        return pattern.sub(replacement, content)

    def _is_among(self, cells: "pd.Series[str]", in_part: bool) -> bool:
        likely = cells[cells.str.contains(self._word, case=False, regex=False, na=False)]
        return any(self.is_quoted_as(c) or (in_part and self._within(folded(c))) for c in likely)


def files_below(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _columns(path: Path, head: bytes) -> Iterator["pd.Series[str]"]:
    if head.startswith(_PARQUET):
        with path.open("rb") as raw, pq.ParquetFile(raw) as file:
            texts = [field.name for field in file.schema_arrow if "string" in str(field.type)]
            for batch in file.iter_batches(columns=texts):
                yield from (cells for _, cells in as_text(batch.to_pandas()).items())
    elif path.suffix.lower() in WORKBOOKS:
        with open_workbook(path) as workbook:
            rows = [row for name in workbook.sheet_names for row in sheet_cells(workbook, name)]
        yield pd.Series(
            [cell for row in rows for cell in row if isinstance(cell, str)], dtype="str"
        )
    else:
        with open_table(path) as (_, frames):
            for frame in frames:
                yield pd.Series(frame.columns, dtype="str")
                yield from (cells for _, cells in as_text(frame).items())


def _json_string(escaped: str) -> str:
    try:
        return str(json.loads(f'"{escaped}"'))
    except ValueError:
        return escaped
