from contextlib import ExitStack

import httpx
import pytest
from support.servers import running

from tonegate.serving.app import create_app
from tonegate.serving.options import ServerOptions


@pytest.fixture
def serve(toxicity_bundle, tmp_path):
    """Starts a server of the test's own, and gives a client of it."""
    with ExitStack() as stack:

        def start(*bundles, **options):
            options = ServerOptions(**{"feedback": tmp_path / "feedback.sqlite", **options})
            app = create_app(list(map(str, bundles or [toxicity_bundle])), options)
            url = stack.enter_context(running(app))
            return stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False))

        yield start


@pytest.fixture(scope="session")
def url(toxicity_bundle, danmaku_bundle, tmp_path_factory):
    options = ServerOptions(feedback=tmp_path_factory.mktemp("feedback") / "feedback.sqlite")
    with running(create_app([str(toxicity_bundle), str(danmaku_bundle)], options)) as address:
        yield address


@pytest.fixture(scope="session")
def client(url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as connected:
        yield connected


@pytest.fixture(scope="session")
def keyed_url(toxicity_bundle):
    with running(create_app([str(toxicity_bundle)], ServerOptions(api_key="s3cret+/="))) as address:
        yield address


@pytest.fixture(scope="session")
def danmaku_xml():
    texts = ["好看"] * 20 + ["难看", "&lt;img src=x onerror=alert(1)&gt;好"]
    rows = "".join(
        f'<d p="{58 + row / 10},1,25,16777215,1700000000,0,sender{row},{row + 1}">{text}</d>'
        for row, text in enumerate(texts)
    )
    return f'<?xml version="1.0" encoding="UTF-8"?><i><chatid>1</chatid>{rows}</i>'
