"""A Hugging Face sequence classifier as a teacher."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from tonegate.features.cache import Rows
from tonegate.features.device import best_device, fast_dtype
from tonegate.features.hub import checkpoint_folder, checkpoint_revision
from tonegate.runtime.windows import length_batches

_BATCH_TOKENS = 2048


class HubTeacher:
    """Reads raw text with its own tokenizer. Texts over `max_tokens` get NaN, not a cut score."""

    def __init__(self, name: str, max_tokens: int) -> None:
        self._folder = checkpoint_folder(name)
        self._max_tokens = max_tokens
        self._model: torch.nn.Module | None = None
        self._tokenizer = AutoTokenizer.from_pretrained(self._folder)
        names = AutoConfig.from_pretrained(self._folder).id2label
        self.labels = [str(names[index]) for index in range(len(names))]
        self.recipe = {"teacher": checkpoint_revision(name), "max_tokens": max_tokens}

    @torch.inference_mode()
    def logits(self, texts: Sequence[str]) -> Rows:
        device = best_device()
        if self._model is None:
            self._model = AutoModelForSequenceClassification.from_pretrained(
                self._folder, dtype=fast_dtype(device)
            ).to(device)
        ids = self._tokenizer(list(texts), truncation=True, max_length=self._max_tokens + 1)
        lengths = np.array([len(row) for row in ids["input_ids"]])
        fitting = np.flatnonzero(lengths <= self._max_tokens)
        logits = np.full((len(texts), len(self.labels)), np.nan, np.float16)
        for chosen in length_batches(lengths[fitting], _BATCH_TOKENS):
            rows = {"input_ids": [ids["input_ids"][row] for row in fitting[chosen]]}
            batch = self._tokenizer.pad(rows, return_tensors="pt").to(device)
            logits[fitting[chosen]] = self._model(**batch).logits.float().cpu().numpy()
        return logits
