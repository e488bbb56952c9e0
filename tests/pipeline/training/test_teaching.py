from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support.encoders import tiny_bert, tiny_unigram_bert
from support.training import TO_BUNDLE, run_task, toy_rows, toy_task
from transformers import BertForSequenceClassification

from tonegate.common.workspace import SETTINGS, TaskPaths
from tonegate.evaluation.scores import one_a_group
from tonegate.pipeline.features import teachers
from tonegate.pipeline.features.augment import altered_copies
from tonegate.pipeline.features.cells import Cells, merge_cells, source_offsets
from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.pipeline.networks.blueprint import Blueprint, build_network, load_weights
from tonegate.pipeline.prepare.rows import read_ledger, read_rows
from tonegate.pipeline.settings.task import Augment
from tonegate.runtime.bundle import read_manifest, read_windower
from tonegate.runtime.errors import TonegateError

NAN = np.nan
TO_FEATURES = TO_BUNDLE[:5]
TOY = {"toy": {"path": "./toy.csv"}}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fixed_teacher(folder, logits, **config):
    """A Hugging Face classifier that gives every text these logits, by name."""
    tiny_bert(folder, BertForSequenceClassification, id2label=dict(enumerate(logits)), **config)
    model = BertForSequenceClassification.from_pretrained(folder)
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor(list(logits.values()))
    model.save_pretrained(folder)
    return str(folder)


def last_example(task):
    """The target and the weight of the last real training text."""
    run_task(task, stages=TO_FEATURES)
    snapshot = Snapshot.load(TaskPaths("toy").features)
    row = np.flatnonzero(~snapshot.is_copy & ~snapshot.is_validation)[-1]
    return snapshot.targets[row].tolist(), snapshot.weights[row].tolist()


def source(name, content, **settings):
    Path(f"{name}.csv").write_text(content)
    return {name: {"path": f"./{name}.csv", "role": "train", **settings}}


def test_cells_merge_one_by_one():
    labels = Cells(np.array([0, 1]), np.array([[1, NAN], [0, 1]]), 1.0, np.array([1.0, 1.0]))
    teacher = Cells(np.array([0]), np.array([[0.5, 0.2]]), 0.25)
    merged = merge_cells([labels, teacher], 3, 2)
    np.testing.assert_allclose(merged.values, [[0.9, 0.2], [0, 1], [NAN, NAN]])
    np.testing.assert_allclose(merged.weights, [[1, 0.25], [1, 1], [0, 0]])
    np.testing.assert_allclose(merged.offsets, [[0.8, 0], [1, 1], [0, 0]])


def test_an_offset_is_a_sources_base_rate_less_the_tasks():
    values = pd.DataFrame({"a": [1, 0, 0, 0] * 5000 + [1, 1, 1, 0] * 5000, "b": NAN})
    offsets = source_offsets(
        values, pd.Series(["calm"] * 20_000 + ["rude"] * 20_000), "multi_label"
    )
    np.testing.assert_allclose(offsets, [[-np.log(3), 0], [np.log(3), 0]], atol=0.01)


def test_a_text_in_two_sources_keeps_the_labels_of_both(encoder):
    sources = source("one", "text,rude\nan edit,75%\n", columns={"toxic": "rude"})
    sources |= source("two", "text,threat\nAN  EDIT,1\n", labels=["threat"], weight=0.5)
    assert last_example(toy_task(encoder, sources=TOY | sources)) == ([0.75, 1], [1, 0.5])


def test_a_label_map_says_nothing_of_other_labels(encoder):
    sources = source("one", "text,label\nan edit,hateful\n", label_map={"hateful": "toxic"})
    assert last_example(toy_task(encoder, sources=TOY | sources))[1] == [1, 0]


def test_assumed_labels_fill_only_rows_with_no_mark(encoder):
    sources = source(
        "one", "text,toxic\na moron,1\nan edit,0\n", labels=["toxic"], assume={"threat": 0}
    )
    run_task(toy_task(encoder, sources=TOY | sources), stages=["ingest"])
    threats = read_rows(TaskPaths("toy").ingested)["label_threat"].tail(2)
    np.testing.assert_array_equal(threats, [NAN, 0])


