"""Adapting a model to a forum's decisions, against training from nothing and against not adapting.

    python benchmarks/adaptation.py BASE data/raw/cad/cad_v1_1_train.tsv

The forum is 8,000 random rows of a CAD file that BASE was not trained on. The test is CAD's.
"""

import contextlib
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

import tonegate
from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.bootstrap import paired_difference
from tonegate.evaluation.metrics import roc_auc
from tonegate.pipeline.__main__ import run_stage
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.runtime.bundle import file_checksum

DECISIONS = 8000
STAGES = ["ingest", "clean", "split", "vectors", "features", "smote", "train", "export", "decide"]


def main(base, decisions):
    classifier, decisions = tonegate.load(base), Path(decisions).resolve()
    trained_on = [
        s["files"] for s in classifier.manifest.lineage["sources"].values() if s["role"] != "test"
    ]
    if any(file_checksum(decisions) in files.values() for files in trained_on):
        sys.exit(f"{base} was trained on {decisions.name}. Give another file, or another base.")
    forum = {"path": "./forum.tsv", "format": "cad", "labels": ["removed"]}
    test = forum | {"path": str(decisions.with_name("cad_v1_1_test.tsv")), "role": "test"}
    sources = {"forum": forum, "cad-test": test}
    scratch = {"labels": ["removed"], "sources": sources, "network": "gated_cnn"}
    adapted = scratch | {"base": str(classifier.folder.resolve())}
    tasks = {"from-nothing": scratch, "adapted": adapted}
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        header, *lines = decisions.read_bytes().splitlines()
        chosen = random.Random(0).sample(lines, min(DECISIONS, len(lines)))
        Path("forum.tsv").write_bytes(b"\n".join([header, *chosen]))
        Path("params.yaml").write_text(yaml.safe_dump({"tasks": tasks}), "utf-8")
        run_stage("settings")
        for name in tasks:
            start = time.perf_counter()
            for stage in STAGES:
                run_stage(stage, name)
            print(f"{name} took {time.perf_counter() - start:.0f} s")
        rows = read_rows(TaskPaths("adapted").split, "test").query("source == 'cad-test'")
        rows = rows.drop_duplicates("key")
        models = {"unadapted": classifier} | {n: tonegate.load(TaskPaths(n).bundle) for n in tasks}
        scores = {name: model.scores(rows["text"])[:, 0] for name, model in models.items()}
    truth = rows["label_removed"].to_numpy()
    for name, own in scores.items():
        lead, _ = paired_difference(truth, scores["adapted"], own)
        print(
            f"{name}: ROC-AUC {roc_auc(truth, own):.3f}; the adapted model leads by "
            f"{lead['value']:+.3f} ({lead['low']:+.3f} to {lead['high']:+.3f})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
