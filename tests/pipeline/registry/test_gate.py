from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.registry import WEAK, aliases, command, release, run_register, usual_rows
from support.trained import KEYWORDS, comments, make_rows

from tonegate.loading.store import find_store
from tonegate.loading.versions import read_versions
from tonegate.pipeline.operations.summary import RunSummary
from tonegate.pipeline.registry.summary import differences_path, outcome_lines
from tonegate.pipeline.settings.task import load_params
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import read_table


def reasons(outcome):
    return " ".join(outcome["reasons"])


def toxic_points(outcome):
    return [outcome["operating_points"][side]["toxic"] for side in ("champion", "candidate")]


def rows_with(word, count, toxic, **columns):
    texts = [f"{word} {columns.get('part', 'test')} {number}" for number in range(count)]
    return make_rows(texts, {"toxic": [toxic] * count, "threat": [0] * count}, **columns)


def also_flagging(*words):
    return KEYWORDS | {"toxic": [*KEYWORDS["toxic"], *words]}


def test_an_equal_model_is_promoted_and_a_worse_one_is_not():
    assert (release(1)["decision"], release(2)["decision"]) == ("champion", "champion")
    worse = release(3, WEAK)
    assert aliases() == {"champion": 2, "challenger": 3}
    assert "Mean ROC-AUC fell from 1.000 to 0.917" in reasons(worse)
    assert "ROC-AUC for toxic fell from 1.000 to 0.833" in reasons(worse)
    assert [own["flagged_share"] for own in toxic_points(worse)] == [0.375, 0.25]
    toxic = worse["comparison"]["labels"]["toxic"]
    assert (toxic["candidate"], toxic["champion"]) == pytest.approx((5 / 6, 1))
    again = run_register()
    assert (again["registered"], again["version"], again["champion"]) == (False, 3, 2)
    status = command("status")
    assert "the champion is version 2" in status
    assert "version 3  Became challenger. Mean ROC-AUC fell" in status
    assert "threshold 0.500 to 0.500, flagged share 37.5% to 25.0%" in status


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
    assert fallen["reasons"] == [
        "ROC-AUC for threat fell from 1.000 to 0.500.",
        "Recall for threat fell from 1.000 to 0.000.",
    ]
    passed = release(3, blind, task={"gate": {"min_positives": 31}})
    assert passed["decision"] == "champion"
    assert "MLflow's mean_roc_auc is 0.7500, since" in " ".join(outcome_lines(passed))


def test_behaviour_checks_are_compared_in_pairs_and_by_kind():
    checks = [f"slang,dolt {n},toxic,1\nnames,gay {n},toxic,0\n" for n in range(6)]
    Path("checks.csv").write_text("kind,text,label,expected\nplain,oaf,toxic,1\n" + "".join(checks))
    task = {"evaluate": {"behaviour": "checks.csv", "resamples": 20}}
    release(1, also_flagging("oaf"), task=task)
    assert release(2, task=task)["decision"] == "champion"
    traded = release(3, also_flagging("dolt", "gay"), task=task)
    assert traded["reasons"] == ["It fails 6 of 6 'names' checks, up from 0."]


def test_new_labels_wait_for_a_person_but_the_outputs_of_a_base_do_not():
    only_toxic = {"toxic": KEYWORDS["toxic"]}
    release(1, only_toxic)
    assert "labels changed" in reasons(release(2))
    kept = {"labels": ["toxic"], "kept_labels": ["threat"]}
    assert release(3, task=kept)["decision"] == "champion"
    assert release(4, KEYWORDS | {"threat": ["bomb"]}, task=kept)["decision"] == "champion"
    assert "labels changed" in reasons(release(5, only_toxic))


def test_decisions_are_judged_unless_a_person_changed_their_target():
    release(1)
    eager = release(2, thresholds=[0.01, 0.5])
    assert eager["reasons"] == ["Precision for toxic fell from 1.000 to 0.375."]
    asked = {"decisions": {"labels": {"toxic": {"recall": 0.999}}}}
    assert release(3, thresholds=[0.01, 0.5], task=asked)["decision"] == "champion"


def test_corrections_never_judge_and_a_change_of_policy_waits_for_a_person():
    release(1, rows=[*usual_rows(), rows_with("wiki", 40, 0)])
    mended = rows_with("wiki", 40, 1, unmended_toxic=np.float32(0))
    usual = [own.assign(unmended_toxic=own["label_toxic"]) for own in usual_rows()]
    taught = {"source": "corrections", "role": "correction", "part": "train"}
    rows = [*usual, mended, rows_with("wiki", 9, 1, **taught), rows_with("oaf", 3, 1, **taught)]
    held = release(2, also_flagging("wiki"), rows)
    assert (held["decision"], held["metrics"]["mean_roc_auc"]) == ("challenger", 1)
    assert held["drift"]["new_rows"] == 0
    lines = " ".join(outcome_lines(held))
    assert "it learnt 9 of the 12" in lines
    assert "mend 40 of the test labels in reports: forum.csv row 2, toxic to 1;" in lines
    differing = read_table(differences_path("toxicity"))
    assert (len(differing), set(differing["candidate"])) == (40, {"toxic"})
    assert held["differences"][0]["text"] == differing["text"].iloc[0] == "wiki test 0"
    assert "wiki test" not in str(read_versions(find_store(), "toxicity"))
    summary = RunSummary(load_params())
    summary.add_stage("register@toxicity", ran=True)
    assert "| wiki test 0 | none | none | toxic |" in summary.markdown()
    command("promote", "toxicity")
    assert release(3, also_flagging("wiki"), rows)["decision"] == "champion"


