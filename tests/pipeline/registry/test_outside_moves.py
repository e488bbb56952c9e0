"""People move, remove and delete in MLflow's UI, which calls the same API as this client."""

import pytest
from mlflow import MlflowClient
from support.registry import WEAK, aliases, command, release, run_register


@pytest.fixture
def client(server_url, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server_url)
    return MlflowClient(server_url, server_url)


def test_a_moved_alias_is_recorded_and_a_rollback_undoes_it(client):
    for number in (1, 2, 3):
        release(number)
    client.set_registered_model_alias("toxicity", "champion", "2")
    assert "version 3 is the champion again" in command("rollback", "toxicity")
    status = command("status")
    assert "the champion is version 3" in status
    assert "version 2  Made champion outside Tonegate, in place of version 3." in status


def test_a_version_that_a_person_made_champion_is_faced_and_never_pruned(client):
    release(1)
    release(2, WEAK)
    client.set_registered_model_alias("toxicity", "champion", "2")
    assert (release(3, WEAK)["compared_with"], aliases()) == (2, {"champion": 3})
    assert command("prune", "--keep", "0") == "Nothing to prune.\n"


def test_a_deleted_version_stays_out(client):
    release(1)
    run = release(2)["run_id"]
    command("rollback", "toxicity")
    client.delete_model_version("toxicity", "2")
    assert (run_register()["version"], aliases()) == (None, {"champion": 1})
    client.delete_run(run)
    assert (run_register()["version"], aliases()) == (None, {"champion": 1})
    client.delete_registered_model("toxicity")
    assert run_register()["champion"] == 1


def test_without_an_alias_a_candidate_faces_the_last_champion(client):
    release(1)
    client.delete_registered_model_alias("toxicity", "champion")
    assert run_register()["champion"] is None
    assert (release(2, WEAK)["compared_with"], aliases()) == (1, {"challenger": 2})
    assert command("status").count("Lost @champion outside Tonegate") == 1
    assert "version 1 is the champion again" in command("rollback", "toxicity")


def test_a_deleted_champion_leaves_the_one_before_or_a_person_to_decide(client):
    release(1)
    release(2)
    client.delete_model_version("toxicity", "2")
    assert release(3, WEAK)["compared_with"] == 1
    client.delete_model_version("toxicity", "1")
    assert "Every earlier champion was deleted" in release(4)["reasons"][0]


def test_a_move_is_noticed_in_a_registry_of_the_first_release(client):
    release(1)
    release(2)
    client.delete_registered_model_tag("toxicity", "tonegate.champions")
    client.set_registered_model_alias("toxicity", "champion", "1")
    assert "version 2 is the champion again" in command("rollback", "toxicity")
