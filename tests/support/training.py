"""A toy task that runs through the real stages, in this process and in the current folder."""

import random
from pathlib import Path

import pandas as pd
import yaml

from tonegate.pipeline.__main__ import run_stage
from tonegate.pipeline.settings.networks import OPTIONS

FILLER = ["you", "are", "a", "the", "this", "is", "thanks", "good", "edit", "page", "source"]
TO_BUNDLE = [
    "ingest",
    "clean",
    "split",
    "vectors",
    "features",
    "smote",
    "train",
    "export",
    "decide",
]
RATES = {"learning_rate": 0.01, "table_learning_rate": 0.005, "encoder_learning_rate": 0.003}
TRAIN = {"epochs": 8, "patience": 8, "min_steps": 60, "batch_size": 16, **RATES}
SMALL = {
    "cogate_lstm": {"dimension": 16, "lstm_units": 8, "character_units": 4},
    "albert_crnn": {"filters": 16, "gru_units": 16, "dense_units": 16, "dropout": 0.1},
    "gated_cnn": {"dimension": 16, "channels": 16, "dense_units": 16},
    "plain_encoder": {},
    "tfidf_logistic": {},
    "tfidf_xgboost": {"trees": 30, "depth": 3},
    "word2vec_svm": {"cost": 100},
    "word2vec_cnn": {"filters": 16, "dense_units": 16, "dropout": 0.1},
    "word2vec_bigru": {"gru_units": 16, "dense_units": 16, "dropout": 0.1},
    "word2vec_crnn": {"filters": 16, "gru_units": 16, "dense_units": 16, "dropout": 0.1},
}


def toy_rows(count=400, seed=0):
    """ "idiot" makes a comment toxic; the rarer "kill" makes it toxic and a threat."""
    chance, rows = random.Random(seed), []
    for _ in range(count):
        cue = chance.choices(["", "idiot", "kill"], [6, 3, 1])[0]
        words = [*chance.sample(FILLER, chance.randint(4, 8)), cue]
        chance.shuffle(words)
        rows.append((" ".join(filter(None, words)), int(bool(cue)), int(cue == "kill")))
    return pd.DataFrame(rows, columns=["text", "toxic", "threat"])


def toy_task(encoder, network="gated_cnn", architecture=(), train=(), **settings):
    """Only with the settings that `network` can use, since the others are refused."""
    options = OPTIONS[network](**SMALL[network] | dict(architecture))
    train = {} if options.is_classical else TRAIN | dict(train)
    if not getattr(options, "fine_tune", 0):
        train.pop("encoder_learning_rate", None)
    return {
        "labels": ["toxic", "threat"],
        "sources": {"toy": {"path": "./toy.csv"}},
        "network": network,
        "architecture": SMALL[network] | dict(architecture),
        "encoder": str(encoder),
        "window": 32,
        "split": {"validation_share": 0.25},
        "vectors": {"dimension": 32, "epochs": 1} if options.word_vectors else {},
        "smote": {"ratio": 0.5},
        "train": train,
    } | settings


def run_task(task, name="toy", stages=TO_BUNDLE, **params):
    if not Path("toy.csv").exists():
        toy_rows().to_csv("toy.csv", index=False)
    tasks = params.pop("tasks", {}) | {name: task}
    Path("params.yaml").write_text(yaml.safe_dump({"tasks": tasks, **params}, sort_keys=False))
    run_stage("settings")
    for stage in stages:
        run_stage(stage, name)
    return Path("models", name).resolve()
