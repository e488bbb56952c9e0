"""Scores a file, then encodes features, on two Ray nodes on loopback; each time one dies midway.

Arguments: the bundle, the input and the output. The current folder is the toy task's workspace.
"""

import os
import shutil
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

# Ray then takes loopback as its address, and does not look for another.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_health_check_initial_delay_ms"] = "0"  # noqa: SIM112
os.environ["RAY_health_check_period_ms"] = "500"  # noqa: SIM112

import psutil
from ray._private.node import Node
from ray.cluster_utils import Cluster

import tonegate
from tonegate.bulk.inputs import open_comments
from tonegate.bulk.scoring import scored_chunks
from tonegate.bulk.summary import ScoringSummary
from tonegate.pipeline.features import cache
from tonegate.pipeline.features.stage import features
from tonegate.pipeline.operations.stage_settings import read_snapshot
from tonegate.pipeline.settings.task import load_params
from tonegate.tables import grid
from tonegate.tables.spreadsheet import write_chunks

# Even with the dashboard and usage statistics off, this process asks cloud metadata services
# where it runs and reports to Ray's makers. Tasks do not need it.
Node.start_api_server = lambda *_, **__: None
grid.CHUNK_ROWS = 100
cache._SHARD_ITEMS = 16


def check_loopback():
    for process in psutil.Process().children(recursive=True):
        try:
            sockets = process.net_connections()
        except psutil.NoSuchProcess:
            continue
        for address in filter(None, (end for s in sockets for end in (s.laddr, s.raddr))):
            assert address.ip.endswith(("127.0.0.1", "::1")), (process.name(), address)


def with_a_death(frames, cluster, node, bundle):
    for index, frame in enumerate(frames):
        if index == 0:
            shutil.rmtree(bundle)
        if index == 8:
            check_loopback()
            raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
            workers = [p for p in raylet.children() if p.cmdline()[0].startswith("ray::")]
            busy = [p for p in workers if any("onnxruntime" in m.path for m in p.memory_maps())]
            assert busy, "the second node scored nothing"
            cluster.remove_node(node, allow_graceful=False)
        yield frame


def encode_with_a_death(cluster, node):
    add_shard, shards = cache.FeatureCache._add_shard, count()

    def add_or_kill(*arguments):
        if next(shards) == 6:
            cluster.remove_node(node, allow_graceful=False)
        add_shard(*arguments)

    cache.FeatureCache._add_shard = add_or_kill
    on_ray = {"ray_address": cluster.address, "cache": Path("empty cache")}
    features(read_snapshot("toy"), load_params().model_copy(update=on_ray))
    assert next(shards) > 7, "the node did not die midway"


def main(bundle, source, target):
    options = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "include_log_monitor": False}
    with TemporaryDirectory(dir="/tmp") as scratch:
        # Ray keeps its token under HOME. The folder is in /tmp because sockets need short paths.
        os.environ.update(HOME=scratch, RAY_TMPDIR=scratch)
        cluster = Cluster()
        try:
            cluster.add_node(**options, include_dashboard=False, no_monitor=True)
            second = cluster.add_node(**options)
            with open_comments(source, None) as comments:
                summary = ScoringSummary(tonegate.load(bundle), comments)
                frames = scored_chunks(summary, False, cluster.address)
                write_chunks(target, with_a_death(frames, cluster, second, bundle), comments.layout)
            encode_with_a_death(cluster, cluster.add_node(**options))
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
