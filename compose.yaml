# The team set-up: see docs/docker.md.
name: tonegate

x-shared: &shared
  # The server writes moderators' decisions here, and the pipeline learns from them.
  TONEGATE_FEEDBACK: /feedback/feedback.sqlite
  # Passed on if set, for an S3 store named in the workspace's settings.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_ENDPOINT_URL:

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
      <<: *shared
      MLFLOW_TRACKING_URI: postgresql+psycopg2://tonegate:${POSTGRES_PASSWORD}@database/mlflow
      MLFLOW_PORT: ${MLFLOW_PORT:-5000}
      MLFLOW_SERVER_ALLOWED_HOSTS: pipeline
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://tonegate:${POSTGRES_PASSWORD}@database/prefect
    volumes:
      - workspace:/workspace
      - feedback:/feedback
      # Downloaded encoders, and the key that hides who sent a crawled comment.
      - pipeline-home:/home/tonegate
    # Neither Prefect nor MLflow asks for a login.
    ports:
      - 127.0.0.1:4200:4200
      - 127.0.0.1:${MLFLOW_PORT:-5000}:${MLFLOW_PORT:-5000}

  serving:
    build:
      context: .
      target: serving
      args:
        EXTRAS: "[registry,s3]"
    command: [--model, "${TONEGATE_MODEL:-toxicity}", --model, danmaku]
    init: true
    restart: unless-stopped
    depends_on: [pipeline]
    cap_drop: [ALL]
    environment:
      <<: *shared
      TONEGATE_API_KEY: ${TONEGATE_API_KEY:?set it to a long random string}
      MLFLOW_TRACKING_URI: http://pipeline:${MLFLOW_PORT:-5000}
    volumes:
      - feedback:/feedback
      # Models that it has fetched from the registry.
      - serving-home:/home/tonegate
    ports:
      - ${TONEGATE_ADDRESS:-127.0.0.1}:8000:8000

configs:
  prefect-database:
    content: CREATE DATABASE prefect;

volumes:
  database:
  workspace:
  feedback:
  pipeline-home:
  serving-home:
