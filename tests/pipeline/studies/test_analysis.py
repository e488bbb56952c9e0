import json

import numpy as np
import pytest

from tonegate.evaluation.figures import Outcomes
from tonegate.pipeline.settings.task import Task
from tonegate.pipeline.studies.analysis import Analysis
from tonegate.pipeline.studies.plan import Run, Study
from tonegate.pipeline.studies.records import METRICS, outcome_table

TASK = Task(name="t", labels=["a"], sources={"s": {"path": "s"}}, network="gated_cnn")
# By arm and the source trained on: of 100 rows, how many are wrong in "x" and in "y", each seed.
WRONG = {
    ("good", "x"): [(10, 30), (20, 40)],
    ("good", "y"): [(50, 5), (50, 5)],
    ("poor", "x"): [(50, 60)],
    ("poor", "y"): [(70, 6)],
}


@pytest.fixture
def result(tmp_path):
    records, truth = [], (np.arange(100) % 2)[:, None].astype(np.float32)
    for (arm, source), seeds in WRONG.items():
        for seed, counts in enumerate(seeds):
            (folder := tmp_path / f"{arm}{source}{seed}").mkdir()
            (folder / METRICS).write_text(json.dumps({"training_rows": 7}))
            for rows, count in zip("xy", counts, strict=True):
                flags = (truth == 1) ^ (np.arange(100) < count)[:, None]
                table = outcome_table(np.arange(100), Outcomes(["a"], truth, flags * 1.0, flags))
                # Rows pair up by their keys, in whatever order they come.
                table = table.sample(frac=1, random_state=len(records))
                table.to_parquet(folder / f"{rows}.parquet")
            records.append((Run(arm, source, TASK), folder))
    columns = {"X": "x/accuracy", "Y": "y/accuracy"}
    study = Study(
        task="t",
        sources=["x", "y"],
        one_model_for=["x", "y"],
        arms={"good": {}, "poor": {}},
        tables=[
            {"title": "", "columns": columns},
            {"title": "", "columns": columns, "across": True, "arms": ["good"]},
            {"title": "", "columns": columns, "against": "poor"},
        ],
        claims=[
            {"says": "", "figure": "x/accuracy", "arm": "good", "over": "poor", "relative": True}
        ],
    )
    return Analysis(study, records).result(sample=False)


def test_figures_are_means_over_seeds_on_the_right_source(result):
    values = [
        [[round(cell["value"], 6) for cell in row["cells"]] for row in table["rows"]]
        for table in result["tables"]
    ]
    assert values == [[[85, 95], [50, 94]], [[85, 65], [50, 95]], [[35, 1]]]
    assert result["claims"][0]["ours"]["value"] == pytest.approx(70)
    assert result["claims"][0]["seeds"] == 1


def test_a_lead_is_paired(result):
    """The two differ in one row, so the lead can never be negative, though both scores vary."""
    lead = result["tables"][2]["rows"][0]["cells"][1]
    assert lead["low"] == 0 and lead["high"] <= 4