def test_nothing_is_measured_against_an_assumed_label(encoder):
    sources = {"toy": TOY["toy"] | {"labels": ["toxic"], "assume": {"threat": 0}}}
    run_task(toy_task(encoder, sources=sources), stages=TO_BUNDLE[:3])
    known = read_rows(TaskPaths("toy").split).groupby("part")["label_threat"].count()
    assert known["test"] == 0 < known["train"]


def test_a_teacher_does_not_outweigh_the_rows_that_it_skips(encoder, tmp_path):
    teacher = {"hub": fixed_teacher(tmp_path / "teacher", {"fine": 0.0, "toxic": 0.0})}
    sources = TOY | source("one", "text,toxic,threat\nan edit,1,1e-05\n")
    task = toy_task(encoder, sources=sources, teacher=teacher, train={"teacher_weight": 1})
    values, weights = last_example(task)
    assert values == pytest.approx([0.505, 1e-5]) and weights == [1, 1]


def test_a_test_text_in_two_sources_is_judged_on_the_labels_of_both():
    rows = pd.DataFrame({"label_a": [1, NAN], "label_b": [NAN, 0], "score_a": 0.5, "score_b": 0.5})
    counted = one_a_group(rows.assign(key=1, text_id=2), ["a", "b"])
    assert counted[["label_a", "label_b"]].to_numpy().tolist() == [[1, 0]]


def test_a_pruned_base_gives_its_own_frozen_features(tmp_path):
    options, quick = {"fine_tune": 1}, {"epochs": 1, "min_steps": 0}
    task = toy_task(tiny_unigram_bert(tmp_path / "bert"), "plain_encoder", options, quick)
    base = run_task(task | {"vectors": {"vocabulary": 40}}, "base")
    assert read_manifest(base).network["vocabulary"] == 40
    windower = read_windower(base)
    pieces = map(windower.tokenizer.id_to_token, windower.cut(["the idiot, a moron"]).tokens)
    assert "".join(pieces).split(" ")[1:3] == ["the", "idiot<unk>"]
    run_task(task | {"base": str(base)}, stages=TO_FEATURES)
    first, second = (Snapshot.load(TaskPaths(name).features).frozen for name in ("base", "toy"))
    np.testing.assert_allclose(first, second, atol=0.05)


def test_teachers_give_only_their_labels_by_their_own_kind_of_output(encoder, tmp_path):
    softmax = fixed_teacher(tmp_path / "softmax", {"fine": 2.0, "toxic": 2.0})
    sigmoid = fixed_teacher(
        tmp_path / "sigmoid",
        {"spam": 0.0, "menace": 2.0},
        problem_type="multi_label_classification",
    )
    first = {"hub": softmax, "temperature": 1}
    second = {"hub": sigmoid, "columns": {"threat": "menace"}, "weight": 0.25, "sources": ["one"]}
    labelled = TOY | source("one", "text,toxic,threat\nan edit,1,1\n")
    assert last_example(toy_task(encoder, sources=labelled, teacher=first)) == ([0.75, 1], [1, 1])
    unlabelled = TOY | source("one", "text\nan edit\n", role="unlabelled")
    values, weights = last_example(toy_task(encoder, sources=unlabelled, teacher=[first, second]))
    assert values == pytest.approx([0.5, 0.731], abs=1e-3) and weights == [1, 0.25]


def test_another_precision_does_not_read_the_same_cache(encoder, tmp_path, monkeypatch, capsys):
    task = toy_task(encoder, teacher={"hub": fixed_teacher(tmp_path / "t", {"toxic": 1.0})})
    for precision, is_cached in (("one", False), ("one", True), ("another", False)):
        monkeypatch.setattr(teachers, "precision", precision.upper)
        run_task(task, stages=TO_FEATURES)
        assert ("teacher: 0 to compute" in capsys.readouterr().out) == is_cached


