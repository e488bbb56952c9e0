"""Looks for texts whose cost grows faster than their length. It sets no time limit."""

import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tonegate

PIECES = [
    *"ael1@!$ \n*_|~`<>[]()&#.-/'\"\u0301\u0316\u0430\uff9e\u2060😂好ﷺ",
    "<a id=",
    "](http://",
    "[url=",
]
pieces = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
GROWTH = 16


@pytest.fixture(scope="module")
def windower():
    return tonegate.load("toxicity").windower


def cost(windower, text):
    """Processor time, and the least of three tries, to leave other work out."""
    tries = []
    for _ in range(3):
        start = time.process_time()
        windower.cut([text])
        tries.append(time.process_time() - start)
    return min(tries)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(pieces, pieces, pieces)
@example("e", "\u0301", "\u0316")
@example("a", "\u0301\uff9e", "\u0316")
def test_cutting_a_text_takes_time_in_proportion_to_its_length(windower, start, first, second):
    def text(length):
        return start + first * (length // len(first)) + second * (length // len(second))

    # Quadratic growth would be GROWTH times GROWTH.
    assert cost(windower, text(1000 * GROWTH)) < 5 * GROWTH * max(cost(windower, text(1000)), 2e-4)
