import pytest
from typer.testing import CliRunner

import tonegate
from tonegate.cli import app
from tonegate.loading.policy_file import read_policy

# The model flags 22 rows, 20 of them rightly, and misses 5.
ROWS = [("idiot", 1)] * 20 + [("idiot", 0)] * 2 + [("clown", 1)] * 5 + [("fine", 0)] * 23


@pytest.fixture
def tune(toxicity_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"{word} number {n},{label}" for n, (word, label) in enumerate(ROWS)]
    (tmp_path / "labelled.csv").write_text("\n".join(["text,toxic", *lines]))
    command = ["tune", "--model", str(toxicity_bundle), "--input", "labelled.csv"]
    return lambda *options: CliRunner().invoke(app, [*command, *options])


def actions(bundle, *texts):
    return tonegate.load(bundle, policy="policy.yaml").judge(texts).actions


def test_the_policy_gives_what_is_printed(tune, toxicity_bundle):
    printed = tune("--block", "precision=0.9", "--review", "recall=0.9").output
    assert "block: precision 0.909 (0.722-0.975), recall 0.800 (0.609-0.911)" in printed
    assert "review or block: precision 0.500" in printed
    assert actions(toxicity_bundle, "idiot", "clown") == ["block", "review"]
    policy = read_policy("policy.yaml")
    assert policy.block["threat"] > 1 and policy.review["threat"] == 0.5


def test_a_precision_out_of_reach_blocks_nothing(tune, toxicity_bundle):
    assert "block: nothing" in tune("--block", "precision=0.95").output
    assert actions(toxicity_bundle, "idiot", "kill", "fine") == ["review", "review", "allow"]


@pytest.mark.parametrize(
    "earlier",
    [
        "thresholds:\n  toxic:\n    block: 0.1\n  threat: 0.3\n\n# ours\nblock_terms: [no, 好]\n",
        "# ours\r\nblock_terms:\r\n- no\r\n- 好\r\nthresholds: {threat: 0.3,\r\n  toxic: 0.1}",
        '{"block_terms": ["no", "好"], "thresholds": {"threat": 0.3}}',
        "---\nblock_terms: [no, 好]\nthresholds: {threat: 0.3}",
    ],
    ids=range(4),
)
def test_the_rest_of_an_earlier_policy_is_kept(tune, tmp_path, earlier):
    (tmp_path / "policy.yaml").write_bytes(earlier.encode("utf-16"))
    for _ in range(2):
        assert tune("--block", "0.75").exit_code == 0
    policy, text = read_policy("policy.yaml"), (tmp_path / "policy.yaml").read_text("utf-8")
    assert (policy.block, policy.block_terms) == ({"toxic": 0.75, "threat": 0.3}, ("no", "好"))
    assert (text.count("# ours"), text.count("Tuned for")) == (earlier.count("# ours"), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give a target"),
        (["--block", "precision=90"], "between 0 and 1"),
        (["--block", "f1", "--label", "rude"], "toxic, threat"),
        (["--block", "f1", "--label", "threat"], "No row is positive for threat"),
        (["--block", "f1", "--output", "labelled.csv"], "labelled.csv, line 1"),
    ],
)
def test_a_wrong_request_is_told_why(tune, options, message):
    assert message in str(tune(*options).exception)
