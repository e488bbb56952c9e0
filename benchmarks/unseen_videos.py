"""A danmaku model's accuracy on repositories of videos that its training never saw.

python benchmarks/unseen_videos.py data/raw/danmaku_text/many_videos.csv.gz [MODEL] [PART]
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

import tonegate
from tonegate.evaluation.bootstrap import share_estimate
from tonegate.runtime.normalise import hash_texts

LABELS = Path(__file__).parents[1] / "recipes/data/labelled/danmaku.csv"


def main(corpus, model="danmaku", part="test"):
    texts = pd.read_csv(corpus, dtype=str)["text"].dropna().drop_duplicates()
    texts.index = [f"{number:016x}" for number in hash_texts(texts).tolist()]
    classifier, rows = tonegate.load(model), pd.read_csv(LABELS, dtype=str)
    rows = rows[(rows["part"] == part) & (rows["first"] == rows["second"])]
    truth = rows.set_index("text_hash")["first"].loc[lambda own: own.isin(classifier.labels)]
    scores = pd.DataFrame(classifier.scores(texts[truth.index]), truth.index, classifier.labels)
    is_polar = truth != "neutral"
    right = scores.loc[is_polar, ["positive", "negative"]].idxmax(axis=1) == truth[is_polar]
    accuracy = "{value:.1%} ({low:.1%} to {high:.1%})".format(**share_estimate(right.to_numpy()))
    print(f"Two-class accuracy on {len(right):,} rows: {accuracy}")
    f1 = f1_score(truth, scores.idxmax(axis=1), average="macro")
    print(f"Three-class macro-F1 on {len(truth):,} rows: {f1:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
