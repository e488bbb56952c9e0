import pytest

import tonegate
from tonegate.common.language import detect, unsupported_languages

FOREIGN = {
    "Die Kinder spielen im Garten.": "de",
    "Tu es vraiment un imbécile": "fr",
    "No me gusta nada lo que has escrito": "es",
    "Ты полный идиот и дурак": "ru",
    "你是个白痴": "zh",
}
DOUBTFUL = ["", None, "ok", "666", "🖕🖕", "wtf lmao kys", "ha " * 50, "a café", "\ud83d é x y"]


def test_only_text_clearly_in_another_language_is_named(toxicity_bundle):
    english = tonegate.load(toxicity_bundle)
    assert unsupported_languages(english, FOREIGN) == list(FOREIGN.values())
    disguised = ["u r a m o r o n", "уоu аrе аn іdіоt", "you idiot, иди нахуй"]
    assert not any(unsupported_languages(english, DOUBTFUL + disguised))


def test_japanese_is_not_taken_for_chinese(danmaku_bundle):
    texts = [
        "好看",
        "233333",
        "awsl 太好看了",
        "だから僕は音楽を辞めた",
        "This is plain English text",
    ]
    assert unsupported_languages(tonegate.load(danmaku_bundle), texts) == ["", "", "", "ja", "en"]


@pytest.mark.parametrize("text", ["ok", "666", "🖕🖕", "уоu аrе аn іdіоt", "you idiot, иди нахуй"])
def test_a_doubtful_language_is_not_claimed(text):
    assert detect(text) == ""


def test_a_clear_language_is_detected():
    assert list(map(detect, FOREIGN)) == list(FOREIGN.values())
