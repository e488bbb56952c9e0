import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support.table_commands import write

from tonegate.runtime.errors import TonegateError
from tonegate.tables import grid
from tonegate.tables.archives import zstd
from tonegate.tables.reading import open_table, read_table
from tonegate.tables.spreadsheet import write_table

CLEAN = 'id,text\n007,NA\n008,"one, ""two""\nthree"\n009,666\n010,\n011,null\n'
CELLS = [["007", "NA"], ["008", 'one, "two"\nthree'], ["009", "666"], ["010", ""], ["011", "null"]]
HOSTILE = ["=1+1", "@a", "-x", "-1", "<r>b</r>", "http://a.invalid", "007", "好\x08看", "_x0041_"]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return buffer.getvalue()


def separated(delimiter):
    return pd.DataFrame(CELLS, columns=["id", "text"]).to_csv(sep=delimiter, index=False)


FORMS = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "wide.csv": CLEAN.encode("utf-16"),
    "semicolons.csv": separated(";"),
    "tabs.csv": separated("\t"),
    "excel-unicode.txt": separated("\t").encode("utf-16"),
    "crlf.csv": CLEAN.replace("\n0", "\r\n0"),
    "windows.csv": CLEAN.replace("\n", "\r\n"),
    "title.csv": "Export, March\n\n" + CLEAN,
    "padded-title.csv": "Comments,\n" + CLEAN,
    "gaps.csv": "\n" + CLEAN.replace("\n009", "\n\n,\n009") + ",\n",
    "spaces.csv": CLEAN.replace("id,text", " id ,text "),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.zst": zstd.compress(CLEAN.encode()),
    "text-in-name-only.xls": separated("\t"),
    "json.txt": json.dumps([{"id": key, "text": text} for key, text in CELLS], indent=4),
    "packed.zip": zipped(table=CLEAN),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, name):
    table = read_table(write(tmp_path / name, FORMS[name]))
    assert (list(table), table.to_numpy().tolist()) == (["id", "text"], CELLS)


@pytest.mark.parametrize(("text", "encoding"), [("这集不好看", "gbk"), ("café “ok”", "cp1252")])
def test_excels_code_pages(tmp_path, text, encoding):
    path = write(tmp_path / "a.csv", f"text\n{text}".encode(encoding))
    assert read_table(path)["text"].tolist() == [text]


