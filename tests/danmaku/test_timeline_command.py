import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from string import Formatter

import openpyxl
import pytest
from support.danmaku import PRAISE
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.danmaku.timeline.phrases import Phrases
from tonegate.runtime.errors import TonegateError


@pytest.fixture
def run(danmaku_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def timeline(*arguments):
        command = ["timeline", *map(str, arguments), "--model", str(danmaku_bundle)]
        return CliRunner().invoke(app, command, catch_exceptions=False).output

    return timeline


def test_the_workbook_compares_videos_and_lists_highlights(run, save_rows):
    fans = save_rows([(at, "=好\x9b2J", who) for at, _, who in PRAISE])
    printed = run(fans, save_rows([(1, "烂", "a")], "=1+1.xml"), "--table", "t.xlsx")
    assert "=好\\x9b2J (15)" in printed
    comparison, highlights, _ = openpyxl.load_workbook("t.xlsx")
    columns = {head.value: cells for head, *cells in comparison.columns}
    assert [cell.value for cell in columns["video"]] == ["=1+1", "a", "(all videos)"]
    assert [cell.value for cell in columns["positive"]] == [0, 1, 0.9375]
    assert (columns["video"][0].data_type, columns["liked"][0].number_format) == ("s", "0.0%")
    first = [cell.value for cell in highlights[2]]
    assert first[:6] == ["a", "Most liked", 1, timedelta(seconds=58), timedelta(seconds=63), 15]
    assert highlights["J2"].data_type == "s"


@pytest.mark.parametrize(("locale", "option"), [("zh_CN.UTF-8", []), ("en", ["--lang", "zh-CN"])])
def test_chinese_by_locale_or_by_option(run, monkeypatch, locale, option):
    monkeypatch.setenv("LANGUAGE", locale)
    Path("a.csv").write_text("time_ms,text\n1000,好\n", encoding="utf-8")
    printed = run("a.csv", "--table", "t.xlsx", *option)
    assert "a：1 条弹幕，喜欢 100%" in printed
    assert "时间列“time_ms”，单位：毫秒；发送者列：无" in printed
    assert '<html lang="zh">' in Path("timeline.html").read_text(encoding="utf-8")
    assert openpyxl.load_workbook("t.xlsx")["对比"]["D1"].value == "弹幕数"


def test_both_languages_fill_the_same_blanks():
    english, chinese = (
        {
            key: {part[1] for part in Formatter().parse(phrase)} - {None}
            for key, phrase in Phrases(language).templates.items()
        }
        for language in ("en", "zh")
    )
    assert english == chinese


def test_clips_have_a_lead_in_and_join_where_they_overlap(run, save_rows):
    groans = [(start + n / 5, "烂", f"u{start}x{n}") for start in (3, 70) for n in range(15)]
    chat = [(n * 3, "路过", f"v{n}") for n in range(30, 100)]
    path = save_rows(PRAISE + groans + chat)
    path.with_suffix(".flv").touch()
    run(path, "--clips", "a.llc")
    project = json.loads(Path("a.llc").read_bytes())
    assert (project["version"], project["mediaFileName"]) == (1, "a.flv")
    first, second = project["cutSegments"]
    assert (first["start"], second["start"]) == (0, 48)
    assert "liked: 好看" in second["name"] and "disliked: 烂" in second["name"]
    run(path, "--clips", "a.txt", "--lead-in", 0)
    lines = Path("a.txt").read_text(encoding="utf-8").splitlines()
    assert [line.split()[0] for line in lines] == ["0:03-0:06", "0:58-1:13"]
    run(path, save_rows(PRAISE, "b.xml"), "--clips", "cut.llc")
    assert sorted(file.name for file in Path().glob("cut*")) == ["cut-1-a.llc", "cut-2-b.llc"]


@pytest.mark.parametrize("option", ["--table", "--clips"])
def test_an_input_is_not_overwritten(run, option):
    table = Path("a.csv" if option == "--table" else "a.txt")
    table.write_text("time,text\n1,a\n")
    with pytest.raises(TonegateError, match="is an input"):
        run(table, option, table)
    assert table.read_text() == "time,text\n1,a\n"


def test_a_folder_can_be_charted_again_with_its_workbook_in_it(run, save_rows):
    save_rows(PRAISE)
    run(".", "--table", "t.xlsx")
    assert "t.xlsx was left out" in run(".", "--table", "t.xlsx")


def test_a_full_disk_is_one_line(danmaku_bundle, save_rows, tmp_path):
    resource = pytest.importorskip("resource")
    command = [sys.executable, "-B", "-m", "tonegate", "timeline", save_rows(PRAISE), "--json"]
    done = subprocess.run(
        [*command, "--model", danmaku_bundle, "--table", tmp_path / "t.xlsx"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    [line] = done.stderr.splitlines()
    assert "Cannot write" in line
    assert [path.name for path in tmp_path.iterdir()] == ["a.xml"]


def test_json_needs_only_the_base_install(danmaku_bundle, save_rows, tmp_path):
    absent = ["torch", "dvc", "prefect", "mlflow", "sklearn", "scipy", "opencc", "emoji", "onnx"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from tonegate.cli import main; main()"
    command = [sys.executable, "-c", script, "timeline", save_rows(PRAISE), "--json"]
    done = subprocess.run(
        [*command, "--model", danmaku_bundle], capture_output=True, check=True, cwd=tmp_path
    )
    (peak,) = json.loads(done.stdout)["peaks"]
    assert (peak["sentiment"], peak["start_s"], peak["end_s"]) == ("positive", 58, 63)
    assert not (tmp_path / "timeline.html").exists()
