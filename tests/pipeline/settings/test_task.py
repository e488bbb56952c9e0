import re
from pathlib import Path

import pytest
import yaml

from tonegate.pipeline.settings import task as config
from tonegate.pipeline.settings.networks import OPTIONS
from tonegate.runtime.errors import TonegateError

ROOT = Path(__file__).parents[3]
TASK = {"labels": ["spam"], "sources": {"own": {"path": "own.csv"}}, "network": "gated_cnn"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": {"epoch": 3}}, "unknown key tasks.t.train.epoch. Did you mean 'epochs'?"),
        ({"train": {"epochs": "many"}}, "tasks.t.train.epochs: Input should be a valid integer"),
        ({"architecture": {"filters": 3}}, "tasks.t.architecture.filters: this key belongs"),
        ({"network": "lstm", "architecture": {"gate": "mlp"}}, "'lstm' is not one of cogate_lstm"),
        ({"decisions": {"labels": {"spa": {}}}}, "'spa' is not one of the labels spam"),
        ({"kind": "multi_class"}, "at least two labels"),
        ({"preset": "cogate"}, "the preset 'cogate' is not one of cogate-paper"),
        ({"preset": "cogate-paper"}, "needs network: cogate_lstm"),
        ({"split": {"train_on": ["other"]}}, "'other' is not one of the sources"),
        ({"teacher": {"task": "big"}}, "add 't: big' to waits_for"),
    ],
)
def test_a_wrong_setting_is_named(change, message, tmp_path):
    (tmp_path / "params.yaml").write_text(yaml.safe_dump({"tasks": {"t": TASK | change}}))
    with pytest.raises(TonegateError, match=re.escape(message)):
        config.load_params(tmp_path / "params.yaml")


def test_the_shipped_settings_load():
    params = config.load_params(ROOT / "params.yaml")
    assert {task.network for task in params.tasks.values()} <= set(OPTIONS)


def test_a_tasks_own_keys_replace_only_those_of_its_preset():
    own = {"network": "albert_crnn", "preset": "albert-crnn-paper", "train": {"epochs": 3}}
    task = config.Task(name="t", sources=TASK["sources"], **own)
    assert (task.train.epochs, task.train.learning_rate, task.window) == (3, 5e-5, 32)
    assert task.labels == ["positive", "negative"]
    assert config.Task.model_validate_json(task.model_dump_json()) == task