def test_rows_are_numbered_as_a_spreadsheet_does_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_ROWS", 2)
    with open_table(write(tmp_path / "a.csv", "Title\n\n" + CLEAN)) as (_, frames):
        assert [list(frame.index) for frame in frames] == [[4, 5], [6, 7], [8]]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", 'text\nwell, no\n""\ncomment\n', ["well, no", "", "comment"]),
        ("a.tsv", 'id\ttext\n1\t"so" what\n2\t"open\n', ['"so" what', '"open']),
        ("a.txt", 'nice, comment\n\n"x\r\n', ["nice, comment", "", '"x']),
        ("a.jsonl", '{"id":1}\n\n{"text":666}\n{"text":"a\\ud83d"}', ["", "666", "a?"]),
        ("a.json", '[\n{"text": "a"}\n]', ["a"]),
        ("a.json", '{"comments": [{"text": "a"}]}', ["a"]),
        ("a.json", '{\n"text": "a"\n}', ["a"]),
        ("a.jsonl", '{"text": "a", "replies": [{"text": "b"}]}', ["a"]),
        ("a.txt", '[deleted]\n{"so"} what\n', ["[deleted]", '{"so"} what']),
        ("a.txt", "<3 you\n", ["<3 you"]),
        ("a.csv", "id,text\n", []),
    ],
)
def test_texts_stay_as_typed(tmp_path, name, content, texts):
    assert read_table(write(tmp_path / name, content))["text"].tolist() == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "id,text\n1,a\n2,b,c\n", "Row 3 has 3 cells"),
        ("a.csv", 'id,text\n1,"open\n2,b\n', "Row 2 is not valid CSV"),
        ("a.csv", ("text\n" + "好看\n" * 30_000).encode() + "好看".encode("gbk"), "one encoding"),
        ("a.jsonl", '{"text":"a"}\n{oops\n', "Row 2 is not valid JSON"),
        ("a.json", '{"posts": [{"text": "a"}], "replies": [{"text": "b"}]}', "posts, replies"),
        ("a.json", '{"message": "OK", "data": [{"text": "a"}]}', "the top level, data"),
        ("a.txt", '[\n{"text": "a"},\n{"text": ', "not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": {"raw": "b"}}', "row 2, 'text' holds more JSON"),
        ("a.xlsx", zipped(a=CLEAN)[:-30], "cut short"),
        ("a.parquet", b"PAR1\x15\x04\x15", "cut short"),
        ("a.zst", zstd.compress(CLEAN.encode())[:-5], "cut short"),
        ("a.zst", zstd.compress(b"x" * 2000), "limit of 1,000"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", "type .pdf"),
        ("a.csv", bytes(range(256)), "neither text nor a table"),
        ("a.txt", '<?xml version="1.0"?>\n<posts><i>a</i></posts>', "It is XML"),
        ("a.xls", "<html><table><tr><td>text", "a web page"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "damaged"),
        ("a.zip", zipped(a=CLEAN, b=CLEAN), "2 files"),
        ("a.zip", zipped(a="x" * 2000), "limit of 1,000"),
        ("a.xls", zipped(a="x" * 2000), "limit of 1,000"),
        ("a.csv.gz", gzip.compress(b"x" * 2000), "limit of 1,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(TonegateError, match=f"{name}.*{message}"):
        read_table(write(tmp_path / name, content), max_bytes=1000)


def test_a_table_with_no_extension_is_not_taken_for_lines(tmp_path):
    table = "id;text\n1;hello\n2;bye\n"
    assert list(read_table(write(tmp_path / "a", f"sep=;\n{table}"))["text"]) == ["hello", "bye"]
    titled = write(tmp_path / "b", f"March's export\n\n{table}")
    assert list(read_table(titled, "text")["text"]) == ["hello", "bye"]
    with pytest.raises(TonegateError, match="Line 3 looks like a header below a title"):
        read_table(titled)
    assert len(read_table(write(tmp_path / "c", "hi\nlike,comment,share\nwell, no\n"))) == 3


def test_a_cell_over_the_limit_in_the_first_row_is_named(tmp_path):
    with pytest.raises(TonegateError, match=r"Row 2 .* 10,000,000 characters"):
        read_table(write(tmp_path / "a.csv", "id,text\n1," + "a" * 10_000_001))


def test_a_workbook_with_a_title_and_typed_cells(tmp_path):
    workbook = openpyxl.Workbook()
    for row in ([], [None, "Title"], [None, "text", "toxic"], [None, 666, True], [None, "007", 0]):
        workbook.active.append(row)
    workbook.create_sheet("notes", 0).append(["Exported in March"])
    workbook.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")[["text", "toxic"]]
    assert table.T.to_dict("list") == {4: ["666", "TRUE"], 5: ["007", "0"]}


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_any_text_survives_writing_and_reading(tmp_path, suffix):
    write_table(tmp_path / f"a.{suffix}", pd.DataFrame({"text": HOSTILE}))
    assert read_table(tmp_path / f"a.{suffix}")["text"].tolist() == HOSTILE


def test_a_spreadsheet_finds_no_formula(tmp_path):
    frame = pd.DataFrame({"text": HOSTILE[:4], "=head": [-1.5, 0, 1, None]})
    write_table(tmp_path / "a.xlsx", frame)
    assert {c.data_type for c in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]} == {"s"}
    write_table(tmp_path / "a.csv", frame)
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert read_table(tmp_path / "a.csv").to_dict("list") == {
        "text": ["'=1+1", "'@a", "'-x", "-1"],
        "'=head": ["-1.5", "0", "1", ""],
    }


def test_a_text_too_long_for_xlsx_is_refused_and_not_cut(tmp_path):
    with pytest.raises(TonegateError, match="does not fit"):
        write_table(tmp_path / "a.xlsx", pd.DataFrame({"text": ["x" * 40_000]}))
    assert not list(tmp_path.iterdir())


def test_a_file_that_excel_holds_open_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    earlier = write(tmp_path / "a.csv", "earlier")
    monkeypatch.setattr(type(earlier), "replace", refuse)
    with pytest.raises(PermissionError, match=r"Cannot replace .*a\.csv\. If it is open"):
        write_table(earlier, pd.DataFrame({"text": ["a"]}))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_a_workbook_with_a_password_is_told_so():
    with pytest.raises(TonegateError, match="has a password"):
        read_table(Path(__file__).parents[1] / "fixtures" / "protected.xlsx")


def test_discords_export(tmp_path):
    messages = [
        {"id": "10", "type": "Default", "content": text, "author": {"name": "a"}, "embeds": []}
        for text in ("Morning, all.", "", "You are a useless clown.")
    ]
    export = {"guild": {"name": "Example"}, "messages": messages, "messageCount": 3}
    for indent in (None, 2):
        table = read_table(write(tmp_path / "a.json", json.dumps(export, indent=indent)))
        assert table["content"].tolist() == ["Morning, all.", "", "You are a useless clown."]


def test_telegrams_export_of_a_chat_and_of_an_account(tmp_path):
    parts = ["you ", {"type": "bold", "text": "idiot"}]
    messages = [
        {"id": 1, "type": "service", "text": "", "text_entities": []},
        {"id": 2, "type": "message", "text": parts, "text_entities": parts[1:]},
    ]
    chats = [{"name": name, "messages": messages} for name in "AB"]
    chat = read_table(write(tmp_path / "chat.json", json.dumps(chats[0], indent=1)))
    assert chat["text"].tolist() == ["", "you idiot"]
    account = {"about": "Here is your data.", "chats": {"about": "All chats", "list": chats}}
    table = read_table(write(tmp_path / "result.json", json.dumps(account, indent=1)))
    assert (table["chat"] + table["text"]).tolist() == ["A", "Ayou idiot", "B", "Byou idiot"]


def test_reddits_dump_with_its_large_window(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    packed = packer.compress(b'{"body": "Nice build."}\n{"body": "[deleted]"}\n') + packer.flush()
    table = read_table(write(tmp_path / "RC_2020-01.zst", packed))
    assert table["body"].tolist() == ["Nice build.", "[deleted]"]
