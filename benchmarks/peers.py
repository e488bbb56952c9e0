"""Speed and quality beside the peers, in one run.

    python benchmarks/peers.py [speed] [quality]

Run it in a workspace that has trained the tasks on real data, with the `peers` extra installed.
"""

import json
import subprocess
import sys
import time
from statistics import median

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

import tonegate
from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.bootstrap import paired_difference
from tonegate.evaluation.metrics import roc_auc
from tonegate.evaluation.scores import SCORES, one_a_group, score_matrix, with_scores
from tonegate.pipeline.features.hub import checkpoint_folder
from tonegate.pipeline.features.teachers import teacher_logits
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.pipeline.settings.task import load_params
from tonegate.pipeline.settings.teaching import Teacher
from tonegate.tables.labelled import label_columns, label_matrix

DETOXIFY = "unitary/toxic-bert"
SLOW_TEXTS = 400
COLD_START = """
import json, sys, time, tonegate
classifier = tonegate.load(sys.argv[1])
classifier.scores(["first"])
ready = time.time()
classifier.scores(json.load(sys.stdin))
print(ready, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def toxic_bert():
    """As Detoxify runs it, float32 in torch, but in length-sorted batches, which is faster."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(checkpoint_folder(DETOXIFY))
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint_folder(DETOXIFY))

    @torch.inference_mode()
    def score(texts):
        texts = sorted(texts, key=len)
        for start in range(0, len(texts), 8):
            batch = texts[start : start + 8]
            model(**tokenizer(batch, truncation=True, padding=True, return_tensors="pt"))

    return score


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def compare_speed(task, contenders):
    """The first contender is the reference. Each run has a new scorer, with nothing cached."""
    texts = read_rows(TaskPaths(task).split, "test").query("role == 'split'")["text"]
    texts = texts.drop_duplicates().sample(frac=1, random_state=0).tolist()
    print(f"\n| {task} | Texts | Texts/s | Ratio | One text, median ms |\n|---|---|---|---|---|")
    reference = None
    for name, make, count in contenders:
        chosen, runs = texts[:count], []
        for _ in range(1 if count else 3):
            score = make()
            score(["warm up"])
            runs.append(len(chosen) / seconds(score, chosen))
        rate, score = median(runs), make()
        reference = reference or rate
        single = median(seconds(score, [text]) for text in texts[-(60 if count else 1000) :])
        cells = f"{len(chosen)} | {rate:,.1f} | {rate / reference:,.1f} | {single * 1e3:.2f}"
        print(f"| {name} | {cells} |")
    starts, peaks = [], []
    for _ in range(5):
        began = time.time()
        command = [sys.executable, "-c", COLD_START, task]
        ready, peak = subprocess.check_output(command, input=json.dumps(texts).encode()).split()
        starts.append(float(ready) - began)
        peaks.append(int(peak) / 1024)
    print(f"Ready-made {task}: first score after {median(starts):.2f} s; peak {max(peaks):.0f} MB")


def speed():
    from profanity_check import predict_prob
    from snownlp import SnowNLP

    def ours(model):
        return lambda: tonegate.load(model).scores

    compare_speed(
        "toxicity",
        [
            (DETOXIFY, toxic_bert, SLOW_TEXTS),
            ("CoGate-LSTM", ours("models/toxicity"), SLOW_TEXTS),
            ("ready-made, the same texts", ours("toxicity"), SLOW_TEXTS),
            ("ready-made", ours("toxicity"), None),
            ("alt-profanity-check", lambda: predict_prob, None),
        ],
    )
    compare_speed(
        "danmaku",
        [
            ("SnowNLP", lambda: lambda texts: [SnowNLP(t).sentiments for t in texts], 3000),
            ("ALBERT-CRNN", ours("models/danmaku"), SLOW_TEXTS),
            ("ready-made", ours("danmaku"), None),
        ],
    )


def tfidf_scores(training, texts, labels):
    vectoriser = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, max_features=100_000),
        TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=(2, 5),
            min_df=3,
            sublinear_tf=True,
            max_features=100_000,
        ),
    )
    known, unseen = vectoriser.fit_transform(training["text"]), vectoriser.transform(texts)
    models = (
        LogisticRegression(C=4, solver="liblinear", dual=True).fit(known, column)
        for column in label_matrix(training, labels).T
    )
    return np.column_stack([model.predict_proba(unseen)[:, 1] for model in models])


def quality():
    params = load_params()
    task, paths = params.task("toxicity"), TaskPaths("toxicity")
    test = read_rows(paths.split, "test")
    ready_made = tonegate.load("toxicity")
    trained = with_scores(tonegate.load(paths.bundle), test, paths.report / SCORES)
    training = read_rows(paths.split, "train")
    training = training[training["source"].str.startswith("jigsaw")]
    training = training.dropna(subset=label_columns(task.labels))
    print("\n| Rows | Peer | Its ROC-AUC | Model | ROC-AUC | Difference (95%) |")
    print("|---" * 6 + "|")
    for source in ("jigsaw", "kaggle-test", "cad-test", "hatecheck"):
        rows = one_a_group(trained[trained["source"] == source], task.labels)
        texts = rows["text"].tolist()
        if source == "jigsaw":
            # toxic-bert was trained on these rows, so TF-IDF is the peer here, on all labels.
            name, width, peer = (
                "TF-IDF",
                len(task.labels),
                tfidf_scores(training, texts, task.labels),
            )
        else:
            detoxify = Teacher(hub=DETOXIFY, max_tokens=511)
            name, width, peer = DETOXIFY, 1, teacher_logits(texts, detoxify, task, params)
        scored = ~np.isnan(peer[:, 0])
        truth, peer = label_matrix(rows, task.labels)[scored, :width], peer[scored, :width]
        for model, scores in (
            ("CoGate-LSTM", score_matrix(rows, task.labels)[scored, :width]),
            ("ready-made", ready_made.scores(texts)[scored, :width]),
        ):
            gap, _ = paired_difference(truth, scores, peer)
            own, other = (np.mean(list(map(roc_auc, truth.T, s.T))) for s in (scores, peer))
            print(
                f"| {source} ({len(truth)}) | {name} | {other:.4f} | {model} | {own:.4f} | "
                f"{gap['value']:+.4f} ({gap['low']:+.4f} to {gap['high']:+.4f}) |"
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "quality"]:
        {"speed": speed, "quality": quality}[part]()
