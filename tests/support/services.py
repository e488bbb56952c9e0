"""PostgreSQL and an S3 store, on loopback. `.ci/services.sh` installs their programs."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.servers import wait_until
from support.workspaces import free_ports

BUCKET = "tonegate"
_KEY, _SECRET = "test-key", "test-secret"


def find_program(name):
    installed = Path(__file__).parents[2] / ".cache/seaweedfs/bin"
    folders = [*Path("/usr/lib/postgresql").glob("*/bin"), installed, *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return found or pytest.skip(f"{name} is not installed: run .ci/services.sh")


@contextmanager
def _running(command, stop, **options):
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **silent, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


@contextmanager
def postgresql(*databases):
    """Yields the server's URL, to which a database's name is added."""
    programs = Path(find_program("initdb")).resolve().parent
    [port] = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        create = [programs / "initdb", "--no-sync", "-U", "tonegate", "-E", "UTF8", "--no-locale"]
        subprocess.run([*create, "data"], check=True, capture_output=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        server = [programs / "postgres", "-D", "data", "-F", "-k", "", *address]
        with _running(server, signal.SIGQUIT, **options):
            wait_until(lambda: not subprocess.call([programs / "pg_isready", "-q", *address]))
            for name in databases:
                subprocess.check_call([programs / "createdb", *address, "-U", "tonegate", name])
            yield f"postgresql://tonegate@127.0.0.1:{port}"


@contextmanager
def s3_store():
    """Yields a client, and the environment variables that other clients need."""
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    parts = [
        f"-{p}.port{kind}" for p in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = free_ports(len(parts))
    with tempfile.TemporaryDirectory() as folder:
        keys = [{"accessKey": _KEY, "secretKey": _SECRET}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        server = [
            *[find_program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"],
            *["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"],
            *["-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"],
            *[f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")],
            *(f"{part}={port}" for part, port in zip(parts, ports, strict=True)),
        ]
        environment = {
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with _running(server, signal.SIGKILL, cwd=folder), pytest.MonkeyPatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            client = boto3.Session(_KEY, _SECRET).client(
                "s3", endpoint_url=environment["AWS_ENDPOINT_URL"]
            )

            def has_bucket():
                try:
                    return client.create_bucket(Bucket=BUCKET)
                except (BotoCoreError, ClientError):
                    time.sleep(0.5)

            wait_until(has_bucket, 120)
            yield client, environment
