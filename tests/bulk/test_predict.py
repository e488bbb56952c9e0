import json
import os
import subprocess
import sys
from decimal import Decimal

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.table_commands import tonegate, write

from tonegate import load
from tonegate.bulk.inputs import comment_chunks
from tonegate.bulk.scoring import Tally, scored_chunks
from tonegate.runtime.errors import TonegateError
from tonegate.tables import grid
from tonegate.tables.reading import read_table

TABLE = "id,Comment\n007,you idiot\n008,\n009,NA\n010,好 kill\n011,  \n"


@pytest.fixture
def predict(toxicity_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grid, "CHUNK_ROWS", 2)
    return lambda *words, **stdin: tonegate("predict", "--model", toxicity_bundle, *words, **stdin)


def records(result):
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_file_keeps_its_rows_and_columns(predict, tmp_path, suffix):
    result = predict("--input", write("in.csv", TABLE), "--output", f"out.{suffix}")
    table = read_table(tmp_path / f"out.{suffix}")
    assert list(table) == ["id", "Comment", "score_toxic", "score_threat", "predicted"]
    assert table["id"].tolist() == ["007", "008", "009", "010", "011"]
    assert table["score_toxic"].tolist() == ["0.982014", "", "0.017986", "0.982014", ""]
    assert table["predicted"].tolist() == ["toxic", "", "", "toxic,threat", ""]
    assert "2 blank" in result.stderr


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_table_with_no_rows_gives_one_with_no_rows(predict, tmp_path, suffix):
    predict("--input", write("in.csv", "text\n"), "--output", f"out.{suffix}")
    assert read_table(tmp_path / f"out.{suffix}").empty


def test_typed_columns_keep_their_types(predict, tmp_path):
    columns = {"id": [2**60 + 1, None], "text": ["idiot", None], "tags": [["a"], []]}
    table = pa.table(columns | {"price": [Decimal("1.50"), None]})
    pq.write_table(table, "in.parquet")
    predict("--input", "in.parquet", "--output", "out.parquet")
    assert pq.read_table("out.parquet").select(table.column_names).equals(table)
    for suffix in ("csv", "xlsx", "jsonl"):
        predict("--input", "in.parquet", "--output", f"out.{suffix}")
        first = read_table(tmp_path / f"out.{suffix}").iloc[0]
        assert (first["id"], first["tags"]) == (str(2**60 + 1), '["a"]')
    nested = {"text": "hi", "id": 1, "user": {"a": [1]}}
    assert records(predict("--json", stdin=json.dumps(nested)))[0].items() >= nested.items()


@pytest.mark.parametrize("piped", ["idiot\n\nfine, thanks\n", "id,text\n1,idiot\n2,\n3,fine\n"])
def test_standard_input_may_be_lines_or_a_table(predict, piped):
    scores = [record["score_toxic"] for record in records(predict("--json", stdin=piped))]
    assert scores == [0.982014, None, 0.017986]


def test_a_danmaku_file(predict):
    path = write("a.xml", '<i><d p="1.5,1,25,0,0,0,ab,7">idiot</d></i>')
    [record] = records(predict("--json", "--input", path))
    assert (record["time_s"], record["predicted"]) == (1.5, "toxic")


def test_scoring_a_scored_file_keeps_the_earlier_results(predict):
    [record] = records(predict("--json", stdin="text,predicted\nidiot,old\n"))
    assert (record["input_predicted"], record["predicted"]) == ("old", "toxic")


def test_a_late_fault_leaves_the_earlier_output_alone(predict, tmp_path):
    earlier = write("out.csv", "earlier")
    with pytest.raises(TonegateError, match="Row 7"):
        predict("--input", write("in.csv", TABLE + "1,2,3\n"), "--output", earlier)
    assert earlier.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_the_input_is_never_overwritten(predict, tmp_path):
    with pytest.raises(TonegateError, match="is the input"):
        predict("--input", write("in.csv", TABLE), "--output", tmp_path / "in.csv")


def test_only_a_few_chunks_are_read_ahead(predict, toxicity_bundle):
    chunks = comment_chunks(write("in.txt", "a\n" * 200), None)
    frames = scored_chunks(load(toxicity_bundle), chunks, Tally(), False, None)
    next(frames)
    del frames
    assert len(list(chunks)) >= 95


def test_texts_are_explained_and_cannot_act_on_the_terminal(predict):
    shown = predict("--explain", "\x1b[2J [red] idiot", " ").stdout
    assert "\\x1b[2J [red]" in shown
    assert '"idiot" at 11-16' in shown
    assert "not scored" in shown
    scored, blank = records(predict("--json", "--explain", "an idiot", ""))
    assert (scored["spans"][0]["text"], blank["score_toxic"]) == ("idiot", None)


def test_texts_need_no_pandas(toxicity_bundle):
    command = [sys.executable, "-X", "importtime", "-m", "tonegate", "predict", "--model"]
    done = subprocess.run([*command, toxicity_bundle, "idiot"], capture_output=True, text=True)
    assert "predicted: toxic" in done.stdout
    assert "pandas" not in done.stderr


def test_another_projects_settings_are_not_read(predict):
    write("params.yaml", "train: {rate: 0.1}\n")
    assert records(predict("--json", stdin="idiot\n"))[0]["predicted"] == "toxic"


@pytest.mark.parametrize("start", ["a,b\n1,2\n", f"id,text\n1,{'long ' * 8000}\n"], ids=len)
def test_a_fault_leaves_the_input_closed(predict, start):
    """Windows cannot delete an open file, as the server must an upload."""
    path = write("in.csv", start + "2,fine\n" * 20)
    with pytest.raises(TonegateError, match=r"which column|does not fit") as held:
        predict("--input", path, "--output", "out.xlsx")
    assert str(path.resolve()) not in [file.path for file in psutil.Process().open_files()], held


@pytest.mark.parametrize(("encoding", "shown"), [("gbk", "好"), ("cp1252", "\\u597d")])
def test_a_console_shows_what_it_can_and_spells_out_the_rest(danmaku_bundle, encoding, shown):
    command = [sys.executable, "-m", "tonegate", "predict", "--model", danmaku_bundle, "好😀"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert printed.decode(encoding).startswith(f'"{shown}\\U0001f600"')
