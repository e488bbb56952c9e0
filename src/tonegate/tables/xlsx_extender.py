"""Adds columns to one sheet of a user's workbook, and copies all else as it is.

Libraries that load and save a whole workbook drop what they do not know: openpyxl loses the
results of formulas, shapes and threaded comments. So this edits the sheet's XML (ECMA-376).
"""

import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

import pandas as pd
from lxml import etree
from xlsxwriter.utility import quote_sheetname, xl_cell_to_rowcol, xl_col_to_name, xl_range

from tonegate.runtime.errors import TonegateError
from tonegate.tables.grid import Layout, column_names
from tonegate.tables.sheets import open_workbook
from tonegate.tables.xlsx_writer import copy_values

Element = Any

# Excel opens a workbook only if its extension agrees with the type declared inside.
_CONTENT_TYPES = {".xlsx": b"spreadsheetml.sheet.main+xml", ".xlsm": b"sheet.macroEnabled.main+xml"}
_WORKBOOK = "xl/workbook.xml"
_FILTER_NAME = "_xlnm._FilterDatabase"
# The schema fixes the order of elements: the one that we add follows any of these.
_BEFORE_FILTER = ("sheetData", "sheetCalcPr", "sheetProtection", "protectedRanges", "scenarios")
_BEFORE_NAMES = ("sheets", "functionGroups", "externalReferences")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ROWS_GO_HERE = "rows go here"
_BATCH_ROWS = 1000


@dataclass
class _Area:
    """The table on the sheet. Rows count from 1 and columns from 0."""

    header_row: int
    last_row: int
    # The header with the added names, of which the first is at `first_new`.
    names: list[str]
    first_new: int
    # The input's own columns that had to give up their names.
    renamed: dict[int, str]


def extend_workbook(
    file: BinaryIO, frames: Iterable[pd.DataFrame], layout: Layout, suffix: str
) -> None:
    """`frames` are the sheet's table, indexed by row, with more columns on the right."""
    assert layout.workbook
    with open_workbook(layout.workbook) as workbook:
        position = workbook.sheet_names.index(str(layout.sheet))
    with TemporaryFile() as copy:
        source: Path | BinaryIO = layout.workbook
        if not is_kind(layout.workbook, suffix):
            copy_values(layout.workbook, source := copy)
        with (
            zipfile.ZipFile(source) as original,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as extended,
        ):
            try:
                _extend(original, extended, position, iter(frames), layout)
            except (etree.XMLSyntaxError, zipfile.BadZipFile) as error:
                raise TonegateError(f"The workbook is damaged: {error}") from error


def is_kind(workbook: Path, suffix: str) -> bool:
    """Whether the workbook may be saved, as it is, under this extension."""
    if not zipfile.is_zipfile(workbook):
        return False
    with zipfile.ZipFile(workbook) as archive:
        is_xml = {_WORKBOOK, "[Content_Types].xml"}.issubset(archive.namelist())
        return is_xml and _CONTENT_TYPES[suffix] in archive.read("[Content_Types].xml")


def _extend(
    original: zipfile.ZipFile,
    extended: zipfile.ZipFile,
    position: int,
    frames: Iterator[pd.DataFrame],
    layout: Layout,
) -> None:
    book = _parse(original, _WORKBOOK)
    listed = book.findall("{*}sheets/{*}sheet")[position]
    part = _linked_part(original, _WORKBOOK, listed)
    first, own = next(frames), column_names(layout.top[-1])
    names = list(first.columns)
    renamed = {at: names[at] for at, name in enumerate(own) if name != names[at]}
    area = _Area(len(layout.top), len(layout.top), names, len(own), renamed)
    added = (
        row
        for frame in chain([first], frames)
        for row in frame.iloc[:, len(own) :].itertuples(name=None)
    )
    with TemporaryFile() as rows, original.open(part) as xml:
        sheet = _write_rows(xml, rows, added, area)
        _make_room(sheet, area)
        links = sheet.iterfind("{*}tableParts/{*}tablePart")
        changed = {
            name: _parse(original, name)
            for name in (_linked_part(original, part, link) for link in links)
        }
        if not _extend_tables(list(changed.values()), area):
            _name_filter(book, position, listed.get("name"), _add_filter(sheet, area))
        changed[_WORKBOOK] = book
        for name in original.namelist():
            large = original.getinfo(name).file_size + rows.tell() > zipfile.ZIP64_LIMIT // 2
            with extended.open(name, "w", force_zip64=large) as target:
                if name == part:
                    _join(sheet, rows, target)
                elif name in changed:
                    target.write(_serialised(changed[name]))
                else:
                    with original.open(name) as unchanged:
                        shutil.copyfileobj(unchanged, target)


