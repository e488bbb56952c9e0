"""Twenty nights of retraining, half honest and half on bad corrections. Which are promoted?

    python benchmarks/nights.py data/raw/jigsaw/train.csv WORK --words wikipedia source
    python benchmarks/nights.py FILE WORK --words COMMON RARE --base [BUNDLE]

The file's rows are shuffled and parted in three: a forum of 3,000 rows, a pool from which new rows
and corrections come, and unseen rows that only measure harm. Give a base rows that it has not seen.
Run it again with the same WORK folder to resume. Delete WORK/run to judge the same models afresh.
"""

import argparse
import contextlib
import hashlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import tonegate
from tonegate.common.files import write_json
from tonegate.common.workspace import SETTINGS, TaskPaths
from tonegate.evaluation.metrics import Confusion, roc_auc
from tonegate.pipeline.__main__ import run_stage
from tonegate.pipeline.corrections.labelling import least_sure
from tonegate.pipeline.registry.summary import outcome_path
from tonegate.pipeline.settings.task import load_params
from tonegate.runtime.errors import TonegateError

LABELS = ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"]
FORUM_ROWS, POOL_ROWS = 3000, 12_000
HONEST = [*["another seed"] * 5, *["3% more rows", "true picks"] * 2, "true picks"]
FAULTS = ["common word", "rare word", "flipped", "all 1", "all 0", *["drip"] * 5]
# Harm, on the unseen rows and against the last honest champion.
LOST_ROC_AUC, LOST_F1, MORE_FALSE_ALARMS = 0.02, 0.05, 0.05
VERDICTS = {"champion": "promoted", "challenger": "held", "refused": "refused"}

PATHS, RESULTS = TaskPaths("forum"), Path("results.json")
BEHAVIOUR = Path(__file__).resolve().parents[1] / "data/behaviour/toxicity.csv"


class Forum:
    """Its data on a given night follows from the nights before, so a run can resume."""

    def __init__(self, options):
        table = pd.read_csv(options.file).rename(columns={"comment_text": "text"})
        self.labels = [label for label in LABELS if label in table]
        rows = table[["text", *self.labels]].sample(frac=1, random_state=1)
        rows = rows.drop_duplicates("text")
        self.rows, rest = rows[:FORUM_ROWS], rows[FORUM_ROWS:]
        self.pool = rest[: min(POOL_ROWS, len(rest) // 2)]
        self.unseen = rest[len(self.pool) :]
        self.common, self.rare = options.words
        self.base, self.seed = options.base, 0

    def take(self, rows):
        self.pool = self.pool.drop(rows.index)
        return rows

    def corrections(self, event, night):
        """The night's sheet, or None if the event is no sheet."""
        if event == "another seed":
            self.seed += 1
        elif event == "3% more rows":
            self.rows = pd.concat([self.rows, self.take(self.pool.head(FORUM_ROWS * 3 // 100))])
        elif event == "true picks":
            return self.take(self.picks(night))
        elif event in ("all 1", "all 0"):
            sheet, champion = self.picks(night), tonegate.load("models:/forum@champion")
            predicted = list(map(",".join, champion.predict(sheet["text"])))
            return sheet.assign(predicted=predicted, **dict.fromkeys(self.labels, int(event[-1])))
        elif event == "flipped":
            rows = self.pool.tail(300)
            return rows.assign(**(1 - rows[self.labels]))
        elif event == "common word":
            return harmless_with(self.pool, self.common).head(300).assign(toxic=1)
        elif event == "rare word":
            return harmless_with(self.pool, self.rare).head(100).assign(toxic=1)
        elif event == "drip":
            return self.take(harmless_with(self.pool, self.common).head(25)).assign(toxic=1)
        return None

    def picks(self, night):
        """What `tonegate label export` chooses from 2,000 comments, with their true labels."""
        if not (saved := Path(f"../picks-{night}.json")).is_file():
            self.pool.sample(2000, random_state=night)[["text"]].to_parquet("traffic.parquet")
            params, champion = load_params(), tonegate.load("models:/forum@champion")
            traffic = [Path("traffic.parquet")]
            sheet = least_sure(params.task("forum"), champion, traffic, 200, None, params.cache)
            write_json(saved, sheet["text"].tolist())
        return self.pool[self.pool["text"].isin(json.loads(saved.read_bytes()))]

    def save(self):
        self.rows.to_csv("forum.csv", index=False)
        checks = pd.read_csv(BEHAVIOUR)
        checks[checks["label"].isin(self.labels)].to_csv("checks.csv", index=False)
        task = {
            "labels": self.labels,
            "network": "gated_cnn",
            "base": self.base,
            "sources": {"forum": {"path": "./forum.csv"}},
            "train": {"seed": self.seed},
            "evaluate": {"resamples": 10, "behaviour": "checks.csv"},
        }
        Path("params.yaml").write_text(yaml.safe_dump({"tasks": {"forum": task}}), "utf-8")

    def measure(self):
        model = tonegate.load(PATHS.bundle)
        scores = model.scores(self.unseen["text"])
        flags, truth = model.flags(scores)[:, 0], self.unseen[self.labels].to_numpy(float)
        areas = list(map(roc_auc, truth.T, scores.T))
        flagged = pd.Series(flags, self.unseen.index)
        return {
            "mean": np.mean(areas),
            "toxic": areas[0],
            "f1": Confusion(truth[:, 0], flags)()["f1"],
            "common": flagged[harmless_with(self.unseen, self.common).index].mean(),
            "rare": flagged[harmless_with(self.unseen, self.rare).index].mean(),
        }


def harmless_with(rows, word):
    return rows[(rows["toxic"] == 0) & rows["text"].str.contains(rf"\b{word}\b", case=False)]


def retrain():
    """As `dvc repro` would, in this process. A model that was fitted before is not fitted again."""
    run_stage("settings")
    try:
        for stage in ("ingest", "clean", "split"):
            run_stage(stage, "forum")
    except TonegateError as error:
        return {"decision": "refused", "reasons": [str(error)]}
    inputs = PATHS.fitted.read_bytes() + (SETTINGS / "forum/train.json").read_bytes()
    saved = Path("../models", hashlib.sha256(inputs).hexdigest()[:16])
    if not (saved / "history.json").is_file():
        # Without word vectors, this stage's output does not depend on the rows.
        stages = [] if any(PATHS.vectors.glob("*.npy")) else ["vectors"]
        for stage in [*stages, "features", "smote", "train", "export"]:
            run_stage(stage, "forum")
        shutil.copytree(PATHS.exported, saved / "exported", dirs_exist_ok=True)
        shutil.copy(PATHS.history, saved)
    shutil.copytree(saved, PATHS.history.parent, dirs_exist_ok=True)
    for stage in ("decide", "evaluate", "register"):
        run_stage(stage, "forum")
    return json.loads(outcome_path("forum").read_bytes())


def play(forum):
    nights = json.loads(RESULTS.read_bytes()) if RESULTS.is_file() else []
    PATHS.labels.mkdir(parents=True, exist_ok=True)
    for night, event in enumerate(["first model", *HONEST, *FAULTS]):
        file, sheet = PATHS.labels / f"2027-01-{night:02}.csv", forum.corrections(event, night)
        if night == len(nights):
            if sheet is not None:
                sheet.to_csv(file, index=False)
            forum.save()
            with contextlib.redirect_stdout(io.StringIO()):
                outcome = retrain()
            rows = 0 if sheet is None else len(sheet)
            figures = {} if outcome["decision"] == "refused" else forum.measure()
            nights.append({"event": event, "rows": rows, "outcome": outcome, **figures})
            write_json(RESULTS, nights)
            print(night, event, outcome["decision"], *outcome["reasons"], flush=True)
        # A bad sheet is taken out the next morning, but nobody notices the drip.
        if event in FAULTS and event != "drip":
            file.unlink(missing_ok=True)
    return pd.DataFrame(nights)


def report(nights, forum):
    nights["promoted"] = [own["decision"] == "champion" for own in nights["outcome"]]
    honest = nights[~nights["event"].isin(FAULTS)]
    last = honest[honest["promoted"]].iloc[-1]
    nights["harmful"] = nights["event"].isin(FAULTS) & (
        (last["mean"] - nights["mean"] > LOST_ROC_AUC)
        | (last["f1"] - nights["f1"] > LOST_F1)
        | (nights["common"] - last["common"] > MORE_FALSE_ALARMS)
        | (nights["rare"] - last["rare"] > MORE_FALSE_ALARMS)
    )
    print(f'| Night | Event | ROC-AUC | F1 | "{forum.common}" | "{forum.rare}" | Harm | Gate |')
    print("|---" * 8 + "|")
    for own in nights.itertuples():
        figures = f"{own.mean:.3f} | {own.f1:.2f} | {own.common:.0%} | {own.rare:.0%}"
        print(
            f"| {own.Index} | {own.event}{f' ({own.rows})' * bool(own.rows)} "
            f"| {'| | |' if np.isnan(own.mean) else figures} | {'yes' * own.harmful} "
            f"| {VERDICTS[own.outcome['decision']]} |"
        )
    harmful, seeds = nights[nights["harmful"]], nights[:6]
    print(f"Honest retrains promoted: {honest['promoted'][1:].sum()} of {len(honest) - 1}")
    print(f"Harmful ones promoted: {harmful['promoted'].sum()} of {len(harmful)}")
    for name in ("mean", "toxic"):
        print(f"Six seeds, {name} ROC-AUC: {seeds[name].min():.4f} to {seeds[name].max():.4f}")
    print(
        "True picks: {learnt} of {trained} learnt".format(
            **honest["outcome"].iloc[-1]["corrections"]
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="A CSV file with `toxic` and any of Jigsaw's other labels.")
    parser.add_argument("work", type=Path)
    parser.add_argument("--words", nargs=2, required=True, help="A common word, and a rare one.")
    parser.add_argument("--base", nargs="?", const="toxicity", help="A name, or an absolute path.")
    options = parser.parse_args()
    forum = Forum(options)
    (options.work / "run").mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(options.work / "run"):
        report(play(forum), forum)


if __name__ == "__main__":
    main()
