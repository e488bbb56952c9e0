import json
from itertools import count
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from onnx.numpy_helper import to_array
from support.encoders import tiny_unigram_bert, tiny_wordpiece_albert
from support.training import RATES, SMALL, TO_BUNDLE, run_task, toy_rows, toy_task

import tonegate
from tonegate.pipeline.export import int8_layers
from tonegate.pipeline.export import tracing as export
from tonegate.pipeline.features.bundle_weights import restore_network
from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.pipeline.settings.networks import OPTIONS
from tonegate.pipeline.training import loop
from tonegate.pipeline.training.loop import Trainer
from tonegate.pipeline.training.losses import focal_loss
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.graph import Batching, window_logits

PROBES = ["thanks this is a good edit", "you are the idiot this is", "this is kill you the page"]
THOROUGH = {"epochs": 14, "learning_rate": 0.005, "table_learning_rate": 0.05}
QUICK = {"epochs": 1, "min_steps": 0}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_consistent(folder):
    """Batched equals single, and the weights read back from the graph give the graph's scores."""
    classifier = tonegate.load(folder)
    texts = [*PROBES, "a", "good edit " * 60]
    singly = np.concatenate([classifier.scores([text]) for text in texts])
    np.testing.assert_allclose(classifier.scores(texts), singly, atol=1e-4)
    if not OPTIONS[classifier.manifest.network["name"]]().is_classical:
        network, manifest = restore_network(folder).requires_grad_(False), classifier.manifest
        restored = window_logits(
            lambda ids: network(torch.from_numpy(ids)).numpy(),
            classifier.windower,
            texts,
            manifest,
            Batching(),
        )
        graph = (classifier.logits(texts) - manifest.biases) / manifest.scales
        np.testing.assert_allclose(
            graph, restored, atol=0.3 if manifest.lineage["precision"] == "int8" else 2e-3
        )
    return classifier


@pytest.mark.parametrize("network", OPTIONS)
def test_every_network_learns_and_survives_export(network, encoder):
    assert set(SMALL) == set(OPTIONS)
    task = toy_task(encoder, network, train=THOROUGH)
    classifier = assert_consistent(run_task(task))
    assert classifier.predict(PROBES) == [[], ["toxic"], ["toxic", "threat"]]


@pytest.mark.parametrize(
    "switches",
    [
        {"gate": "none", "characters": False, "attention": False, "sentence": "cls"},
        {"sentence_shortcut": False},
        {"gate": "mlp", "glove": False, "fasttext": False, "sentence": "none"},
        {"gate": "linear", "trainable_table": False, "fasttext": False, "lstm_layers": 1},
    ],
)
def test_cogate_parts_switch_off(switches, encoder):
    classifier = assert_consistent(run_task(toy_task(encoder, "cogate_lstm", switches, QUICK)))
    assert switches.items() <= classifier.manifest.network["options"].items()


@pytest.mark.parametrize(
    "options",
    [
        {"fine_tune": 0, "combine": "add"},
        {"fine_tune": 1},
        {"fine_tune": "all"},
        {"small_albert": {"embedding": 8, "hidden": 32}},
    ],
)
def test_wordpiece_albert_frozen_or_fine_tuned(options, tmp_path):
    albert = tiny_wordpiece_albert(tmp_path / "albert")
    classifier = assert_consistent(run_task(toy_task(albert, "albert_crnn", options, QUICK)))
    assert classifier.windower.cut(["好看"]).lengths.tolist() == [2]
    cached = len(Snapshot.load(Path("data/work/toy/features")).frozen)
    assert bool(cached) == isinstance(options.get("fine_tune"), int)


def test_multi_class_scores_sum_to_one(encoder):
    rows = toy_rows()
    rows["mood"] = np.select([rows.threat == 1, rows.toxic == 1], ["grim", "rude"], "calm")
    rows.to_csv("toy.csv", index=False)
    sources = {"toy": {"path": "./toy.csv", "label_column": "mood"}}
    labels = ["calm", "rude", "grim"]
    task = toy_task(encoder, train=THOROUGH, kind="multi_class", labels=labels, sources=sources)
    classifier = tonegate.load(run_task(task))
    assert classifier.predict(PROBES) == [["calm"], ["rude"], ["grim"]]
    np.testing.assert_allclose(classifier.scores(PROBES).sum(axis=1), 1, atol=1e-5)


def test_a_resumed_run_equals_an_unbroken_one(encoder, monkeypatch, capsys):
    task = toy_task(encoder, train={"epochs": 3, "min_steps": 0})
    unbroken = tonegate.load(run_task(task)).manifest.digest
    real_loss, calls = Trainer.real_loss, count()

    def die_in_third_epoch(self, batch):
        if next(calls) == 33:
            raise KeyboardInterrupt
        return real_loss(self, batch)

    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "real_loss", die_in_third_epoch)
        run_task(task, stages=["train"])
    assert tonegate.load(run_task(task, stages=TO_BUNDLE[6:])).manifest.digest == unbroken
    assert "Resuming at step 5 of epoch 3" in capsys.readouterr().out


