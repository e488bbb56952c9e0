"""A scored table is the user's own table."""

import io
import shutil
import subprocess
import zipfile
from datetime import date, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from support.table_commands import tonegate, write

from tonegate.tables.sheets import sheet_cells

HEADER = ["id", "Comment", "Likes", "Posted", "Seen", "Twice"]
ROWS = [
    ["007", "you idiot", 382_000, datetime(2026, 3, 1, 10, 30), True],
    ["008", "=1+1 is no formula here", -1.66, date(2026, 3, 2), False],
    [],
    ["009", "", 143, datetime(2026, 3, 3, 1, 56), None],
]
ADDED = ["score_toxic", "score_threat", "predicted"]
GERMAN = (
    "Export vom März\r\n\r\n;Text;Wert;Tag\r\n"
    '007;"you idiot; ""so""\r\nund so";-1,66;01.03.2026\r\n\r\n'
    "008;schön, danke;-1.234,50 €;-\r\n"
)
ENGLISH = (
    'id,text,value,day\n007,"you idiot, ""so""\nand so",-1.66,3/1/2026\n8,fine,"-1,234.50",-5%\n'
)
LOCALE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N"><prop oor:name="ooSetupSystemLocale">
<value>{}</value></prop></item></oor:items>"""


@pytest.fixture
def score(toxicity_bundle, tmp_path):
    def run(source, name):
        output = tmp_path / name
        tonegate("predict", "--model", toxicity_bundle, "--input", source, "--output", output)
        return output

    return run


def make_workbook(path, as_table=False):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        totals, sheet = book.add_worksheet("Totals"), book.add_worksheet("März's posts")
        totals.write_formula("A1", "=SUM('März''s posts'!C4:C7)", None, 382_141.34)
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Totals!A1:A1"})
        totals.insert_chart("C1", chart)
        sheet.write("A1", "Export")
        sheet.write_row("A3", HEADER, book.add_format({"bold": True}))
        when, shaded = book.add_format({"num_format": 22}), book.add_format({"bg_color": "gray"})
        for at, row in enumerate(ROWS, 3):
            for column, cell in enumerate(row):
                sheet.write(at, column, cell, when if column == 3 else None)
        sheet.write_formula("F4", "=2*C4", None, 764_000)
        sheet.write_url("A4", "https://forum.invalid/7", string="007")
        sheet.write_row("G4", [None] * 5, shaded)
        sheet.set_column("G:XFD", None, None, {"hidden": True})
        if as_table:
            sheet.add_table("A3:F7", {"columns": [{"header": name} for name in HEADER]})
    return path


def cells(path):
    """Each filled cell's type and value, by sheet, row and column."""
    book = CalamineWorkbook.from_path(path)
    return {
        (name, number, column): (type(cell), cell)
        for name in book.sheet_names
        for number, row in enumerate(sheet_cells(book, name))
        for column, cell in enumerate(row)
        if cell not in ("", None)
    }


def test_a_workbook_gains_columns_and_a_filter_and_loses_nothing(score, tmp_path):
    source = make_workbook(tmp_path / "in.xlsx")
    scored = score(source, "out.xlsx")
    assert cells(source).items() < cells(scored).items()
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(scored) as after:
        changed = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed == {"xl/workbook.xml", "xl/worksheets/sheet2.xml"}
    sheet = openpyxl.load_workbook(scored)["März's posts"]
    assert [[cell.value for cell in row] for row in sheet["G3:I7"]] == [
        ADDED,
        [0.982014, 0.017986, "toxic"],
        [0.017986, 0.017986, None],
        *[[None] * 3] * 2,
    ]
    assert (sheet["A4"].hyperlink.target, sheet["F4"].value) == ("https://forum.invalid/7", "=2*C4")
    assert sheet.auto_filter.ref == "A3:I7"
    assert sheet["I3"].font.bold and not sheet.column_dimensions["G"].hidden


def test_an_excel_table_grows_each_time_it_is_scored(score, tmp_path):
    once = score(make_workbook(tmp_path / "in.xlsx", as_table=True), "once.xlsx")
    sheet = openpyxl.load_workbook(score(once, "twice.xlsx"))["März's posts"]
    [table] = sheet.tables.values()
    names = [*HEADER, *(f"input_{name}" for name in ADDED), *ADDED]
    assert table.column_names == [cell.value for cell in sheet[3]] == names
    assert (table.ref, table.autoFilter.ref, sheet.auto_filter.ref) == ("A3:L7", "A3:L7", None)


