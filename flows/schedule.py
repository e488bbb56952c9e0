"""One deployment of the retraining flow for each task. `tonegate up` runs this."""

import tonegate  # noqa: F401  (switches Prefect's telemetry off before Prefect is imported)

# isort: split
from retrain import retrain

from tonegate.pipeline.operations.deployments import serve_tasks

if __name__ == "__main__":
    serve_tasks(retrain)
