"""A workspace as the train stage leaves it, with a keyword bundle in place of a trained one."""

import numpy as np
import pandas as pd
from support.bundles import keyword_bundle

from tonegate.common.files import write_json
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.rows import write_rows
from tonegate.pipeline.settings.task import Params
from tonegate.runtime.normalise import hash_texts

KEYWORDS = {"toxic": ["idiot", "moron", "kill"], "threat": ["kill"]}


def make_params(mlflow=None, **task):
    block = {
        "labels": list(KEYWORDS),
        "network": "cogate_lstm",
        "sources": {"forum": {"path": "forum.csv"}},
        "evaluate": {"resamples": 20, "two_class": ["toxic"]},
    }
    return Params(tasks={"toxicity": block | task}, mlflow=mlflow or {})


def make_rows(texts, labels, source="forum", role="split", part="test", **columns):
    """`labels` maps a label to its values. Each distinct text is its own group."""
    hashes = hash_texts(texts)
    return pd.DataFrame(
        {"source": source, "role": role, "file": f"{source}.csv", "row": range(2, len(texts) + 2)}
        | {"text": texts, "key": hashes, "text_id": hashes, "part": part}
        | {f"label_{label}": np.array(values, np.float32) for label, values in labels.items()}
        | columns
    )


def comments(count, first=0, **columns):
    """Of each eight comments, one holds each keyword."""
    words = ["idiot", "moron", "kill", *["friend"] * 5]
    texts = [f"{words[number % 8]} {number}" for number in range(first, first + count)]
    labels = {label: [text.split()[0] in own for text in texts] for label, own in KEYWORDS.items()}
    return make_rows(texts, labels, **columns)


def leave_trained(parts, keywords=KEYWORDS, sample=False, **manifest):
    """Writes the split rows, the bundle and the history under the current folder."""
    paths = TaskPaths("toxicity")
    rows = pd.concat(parts, ignore_index=True)
    sources = {
        name: {
            "read": len(own),
            "dropped": {},
            "files": {f"{name}.csv": f"checksum-{len(own)}"},
            "role": own["role"].iloc[0],
            "labelled_by": f"the raters of {name}",
            "terms": "CC0",
        }
        for name, own in rows.groupby("source")
    }
    ledger = {"sample": sample, "sources": sources}
    write_rows(paths.split, rows, ledger)
    counts = {part: int((rows["part"] == part).sum()) for part in ("train", "validation")}
    lineage = ledger | {"rows": counts, "key_version": 1} | manifest.pop("lineage", {})
    keyword_bundle(paths.bundle, keywords, lineage=lineage, **manifest)
    epochs = [
        {"epoch": n, "loss": 1 / n, "validation_loss": 1.2 / n, "validation_auc": 1 - 0.1 / n}
        for n in (1, 2, 3)
    ]
    write_json(paths.history, {"epochs": epochs, "best_epoch": 3})
    return paths
