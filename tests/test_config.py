import re
from pathlib import Path

import pytest
import yaml

from tonegate import config
from tonegate.networks.options import OPTIONS
from tonegate.runtime.errors import TonegateError

ROOT = Path(__file__).parents[1]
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
