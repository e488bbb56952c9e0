import json
import os
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.table_commands import tonegate, write

from tonegate import load
from tonegate.bulk.inputs import open_comments
from tonegate.bulk.scoring import scored_chunks
from tonegate.bulk.summary import ScoringSummary
from tonegate.runtime.errors import TonegateError
from tonegate.tables import grid
from tonegate.tables.reading import read_table
from tonegate.tables.spreadsheet import write_table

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
@pytest.mark.parametrize("table", ["text\n", "id,text\n1,\n2, \n"])
def test_nothing_to_score_is_an_error(predict, tmp_path, table, suffix):
    with pytest.raises(TonegateError, match="nothing to score"):
        predict("--input", write("in.csv", table), "--output", f"out.{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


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
    with open_comments(write("in.txt", "a\n" * 200), None) as comments:
        frames = scored_chunks(ScoringSummary(load(toxicity_bundle), comments), False, None)
        next(frames)
        frames.close()
        assert len(list(comments.frames)) >= 95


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


def test_a_run_says_what_it_scored(predict, toxicity_bundle):
    table = "Export\n\nid,Post,Comments\n1,you idiot,3\n2,,0\n3,好好 kill,1\n4,all is well,2\n"
    lines = predict("--input", write("in.csv", table), "--json").stderr.splitlines()
    assert lines[0].startswith(f"Scored column 'Post' (header in row 3) with {toxicity_bundle} ")
    assert lines[1:3] == [
        "4 rows read, 3 scored (1 blank), 2 flagged.",
        "Labels: toxic 2, threat 1.",
    ]


def test_a_policy_gives_each_result_its_action_and_rule(predict):
    policy = write(
        "policy.yaml", "thresholds: {toxic: {block: 0.99, review: 0.5}}\nblock_terms: [glorpnik]"
    )
    result = predict("--json", "--policy", policy, stdin="a glorpnik\nidiot\nfine\n")
    assert [(record["action"], record["rule"]) for record in records(result)] == [
        ("block", "block_terms: glorpnik"),
        ("review", "toxic >= 0.5"),
        ("allow", ""),
    ]
    assert "Actions: block 1, review 1, allow 1." in result.stderr
    assert "(block, by block_terms: glorpnik)" in predict("--policy", policy, "glorpnik").stdout


def test_text_in_a_language_that_the_model_lacks_is_pointed_out(predict):
    texts = ["Ты полный идиот, и все это знают", "thanks for the fix"]
    assert [r.get("unsupported_language") for r in records(predict("--json", *texts))] == [
        "ru",
        None,
    ]
    assert "another language (ru)" in predict(texts[0]).stdout
    assert "About 1 of the rows" in predict(stdin="\n".join(texts)).stderr
    assert "language" not in predict(stdin=texts[1]).stderr


@pytest.mark.parametrize("given", ["parts", "parts/**/*.parquet"])
def test_parts_are_one_table(predict, given):
    write("parts/_SUCCESS", "")
    write("parts/day=2/.crc", "")
    pq.write_table(pa.table({"id": [2**60 + 1], "body": ["fine"]}), "parts/a-2.parquet")
    pq.write_table(pa.table({"id": [], "body": []}), "parts/a-3.parquet")
    pq.write_table(pa.table({"body": ["idiot"], "tags": [["a"]]}), "parts/day=2/a-10.parquet")
    assert "of 3 files" in predict("--input", given, "--output", "out.parquet").stderr
    assert pq.read_table("out.parquet").drop(["score_toxic", "score_threat"]).to_pydict() == {
        "id": [2**60 + 1, None],
        "body": ["fine", "idiot"],
        "tags": [None, ["a"]],
        "source_file": ["a-2.parquet", "day=2/a-10.parquet"],
        "predicted": ["", "toxic"],
    }


def test_a_part_of_another_kind_is_named(predict):
    write("parts/a.csv", TABLE)
    write("parts/b.csv", "id,text\n1,idiot\n")
    with pytest.raises(TonegateError, match=r"b\.csv: It lacks the column 'Comment'"):
        predict("--input", "parts")
    with pytest.raises(TonegateError, match="is the input"):
        predict("--input", "parts", "--output", "parts/b.csv")


def test_a_redirected_input_is_never_overwritten(toxicity_bundle, tmp_path):
    path = write(tmp_path / "a.csv", TABLE)
    command = [sys.executable, "-m", "tonegate", "predict", "--model", toxicity_bundle]
    with path.open() as file:
        done = subprocess.run([*command, "--output", path], stdin=file, capture_output=True)
    assert (done.returncode, path.read_bytes()) == (1, TABLE.encode())
    assert b"is the input" in done.stderr


@pytest.mark.parametrize("source", ["in.csv", "in.xlsx"])
def test_a_full_disk_is_one_line(predict, toxicity_bundle, tmp_path, source):
    resource = pytest.importorskip("resource")
    write_table(tmp_path / source, pd.DataFrame({"text": ["you idiot"]}))
    command = [sys.executable, "-B", "-m", "tonegate", "predict", "--model", toxicity_bundle]
    done = subprocess.run(
        [*command, "--input", source, "--output", "out.xlsx"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    [line] = done.stderr.splitlines()
    assert "Cannot write out.xlsx" in line
    assert [path.name for path in tmp_path.iterdir()] == [source]
