import pytest

from tonegate.common.text import decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("这集不好看", "gbk"),
        ("這集不好看，我覺得很無聊", "big5"),
        ("café “ok”", "cp1252"),
        ("ты идиот и дурак", "cp1251"),
        ("この動画はつまらない。もう見たくないです。", "cp932"),
        ("(╯°□°）╯ 🖕\x1b[0m\x08", "utf-8"),
        ("好看\r\n", "utf-8-sig"),
        ("好看", "utf-16"),
    ],
)
@pytest.mark.parametrize("start", ["", "plain\n" * 40_000], ids=["at once", "after much ASCII"])
def test_text_is_read_in_its_own_encoding(text, encoding, start):
    assert decode((start + text).encode(encoding)) == start + text


def test_a_late_character_in_one_long_line():
    assert decode(b"a" * 300_000 + "好".encode()).endswith("a好")


def test_a_bad_byte_costs_one_character():
    text = "这是我看过最好看的一集，前面的剧情有点拖，但是结局真的很感人。"
    assert decode(text.encode() + b"\xff" + text.encode()) == f"{text}\ufffd{text}"
