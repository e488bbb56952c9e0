from pathlib import Path

import openpyxl
import pytest
from support.table_commands import one_task, tonegate, write

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.ingest import ingest
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import read_table

PATHS = TaskPaths("mine")


@pytest.fixture(autouse=True)
def stage_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("data/raw/a.csv", "text,label\n又好又烂,neutral\n")
    labels = ["positive", "negative", "neutral"]
    return one_task({"main": {"path": "a.csv"}}, labels, kind="multi_class")


def test_export_fill_import_and_export_again(danmaku_bundle, stage_arguments):
    texts = ["好看", "又好又烂！", "=好难", "=好难！！", "打卡"]
    comments = "".join(f'<d p="{n},1,25,0,0,0,ab,{n + 1}">{t}</d>' for n, t in enumerate(texts))
    write("data/crawls/a.xml", f"<i>{comments}</i>")
    export = ["label", "export", "mine", "--model", danmaku_bundle, "--count", 2]
    tonegate(*export)
    sheet = Path("mine-to-label.xlsx")
    assert read_table(sheet)["text"].tolist() == ["=好难", "好看"]
    with pytest.raises(TonegateError, match="may hold labels"):
        tonegate(*export)
    with pytest.raises(TonegateError, match="Fill it in"):
        tonegate("label", "import", "mine", sheet)

    workbook = openpyxl.load_workbook(sheet)
    workbook.active["B2"] = "Negative "
    workbook.save(sheet)
    tonegate("label", "import", "mine", sheet)
    ingest(*stage_arguments)
    rows = read_rows(PATHS.ingested).query("role == 'correction'")
    assert rows[["text", "label_negative"]].to_numpy().tolist() == [["=好难", 1]]
    tonegate(*export, "--output", "next.csv")
    assert read_table(Path("next.csv"))["text"].tolist() == ["好看", "打卡"]


def test_a_multi_label_sheet_as_csv_and_the_later_import_comes_last(toxicity_bundle):
    write("data/raw/a.csv", "text,toxic,threat\nhello,0,0\n")
    arguments = one_task({"main": {"path": "a.csv"}})
    new = write("new.txt", "@you idiot\n\nHello!\n")
    tonegate(
        "label", "export", "mine", "--model", toxicity_bundle, "--input", new, "--output=s.csv"
    )
    sheet = read_table(Path("s.csv"))
    for name, answer in (("z.csv", "yes"), ("a.csv", "no")):
        sheet.assign(toxic=answer).to_csv(name, sep=";", index=False)
        tonegate("label", "import", "mine", name)
    ingest(*arguments)
    rows = read_rows(PATHS.ingested).query("role == 'correction'")
    assert rows["text"].tolist() == ["@you idiot"] * 2
    assert rows["label_toxic"].tolist() == [1, 0]
    assert rows["label_threat"].isna().all()


def test_the_sheet_keeps_the_inputs_columns_and_none_is_taken_for_a_label(toxicity_bundle):
    write("data/raw/a.csv", "text,toxic\nhello,0\n")
    arguments = one_task({"main": {"path": "a.csv"}}, ["toxic"])
    first = write("first.csv", "id,Toxic,comment\n007,1,you idiot\n008,0,Hello!\n")
    second = write("second.csv", "text,forum\nwhat a day,chess\n")
    inputs = ["--input", first, "--input", second]
    tonegate("label", "export", "mine", "--model", toxicity_bundle, *inputs, "--output=s.xlsx")
    sheet = read_table(Path("s.xlsx")).sort_values("text")
    assert sheet.iloc[:, :5].to_dict("list") == {
        "text": ["what a day", "you idiot"],
        "toxic": ["", ""],
        "id": ["", "007"],
        "input_Toxic": ["", "1"],
        "forum": ["chess", ""],
    }
    sheet.assign(toxic=["0", ""]).to_csv("s.csv", index=False)
    tonegate("label", "import", "mine", "s.csv")
    ingest(*arguments)
    rows = read_rows(PATHS.ingested).query("role == 'correction'")
    assert rows[["text", "label_toxic"]].to_numpy().tolist() == [["what a day", 0]]


def test_an_exported_sheet_that_was_filled_down_is_refused_but_a_list_of_one_kind_is_not():
    rows = [f"comment {n},neutral,{'positive' if n % 2 else 'neutral'}\n" for n in range(50)]
    with pytest.raises(TonegateError, match="All 50 rows have the same labels"):
        tonegate(
            "label", "import", "mine", write("s.csv", "text,label,predicted\n" + "".join(rows))
        )
    own_list = write("t.csv", "text,label,note\n" + "".join(rows))
    assert "Saved 50 labelled rows" in tonegate("label", "import", "mine", own_list).output


def test_a_sheet_with_a_bad_label_is_not_imported():
    with pytest.raises(TonegateError, match="row 3, label is 'postive'"):
        tonegate("label", "import", "mine", write("s.csv", "text,label\na,neutral\nb,postive\n"))
    assert not PATHS.labels.exists()
