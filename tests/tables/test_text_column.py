import openpyxl
import pytest
from support.table_commands import write

from tonegate.tables.columns import TextColumnError, find_text_column
from tonegate.tables.reading import read_table

COMMENTS = [["id", "Comment"], *([number, "what a day it was"] for number in range(6))]


def texts(path, wanted=None):
    table = read_table(path, wanted)
    return table[find_text_column(table, wanted)].tolist()


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "table",
    [
        "ID,Comment Text\n1,you idiot\n",
        "id,post_body\n1,you idiot\n",
        "id,Post,Likes,Comments\n1,you idiot,7,12\n",
        "Post,Comments\nyou idiot,1.2K\n",
        "Post,Comments\nyou idiot,3 replies\n",
        "Post,Comments\nyou idiot,https://forum.invalid/1\n",
        "Post,Comment\nyou idiot,\n",
        "Post,Review\nyou idiot,yes\n",
        "text,body\n2024-01-01T10:00:00Z,you idiot\n",
        "text,comment\nyou idiot,checked it twice today\n",
        ",type,body\na1,comment,you idiot\n",
        ",text\n0,you idiot\n",
        "Beitrag\nyou idiot\n",
    ],
)
def test_the_column_with_the_comments_is_found(tmp_path, table):
    assert texts(write(tmp_path / "a.csv", table)) == ["you idiot"]


@pytest.mark.parametrize(
    ("table", "candidates"),
    [
        ("id,Beitrag,needs_review\n1,you are an idiot,yes\n", ["Beitrag"]),
        ("Beitrag,Review\nyou are an idiot,pending\n", ["Beitrag", "Review"]),
        ("Post,Comment\nwhat a day,you are an idiot\n", ["Comment", "Post"]),
        (",type,Beitrag\n0,comment,you idiot\n1,comment,fine\n", ["type", "Beitrag"]),
        ("type,Beitrag,\ncomment,you big idiot,1\ncomment,fine,2\n", ["Beitrag", "type"]),
        ("id,Comments\n1,12\n2,0\n", []),
        ("id,Comments\n1,\n", []),
        ("you are an idiot\nso are you\n", ["you are an idiot"]),
    ],
)
def test_doubt_is_refused_with_the_candidates(tmp_path, table, candidates):
    with pytest.raises(TextColumnError, match="--text-column") as refused:
        texts(write(tmp_path / "a.csv", table))
    assert sorted(refused.value.candidates) == sorted(candidates)


def test_danmaku_may_be_mostly_numbers_and_a_named_column_anything(tmp_path):
    path = write(tmp_path / "a.csv", "My Count,弹幕\n1,666\n2,2333\n3,好看\n")
    assert texts(path) == ["666", "2333", "好看"]
    assert texts(path, "my_count") == ["1", "2", "3"]


@pytest.mark.parametrize("header", ["Comment", "Beitrag"])
def test_a_log_sheet_does_not_win(tmp_path, header):
    log = [["time", "Message"], [1, "The export has started"]]
    path = workbook(tmp_path / "a.xlsx", Log=log, March=[["id", header], *COMMENTS[1:]])
    with pytest.raises(TextColumnError, match=r"a\.xlsx: Cannot tell which sheet") as refused:
        texts(path)
    assert refused.value.candidates == [f"March!{header}", "Log!Message"]
    assert len(texts(path, f"March!{header}")) == len(texts(path, header)) == 6


def test_notes_totals_and_hidden_sheets_raise_no_doubt(tmp_path):
    others = {"Notes": [["About"], ["Exported on a Monday"]], "Totals": [["Comments"], [6]]}
    path = workbook(tmp_path / "a.xlsx", **others, Hidden=COMMENTS[:3], March=COMMENTS)
    assert len(texts(path)) == 6
    assert len(texts(path, "Hidden!Comment")) == 2