def test_training_stops_when_validation_stalls(encoder):
    rows = toy_rows()
    rows[["toxic", "threat"]] = rows[["toxic", "threat"]].sample(frac=1, random_state=0).to_numpy()
    rows.to_csv("toy.csv", index=False)
    run_task(toy_task(encoder, train={"epochs": 30, "patience": 1}))
    history = json.loads(Path("data/work/toy/history.json").read_text())
    assert len(history["epochs"]) == history["best_epoch"] + 1 < 30


def test_smote_pairs_are_rare_training_rows_and_reach_the_loss(encoder):
    task = toy_task(encoder, train=QUICK)
    scores = tonegate.load(run_task(task)).scores(PROBES)
    pairs = pd.read_parquet("data/work/toy/smote.parquet")
    snapshot = Snapshot.load(Path("data/work/toy/features"))
    both = np.concatenate([pairs["row"], pairs["neighbour"]])
    assert len(pairs) and (pairs["row"] != pairs["neighbour"]).all()
    assert snapshot.targets[both, 1].all() and not snapshot.is_validation[both].any()
    pairs.assign(weight=1 - pairs["weight"]).to_parquet("data/work/toy/smote.parquet")
    assert not np.allclose(
        tonegate.load(run_task(task, stages=TO_BUNDLE[6:])).scores(PROBES), scores
    )


def test_a_label_too_thin_for_smote_is_named(encoder, capsys):
    run_task(toy_task(encoder, smote={"ratio": 1, "neighbours": 50}), stages=TO_BUNDLE[:6])
    assert "No SMOTE for 'threat': it needs 51 training rows" in capsys.readouterr().out


def test_new_rows_alone_are_encoded(encoder, capsys):
    task = toy_task(encoder, "albert_crnn", {"fine_tune": 0})
    run_task(task, stages=TO_BUNDLE[:5])
    before = len(Snapshot.load(Path("data/work/toy/features")).targets)
    pd.concat([toy_rows(), toy_rows(10, seed=1)]).to_csv("toy.csv", index=False)
    capsys.readouterr()
    run_task(task, stages=TO_BUNDLE[:5])
    added = len(Snapshot.load(Path("data/work/toy/features")).targets) - before
    assert added and f"encoder: {added} to compute" in capsys.readouterr().out


def test_a_student_learns_from_unlabelled_text(encoder):
    teacher = toy_task(encoder)
    run_task(teacher, "teacher")
    toy_rows(400, seed=2)[["text"]].to_csv("unlabelled.csv", index=False)
    toy_rows(60, seed=3).to_csv("few.csv", index=False)
    sources = {
        "few": {"path": "./few.csv"},
        "more": {"path": "./unlabelled.csv", "role": "unlabelled"},
    }
    student = toy_task(
        encoder,
        sources=sources,
        teacher={"task": "teacher"},
        augment={"disguise": 0.1, "bury": 0.1},
    )
    folder = run_task(student, tasks={"teacher": teacher}, waits_for={"toy": "teacher"})
    classifier = tonegate.load(folder)
    assert classifier.manifest.lineage["rows"]["train"] > 300
    assert (classifier.scores(PROBES) > 0.5).tolist() == [[0, 0], [1, 0], [1, 1]]


def test_a_task_starts_from_an_int8_bundle(encoder, monkeypatch):
    monkeypatch.setattr(export, "_SMALLEST_QUANTISED", 500)
    base = run_task(toy_task(encoder, train={"int8_weights": True}), "base")
    assert_consistent(base)
    toy_rows().rename(columns={"toxic": "removed"}).to_csv("toy.csv", index=False)
    settings = {
        "labels": ["removed"],
        "base": str(base),
        "train": QUICK | dict.fromkeys(RATES, 1e-9),
    }
    classifier = tonegate.load(run_task(toy_task(encoder, **settings)))
    assert classifier.predict(PROBES) == [
        [],
        ["removed", "toxic"],
        ["removed", "toxic", "threat"],
    ]
    with pytest.raises(TonegateError, match="set network: gated_cnn"):
        run_task(toy_task(encoder, "word2vec_cnn", vectors={}, **settings))


