"""The papers' own settings. A task's own keys replace those of its preset."""

from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]

PRESETS: dict[str, Settings] = {
    # The paper leaves sizes, SMOTE's ratio and gamma open. Gamma 2 is the focal loss's usual one.
    "cogate-paper": {
        "network": "cogate_lstm",
        "encoder": "google-bert/bert-base-uncased",
        "architecture": {"sentence": "cls", "sentence_shortcut": False, "trainable_table": False},
        "smote": {"enabled": True},
        "train": {"focal_gamma": 2},
    },
    "albert-crnn-paper": {
        "network": "albert_crnn",
        "labels": ["positive", "negative"],
        "kind": "multi_class",
        "language": "zh",
        "encoder": "uer/albert-base-chinese-cluecorpussmall",
        # 30 tokens, between the start and the end token.
        "window": 32,
        "architecture": {"widths": [3, 4, 5], "filters": 128, "pool": 4, "gru_units": 128},
        "smote": {"enabled": False},
        "train": {
            "epochs": 30,
            "patience": 30,
            "batch_size": 64,
            "learning_rate": 5e-5,
            "encoder_learning_rate": 5e-5,
            "weight_decay": 0,
            "focal_gamma": 0,
            "rare_label_weight": 0,
        },
        "evaluate": {"two_class": ["positive", "negative"]},
    },
}


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win, key by key at every depth."""
    result: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if nested else value
    return result
