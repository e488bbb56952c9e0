import os
import subprocess
import sys


def test_a_mirror_serves_the_weights_too():
    environment = {name: value for name, value in os.environ.items() if "XET" not in name}
    script = (
        "import tonegate; from huggingface_hub import constants as c; print(c.HF_HUB_DISABLE_XET)"
    )
    mirror = {"HF_ENDPOINT": "http://127.0.0.1:9"}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment | mirror)
    assert said.strip() == b"True"