def test_a_base_with_a_fixed_table_takes_another_vocabulary(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_SMALLEST_QUANTISED", 1200)
    encoder, fixed = tiny_unigram_bert(tmp_path / "bert"), {"trainable_table": False}
    task = toy_task(encoder, "plain_encoder", fixed, THOROUGH, vectors={"vocabulary": 60})
    base = run_task(task, "base")
    still = QUICK | dict.fromkeys(RATES, 1e-9) | {"int8_weights": True}
    task |= {"base": str(base), "train": still, "vectors": {"vocabulary": 70}}
    classifier = assert_consistent(run_task(task | {"architecture": fixed | {"table_bits": 4}}))
    assert classifier.predict(PROBES) == [[], ["toxic"], ["toxic", "threat"]]
    stored = onnx.load(classifier.folder / "model.onnx").graph.initializer
    assert [own.dims for own in stored if own.name.endswith("word_embeddings.weight.int8")] == [
        [70, 16]
    ]
    assert (
        len(restore_network(run_task(task | {"architecture": {"layers": 1}})).encoder.layers) == 1
    )
    with pytest.raises(TonegateError, match="layers is 9, but the encoder has"):
        run_task(task | {"architecture": {"layers": 9}})
    with pytest.raises(TonegateError, match="the base has trained its own table"):
        run_task(toy_task(encoder, base="danmaku", vectors={"vocabulary": 70}))


@pytest.mark.parametrize("network", ["gated_cnn", "plain_encoder", "albert_crnn", "cogate_lstm"])
def test_int8_arithmetic_keeps_scores_and_stays_within_seven_bits(
    network, encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(int8_layers, "_SMALLEST_LAYER", 1000)
    monkeypatch.setattr(export, "_SMALLEST_QUANTISED", 2000)
    encoder = tiny_wordpiece_albert(tmp_path / "albert") if network == "albert_crnn" else encoder
    task = toy_task(encoder, network, train={"epochs": 3, "min_steps": 0})
    texts = toy_rows(200, seed=4)["text"].tolist()
    exact = tonegate.load(run_task(task | {"export": {"precision": "float32"}})).scores(texts)
    folder = run_task(task | {"export": {"precision": "int8"}}, stages=TO_BUNDLE[7:])
    classifier = assert_consistent(folder)
    assert classifier.manifest.lineage["precision"] == "int8"
    assert 0 < np.abs(classifier.scores(texts) - exact).mean() < 0.01
    singly = np.concatenate([classifier.scores([text]) for text in texts])
    np.testing.assert_allclose(classifier.scores(texts), singly, atol=1e-5)
    graph = onnx.load(folder / "model.onnx").graph
    multiplied = {node.input[1] for node in graph.node if node.op_type == "MatMulIntegerToFloat"}
    weights = [to_array(own) for own in graph.initializer if own.name in multiplied]
    assert {np.abs(own).max() for own in weights} == (set() if network == "gated_cnn" else {63})


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_bigrams_are_learnt_exported_and_restored(precision, encoder, monkeypatch):
    monkeypatch.setattr(export, "_SMALLEST_QUANTISED", 2000)
    train = {"epochs": 3, "min_steps": 0, "int8_weights": True}
    task = toy_task(encoder, "gated_cnn", {"bigram_buckets": 500}, train)
    classifier = assert_consistent(run_task(task | {"export": {"precision": precision}}))
    network, texts = restore_network(classifier.folder), toy_rows(50, seed=4)["text"].tolist()
    assert network.bigrams.weight.any() and not network.bigrams.weight[0].any()
    windows = classifier.windower.cut(texts)
    ids = classifier.windower.pad(windows, np.arange(len(windows)))
    raw = (classifier.logits(texts) - classifier.manifest.biases) / classifier.manifest.scales
    np.testing.assert_allclose(raw, network(torch.from_numpy(ids)).detach(), atol=0.15)
    singly = np.concatenate([classifier.logits([text]) for text in texts])
    np.testing.assert_allclose(classifier.logits(texts), singly, atol=1e-4)


def test_threshold_policies_and_the_review_band(encoder):
    decisions = {
        "labels": {"toxic": {"share": 0.2}, "threat": 0.99},
        "review": {"toxic": {"recall": 0.8}},
    }
    classifier = tonegate.load(run_task(toy_task(encoder, train=QUICK, decisions=decisions)))
    point = classifier.manifest.operating_points["toxic"]
    assert point["flagged_share"] == pytest.approx(0.2, abs=0.03) and point["review_share"] > 0.05
    actions = classifier.judge(toy_rows(200, seed=5)["text"]).actions
    assert set(actions) == {"allow", "review", "block"}


def test_focal_loss_matches_its_formula_and_weighs_each_cell():
    logits, targets = torch.tensor([[1.0, -2.0, 9.0]]), torch.tensor([[1.0, 0.0, 0.0]])
    right = torch.sigmoid(torch.tensor([1.0, 2.0]))
    expected = (-torch.tensor([3.0, 0.5]) * (1 - right) ** 2 * right.log()).sum()
    weights, rare = torch.tensor([[1, 0.5, 0]]), torch.tensor([3.0, 5.0, 7.0])
    loss = focal_loss(logits, targets, weights, "multi_label", 2, rare)
    assert loss.item() == pytest.approx(expected.item())


def test_a_task_with_a_missing_base_holds_up_no_other(encoder):
    waiting = toy_task(encoder, base="models/toy")
    run_task(toy_task(encoder), stages=["ingest"], tasks={"later": waiting})
    with pytest.raises(TonegateError, match="Unknown model 'models/toy'"):
        run_task(waiting, "later", ["ingest"])
