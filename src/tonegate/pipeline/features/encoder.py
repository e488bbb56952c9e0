"""Loads a pretrained encoder and its tokenizer."""

from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertTokenizer

from tonegate.pipeline.features.hub import checkpoint_folder
from tonegate.pipeline.prepare.rules import normalisation_rules
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.windows import Windower

# Every load would otherwise list the pretraining heads that an encoder does not use.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_encoder(
    name: str, dtype: torch.dtype = torch.float32, kept: list[int] | None = None
) -> Any:
    """With `kept`, the token table has only those rows."""
    # On a CPU, the fused attention kernel's backward pass takes as long as all the rest.
    folder = checkpoint_folder(name)
    encoder = AutoModel.from_pretrained(folder, dtype=dtype, attn_implementation="eager")
    if kept is not None:
        table = encoder.get_input_embeddings().weight[kept].detach()
        encoder.set_input_embeddings(torch.nn.Embedding.from_pretrained(table, freeze=False))
        encoder.config.vocab_size = len(kept)
    return encoder.eval()


def load_windower(task: Task) -> Windower:
    folder = checkpoint_folder(task.encoder)
    try:
        config = AutoConfig.from_pretrained(folder)
        # Chinese ALBERTs have BERT's vocab.txt, where AutoTokenizer would look for SentencePiece.
        is_wordpiece_albert = config.model_type == "albert" and (folder / "vocab.txt").is_file()
        loader: Any = BertTokenizer if is_wordpiece_albert else AutoTokenizer
        pretrained = loader.from_pretrained(folder)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise TonegateError(f"'{task.encoder}' is not a usable checkpoint: {cause}") from error
    if len(pretrained) <= len(pretrained.all_special_ids):
        raise TonegateError(
            f"{folder} has no tokenizer, so every word would be unknown. Add the checkpoint's "
            "tokenizer.json or vocab.txt, or delete the folder if it is a download."
        )
    start, end, pad = pretrained.cls_token_id, pretrained.sep_token_id, pretrained.pad_token_id
    if None in (start, end, pad):
        raise TonegateError(f"'{task.encoder}' is no BERT-family encoder: it lacks a [CLS] token.")
    if task.window > config.max_position_embeddings:
        raise TonegateError(
            f"'{task.encoder}' reads at most {config.max_position_embeddings} tokens, "
            f"but the window of task {task.name} is {task.window}."
        )
    tokenizer = Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return Windower(
        tokenizer,
        {
            "rules": normalisation_rules(task.language),
            "window": task.window,
            "overlap": min(16, task.window // 8),
            "start_id": start,
            "end_id": end,
            "pad_id": pad,
        },
    )