def test_a_teacher_task_leaves_out_what_its_student_tests_on(encoder):
    toy_rows(seed=1).to_csv("more.csv", index=False)
    teacher = toy_task(encoder, sources=TOY | {"more": {"path": "./more.csv", "role": "train"}})
    student = toy_task(encoder, sources={"more": {"path": "./more.csv"}}, teacher={"task": "big"})
    both = {"tasks": {"big": teacher, "toy": student}, "waits_for": {"toy": "big"}}
    for name, task in both["tasks"].items():
        run_task(task, name, TO_BUNDLE[:3], **both)
    fitted = read_rows(TaskPaths("big").split).query("part != 'test'")
    assert (fitted["source"] == "more").sum() > 100
    assert not fitted["key"].isin(read_rows(TaskPaths("toy").split, "test")["key"]).any()


def test_a_threshold_a_credit_or_a_test_source_changes_nothing_that_fitting_reads(encoder):
    def inputs(**settings):
        run_task(toy_task(encoder, **settings), stages=TO_BUNDLE[:3])
        stages = ("vectors", "features", "smote", "train", "export")
        files = [TaskPaths("toy").fitted, *(SETTINGS / "toy" / f"{name}.json" for name in stages)]
        return [path.read_bytes() for path in files]

    sources = {"toy": TOY["toy"] | {"terms": "CC0"}, "gone": {"path": "gone.csv", "optional": True}}
    sources |= source(
        "new", "text,toxic,threat,site\nan edit,0,0,a\n", role="test", slices=["site"]
    )
    assert inputs() == inputs(sources=sources, decisions={"default": {"recall": 0.9}})
    assert read_ledger(TaskPaths("toy").split)["missing"] == ["gone"]


def test_named_sources_calibrate_and_languages_are_earned(encoder):
    rows = toy_rows(150, seed=6)
    flipped = toy_rows(150, seed=7).eval("toxic = 1 - toxic")
    sources = TOY | source("nl", rows.to_csv(), role="test", language="nl")
    sources |= source("pl", flipped.to_csv(), role="test", language="pl")
    few = "text,toxic\nan idiot,1\ni will kill,1\nan edit,0\n"
    sources |= source("few", few, role="validation", labels=["toxic"])
    manifest = read_manifest(run_task(toy_task(encoder, sources=sources, calibrate_on=["few"])))
    assert manifest.operating_points["toxic"]["positives"] == 2
    assert manifest.operating_points["threat"]["positives"] > 2
    assert (
        manifest.languages == ["en", "nl"] and manifest.lineage["language_scores"]["pl"]["pl"] < 0.3
    )


def test_a_few_new_rows_leave_most_buried_copies_alone():
    def copies(count):
        values = (np.arange(count) % 4 == 0)[:, None].astype(np.float32)
        return set(
            altered_copies([f"text {n}" for n in range(count)], values, Augment(bury=0.5))[1]
        )

    assert len(copies(2000) & copies(2020)) > 0.9 * len(copies(2000)) > 300


def test_weights_that_lack_a_layer_are_refused():
    network = build_network(Blueprint("gated_cnn", {}, labels=1, vocabulary=5, pad_id=0))
    weights = network.state_dict()
    del weights["convolutions.1.weight"]
    with pytest.raises(TonegateError, match=r"lack convolutions\.1\.weight"):
        load_weights(network, weights)


def test_a_checkpoint_without_its_tokenizer_is_refused(tmp_path):
    folder = tiny_bert(tmp_path / "bare")
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        path.unlink()
    with pytest.raises(TonegateError, match="has no tokenizer"):
        run_task(toy_task(folder), stages=TO_BUNDLE[:4])


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"network": "tfidf_logistic", "teacher": {"model": "danmaku"}}, "teacher"),
        ({"base": "danmaku"}, "encoder"),
        ({"train": {"teacher_weight": 0.9}}, "train.teacher_weight"),
        ({"vectors": {"glove_file": "glove.txt"}}, "vectors.glove_file"),
        ({"kind": "multi_class", "augment": {"bury": 0.5}}, "augment.bury"),
        ({"sources": TOY | {"t": {"path": "t", "role": "test", "repeat": 2}}}, "sources.t.repeat"),
    ],
)
def test_a_setting_that_can_have_no_effect_is_refused(settings, key, encoder):
    with pytest.raises(TonegateError, match=f"{key} has no effect"):
        run_task(toy_task(encoder, **settings), stages=["ingest"])
