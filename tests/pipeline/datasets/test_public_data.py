import gzip
import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from dvc.repo import Repo
from support.table_commands import one_task, tonegate, write

from tonegate.pipeline.datasets import abuse, public
from tonegate.pipeline.datasets.download import fetch
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import read_table


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(self.path.rpartition("/")[2])
        if body is None:
            return self.send_error(404)
        if not self.headers["User-Agent"].startswith("Tonegate/"):
            return self.send_error(403)
        tag = f'"{hash(body)}"'
        start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == tag else 0
        self.server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Type", "text/html" if b"<html" in body else "text/plain")
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        self.wfile.write(body[start:][: self.server.cut_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.starts, server.cut_after = {}, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setattr(public, "CAD_URL", f"{server.url}/cad.zip")
        monkeypatch.setattr(public, "BILIBILI_URL", f"{server.url}/marked.zip")
        monkeypatch.setattr(abuse, "GITHUB", server.url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "workspace/.keep", "").parent)
    Repo.init(no_scm=True).close()
    one_task({"main": {"path": "jigsaw/train.csv"}})


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("changed", [False, True])
def test_a_broken_download_leaves_no_file_and_resumes(server, tmp_path, changed):
    server.files["a"], server.cut_after = bytes(range(100)), 10
    with pytest.raises(TonegateError, match="again to resume"):
        fetch(f"{server.url}/a", tmp_path / "a")
    assert not (tmp_path / "a").exists()
    server.cut_after = None
    if changed:
        server.files["a"] = bytes(range(100, 200))
    assert fetch(f"{server.url}/a", tmp_path / "a").read_bytes() == server.files["a"]
    assert server.starts == [0, 10, 20, 30, 0 if changed else 40]


@pytest.mark.parametrize(("name", "message"), [("gone", "404"), ("portal", "web page")])
def test_a_refusal_is_not_saved_as_data(server, tmp_path, name, message):
    server.files["portal"] = b"<html>Log in</html>"
    with pytest.raises(TonegateError, match=message):
        fetch(f"{server.url}/{name}", tmp_path / name)
    assert not (tmp_path / name).exists()


def test_a_server_that_is_down_and_an_unusable_proxy_are_named(server, tmp_path, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(TonegateError, match="Check the network"):
            fetch(f"http://127.0.0.1:{silent.getsockname()[1]}/a", tmp_path / "a")
    monkeypatch.setenv("all_proxy", server.url.replace("http", "gopher"))
    with pytest.raises(TonegateError, match="proxy in ALL_PROXY"):
        fetch(f"{server.url}/a", tmp_path / "a")


def test_download_lays_out_the_three_sets_under_dvc(server, workspace, monkeypatch):
    server.files = dict.fromkeys(["train.csv", "test.csv", "test_labels.csv"], b"id\n")
    parts = {f"data/cad_v1_1_{part}.tsv": part for part in ("train", "dev", "test")}
    server.files["cad.zip"] = zipped(parts)
    monkeypatch.setattr(public, "CAD_SHA256", hashlib.sha256(server.files["cad.zip"]).hexdigest())
    server.files["marked.zip"] = zipped(
        {
            "x/marked/BV1ms411b7Ph.csv": '"9.5,1,25",太好看了,0.0\n"3,1",吓死,3\n'.encode("gbk"),
            "x/marked/BV1xW411U7JQ_1.csv": "气人,2,x\n打卡,4,x\n",
            "x/marked/BV1other.csv": '"1,1",不用,0\n',
        }
    )
    assert "mine: real (main)" in tonegate("data", "download", "jigsaw", "cad", "bilibili").stdout
    assert Path("data/raw/cad/cad_v1_1_dev.tsv").read_text() == "dev"
    assert "nfiles: 7" in Path("data/raw.dvc").read_text()
    table = read_table(Path("data/raw/danmaku/bilibili/labelled_by_people.csv"))
    assert table.to_numpy().tolist() == [
        ["BV1ms411b7Ph", "9.5", "太好看了", "positive"],
        ["BV1xW411U7JQ", "", "气人", "negative"],
        ["BV1xW411U7JQ", "", "打卡", "neutral"],
    ]


def test_a_wrong_checksum_is_refused_and_holds_up_no_other_set(server, workspace, capsys):
    server.files = dict.fromkeys(["train.csv", "test.csv", "test_labels.csv"], b"id\n")
    server.files["cad.zip"] = zipped({"other": "content"})
    with pytest.raises(TonegateError, match=r"did not arrive: cad\.$"):
        public.download_sets(["cad", "jigsaw"], Path("downloads"))
    assert "SHA-256" in capsys.readouterr().err
    assert not Path("downloads/cad.zip").exists()
    assert "nfiles: 3" in Path("data/raw.dvc").read_text()


def test_abuse_sets_get_the_common_columns_with_unknown_labels_empty(server, workspace):
    server.files = {
        "germeval2018.training.txt": b'"Du |LBR| Depp\tOFFENSE\tINSULT\nNA\tOTHER\tOTHER\n',
        "germeval2018.test.txt": "Übel\tOFFENSE\tABUSE\n".encode(),
        "gahd.csv": b"gahd_id,text,label,round,split\na,gut,0,R1,train\nb,mies,1,R2,dev\n",
    }
    sets = ("abuse/de/germeval2018", "abuse/de/gahd")
    tonegate("data", "download", *sets)
    tables = {
        f"{path.parent.name}/{path.name}": gzip.decompress(path.read_bytes()).decode()
        for path in Path("data/raw/abuse/de").glob("*/*")
    }
    germeval, gahd = "text,toxic,insult,obscene,label\n", "text,toxic,identity_hate,round,id\n"
    assert tables == {
        "germeval2018/train.csv.gz": germeval + '"""Du\nDepp",1,1,,INSULT\nNA,0,0,0,OTHER\n',
        "germeval2018/test.csv.gz": germeval + "Übel,1,,,ABUSE\n",
        "gahd/train.csv.gz": gahd + "gut,,0,R1,a\n",
        "gahd/dev.csv.gz": gahd + "mies,1,1,R2,b\n",
    }
    assert tonegate("data", "download", *sets).stdout.count("0 files copied") == 2


@pytest.mark.parametrize(
    ("content", "message"), [(b"Tweet\tClass\nx\trude\n", "rude"), (b"Text\tClass\n", "Tweet")]
)
def test_an_abuse_set_in_another_form_is_refused(server, workspace, capsys, content, message):
    server.files["L-HSAB"] = content
    with pytest.raises(TonegateError, match="did not arrive"):
        public.download_sets(["abuse/ar/lhsab"], Path("downloads"))
    assert message in capsys.readouterr().err
    assert not Path("data/raw").exists()


def test_import_loses_nothing(workspace):
    write("data/raw/mine.csv", "mine")
    write("data/raw/jigsaw/train.csv", "old")
    write("../new [1]/jigsaw/train.csv", "new")
    tonegate("data", "import", "../new [1]")
    assert Path("data/raw/jigsaw/train.csv").read_text() == "new"
    assert {p.read_text() for p in Path("data/raw").rglob("*.csv")} == {"mine", "old", "new"}
    with pytest.raises(TonegateError, match="overlaps"):
        tonegate("data", "import", ".")