def test_a_workbooks_numbers_stay_numbers_in_other_formats(score, tmp_path):
    table = pq.read_table(score(make_workbook(tmp_path / "in.xlsx"), "out.parquet"))
    assert table["Likes"].to_pylist() == [382_000, -1.66, 143]
    assert table["id"].to_pylist() == ["007", "008", "009"]


def test_a_csv_file_keeps_its_dialect_titles_and_empty_rows(score, tmp_path):
    scored = score(write(tmp_path / "in.csv", GERMAN.encode("cp1252")), "out.csv")
    assert scored.read_bytes().decode() == (
        "\ufeffExport vom März\r\n\r\n;Text;Wert;Tag;score_toxic;score_threat;predicted\r\n"
        '007;"you idiot; ""so""\r\nund so";-1,66;01.03.2026;0,982014;0,017986;toxic\r\n\r\n'
        '008;"schön, danke";-1.234,50 €;-;0,017986;0,017986;\r\n'
    )


@pytest.mark.parametrize(
    ("source", "content", "output", "row"),
    [
        ("in.csv", b"n;text\n1.5;idiot\n", "out.csv", "1.5;idiot;0.982014;"),
        ("in.csv", b'n,text\n"1,5",idiot\n', "out.csv", '"1,5",idiot,"0,982014",'),
        ("in.csv", b"n|text\n1|idiot\n", "out.tsv", "1\tidiot\t0.982014\t"),
        ("in.tsv", b"n\ttext\n1\tidiot\n", "out.csv", "1,idiot,0.982014,"),
        ("in.csv", b"n,text\n1,idiot;=1+1\n", "out.csv", '1,"idiot;=1+1",0.982014,'),
        ("in.csv", b"n,text\n-1+1,@a idiot\n", "out.csv", "'-1+1,'@a idiot,0.982014,"),
    ],
)
def test_how_a_row_is_spelt(score, tmp_path, source, content, output, row):
    lines = score(write(tmp_path / source, content), output).read_text("utf-8").splitlines()
    assert lines[1].startswith(row)


def test_a_csv_files_numbers_are_numbers_in_a_workbook(score, tmp_path):
    scored = score(write(tmp_path / "in.csv", "a;b;c;text\n007;-1,66;1.234;666\n"), "out.xlsx")
    row = openpyxl.load_workbook(io.BytesIO(scored.read_bytes())).active[2]
    assert [cell.value for cell in row[:4]] == ["007", -1.66, "1.234", "666"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize(
    ("locale", "table", "separator"),
    [("en-US", ENGLISH, ","), ("de-DE", GERMAN, ";")],
    ids=["English", "German"],
)
def test_libreoffice_shows_every_original_cell(score, tmp_path, locale, table, separator):
    write(tmp_path / "profile/user/registrymodifications.xcu", LOCALE.format(locale))

    def opened(*paths, options=()):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", *options, "--convert-to", "ods", *paths]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
        return [cells(path.with_suffix(".ods")) for path in paths]

    source = write(tmp_path / "in.csv", table)
    # The separator, the quote, UTF-8, from line 1, in the locale's language, with dates detected.
    csv = [f"--infilter=CSV:{ord(separator)},34,76,1,,0,false,true"]
    before, after = (
        {place[1:]: cell for place, cell in found.items()}
        for found in opened(source, score(source, "out.csv"), options=csv)
    )
    assert before.items() < after.items()
    assert {(float, -1.66), (float, 0.982014)} < set(after.values())

    book = make_workbook(tmp_path / "book.xlsx")
    before, after = opened(book, score(book, "scored.xlsx"))
    assert before.items() < after.items()
    assert after["März's posts", 3, 6] == (float, 0.982014)
    with zipfile.ZipFile(tmp_path / "scored.ods") as saved:
        assert b'table:display-filter-buttons="true"' in saved.read("content.xml")
    # Any other kind of workbook comes back as xlsx, with its sheets and values.
    assert before.items() < cells(score(tmp_path / "book.ods", "converted.xlsx")).items()
