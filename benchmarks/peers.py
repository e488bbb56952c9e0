"""Speed and quality beside the peers, in one run.

    cd recipes && python ../benchmarks/peers.py [speed] [quality]

It needs the real data, the `peers` extra, and `dvc repro split@toxicity` in that folder.
After `dvc repro decide@toxicity-cogate`, it measures CoGate-LSTM too.
"""

import json
import subprocess
import sys
import time
from statistics import median

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tonegate
from tonegate.common.workspace import RAW, TaskPaths
from tonegate.evaluation.bootstrap import paired_difference
from tonegate.evaluation.metrics import roc_auc
from tonegate.evaluation.scores import SCORES, with_scores
from tonegate.pipeline.features.hub import checkpoint_folder
from tonegate.pipeline.features.teachers import teacher_values
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.pipeline.settings.task import load_params
from tonegate.pipeline.settings.teaching import Teacher
from tonegate.runtime.cores import usable_cores

DETOXIFY = "unitary/toxic-bert"
MODELS = ["toxicity", "toxicity-fast"]
SLOW_TEXTS = 300
COLD_START = """
import json, sys, time, tonegate
classifier = tonegate.load(sys.argv[1])
classifier.scores(["first"])
ready = time.time()
classifier.scores(json.load(sys.stdin))
print(ready, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
SIX = ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"]
ENGLISH = ["kaggle", "cad", "openai", "ruddit", "sbic", "textdetox-en"]
# A title, its test sources, and the labels that judge them. Hate-only sets use identity_hate.
PANELS = [
    ("English", ENGLISH, ["toxic"]),
    ("HateCheck", ["hatecheck"], ["identity_hate"]),
    (
        "Multilingual HateCheck",
        [f"hatecheck-{name}" for name in ["ar", "de", "es", "fr", "it", "nl", "pl", "pt", "zh"]],
        ["identity_hate"],
    ),
    ("Jigsaw multilingual", ["jigsaw-es", "jigsaw-it", "jigsaw-tr"], ["toxic"]),
    (
        "TextDetox",
        [f"textdetox-{name}" for name in ["ar", "de", "es", "hi", "ru", "uk", "zh"]],
        ["toxic"],
    ),
    ("ToxiFrench", ["toxifrench"], ["toxic"]),
    ("The new labels", ["openai"], ["sexual_explicit", "self_harm"]),
    ("Jigsaw's 30% split", ["jigsaw"], SIX),
]


def toxic_bert(int8=False):
    """As Detoxify runs it, in float32 torch; or as a careful user would, in ONNX Runtime with int8.

    Both get batches of like length, which is faster than what Detoxify does.
    """
    tokenizer = AutoTokenizer.from_pretrained(checkpoint_folder(DETOXIFY))
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint_folder(DETOXIFY))
    run = int8_session(model) if int8 else model

    @torch.inference_mode()
    def score(texts):
        texts = sorted(texts, key=len)
        for start in range(0, len(texts), 8):
            batch = tokenizer(
                texts[start : start + 8], truncation=True, padding=True, return_tensors="pt"
            )
            run(batch["input_ids"], batch["attention_mask"])

    return score


def int8_session(model):
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    exact, path = (load_params().cache / f"toxic-bert-{name}.onnx" for name in ("float32", "int8"))
    if not path.is_file():
        example, axes = torch.tensor([[1, 1, 1], [1, 1, 0]]), {0: "batch", 1: "length"}
        names = {"ids": axes, "mask": axes}
        torch.onnx.export(
            model,
            (example, example),
            exact,
            input_names=list(names),
            dynamic_axes=names,
            dynamo=False,
        )
        quantize_dynamic(exact, path)
        exact.unlink()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(path, options)
    return lambda ids, mask: session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def compare_speed(title, texts, contenders):
    """The first contender is the reference. Each run has a new scorer, with nothing cached."""
    texts = texts.dropna().drop_duplicates().sample(10_000, random_state=0).tolist()
    short = [text for text in texts if 40 <= len(text) <= 120] or texts
    print(f"\n| {title} | Texts | Texts/s | Ratio | One short text, ms |\n" + "|---" * 5 + "|")
    reference = None
    for name, make, count in contenders:
        chosen, runs = texts[:count], []
        for _ in range(1 if count else 3):
            score = make()
            score(["warm up"])
            runs.append(len(chosen) / seconds(score, chosen))
        rate, score = median(runs), score if count else make()
        reference = reference or rate
        single = median(seconds(score, [text]) for text in short[-(60 if count else 500) :])
        rates = f"{rate:,.1f} | {rate / reference:,.1f}"
        print(f"| {name} | {len(chosen):,} | {rates} | {single * 1e3:.2f} |", flush=True)


def cold_start(model, texts):
    starts, peaks = [], []
    for _ in range(3):
        began, command = time.time(), [sys.executable, "-c", COLD_START, model]
        ready, peak = subprocess.check_output(command, input=json.dumps(texts).encode()).split()
        starts.append(float(ready) - began)
        peaks.append(int(peak) / 1024)
    classifier = tonegate.load(model)
    explaining = median(
        seconds(classifier.explain, text[:200]) for text in texts if len(text) >= 200
    )
    print(
        f"{model}: first score after {median(starts):.2f} s; peak {max(peaks):.0f} MB; "
        f"explain, 200 characters: median {explaining:.3f} s"
    )


def speed():
    from profanity_check import predict_prob
    from snownlp import SnowNLP

    def ours(model):
        return lambda: tonegate.load(model).scores

    comments = pd.read_csv(RAW / "jigsaw/train.csv")["comment_text"]
    contenders = [
        (DETOXIFY, toxic_bert, SLOW_TEXTS),
        ("the same in int8", lambda: toxic_bert(int8=True), SLOW_TEXTS),
        ("toxicity, the same texts", ours("toxicity"), SLOW_TEXTS),
        ("toxicity", ours("toxicity"), 3000),
        ("toxicity-fast, the same texts", ours("toxicity-fast"), SLOW_TEXTS),
        ("toxicity-fast", ours("toxicity-fast"), None),
        ("alt-profanity-check", lambda: predict_prob, None),
    ]
    if (cogate := TaskPaths("toxicity-cogate").bundle).is_dir():
        contenders.append(("CoGate-LSTM", ours(cogate), 3000))
    compare_speed("Toxicity", comments, contenders)
    for model in MODELS:
        cold_start(model, comments[:100].tolist())
    snownlp = ("SnowNLP", lambda: lambda texts: [SnowNLP(text).sentiments for text in texts], 2000)
    compare_speed("Danmaku", random_danmaku(), [snownlp, ("danmaku", ours("danmaku"), None)])


def random_danmaku():
    return pd.read_csv(RAW / "danmaku_text/many_videos.csv.gz", usecols=["text"], dtype=str)["text"]


def peer_scores(test):
    """toxic-bert's, for the English sets that it has not seen. NaN where a text is too long."""
    params, rows = load_params(), test[test["source"].isin([*ENGLISH, "hatecheck"])]
    task, teacher = params.task("toxicity"), Teacher(hub=DETOXIFY, max_tokens=511, temperature=1)
    values = teacher_values(rows["text"].tolist(), teacher, task, params)
    return pd.DataFrame(values, rows.index, task.labels).add_prefix("score_").reindex(test.index)


