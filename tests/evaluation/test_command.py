import os
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.evaluation.details import read_details
from tonegate.evaluation.report import name_version
from tonegate.tables.spreadsheet import write_table

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "torch", "mlflow", "opencc", "emoji"]))
from tonegate.cli import main
main()
"""


def arguments(bundle, folder, content, *more):
    (folder / "own.csv").write_text(content, encoding="utf-8")
    paths = ["--model", bundle, "--input", folder / "own.csv", "--output", folder / "out"]
    return ["evaluate", *map(str, paths), *more]


def test_scores_a_table_that_knows_one_label_on_the_base_install(toxicity_bundle, tmp_path):
    content = "comment,Toxic\nyou idiot,yes\nYOU IDIOT,yes\nclown,1\nhello,0\n,0\nunsure,\n"
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments(toxicity_bundle, tmp_path, content)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "3 rows scored on: toxic" in printed
    toxic = read_details(tmp_path / "out")["headline"]["labels"]["toxic"]
    assert (toxic["hits"], toxic["misses"], toxic["passes"]) == (1, 1, 1)


def test_maps_a_users_own_values_and_slices(toxicity_bundle, tmp_path):
    content = "text,verdict,board\nidiot,removed,a\nkill it,kept,b\nhello,kept,b\n"
    options = ["--label-column", "verdict", "--map", "removed=toxic", "--map", "kept=none"]
    command = arguments(toxicity_bundle, tmp_path, content, *options, "--slice", "board")
    CliRunner().invoke(app, command, catch_exceptions=False)
    headline = read_details(tmp_path / "out")["headline"]
    assert list(headline["labels"]) == ["toxic"]
    assert headline["slices"]["board"]["b"]["accuracy"]["value"] == 0.5


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,toxic\n", [], "no row with both a text and a label"),
        ("text,toxic\n ,1\n", [], "no row with both a text and a label"),
        ("text,other\nhi,1\n", [], "--label-column for `evaluate`"),
        ("text,label\nhi,1\n", [], "--map for `evaluate`"),
        ("text,label\nhi,1\n", ["--map", "1=spam"], "--map takes VALUE=LABEL"),
    ],
)
def test_says_what_is_wrong_with_a_table(toxicity_bundle, tmp_path, content, options, message):
    result = CliRunner().invoke(app, arguments(toxicity_bundle, tmp_path, content, *options))
    assert type(result.exception).__name__ == "TonegateError"
    assert message in str(result.exception)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name is always Unicode")
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_table_whose_name_is_in_another_encoding(toxicity_bundle, tmp_path, suffix):
    path = tmp_path / os.fsdecode(f"评论.{suffix}".encode("gbk"))
    write_table(path, pd.DataFrame({"text": ["idiot", "hi"], "toxic": ["1.0e+00", "Negative"]}))
    options = ["--model", toxicity_bundle, "--input", path, "--output", tmp_path]
    CliRunner().invoke(app, ["evaluate", *map(str, options)], catch_exceptions=False)
    assert read_details(tmp_path)["headline"]["overall"]["accuracy"]["value"] == 1


def test_a_policy_decides_and_the_report_names_file_and_version(toxicity_bundle, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("thresholds: {toxic: {block: 0.99, review: 0.5}}\nblock_terms: [clown]")
    content = "text,toxic\nidiot,1\nyou moron,0\nclown,1\nhello,0\n"
    command = arguments(toxicity_bundle, tmp_path, content, "--policy", str(policy))
    CliRunner().invoke(app, command, catch_exceptions=False)
    headline = read_details(tmp_path / "out")["headline"]
    assert (headline["labels"]["toxic"]["hits"], headline["labels"]["toxic"]["misses"]) == (1, 1)
    actions = {name: (n["rows"], n["labelled"]["value"]) for name, n in headline["actions"].items()}
    assert actions == {"block": (1, 1), "review": (2, 0.5), "allow": (1, 0)}
    page = name_version(
        (tmp_path / "out" / "report.html").read_bytes(), "<forum> version 5"
    ).decode()
    for expected in ("own.csv, row 2", "&lt;forum&gt; version 5.", "flagged share", "1 blocked"):
        assert expected in page
