"""How well `explain` finds the spans that people marked, and how well the gate's values do.

    python benchmarks/explanations.py data/raw/toxic_spans [MODEL]

The measure is SemEval-2021 task 5's: F1 over characters, averaged over comments.
"""

import json
import re
import sys
import time
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch

import tonegate
from tonegate.pipeline.features.bundle_weights import restore_network
from tonegate.pipeline.networks.layers import CosineGate
from tonegate.tables.reading import read_table

TUNING_ROWS = 1000


def read(path):
    table = read_table(path)
    return table["text"].tolist(), [set(json.loads(spans)) for spans in table["spans"]]


def f1(found, marked):
    """One value a comment. Finding nothing where nothing is marked scores 1."""
    return np.array(
        [
            2 * len(own & gold) / (len(own) + len(gold)) if own or gold else 1
            for own, gold in zip(found, marked, strict=True)
        ]
    )


def characters(spans):
    return {offset for start, end in spans for offset in range(start, end)}


@torch.inference_mode()
def gate_values(classifier, texts):
    """For each text, its words' spans and the highest and the lowest gate among their tokens."""
    network, seen, results = restore_network(classifier.folder), [], []
    gate = next(module for module in network.modules() if isinstance(module, CosineGate))
    gate.register_forward_hook(lambda module, inputs, output: seen.append(output.flatten().numpy()))
    for text in texts:
        words = list(re.finditer(r"\w+", text))
        pieces = [
            np.frombuffer(p, np.int32) for p in classifier.windower.encode([w[0] for w in words])
        ]
        network(torch.from_numpy(np.concatenate(pieces))[None].long())
        by_word = np.split(seen.pop(), np.cumsum(list(map(len, pieces)))[:-1])
        results.append(
            [(w.span(), g.max(), -g.min()) for w, g in zip(words, by_word, strict=True) if len(g)]
        )
    return results


def gate_rules(words_by_text):
    """Every plain way to read the gate: open or shut, the top word or all past a level."""
    rules = []
    for side in (1, 2):
        values = [word[side] for words in words_by_text for word in words]
        rules.append(lambda words, side=side: [max(words, key=itemgetter(side))[0]])
        rules += [
            lambda words, side=side, level=level: [word[0] for word in words if word[side] >= level]
            for level in np.quantile(values, [0.8, 0.9, 0.95, 0.97, 0.98, 0.99])
        ]
    return rules


def main(folder, model="toxicity-fast"):
    classifier = tonegate.load(model)
    texts, marked = (column[:TUNING_ROWS] for column in read(Path(folder, "tsd_train.csv")))
    tuning = gate_values(classifier, texts)
    rule = max(
        gate_rules(tuning),
        key=lambda rule: f1([characters(rule(words)) for words in tuning], marked).mean(),
    )
    texts, marked = read(Path(folder, "tsd_trial.csv"))
    start = time.perf_counter()
    spans = [classifier.explain(text, "toxic") for text in texts]
    print(f"explain takes {(time.perf_counter() - start) / len(texts) * 1e3:.1f} ms a comment")
    for name, found in {
        "explain": [characters((span.start, span.end) for span in own) for own in spans],
        "the gate alone": [characters(rule(words)) for words in gate_values(classifier, texts)],
        "the whole text": [set(range(len(text))) for text in texts],
    }.items():
        scores = f1(found, marked)
        print(f"{name}: {scores.mean():.3f} ± {1.96 * scores.std() / len(scores) ** 0.5:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
