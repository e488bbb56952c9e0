"""One deployment of the retraining flow for each task. `tonegate up` runs this."""

from typing import cast

import tonegate  # noqa: F401  (switches Prefect's telemetry off before Prefect is imported)

# isort: split
from prefect import serve
from prefect.deployments.runner import RunnerDeployment
from retrain import retrain

from tonegate.pipeline.settings.task import load_params

if __name__ == "__main__":
    deployments = [
        retrain.to_deployment(
            name,
            cron=task.schedule,
            parameters={"tasks": [name]},
            description=f"Retrains {name} if its data or settings have changed.",
        )
        for name, task in load_params().tasks.items()
    ]
    # One run at a time. A limit that the server kept would stay taken after a crash.
    serve(*cast(list[RunnerDeployment], deployments), limit=1, print_starting_message=False)
