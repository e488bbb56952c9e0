# The team set-up: see docs/docker.md.
name: tonegate

services:
  database:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: tonegate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to random letters and digits}
      POSTGRES_DB: mlflow
    configs:
      - source: prefect-database
        target: /docker-entrypoint-initdb.d/prefect.sql
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs the first-start scripts listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tonegate, --dbname=prefect]
      interval: 5s
      retries: 12

  pipeline:
    build:
      context: .
      target: pipeline
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    depends_on:
      database: {condition: service_healthy}
    environment:
      MLFLOW_TRACKING_URI: postgresql+psycopg2://tonegate:${POSTGRES_PASSWORD}@database/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: pipeline:5000,localhost:5000,127.0.0.1:5000
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://tonegate:${POSTGRES_PASSWORD}@database/prefect
      # Passed on if set, for an S3 store named in the workspace's settings.
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_ENDPOINT_URL:
    volumes:
      - workspace:/workspace
    # Neither Prefect nor MLflow asks for a login.
    ports:
      - 127.0.0.1:4200:4200
      - 127.0.0.1:5000:5000

  serving:
    build:
      context: .
      target: serving
      args:
        EXTRAS: "[registry]"
    command: [--model, "${TONEGATE_MODEL:-toxicity}", --model, danmaku]
    init: true
    restart: unless-stopped
    depends_on: [pipeline]
    cap_drop: [ALL]
    environment:
      TONEGATE_API_KEY: ${TONEGATE_API_KEY:?set it to a long random string}
      MLFLOW_TRACKING_URI: http://pipeline:5000
    ports:
      - ${TONEGATE_ADDRESS:-127.0.0.1}:8000:8000

configs:
  prefect-database:
    content: CREATE DATABASE prefect;

volumes:
  database:
  workspace:
