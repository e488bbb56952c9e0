"""A danmaku model's accuracy on repositories of videos that its training never saw.

In recipes/, after `python many_videos.py`: python ../benchmarks/unseen_videos.py [MODEL] [PART]
"""

import sys

import pandas as pd
from sklearn.metrics import f1_score

import tonegate
from tonegate.evaluation.bootstrap import share_estimate


def main(model="danmaku", part="test"):
    rows = pd.read_csv(f"data/work/many_videos/{part}.csv", dtype=str, keep_default_na=False)
    classifier, truth = tonegate.load(model), rows["label"]
    scores = pd.DataFrame(classifier.scores(rows["text"]), columns=classifier.labels)
    is_polar = truth != "neutral"
    right = scores.loc[is_polar, ["positive", "negative"]].idxmax(axis=1) == truth[is_polar]
    accuracy = "{value:.1%} ({low:.1%} to {high:.1%})".format(**share_estimate(right.to_numpy()))
    print(f"Two-class accuracy on {len(right):,} rows: {accuracy}")
    f1 = f1_score(truth, scores.idxmax(axis=1), average="macro")
    print(f"Three-class macro-F1 on {len(truth):,} rows: {f1:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
