"""Cuts a tokenizer down to the pieces that a task needs. A rarer word is spelt in shorter ones."""

import json

import numpy as np
from tokenizers import Tokenizer

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.windows import Windower

# In the vectors stage's folder: each remaining piece's id in the encoder's own vocabulary.
KEPT = "kept.json"


def kept_tokens(task: Task) -> list[int] | None:
    path = TaskPaths(task.name).vectors / KEPT
    return json.loads(path.read_bytes()) if task.vectors.vocabulary else None


def prune(windower: Windower, texts: list[str], size: int) -> tuple[Windower, list[int]]:
    """Keeps the pieces that `texts` use most, then those that the tokenizer finds likeliest."""
    layout = json.loads(windower.tokenizer.to_str())
    model, settings = layout["model"], windower.settings.copy()
    if model["type"] != "Unigram":
        raise TonegateError("vectors.vocabulary needs a SentencePiece tokenizer, as XLM-R has.")
    pieces = model["vocab"]
    layout["added_tokens"] = [own for own in layout["added_tokens"] if own["id"] < len(pieces)]
    used = np.frombuffer(b"".join(windower.encode(texts)), np.int32)
    worth = np.bincount(used, minlength=len(pieces)).astype(float)
    # As if a tenth as much text again had been read, in all the tokenizer's languages.
    likely = np.exp([score for _, score in pieces]) * [text == text.lower() for text, _ in pieces]
    worth += likely * len(used) / 10
    # Single characters spell whatever else is lost.
    worth[(worth >= 1) & np.array([len(text) == 1 for text, _ in pieces])] = np.inf
    worth[[token["id"] for token in layout["added_tokens"]]] = np.inf
    kept = sorted(np.argsort(-worth, kind="stable")[:size].tolist())
    new_ids = {old: new for new, old in enumerate(kept)}
    # With plain spaces in its pieces, and the windower's marker, it needs no pass before its own.
    model["vocab"] = [[pieces[old][0].replace("▁", " "), _exact(pieces[old][1])] for old in kept]
    model["vocab"].append(["\n", 0.0])
    model["unk_id"] = new_ids[model["unk_id"]]
    for token in layout["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    for name in ("start_id", "end_id", "pad_id"):
        settings[name] = new_ids[settings[name]]
    # The windower normalises text and adds the start and end tokens itself.
    layout |= dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"])
    return Windower(Tokenizer.from_str(json.dumps(layout)), settings), kept


def _exact(score: float) -> float:
    """Sums of these are not rounded, so a tie between spellings never turns on the words before."""
    return round(score * 1024) / 1024
