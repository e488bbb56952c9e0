"""Tiny checkpoints with random weights, in the layouts that the real ones have."""

import string

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    AlbertConfig,
    AlbertModel,
    BertConfig,
    BertModel,
    BertTokenizer,
    PreTrainedTokenizerFast,
)

WORDS = "you are a an the this is thanks good edit idiot moron kill will i page source".split()  # noqa: SIM905
CHINESE = "好看棒难烂差哈集第一打卡这不太真喜欢无聊"
LETTERS = string.ascii_lowercase + string.digits
VOCABULARY = list(
    dict.fromkeys(
        [
            *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *CHINESE, *LETTERS, *".,!?"],
            *(f"##{letter}" for letter in LETTERS),
        ]
    )
)
SIZES = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}


def tiny_bert(folder, model_class=BertModel, **config):
    torch.manual_seed(0)
    model_class(BertConfig(**SIZES, **config)).save_pretrained(folder)
    BertTokenizer({token: index for index, token in enumerate(VOCABULARY)}).save_pretrained(folder)
    return folder


def tiny_unigram_bert(folder):
    """Like the multilingual MiniLM: BERT's weights, with a SentencePiece tokenizer."""
    tiny_bert(folder)
    special = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
    pieces = [*special.values(), *CHINESE, "▁", *LETTERS, *(f"▁{word}" for word in WORDS)]
    tokenizer = Tokenizer(models.Unigram([(piece, -5.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    return folder


def tiny_wordpiece_albert(folder):
    """Like the Chinese ALBERTs: ALBERT's weights, with only BERT's vocab.txt beside them."""
    torch.manual_seed(0)
    AlbertModel(AlbertConfig(**SIZES, embedding_size=16)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", encoding="utf-8")
    return folder
