"""Counts the words of danmaku at large, against which a timeline finds a video's distinctive ones.

python scripts/common_words.py CORPUS.csv.gz

The corpus has the columns `video` and `text`. Each output line is a word, and the number of
distinct comments in a million that hold it.
"""

import sys
from collections import Counter
from pathlib import Path

import pandas as pd

import tonegate
from tonegate.danmaku.timeline import words

MOST_WORDS = 4000
# Otherwise a few large videos would make their characters' names common words.
MOST_OF_A_VIDEO = 500
FEWEST_VIDEOS = 15


def main() -> None:
    corpus = pd.read_csv(sys.argv[1], keep_default_na=False).sample(frac=1, random_state=0)
    corpus = corpus.drop_duplicates(["video", "text"]).groupby("video").head(MOST_OF_A_VIDEO)
    normaliser = tonegate.load("danmaku").windower.normaliser
    comments: Counter[str] = Counter()
    videos: Counter[str] = Counter()
    for _, texts in corpus.groupby("video")["text"]:
        normalised = normaliser.normalise_texts(texts.tolist())
        own = Counter(word for text in normalised for word in words.words_of(text))
        comments.update(own)
        videos.update(own.keys())
    common = [word for word in comments if videos[word] >= FEWEST_VIDEOS]
    common.sort(key=lambda word: (-comments[word], word))
    lines = (f"{word}\t{comments[word] * 10**6 // len(corpus)}\n" for word in common[:MOST_WORDS])
    Path(words.__file__).with_name("common_words.tsv").write_bytes("".join(lines).encode())


if __name__ == "__main__":
    main()