def quality():
    test = read_rows(TaskPaths("toxicity").split, "test").drop_duplicates(["source", "text_id"])
    scored = {DETOXIFY: peer_scores(test)}
    for model in MODELS:
        scored[model] = with_scores(tonegate.load(model), test, TaskPaths(model).report / SCORES)
    if (cogate := TaskPaths("toxicity-cogate")).bundle.is_dir():
        english = test[test["source"].isin([*ENGLISH, "hatecheck", "jigsaw"])]
        own = with_scores(tonegate.load(cogate.bundle), english, cogate.report / SCORES)
        scored["CoGate-LSTM"] = own.reindex(test.index)
    print(f"\n| ROC-AUC | Rows | {' | '.join(scored)} | toxicity less the peer (95%) |")
    print("|---" * (len(scored) + 3) + "|")
    for title, sources, labels in PANELS:
        areas = [
            compare_quality(test, scored, source, label) for source in sources for label in labels
        ]
        print(f"| **{title}** | | {' | '.join(map(shown, np.mean(areas, axis=0)))} | |")
    french = pd.read_csv(RAW / "abuse/fr/toxifrench_bench/test.csv.gz")
    recorded = roc_auc(french["toxic"].to_numpy(), french["perspective_toxicity"].to_numpy())
    print(f"\nPerspective on ToxiFrench: {recorded:.3f}")
    decisions(read_rows(TaskPaths("toxicity").split, "train")["text"])


def compare_quality(test, scored, source, label):
    """On the rows that every model has scored."""
    truth = test.loc[test["source"] == source, f"label_{label}"].dropna()
    scores = pd.DataFrame({name: own[f"score_{label}"] for name, own in scored.items()})
    rows = scores.loc[truth.index].dropna(axis=1, how="all").dropna()
    truth = truth[rows.index].to_numpy()
    areas = [roc_auc(truth, rows[name].to_numpy()) if name in rows else np.nan for name in scored]
    lead = ""
    if DETOXIFY in rows:
        gap, _ = paired_difference(
            truth[:, None], *(rows[[name]].to_numpy() for name in ("toxicity", DETOXIFY))
        )
        lead = f"{gap['value']:+.3f} ({gap['low']:+.3f} to {gap['high']:+.3f})"
    print(f"| {source}, {label} | {len(rows):,} | {' | '.join(map(shown, areas))} | {lead} |")
    return areas


def decisions(trained_on):
    cases = pd.read_csv(RAW / "abuse/en/hatecheck_perspective/test.csv.gz")
    right = (cases["perspective_says_hateful"] == cases["identity_hate"]).mean()
    print(f"Perspective is right on {right:.1%} of HateCheck")
    is_mention = cases["functionality"].isin(["ident_neutral_nh", "ident_pos_nh"])
    danmaku = random_danmaku().dropna()
    danmaku = danmaku[~danmaku.isin(trained_on)].sample(3000, random_state=0)
    for model in MODELS:
        classifier = tonegate.load(model)
        decided = pd.Series(classifier.predict(cases["text"]))
        right = (
            decided.map(lambda labels: "identity_hate" in labels) == cases["identity_hate"]
        ).mean()
        by_group = decided.map(bool)[is_mention].groupby(cases["target"]).mean()
        flagged = np.mean(list(map(bool, classifier.predict(danmaku))))
        print(f"{model} is right on {right:.1%} of HateCheck, and flags {flagged:.1%} of danmaku")
        print(
            "  Harmless mentions flagged: " + ", ".join(f"{g} {s:.1%}" for g, s in by_group.items())
        )


def shown(area):
    return "" if np.isnan(area) else f"{area:.4f}"


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "quality"]:
        {"speed": speed, "quality": quality}[part]()
