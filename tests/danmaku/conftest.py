import pytest
from support.danmaku import bilibili_xml

import tonegate


@pytest.fixture(autouse=True)
def english_locale(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "en")


@pytest.fixture(scope="session")
def classifier(danmaku_bundle):
    return tonegate.load(danmaku_bundle)


@pytest.fixture
def save_rows(tmp_path):
    def write(rows, name="a.xml", writer=bilibili_xml):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(writer([(n, *row) for n, row in enumerate(rows, 1)]))
        return tmp_path / name

    return write