def _write_rows(
    xml: IO[bytes], target: IO[bytes], added: Iterator[tuple[Any, ...]], area: _Area
) -> Element:
    """Streams the rows to `target` with their new cells, and returns the rest of the sheet."""
    parser = etree.iterparse(xml, tag="{*}row", resolve_entities=False)
    waiting, number, batch = next(added, None), 0, None
    for _, parsed in parser:
        if batch is None:
            batch = parsed.makeelement(parsed.getparent().tag, nsmap=parsed.getparent().nsmap)
        batch.append(row := deepcopy(parsed))
        parsed.clear()
        if parsed.getprevious() is not None:
            del parsed.getparent()[0]
        number = int(row.get("r", number + 1))
        if number == area.header_row:
            names = dict(enumerate(area.names[area.first_new :], area.first_new))
            _set_cells(row, number, area.renamed | names, area)
        elif waiting and number == waiting[0]:
            _set_cells(row, number, dict(enumerate(waiting[1:], area.first_new)), area)
            waiting, area.last_row = next(added, None), number
        if len(batch) == _BATCH_ROWS:
            _flush(batch, target)
    if waiting:
        raise TonegateError("The sheet's rows are out of order. Open and save it, or write .csv.")
    _flush(batch, target)
    return parser.root


def _flush(batch: Element, target: IO[bytes]) -> None:
    """In a batch, the namespaces are declared on the outer tag alone, which is left out."""
    if len(batch):
        xml = etree.tostring(batch, encoding="utf-8")
        target.write(xml[xml.index(b">") + 1 : xml.rindex(b"<")])
    del batch[:]


def _set_cells(row: Element, number: int, values: dict[int, Any], area: _Area) -> None:
    namespace = row.tag.removesuffix("row")
    row.attrib.pop("spans", None)
    cells: dict[int, Element] = {}
    column = -1
    for cell in row.iterchildren(namespace + "c"):
        column = xl_cell_to_rowcol(place)[1] if (place := cell.get("r")) else column + 1
        cells[column] = cell
    # The new headings look like the one before them.
    style = cells.get(area.first_new - 1, {}).get("s") if number == area.header_row else None
    for column, value in values.items():
        # An empty cell may be there for its style alone, but a formula with no result is in use.
        if column >= area.first_new and column in cells and cells[column].find("{*}f") is not None:
            raise TonegateError(f"Column {xl_col_to_name(column)} has formulas. Give it a header.")
        cell = cells[column] = row.makeelement(
            namespace + "c", r=f"{xl_col_to_name(column)}{number}"
        )
        if style:
            cell.set("s", style)
        if isinstance(value, float) and value == value:
            etree.SubElement(cell, namespace + "v").text = repr(value)
        elif isinstance(value, str) and value:
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, namespace + "is"), namespace + "t")
            text.text = _NOT_XML.sub("\ufffd", value)
    row[:] = [cells[column] for column in sorted(cells)]


def _make_room(sheet: Element, area: _Area) -> None:
    """Shows the new columns, wide enough for their names."""
    if (dimension := sheet.find("{*}dimension")) is not None:
        top, left, bottom, right = _corners(dimension.get("ref"))
        bottom, right = max(bottom, area.last_row - 1), max(right, len(area.names) - 1)
        dimension.set("ref", xl_range(top, left, bottom, right))
    if (columns := sheet.find("{*}cols")) is None:
        sheet.find("{*}sheetData").addprevious(columns := _element(sheet, "cols"))
    for column in columns.findall("{*}col"):
        if int(column.get("min")) > area.first_new:
            columns.remove(column)
        column.set("max", str(min(int(column.get("max")), area.first_new)))
    for at, name in enumerate(area.names[area.first_new :], area.first_new + 1):
        width = max(len(name) + 5, 14)
        columns.append(_element(sheet, "col", min=at, max=at, width=width, customWidth=1))


