"""Measures the timeline's "moved" on people's own feelings, beside two other ways to find it.

python benchmarks/sorrow.py FEELINGS.csv [--validation]

The file has `video`, `text` and `feeling` (happy, sad, angry, startled or none), from GitHub's
MelkiorOno/DanmakuMarked-data. The word lists were chosen without TEST_VIDEO, which gives the
figures. `--validation` tests on VALIDATION_VIDEO instead. Each distinct comment counts once.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import tonegate
from tonegate.danmaku.timeline.sorrow import is_sorrow

TEST_VIDEO, VALIDATION_VIDEO = "BV1xW411U7JQ", "BV1ms411b7Ph"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feelings")
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    classifier = tonegate.load("danmaku")
    rows = pd.read_csv(options.feelings, keep_default_na=False)
    rows["text"] = classifier.windower.normaliser.normalise_texts(rows["text"].tolist())
    rows = rows.drop_duplicates("text")
    video = VALIDATION_VIDEO if options.validation else TEST_VIDEO
    train, test = rows[~rows["video"].isin([video, TEST_VIDEO])], rows[rows["video"] == video]
    linear = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True),
        LogisticRegression(C=3, class_weight="balanced"),
    ).fit(train["text"], train["feeling"] == "sad")
    found = {
        "word lists": test["text"].map(is_sorrow).to_numpy(),
        "linear model": linear.predict(test["text"]),
        "label negative": np.array([p == ["negative"] for p in classifier.predict(test["text"])]),
    }
    sad = (test["feeling"] == "sad").to_numpy()
    print(f"{video}: {len(test):,} comments, {sad.sum():,} sad")
    for name, moved in found.items():
        others = pd.Series(moved[~sad]).groupby(test["feeling"].to_numpy()[~sad]).mean()
        print(
            f"{name}: {moved.sum()} found, precision {sad[moved].mean():.1%}, recall "
            f"{moved[sad].mean():.1%}; takes",
            ", ".join(f"{share:.1%} of {feeling}" for feeling, share in others.items()),
        )


if __name__ == "__main__":
    main()
