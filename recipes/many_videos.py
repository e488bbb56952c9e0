"""Joins the labels in data/labelled to their texts, which they name only by a hash."""

from pathlib import Path

import pandas as pd

from tonegate.common.workspace import RAW
from tonegate.runtime.normalise import hash_texts

CORPUS = RAW / "danmaku_text/many_videos.csv.gz"
LABELLED, JOINED = Path("data/labelled"), Path("data/work/many_videos")
SENTIMENTS = ["positive", "negative", "neutral"]


def write_parts() -> None:
    corpus = pd.read_csv(CORPUS, dtype=str).dropna(subset="text")
    corpus["text_hash"] = [f"{number:016x}" for number in hash_texts(corpus["text"]).tolist()]
    held = pd.read_csv(LABELLED / "danmaku.csv", dtype=str)
    is_held = corpus["video"].str.startswith(tuple(held["repository"].unique() + "/"))
    unlabelled = corpus[~corpus["text"].isin(corpus.loc[is_held, "text"])]
    agreed = held[held["first"] == held["second"]].rename(columns={"first": "label"})
    train = pd.read_csv(LABELLED / "danmaku-train.csv", dtype=str)
    labelled = pd.concat([train, agreed]).merge(corpus.drop_duplicates("text"), on="text_hash")
    JOINED.mkdir(parents=True, exist_ok=True)
    unlabelled[["text"]].to_csv(JOINED / "unlabelled.csv", index=False)
    for part, rows in labelled[labelled["label"].isin(SENTIMENTS)].groupby("part"):
        rows[["text", "label"]].to_csv(JOINED / f"{part}.csv", index=False)


if __name__ == "__main__":
    if CORPUS.is_file():
        write_parts()
    else:
        print(f"There is no {CORPUS}, so danmaku is built without it.")
