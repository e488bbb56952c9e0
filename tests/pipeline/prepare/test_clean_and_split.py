from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegate.pipeline.prepare.clean import clean_rows
from tonegate.pipeline.prepare.keys import near_duplicate_form, near_duplicate_keys
from tonegate.pipeline.prepare.split import split_rows
from tonegate.pipeline.settings.task import Task

NAN = np.nan


def prepared(records, kind="multi_label", split=False, **settings):
    """Records are (role, text, label a, label b); each role is a source of its own."""
    rows = pd.DataFrame(records, columns=["role", "text", "label_a", "label_b"])
    rows = rows.assign(source=rows["role"], file="f", row=1).astype({"text": "str"})
    rows = rows.astype({"label_a": "float32", "label_b": "float32"})
    ledger = {"sources": {n: {"read": c, "dropped": {}} for n, c in Counter(rows["role"]).items()}}
    task = Task(
        name="t",
        labels=["a", "b"],
        kind=kind,
        sources={name: {"path": name} for name in ("split", "train")},
        network="gated_cnn",
        split=settings,
    )
    rows = clean_rows(rows, task, ledger)
    rows = split_rows(rows, task, ledger) if split else rows
    for name, entry in ledger["sources"].items():
        assert entry["read"] - sum(entry["dropped"].values()) == (rows["source"] == name).sum()
    return rows, ledger["sources"]


def labels_by_text(rows):
    return {row.text: [row.label_a, row.label_b] for row in rows.fillna(-1).itertuples()}


def test_duplicates_and_conflicts_are_settled_and_counted():
    texts = [("x", 1, 0), ("X ", 1, 0), ("y", 1, 0), ("y", 1, 1), ("y", 0, 1), (" ", 0, 0)]
    texts += [("tie", 1, 0), ("tie", 0, 1), ("half", 1, 0), ("half", 1, 1)]
    rows, sources = prepared([("split", *text) for text in texts])
    assert labels_by_text(rows) == {"x": [1, 0], "y": [1, 1], "half": [1, -1]}
    assert sources["split"]["dropped"] == {
        "blank text": 1,
        "conflicting labels, no majority": 2,
        "conflicting labels, merged by majority": 3,
        "duplicate": 1,
    }


def test_classes_take_the_majority():
    texts = [("x", 1, 0), ("x", 0, 1), ("x", 0, 1), ("tie", 1, 0), ("tie", 0, 1)]
    rows, _ = prepared([("split", *text) for text in texts], "multi_class")
    assert labels_by_text(rows) == {"x": [0, 1]}


def test_the_newest_correction_wins_and_keeps_what_it_leaves_blank():
    records = [("train", "x", 0, 1), ("correction", "x", 0, NAN), ("correction", "x", 1, NAN)]
    rows, _ = prepared(records, split=True)
    assert rows[["role", "label_a", "label_b"]].fillna(-1).to_numpy().tolist() == [
        ["train", -1, 1],
        ["correction", 1, -1],
    ]


def test_corrections_train_and_mend_test_rows_but_never_judge():
    before, _ = prepared(MANY, split=True)
    tested = set(before.query("part == 'test'")["text"])
    rows, _ = prepared([*MANY, *(("correction", text, 1, NAN) for _, text, *_ in MANY)], split=True)
    corrections, test = rows.query("role == 'correction'"), rows.query("part == 'test'")
    assert set(corrections["part"]) == {"train"}
    assert set(corrections["text"]) == set(before["text"]) - tested and set(test["text"]) == tested
    assert (test["label_a"] == 1).all() and test["mended"].equals(test["unmended_a"] == 0)


def test_shares_of_raters_train_as_they_are_and_judge_by_majority():
    records = [("train", "x", 0.2, 0), ("train", "x", 0.6, 0), ("test", "y", 0.5, 0.4)]
    rows, _ = prepared(records, split=True)
    assert labels_by_text(rows) == {"x": [pytest.approx(0.4), 0], "y": [1, 0]}


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("哈哈哈", "哈哈哈哈哈哈！", True),
        ("2333", "２３３３３３３", True),
        ("這個好看", "这个好看这个好看", True),
        (
            "Please stop removing this sourced section 10.0.0.1",
            "please stop removing this sourced section! 10.2.3.4",
            True,
        ),
        ("😭", "😂", False),
        ("काम", "कम", False),
        ("काम", "कीमा", False),
        ("İyi ￣▽￣", "iyi", True),
        ("好❤️", "好", True),
        ("666", "111", False),
        ("好看", "不好看", False),
    ],
)
def test_near_duplicates(one, other, same):
    assert (near_duplicate_form(one) == near_duplicate_form(other)) == same


def test_keys_never_change():
    assert near_duplicate_keys(["Hello, world", "這個好看"]).tolist() == [
        2648970280449870273,
        11742174484897121774,
    ]


def test_the_split_is_seven_to_three():
    letters = np.random.default_rng(0).choice(list("bcdfgkmnpr"), (4000, 10))
    rows, _ = prepared([("split", "".join(row), 0, 0) for row in letters], split=True)
    shares = rows["part"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(
        {"train": 0.63, "validation": 0.07, "test": 0.3}, abs=0.02
    )


records = st.lists(
    st.tuples(
        st.sampled_from(["split", "split", "train", "test", "unlabelled", "correction"]),
        st.text("bi1d !", min_size=1, max_size=5).map("d{}".format),
        st.just(1),
        st.just(0),
    ),
    min_size=1,
    max_size=40,
)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(records, records)
def test_nothing_leaks_and_new_data_moves_no_test_row_into_training(old, new):
    before, _ = prepared(old, split=True)
    after, _ = prepared(new + old, split=True)
    fitted = after[after["part"] != "test"]
    for test in (before[before["part"] == "test"], after[after["part"] == "test"]):
        assert not set(test["key"]) & set(fitted["key"])
    validation, training = (fitted[fitted["part"] == part] for part in ("validation", "train"))
    assert not set(validation["key"]) & set(training["key"])


def test_a_correction_outranks_a_row_that_differs_only_in_its_link():
    links = [
        (role, f"see http://{role}.example/{n}")
        for n in range(9)
        for role in ("train", "correction")
    ]
    rows, _ = prepared([(role, text, role == "train", 0) for role, text in links], split=True)
    assert rows.dropna(subset="label_a")[["role", "label_a"]].to_numpy().tolist() == [
        ["correction", 0]
    ]


MANY = [("split", f"text {chr(0x4E00 + number)}", number % 2, 0) for number in range(300)]


def test_a_subsample_grows_by_adding_rows_and_leaves_held_out_rows_alone():
    whole, small, large = (prepared(MANY, split=True, labelled_rows=n)[0] for n in (None, 20, 50))
    few, more = (set(r.query("part == 'train'").dropna()["text"]) for r in (small, large))
    assert (len(few), len(more)) == (20, 50) and few < more
    assert small.query("part != 'train'").equals(whole.query("part != 'train'"))


def test_a_source_that_is_not_trained_on_keeps_its_test_rows_alone():
    records = [*MANY, ("train", "extra", 1, 0)]
    whole, _ = prepared(records, split=True)
    rows, _ = prepared(records, split=True, train_on=["train"])
    assert set(rows["text"]) == {"extra", *whole.query("part == 'test'")["text"]}
