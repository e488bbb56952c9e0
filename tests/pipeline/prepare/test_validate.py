import json
import re

import pytest
from support.table_commands import one_task, write

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.ingest import ingest
from tonegate.pipeline.prepare.validate import validate
from tonegate.runtime.errors import TonegateError

PATHS = TaskPaths("mine")
GOOD = "text,toxic\nsecret a,1\nsecret b,1\nsecret c,0\n"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(table):
    write("data/raw/a.csv", table)
    limits = {"min_rows_per_label": 2, "max_characters": 50}
    arguments = one_task({"main": {"path": "a.csv"}}, ["toxic"], validation=limits)
    ingest(*arguments)
    validate(*arguments)


def test_corrections_count_towards_a_label_and_may_be_unfilled():
    write("data/labels/mine/a.csv", "text,toxic\nx,1\n")
    write("data/labels/mine/b.csv", "text,toxic\ny,\n")
    run("text,toxic\na,1\nb,0\n")
    assert json.loads(PATHS.validated.read_bytes())["rows per label"]["rows"] == 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (GOOD + "d,<b>secret\ne,7\n", "'label values' in rows 5, 6"),
        (GOOD + " ,0\n", "'empty share' in row 5"),
        (GOOD + "secret" * 10 + ",0\n", "'lengths' in row 5"),
        ("text,toxic\na,1\nb,0\n", r"'rows per label' \(found 1\)"),
        ("text,toxic\na,1\nb,1\nc,\n", "'rows without the label'"),
        ("text,toxic\n", "'rows'"),
    ],
)
def test_a_failure_names_file_rule_and_rows_and_its_pages_hold_no_cell(table, message):
    with pytest.raises(TonegateError, match=f"data/raw/a.csv fails the rule {message}"):
        run(table)
    assert not PATHS.validated.exists()
    pages = "".join(path.read_text("utf-8") for path in PATHS.data_docs.iterdir())
    assert ": failed" in pages
    assert not re.search("secret|https?:|<script", pages)
