from pathlib import Path

import numpy as np
import pytest
from support.registry import WEAK, aliases, command, release, run_register, usual_rows
from support.trained import KEYWORDS, comments, make_rows

from tonegate.runtime.errors import TonegateError


def reasons(outcome):
    return " ".join(outcome["reasons"])


def test_an_equal_model_is_promoted_and_a_worse_one_is_not():
    assert (release(1)["decision"], release(2)["decision"]) == ("champion", "champion")
    worse = release(3, WEAK)
    assert aliases() == {"champion": 2, "challenger": 3}
    assert "below the champion's" in reasons(worse)
    assert "toxic fell by 0.1667" in reasons(worse)
    toxic = worse["comparison"]["labels"]["toxic"]
    assert (toxic["candidate"], toxic["champion"]) == pytest.approx((5 / 6, 1))
    again = run_register()
    assert (again["registered"], again["version"], again["champion"]) == (False, 3, 2)
    status = command("status")
    assert "the champion is version 2" in status
    assert "version 3  Became challenger. Its mean ROC-AUC" in status


def test_no_model_passes_on_shuffled_labels_even_if_it_equals_the_champion():
    shuffled = comments(240)
    for column in ("label_toxic", "label_threat"):
        shuffled[column] = np.random.default_rng(0).permutation(shuffled[column])
    assert "does not clearly beat chance" in reasons(release(1, rows=[shuffled]))
    assert aliases() == {"challenger": 1}
    release(2)
    assert release(3, rows=[shuffled])["decision"] == "challenger"
    assert aliases() == {"champion": 2, "challenger": 3}


def test_a_fallen_label_counts_only_with_enough_positives():
    release(1)
    blind = KEYWORDS | {"threat": ["bomb"]}
    fallen = release(2, blind, task={"gate": {"margin": 0.9}})
    assert fallen["reasons"] == ["ROC-AUC for threat fell by 0.5000."]
    assert release(3, blind, task={"gate": {"min_positives": 31}})["decision"] == "champion"


def test_worse_behaviour_or_new_labels_hold_a_model_back():
    Path("checks.csv").write_text("kind,text,label,expected\nplain,idiot,toxic,1\n")
    task = {"evaluate": {"behaviour": "checks.csv", "resamples": 20}}
    release(1, task=task)
    timid = release(2, task=task, thresholds=[0.99, 0.5])
    assert timid["reasons"] == ["It fails 1 more of the behaviour checks than the champion."]
    assert "labels changed" in reasons(release(3, {"toxic": KEYWORDS["toxic"]}))
    assert aliases() == {"champion": 1, "challenger": 3}


def test_rows_that_the_champion_was_fitted_on_are_left_out():
    release(1)
    assert release(2, rows=[comments(200), comments(80, 1000)])["comparison"]["rows"] == 200
    release(3)
    assert "cannot be judged" in reasons(release(4, rows=[comments(80, 1000)]))


def test_drift_is_reported_for_unlike_rows_only():
    release(1)
    alike = release(2, rows=[*usual_rows(), comments(80, 300, part="train")])
    assert alike["data_changes"] == ["forum changed, from 480 to 560 rows"]
    assert alike["drift"]["new_rows"] == 80
    shifted = {own["name"] for own in alike["drift"]["measures"] if own["shifted"]}
    assert shifted <= {"length"}
    texts = [f"what an utter idiot and nincompoop {number}" for number in range(60)]
    raid = make_rows(texts, {"toxic": [1] * 60, "threat": [0] * 60}, "raid", part="train")
    drift = release(3, rows=[*usual_rows(), raid])["drift"]
    measures = {own["name"]: own for own in drift["measures"] if own["shifted"]}
    assert {"rate of toxic", "length", "share of unknown words", "score of toxic"} <= set(measures)
    assert (measures["rate of toxic"]["before"], measures["rate of toxic"]["after"]) == (0.375, 1)
    assert measures["share of unknown words"]["after"] == pytest.approx(5 / 6)


def test_rollback_steps_back_and_survives_the_next_run():
    for number in (1, 2, 3):
        release(number)
    assert "version 2 is the champion again" in command("rollback", "toxicity")
    assert run_register()["champion"] == 2
    command("promote", "toxicity")
    assert aliases() == {"champion": 3}
    command("rollback", "toxicity")
    command("rollback", "toxicity")
    assert aliases() == {"champion": 1, "challenger": 2}
    with pytest.raises(TonegateError, match="No champion came before"):
        command("rollback", "toxicity")
    with pytest.raises(TonegateError, match="no version '9'"):
        command("promote", "toxicity", "9")


def test_an_experiment_and_its_settings_wait_for_promote(monkeypatch):
    tried = {"train": {"seed": 7}}
    release(1)
    with monkeypatch.context() as patch:
        patch.setenv("DVC_EXP_NAME", "bold-idea")
        assert release(2, task=tried)["decision"] == "experiment"
    assert run_register()["registered"] is False
    assert "experiment bold-idea" in reasons(release(3, task=tried))
    assert aliases() == {"champion": 1, "challenger": 3}
    assert release(4)["decision"] == "champion"
    assert command("prune", "--keep", "0").count("Deleted") == 2
    assert release(2, task=tried)["decision"] == "experiment"
    command("promote", "toxicity")
    assert release(5, task=tried)["decision"] == "champion"
