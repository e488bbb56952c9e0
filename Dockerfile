# Targets: "serving" (the default) and "pipeline". See docs/docker.md.
FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/tonegate/bin:$PATH \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 10001 tonegate \
    && install -d -o tonegate -g tonegate /workspace /feedback
WORKDIR /workspace

FROM base AS source
RUN python -m venv /opt/tonegate
WORKDIR /source
COPY . .

FROM source AS pipeline-build
# Give PyTorch's index of CPU builds here to leave out several GB of GPU libraries.
ARG PIP_EXTRA_INDEX_URL=""
RUN pip install --no-cache-dir --constraint constraints.txt ".[team]"

FROM source AS serving-build
# "[registry]" lets the server follow a models:/ alias, and "[registry,s3]" read its files in S3.
ARG EXTRAS=""
RUN pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

FROM base AS pipeline
# Debian drops a version when it is superseded, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*
COPY --from=pipeline-build /opt/tonegate /opt/tonegate
USER 10001
VOLUME /workspace
EXPOSE 4200 5000
CMD ["sh", "-ec", "[ -f params.yaml ] || tonegate init .; exec tonegate up --host 0.0.0.0"]

FROM base AS serving
COPY --from=serving-build /opt/tonegate /opt/tonegate
USER 10001
ENV TONEGATE_FEEDBACK=/feedback/feedback.sqlite
VOLUME /feedback
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
# Refuses to start without TONEGATE_API_KEY.
ENTRYPOINT ["tonegate", "serve", "--host", "0.0.0.0"]
