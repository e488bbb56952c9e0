import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from support.table_commands import write
from support.training import TO_BUNDLE, run_task, toy_task

import tonegate
from tonegate.bulk.inputs import open_comments
from tonegate.bulk.scoring import score_file
from tonegate.common.cluster import ordered_map
from tonegate.runtime.errors import TonegateError

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


def test_without_an_address_the_map_is_local_and_lazy():
    assert list(islice(ordered_map(lambda: str, count(), None), 3)) == ["0", "1", "2"]


@needs_ray
def test_an_address_with_no_cluster_fails_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(TonegateError, match="No Ray cluster answers"):
            list(ordered_map(lambda: str, [1], f"127.0.0.1:{unused.getsockname()[1]}"))


@needs_ray
@pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters need Linux")
def test_two_nodes_give_the_local_result_though_one_is_killed(
    toxicity_bundle, encoder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    run_task(toy_task(encoder, "albert_crnn", {"fine_tune": 0}), stages=TO_BUNDLE[:5])
    frozen = Path("data/work/toy/features/frozen.npy")
    local_features = np.load(frozen)
    frozen.unlink()
    lines = [f"{number} {'idiot' if number % 7 else 'friend'}" for number in range(2000)]
    source = write(tmp_path / "in.txt", "\n".join(lines))
    with open_comments(source, None) as comments:
        score_file(tonegate.load(toxicity_bundle), comments, tmp_path / "local.csv", progress=False)
    bundle = shutil.copytree(toxicity_bundle, tmp_path / "bundle")
    script = Path(__file__).parents[1] / "support" / "ray_cluster.py"
    command = [sys.executable, "-P", script, bundle, source, tmp_path / "ray.csv"]
    subprocess.run(command, check=True, timeout=300)
    assert (tmp_path / "ray.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    # Other shards make other batches, and bfloat16 rounds those differently.
    np.testing.assert_allclose(np.load(frozen), local_features, atol=0.05)
