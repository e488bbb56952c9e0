"""A Hugging Face classifier's logits, for a task that it teaches."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tonegate.pipeline.features.cache import Rows
from tonegate.pipeline.features.device import BATCH_TOKENS, best_device, fast_dtype
from tonegate.pipeline.features.hub import checkpoint_folder
from tonegate.runtime.windows import length_batches


def hub_scorer(name: str, max_tokens: int) -> Callable[[list[str]], Sequence[Rows]]:
    """It reads raw text with its own tokenizer. A longer text gets NaN, not a cut text's score."""
    device, folder = best_device(), checkpoint_folder(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=fast_dtype(device))
    model.to(device)

    @torch.inference_mode()
    def score(texts: list[str]) -> Sequence[Rows]:
        ids = tokenizer(texts, truncation=True, max_length=max_tokens + 1)["input_ids"]
        lengths = np.array(list(map(len, ids)))
        fitting = np.flatnonzero(lengths <= max_tokens)
        logits = np.full((len(texts), 1, model.config.num_labels), np.nan, np.float16)
        for chosen in length_batches(lengths[fitting], BATCH_TOKENS):
            rows = fitting[chosen]
            batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            logits[rows, 0] = model(**batch.to(device)).logits.float().cpu().numpy()
        return list(logits)

    return score
