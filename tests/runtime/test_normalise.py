import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegate.pipeline.prepare.rules import normalisation_rules
from tonegate.runtime.normalise import Normaliser

english = Normaliser(normalisation_rules("en"))
chinese = Normaliser(normalisation_rules("zh"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("such_a_loser", "such a loser"),
        ("5tup1d d!ck", "stupid dick"),
        ("what a l o s e r!", "what a loser!"),
        ("an i d i o t I said", "an idiot i said"),
        ("l.o.s.e.r", "loser"),
        ("lоsеr", "loser"),
        ("lo\u200bs\u00adｅｒ", "loser"),
        ("stuuuupid!!!!!!", "stupid!!!"),
        ("I will ki11", "i will kill"),
        ("ok🖕🏽", "ok middle finger"),
        ("http://a.example/b?c=1,loser", "http ,loser"),
        ("loser!go @loser", "loser! go @ loser"),
    ],
)
def test_disguises_are_undone(text, expected):
    assert english(text) == expected


@pytest.mark.parametrize("text", ["cell 531,174", "the 10th of 2011", "1 2 3 4", "привет", "$50"])
def test_numbers_and_other_scripts_are_kept(text):
    assert english(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("哈哈哈哈哈哈哈", "哈哈哈"),
        ("２３３３３３３", "2333"),
        ("這個好看！", "这个好看!"),
        ("😭", "[放声大哭]"),
        ("[笑哭]" * 6, "[笑哭]" * 3),
        ("(>ω<)", "(>ω<)"),
    ],
)
def test_danmaku_keep_their_meaning(text, expected):
    assert chinese(text) == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters() | st.sampled_from("a1 _.\n!$о")), max_size=4))
def test_a_text_does_not_depend_on_its_neighbours(texts):
    assert english.normalise_texts(texts) == [english(text) for text in texts]
    assert [len(english.bind_spaced_letters(text)) for text in texts] == list(map(len, texts))


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("What a ||moron||.", "What a moron."),
        ("What a mo<i>r</i>on.", "What a moron."),
        ("What a mo[r](<https://example.org>)on.", "What a moron."),
        ('<p class="post">My cat<br/>is fat.</p>', "My cat is fat."),
        ('a <A HREF="https://example.org">lo</A>ser', "a loser"),
        (
            "**such** a *big* ~~lo~~ser, lo**s**er, lo__s__er, `loser`",
            "such a big loser, loser, loser, loser",
        ),
        ("[b]id[/b]iot >!fool!<", "idiot fool"),
        ("&#105;diot &amp; fool", "idiot & fool"),
        ("> quoted\n# heading", "quoted heading"),
        ("asshole🇬🇧 ♡idiot♡ fool™", "asshole idiot fool"),
        ("idiotツ", "idiot ツ"),
        ("🆃🆆🅸🆃 🅼🅾🆁🅾🅽", "twit moron"),
        ("😂😂😂 idiot", "😂 idiot"),
    ],
)
def test_markup_and_symbols_read_as_the_plain_text(marked, plain):
    assert english(marked) == english(plain)


@pytest.mark.parametrize(
    "text", ["<idiot>", "<b you fool>", "f*ck", "f**k off", "2 * 3 < 7", "[fool]"]
)
def test_what_only_looks_like_markup_stays(text):
    assert english(text) == text
