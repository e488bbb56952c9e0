"""Real bundles with known answers, made without torch."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tonegate.pipeline.prepare.rules import normalisation_rules
from tonegate.runtime import bundle
from tonegate.runtime.windows import Windower


def keyword_bundle(folder, keywords, *, window=32, **manifest):
    """A label's logit is 4 where one of its keywords occurs, else -4; with no keywords it is 0."""
    folder.mkdir(parents=True, exist_ok=True)
    labels = list(keywords)
    manifest = {
        "task": "toxicity",
        "labels": labels,
        "kind": "multi_label",
        "language": "en",
        "scales": [1.0] * len(labels),
        "biases": [0.0] * len(labels),
        "thresholds": [] if manifest.get("kind") == "multi_class" else [0.5] * len(labels),
    } | manifest
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set().union(*keywords.values()))]
    tokenizer = Tokenizer(models.WordPiece({w: i for i, w in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    settings = {"window": window, "overlap": 4, "pad_id": 0, "start_id": 2, "end_id": 3}
    rules = normalisation_rules(manifest["language"])
    bundle.write_windower(folder, Windower(tokenizer, {"rules": rules, **settings}))
    table = np.array(
        [[(4 if word in own else -4) if own else 0 for own in keywords.values()] for word in words],
        np.float32,
    )
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "ids"], ["tokens"]),
            helper.make_node("ReduceMax", ["tokens"], ["logits"], axes=[1], keepdims=0),
        ],
        "keywords",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", "length"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", len(labels)])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / bundle.GRAPH)
    bundle.write_manifest(folder, bundle.Manifest(**manifest))
    return folder