def test_relabelled_or_added_test_rows_cannot_vouch_for_a_model():
    release(1, rows=[*usual_rows(), rows_with("wiki", 40, 0)])
    relabelled = [*usual_rows(), rows_with("wiki", 40, 1)]
    outvoted = [*usual_rows(), rows_with("wiki", 40, 0), rows_with("wiki too", 400, 1)]
    for number, rows in enumerate([relabelled, outvoted], 2):
        assert "Precision for toxic fell" in reasons(release(number, also_flagging("wiki"), rows))


def test_new_reference_rows_judge_too():
    release(1, also_flagging("dolt"))
    assert "toxic fell" in reasons(release(2, rows=[*usual_rows(), rows_with("dolt", 60, 1)]))


def test_a_rare_word_that_new_rows_tie_to_a_label_is_judged_on_its_own():
    rows = [comments(2400), comments(240, 5000, part="train"), rows_with("gay", 8, 0)]
    release(1, rows=rows)
    wrong = rows_with("gay", 10, 1, source="corrections", role="correction", part="train")
    assert release(2, also_flagging("gay"), [*rows, wrong])["reasons"] == [
        "New rows tie the word 'gay' to toxic: of 8 reference rows with it, "
        "it gets 8 wrong, up from 0."
    ]


def test_a_bias_is_held_while_it_shows_only_in_the_scores():
    rows = [comments(2400), comments(240, 5000, part="train"), rows_with("gay", 8, 0)]
    release(1, rows=rows)
    wrong = rows_with("gay", 10, 1, source="corrections", role="correction", part="train")
    held = release(2, also_flagging("gay"), [*rows, wrong], thresholds=[1.1, 0.5])
    assert "100% of new rows with the word 'gay' are toxic, but 0% of 8" in reasons(held)
    assert release(3, rows=[*rows, wrong])["decision"] == "champion"


def test_a_common_word_in_a_list_of_missed_abuse_contradicts_nothing():
    rows = [comments(2400), comments(240, 5000, part="train")]
    release(1, rows=rows)
    missed = rows_with("friend idiot", 30, 1, source="corrections", role="correction", part="train")
    later = release(2, also_flagging("friend"), [*rows, missed], thresholds=[1.1, 0.5])
    assert later["decision"] == "challenger" and "with the word" not in reasons(later)


def test_small_losses_cannot_add_up():
    rows = [*usual_rows(), rows_with("oaf", 5, 0), rows_with("elf", 5, 0)]
    release(1, rows=rows)
    assert release(2, also_flagging("oaf"), rows)["decision"] == "champion"
    slid = release(3, also_flagging("oaf", "elf"), rows)
    assert "Against version 1, the best earlier champion, mean ROC-AUC fell" in reasons(slid)
    command("promote", "toxicity")
    assert release(4, also_flagging("oaf", "elf"), rows)["decision"] == "champion"


@pytest.mark.parametrize(
    ("columns", "name"),
    [({"language": "de"}, "reference rows in de"), ({"source": "x", "role": "test"}, "source x")],
)
def test_a_language_or_a_test_only_source_is_judged_on_its_own(columns, name):
    own = [rows_with("depp", 25, 1, **columns), rows_with("freund", 25, 0, **columns)]
    rows = [comments(240), comments(24, 5000, part="train"), *own]
    rows = [own if "language" in own else own.assign(language="en") for own in rows]
    task = {"gate": {"margin": 0.2, "label_margin": 0.2, "decision_margin": 0.3}}
    release(1, also_flagging("depp"), rows, task)
    held = release(2, KEYWORDS, rows, task)
    assert held["reasons"][0] == f"On {name}, mean ROC-AUC fell from 1.000 to 0.500."
    assert held["comparison"]["groups"][name]["rows"] == 50


def test_too_few_rows_to_rule_out_a_large_loss_hold_a_model_back():
    rows = [comments(16), comments(24, 1000, part="train"), rows_with("oaf", 1, 1)]
    release(1, also_flagging("oaf"), rows)
    assert "gate.worst_loss is 0.02" in reasons(release(2, rows=rows))


def test_rows_that_the_champion_was_fitted_on_are_left_out():
    release(1)
    assert release(2, rows=[comments(200), comments(80, 1000)])["comparison"]["rows"] == 200
    release(3)
    assert "cannot be judged" in reasons(release(4, rows=[comments(80, 1000)]))


def test_a_champion_of_the_first_release_can_be_faced():
    """It had other names and hashes for rows, and tested on corrections."""
    corrected = rows_with("oaf", 40, 1, source="corrections", role="correction")
    old = [own.assign(key=own["key"] + np.uint64(1)) for own in (*usual_rows(), corrected)]
    release(1, also_flagging("oaf"), old, lineage={"key_version": 1})
    [evidence] = Path("mlruns").rglob("rows.parquet")
    pd.read_parquet(evidence).rename(columns={"text_id": "form"}).to_parquet(evidence)
    rows = [*usual_rows(), corrected.assign(part="train")]
    outcome = release(2, rows=rows, lineage={"key_version": 2})
    assert (outcome["decision"], outcome["comparison"]["rows"]) == ("champion", 240)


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
