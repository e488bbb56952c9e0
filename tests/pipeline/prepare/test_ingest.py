import gzip
import os
from pathlib import Path

import pytest
from support.table_commands import one_task, write

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.formats import FORMATS
from tonegate.pipeline.prepare.ingest import ingest, read_source_file
from tonegate.pipeline.prepare.locate import task_files
from tonegate.pipeline.prepare.rows import read_ledger, read_rows
from tonegate.pipeline.settings.task import load_params
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.errors import TonegateError
from tonegate.tables.labelled import read_labelled

LABELS = ["toxic", "threat"]
TABLE = "text,toxic,threat\nhello,0,0\n"
UNKNOWN = 9
EXAMPLES = {
    "table": ("a.csv", 'Text,Toxic,Threat\n"a\nb",yes,\n'),
    "jigsaw": ("train.csv", 'id,comment_text,toxic,threat\n1,"a\nb",1,\n'),
    "cad": ("a.tsv", "id\ttext\tlabels\n1\ta[linebreak]b\tCounterSpeech,PersonDirectedAbuse\n"),
    "danmaku": ("a.xml", '<i><d p="1.5,1,25,0,0,0,ab,7">a\nb</d></i>'),
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ingested(task, params):
    ingest(task, params)
    folder = TaskPaths(task.name).ingested
    return read_rows(folder), read_ledger(folder)


def values(rows):
    return rows.filter(regex="^label_").fillna(UNKNOWN).to_numpy().tolist()


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_rows(name):
    role = "unlabelled" if name == "danmaku" else "split"
    source = Source(path="", format=name, role=role)
    task = one_task({"main": {"path": "a.csv"}})[0]
    rows = read_source_file(write(*EXAMPLES[name]), source, task, partial=False)
    assert [text.split() for text in rows["text"]] == [["a", "b"]]
    assert values(rows) == [[UNKNOWN if role == "unlabelled" else 1, UNKNOWN]]


@pytest.mark.parametrize(
    ("table", "settings", "kind", "expected"),
    [
        ("text,toxic,threat\na,1.0,FALSE\nb, Yes ,no", {}, "multi_label", [[1, 0], [1, 0]]),
        ('text,Label\na,"Threat, toxic"\nb,none\nc,', {}, "multi_label", [[1, 1], [0, 0]]),
        ("text,label\na,Toxic\nb,THREAT", {}, "multi_class", [[1, 0], [0, 1]]),
        ("text,toxic,threat\na,１,\nb,0,0", {}, "multi_class", [[1, 0]]),
        ("text,label\na,1\nb,0", {"labels": ["threat"]}, "multi_label", [[9, 1], [9, 0]]),
        (
            "text,y\na,1.0\nb,FALSE",
            {"label_column": "y", "label_map": {1: "toxic", 0: None}},
            "multi_label",
            [[1, 9], [0, 9]],
        ),
    ],
)
def test_labels_as_people_write_them(table, settings, kind, expected):
    source = Source(path="", **settings)
    assert values(read_labelled(write("a.csv", table), source, LABELS, kind)) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE + "b,maybe,0\nc,2,0", "'label values' in rows 3, 4: toxic is 'maybe'"),
        ("text,toxic\na,1", "column 'threat' is missing"),
    ],
)
def test_bad_labels_name_the_file_and_the_cause(table, message):
    with pytest.raises(TonegateError, match=f"a.csv.*{message}"):
        read_labelled(write("a.csv", table), Source(path=""), LABELS, "multi_label")


def test_real_data_and_the_sample_never_mix():
    extra = {"path": "b.csv", "role": "train", "optional": True}
    task, _ = one_task({"main": {"path": "a.csv"}, "extra": extra})
    write("data/sample/a.csv", TABLE)
    write("data/sample/b.csv", TABLE)
    assert task_files(task)[0]
    real = write("data/raw/a.csv.gz", gzip.compress(TABLE.encode()))
    assert task_files(task) == (
        False,
        {"main": [real], "extra": [], "corrections": [], "reference": []},
    )


def test_a_path_of_ones_own_is_real_even_when_it_is_missing():
    task, params = one_task({"main": {"path": "./mine/*.csv"}})
    assert not task_files(task)[0]
    with pytest.raises(TonegateError, match="'main' has no file"):
        ingest(task, params)
    write("mine/a.csv", TABLE)
    assert ingested(task, params)[0]["file"].tolist() == ["mine/a.csv"]


def test_a_source_cannot_hide_the_reference_rows():
    task = one_task({"reference": {"path": "a.csv"}})[0]
    write(TaskPaths(task.name).reference / "sample.csv", TABLE)
    with pytest.raises(TonegateError, match="Rename your source"):
        task_files(task)


def test_every_row_is_kept_or_counted():
    write("data/raw/a.csv", "text,label,video\na,toxic,1\ntears,toxic,1\ntears,none,2\nd,,1\n")
    write("data/raw/test.csv", "id,comment_text\n01,a\n02,b\n")
    write("data/raw/test_labels.csv", "id,toxic,threat\n02,1,0\n01,-1,-1\n")
    write("data/raw/lines.txt", "x\ny\n")
    main = {
        "path": "a.csv",
        "slices": ["video"],
        "hold_out": {"video": ["2"]},
        "ignore": [{"label": "toxic", "pattern": "tear"}],
    }
    kaggle = {"path": "test.csv", "format": "jigsaw", "role": "test"}
    lines = {"path": "*.txt", "role": "unlabelled"}
    rows, ledger = ingested(*one_task({"main": main, "kaggle": kaggle, "lines": lines}))
    assert rows[["source", "role", "row", "text", "slice_video"]].to_numpy().tolist() == [
        ["main", "split", 2, "a", "1"],
        ["main-unseen", "test", 4, "tears", "2"],
        ["kaggle", "test", 3, "b", ""],
        ["lines", "unlabelled", 1, "x", ""],
        ["lines", "unlabelled", 2, "y", ""],
    ]
    assert ledger["sources"]["main"]["dropped"] == {"no label": 1, "ignored": 1}
    assert len(ledger["sources"]["kaggle"]["files"]) == 2
    for name, entry in ledger["sources"].items():
        assert entry["read"] - sum(entry["dropped"].values()) == (rows["source"] == name).sum()


def test_corrections_are_ordered_by_name_whatever_their_times():
    write("data/sample/a.csv", TABLE)
    saved = ["z.csv", "2020-01-02 b 2.csv", "2020-01-02 b 10.csv", "a 2020-01-02T010000Z.csv"]
    for time, name in enumerate(reversed(saved), 1_900_000_000):
        os.utime(write(f"data/labels/mine/{name}", f"text,threat\n{name},1\n"), (time, time))
    write("data/labels/mine/~$a.csv", "an editor's lock")
    rows = ingested(*one_task({"main": {"path": "a.csv"}}))[0].query("role == 'correction'")
    assert rows["text"].tolist() == saved
    assert values(rows) == [[UNKNOWN, 1]] * 4


def test_the_real_sets_have_their_published_sizes(real_data):
    Path("data").mkdir()
    Path("data/raw").symlink_to(real_data)
    Path("data/written").symlink_to(Path(__file__).parents[3] / "data/written")
    params = load_params(Path(__file__).parents[3] / "params.yaml")
    sources = ingested(params.task("toxicity"), params)[1]["sources"]
    assert [sources[name]["read"] for name in ("jigsaw", "cad-test")] == [34_121, 5_307]
    assert sources["kaggle-test"]["dropped"] == {"no label": 290}