def _extend_tables(tables: list[Element], area: _Area) -> bool:
    """An Excel table has its own filter, which the sheet's must not overlap. Is there one?"""
    for table in tables:
        top, left, bottom, right = _corners(table.get("ref"))
        is_ours = (top + 1, right + 1) == (area.header_row, area.first_new)
        if is_ours and table.get("headerRowCount") != "0":
            columns = table.find("{*}tableColumns")
            for at, name in area.renamed.items():
                if at >= left:
                    columns[at - left].set("name", name)
            # A query's table would need its fields changed too.
            if table.get("tableType", "worksheet") == "worksheet":
                free = max(int(column.get("id")) for column in columns) + 1
                for key, name in enumerate(area.names[area.first_new :], free):
                    columns.append(_element(table, "tableColumn", id=key, name=name))
                columns.set("count", str(len(columns)))
                for ranged in (table, *table.findall("{*}autoFilter")):
                    bottom = _corners(ranged.get("ref"))[2]
                    ranged.set("ref", xl_range(top, left, bottom, len(area.names) - 1))
    return any(_corners(table.get("ref"))[2] + 1 >= area.header_row for table in tables)


def _add_filter(sheet: Element, area: _Area) -> str:
    """A filter that is there already keeps its conditions. Returns the filter's range."""
    left = 0
    if (found := sheet.find("{*}autoFilter")) is None:
        _last_of(sheet, _BEFORE_FILTER).addnext(found := _element(sheet, "autoFilter"))
    else:
        left = _corners(found.get("ref", "A1"))[1]
    found.set("ref", xl_range(area.header_row - 1, left, area.last_row - 1, len(area.names) - 1))
    return str(found.get("ref"))


def _name_filter(book: Element, position: int, sheet_name: str, cells: str) -> None:
    """LibreOffice finds a filter by this hidden name."""
    if (names := book.find("{*}definedNames")) is None:
        _last_of(book, _BEFORE_NAMES).addnext(names := _element(book, "definedNames"))
    for earlier in names.findall(f"*[@name='{_FILTER_NAME}'][@localSheetId='{position}']"):
        names.remove(earlier)
    name = _element(book, "definedName", name=_FILTER_NAME, localSheetId=position, hidden=1)
    name.text = quote_sheetname(sheet_name) + "!" + re.sub(r"[A-Z]+|\d+", r"$\g<0>", cells)
    names.append(name)


def _join(sheet: Element, rows: IO[bytes], target: IO[bytes]) -> None:
    marker = etree.Comment(_ROWS_GO_HERE)
    sheet.find("{*}sheetData")[:] = [marker]
    before, _, after = _serialised(sheet).partition(etree.tostring(marker))
    target.write(before)
    rows.seek(0)
    shutil.copyfileobj(rows, target)
    target.write(after)


def _linked_part(archive: zipfile.ZipFile, part: str, link: Element) -> str:
    """The name of the file that an element of `part` refers to."""
    folder, name = posixpath.split(part)
    key = next(value for attribute, value in link.items() if attribute.endswith("}id"))
    targets = {r.get("Id"): r.get("Target") for r in _parse(archive, f"{folder}/_rels/{name}.rels")}
    return str(posixpath.normpath(posixpath.join("/", folder, targets[key]))[1:])


def _parse(archive: zipfile.ZipFile, part: str) -> Element:
    return etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))


def _serialised(root: Element) -> bytes:
    return bytes(etree.tostring(root, encoding="UTF-8", standalone=True))


def _element(root: Element, tag: str, /, **attributes: object) -> Element:
    values = {name: str(value) for name, value in attributes.items()}
    return root.makeelement(etree.QName(etree.QName(root).namespace, tag), values)


def _last_of(root: Element, tags: tuple[str, ...]) -> Element:
    return list(root.iterchildren(*(f"{{*}}{tag}" for tag in tags)))[-1]


def _corners(cells: str) -> tuple[int, int, int, int]:
    """Top, left, bottom and right of a range such as B2:D9, counted from 0."""
    first, _, last = cells.partition(":")
    return (*xl_cell_to_rowcol(first), *xl_cell_to_rowcol(last or first))
