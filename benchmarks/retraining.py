"""Times what `make run` does: a first run on the sample, and then a run with nothing new.

python benchmarks/retraining.py [WORKSPACE]

With no WORKSPACE, it makes a temporary one. In a trained one, only the second figure means
anything, and it takes under a minute. The encoders should be in Hugging Face's cache already.
Processor time counts every process that a run waits for. Unix only.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tonegate.pipeline.operations.new_workspace import create_workspace


def time_run(name: str, workspace: Path) -> None:
    before = os.times()
    subprocess.run([sys.executable, "flows/retrain.py"], cwd=workspace, check=True)
    _, _, user, system, wall = (end - start for start, end in zip(before, os.times(), strict=True))
    print(f"\n{name}: {wall:.0f} s, with {user + system:.0f} s of processor time\n", flush=True)


with tempfile.TemporaryDirectory() as temporary:
    workspace = Path(sys.argv[1] if sys.argv[1:] else temporary)
    if not (workspace / "params.yaml").is_file():
        create_workspace(workspace)
    time_run("First run", workspace)
    time_run("Nothing new", workspace)
