"""`tonegate up` on PostgreSQL and S3, chosen by settings alone."""

import signal

from support.services import BUCKET, find_program, postgresql, s3_store
from support.workspaces import Workspace, ask, final_state, start_deployment


def test_a_team_shares_runs_models_and_data(tmp_path, encoder):
    find_program("weed")
    with postgresql("mlflow", "prefect") as database, s3_store() as (s3, environment):
        workspace = Workspace(tmp_path / "first", **environment).create(
            encoder,
            mlflow={"uri": f"{database}/mlflow", "artifacts": f"s3://{BUCKET}/mlflow"},
            prefect={"database": f"{database}/prefect"},
        )
        with workspace.up() as (up, prefect, mlflow):
            state = final_state(prefect, start_deployment(prefect))
            assert state["type"] == "COMPLETED", state
            assert "as champion" in ask(prefect, "artifacts/filter")[0]["data"]
            query = {"run_id": workspace.decision()["run_id"], "path": "model/bundle/bundle.json"}
            assert mlflow.get("/get-artifact", params=query).json()["task"] == "toy"
            for server in (prefect, mlflow):
                assert server.get("/").status_code == 200
                assert server.get("/", headers={"Origin": "http://localhost:1"}).status_code == 403
            up.send_signal(signal.SIGINT)
            assert up.wait() == 0
        assert workspace.processes() == []
        assert not [*workspace.folder.glob("ml*"), *workspace.folder.glob(".tonegate/prefect/*.db")]
        assert s3.list_objects_v2(Bucket=BUCKET, Prefix="mlflow/")["KeyCount"]

        workspace.run("dvc", "remote", "add", "--default", "team", f"s3://{BUCKET}/dvc")
        workspace.run("dvc", "push")
        workspace.commit()
        workspace.run("git", "clone", ".", "../second")
        clone = Workspace(tmp_path / "second", **environment)
        clone.run("dvc", "pull")
        ran = [line for line in clone.run("dvc", "repro").splitlines() if "Running stage" in line]
        assert ran == ["Running stage 'settings':", "Running stage 'register@toy':"]
        assert (clone.decision()["registered"], clone.decision()["champion"]) == (False, 1)
