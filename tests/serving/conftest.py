import httpx
import pytest
from support.servers import running

from tonegate.serving.app import create_app


@pytest.fixture(scope="session")
def url(toxicity_bundle, danmaku_bundle):
    with running(create_app([str(toxicity_bundle), str(danmaku_bundle)])) as address:
        yield address


@pytest.fixture(scope="session")
def client(url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as connected:
        yield connected


@pytest.fixture(scope="session")
def keyed_url(toxicity_bundle):
    with running(create_app([str(toxicity_bundle)], api_key="s3cret+/=")) as address:
        yield address


@pytest.fixture(scope="session")
def danmaku_xml():
    texts = ["好看"] * 20 + ["难看", "&lt;img src=x onerror=alert(1)&gt;好"]
    rows = "".join(
        f'<d p="{58 + row / 10},1,25,16777215,1700000000,0,sender{row},{row + 1}">{text}</d>'
        for row, text in enumerate(texts)
    )
    return f'<?xml version="1.0" encoding="UTF-8"?><i><chatid>1</chatid>{rows}</i>'
