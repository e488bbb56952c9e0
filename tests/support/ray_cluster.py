"""Scores a file on two Ray nodes on loopback, and kills one of them midway.

Arguments: the bundle, the input and the output.
"""

import os
import shutil
import sys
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
from tonegate.bulk.inputs import comment_chunks
from tonegate.bulk.scoring import Tally, scored_chunks
from tonegate.sources import grid
from tonegate.sources.spreadsheet import write_chunks

# Even with the dashboard and usage statistics off, this process asks cloud metadata services
# where it runs and reports to Ray's makers. Tasks do not need it.
Node.start_api_server = lambda *_, **__: None
grid.CHUNK_ROWS = 100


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


def main(bundle, source, target):
    options = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "include_log_monitor": False}
    with TemporaryDirectory(dir="/tmp") as scratch:
        # Ray keeps its token under HOME. The folder is in /tmp because sockets need short paths.
        os.environ.update(HOME=scratch, RAY_TMPDIR=scratch)
        cluster = Cluster()
        try:
            cluster.add_node(**options, include_dashboard=False, no_monitor=True)
            second = cluster.add_node(**options)
            chunks = comment_chunks(source, None)
            frames = scored_chunks(tonegate.load(bundle), chunks, Tally(), False, cluster.address)
            write_chunks(target, with_a_death(frames, cluster, second, bundle))
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
