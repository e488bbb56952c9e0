"""The vectors stage: the task's tokenizer, and the tables that give each token a vector."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tonegate.common.workspace import TaskPaths
from tonegate.loading import locate
from tonegate.pipeline.features.bundle_weights import read_weights
from tonegate.pipeline.features.encoder import load_encoder, load_windower
from tonegate.pipeline.features.vocabulary import KEPT, prune
from tonegate.pipeline.prepare.rows import read_fitted
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import read_manifest, read_windower, write_windower
from tonegate.runtime.windows import Windower

_PRINCIPAL_COMPONENTS = 256


def vectors(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    paths.vectors.mkdir(parents=True, exist_ok=True)
    if task.base is None or task.vectors.vocabulary:
        windower, kept = load_windower(task), None
        texts = read_fitted(paths.fitted, "train")["text"].tolist()
        if task.vectors.vocabulary:
            windower, kept = prune(windower, texts, task.vectors.vocabulary)
            (paths.vectors / KEPT).write_text(json.dumps(kept))
        encoder = load_encoder(task.encoder, kept=kept)
        embeddings = encoder.get_input_embeddings().weight.detach().numpy()
        tables = _word_vectors(task, windower, texts, len(embeddings))
    else:
        base = locate(task.base)[0]
        windower = read_windower(base)
        tokens = read_manifest(base).network["vocabulary"]
        # Training takes its weights from the base. This table is only for SMOTE's neighbours.
        embeddings = next(
            w for w in read_weights(base).values() if w.ndim == 2 and len(w) == tokens
        )
        tables = {}
    tables["pretrained"] = _principal_components(embeddings)
    write_windower(paths.vectors, windower)
    for name, table in tables.items():
        np.save(paths.vectors / f"{name}.npy", table.astype(np.float16))


def _principal_components(embeddings: NDArray[np.float32]) -> NDArray[np.float32]:
    """Strongest first, so that any leading columns are the best table of that width."""
    centred = embeddings - embeddings.mean(axis=0)
    _, directions = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ directions[:, ::-1][:, :_PRINCIPAL_COMPONENTS])


def _word_vectors(
    task: Task, windower: Windower, texts: list[str], size: int
) -> dict[str, NDArray[np.float32]]:
    if not task.architecture.word_vectors:
        return {}
    from tonegate.pipeline.features.word_vectors import (
        fit_fasttext,
        fit_glove,
        fit_word2vec,
        load_table,
    )

    tokens = [windower.tokenizer.id_to_token(index) or "" for index in range(size)]
    sentences = [np.frombuffer(ids, np.int32) for ids in windower.encode(texts)]
    tables = {}
    for name, file, fit in (
        ("glove", task.vectors.glove_file, fit_glove),
        ("fasttext", task.vectors.fasttext_file, fit_fasttext),
        ("word2vec", task.vectors.word2vec_file, fit_word2vec),
    ):
        if name in task.architecture.word_vectors:
            table = load_table(Path(file), tokens) if file else fit(sentences, tokens, task.vectors)
            # A vector's length mostly tells how common the word is.
            tables[name] = table / np.linalg.norm(table, axis=1, keepdims=True).clip(1e-6)
    return tables
