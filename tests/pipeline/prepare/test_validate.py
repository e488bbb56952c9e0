import json
import re

import pytest
from support.table_commands import one_task, write

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.operations.summary import RunSummary
from tonegate.pipeline.prepare.faults import faults_path
from tonegate.pipeline.prepare.ingest import ingest
from tonegate.pipeline.prepare.validate import validate
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import read_table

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
    write("data/labels/mine/reference/a.csv", "text,toxic\nz,\n")
    run("text,toxic\na,1\nb,0\n")
    assert json.loads(PATHS.validated.read_bytes())["rows per label"]["rows"] == 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (GOOD + "d,<b>secret\ne,7\n", " row 5, toxic is '<b>secret'; .* row 6, toxic is '7'"),
        (GOOD + " ,0\n", " row 5: The rule 'empty share'"),
        (GOOD + "secret" * 10 + ",0\n", " row 5: The rule 'lengths'"),
        ("text,toxic\na,1\nb,0\n", r": The rule 'rows per label' fails \(found 1\)"),
        ("text,toxic\na,1\nb,1\nc,\n", ": The rule 'rows without the label'"),
        ("text,toxic\n", ": The rule 'rows'"),
    ],
)
def test_a_failure_names_file_rule_and_rows_and_its_pages_hold_no_cell(table, message):
    with pytest.raises(TonegateError, match=f"data/raw/a.csv{message}"):
        run(table)
    assert not PATHS.validated.exists()
    pages = "".join(path.read_text("utf-8") for path in PATHS.data_docs.iterdir())
    assert ": failed" in pages
    assert not re.search("secret|https?:|<script", pages)


def test_one_run_lists_every_bad_cell_and_the_summary_shows_fifty():
    write("data/raw/a.csv", "text,toxic,threat\na,maybe,?\nb,1,a comment in the wrong column\n")
    write("data/labels/mine/b.csv", "text,label\n" + "c,toxc\n" * 60)
    arguments = one_task({"main": {"path": "a.csv"}}, validation={"min_rows_per_label": 1})
    ingest(*arguments)
    with pytest.raises(TonegateError, match=r"more are in data/labels/mine/b\.csv") as caught:
        validate(*arguments)
    assert "wrong column" not in str(caught.value)
    faults = read_table(faults_path("mine"), "problem").query("column != ''")
    assert len(faults) == 63
    assert faults.iloc[:4, :4].to_numpy().tolist() == [
        ["data/raw/a.csv", "2", "toxic", "maybe"],
        ["data/raw/a.csv", "2", "threat", "?"],
        ["data/raw/a.csv", "3", "threat", "a comment in the wrong column"],
        ["data/labels/mine/b.csv", "2", "label", "toxc"],
    ]
    summary = RunSummary(arguments[1])
    summary.failures["validate@mine"] = str(caught.value)
    assert summary.markdown().count("\n| data") == 50
    assert summary.headline().endswith("mine has no champion.")


def test_a_misspelt_label_column_is_refused_along_with_other_files_faults(capsys):
    write("data/raw/a.csv", "text,toxic,threat\na,maybe,0\n")
    write("data/labels/mine/a.csv", "text,toxic,Threats\nb,1,1\n")
    write("data/labels/mine/b.csv", "text,toxic,spam,score_threat,note\nb,1,0,0.5,hm\n")
    with pytest.raises(TonegateError, match=r"'Threats' .* mean 'threat'.* toxic is 'maybe'"):
        ingest(*one_task({"main": {"path": "a.csv"}}))
    assert capsys.readouterr().out == (
        "data/labels/mine/b.csv: 'spam' is not a label, and is not read.\n"
    )


def test_notes_beside_corrections_are_skipped(capsys):
    write("data/labels/mine/README.txt", "Text, and labels, go here.\n")
    write("data/labels/mine/to do.txt", "Ask about the threats.\n")
    write("data/labels/mine/excel.txt", "text\ttoxic\nx\t1\n")
    run(GOOD)
    assert json.loads(PATHS.validated.read_bytes())["corrections"]["rows"] == 1
    assert "Skipped data/labels/mine/to do.txt" in capsys.readouterr().out
