"""Keeps Prefect's deployments in step with the tasks of `params.yaml`, and serves them."""

from typing import Any

from prefect import Flow, get_client, serve
from prefect.client.schemas.responses import DeploymentResponse

from tonegate.pipeline.settings.task import load_params

_DESCRIPTION = "Retrains {} if its data or settings have changed."


def serve_tasks(flow: Flow[..., Any]) -> None:
    """One deployment of `flow` for each task, until Ctrl-C."""
    tasks = load_params().tasks
    deployments = []
    with get_client(sync_client=True) as client:
        for old in client.read_deployments():
            # The description tells Tonegate's deployments from those that the user made.
            if old.name not in tasks and old.description == _DESCRIPTION.format(old.name):
                client.delete_deployment(old.id)
                print(f"Removed the deployment of {old.name}, which is no longer a task")
        for name, task in tasks.items():
            deployment: Any = flow.to_deployment(
                name,
                cron=task.schedule,
                parameters={"tasks": [name]},
                description=_DESCRIPTION.format(name),
            )
            deployments.append(deployment)
            applied = client.read_deployment(deployment.apply())
            print(f"Retraining {name} {_when(task.schedule, applied)}")
    print("Ctrl-C stops them all.")
    # One run at a time. A limit that the server kept would stay taken after a crash.
    serve(*deployments, limit=1, print_starting_message=False)


def _when(cron: str | None, deployment: DeploymentResponse) -> str:
    """Serving resumes a paused deployment, but a schedule that was switched off stays off."""
    if cron is None:
        return "only when asked"
    if not any(schedule.active for schedule in deployment.schedules):
        return f"only when asked: its schedule {cron} is paused. Resume it in Prefect's UI."
    return f"on the schedule {cron} (UTC)"
