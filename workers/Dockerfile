# One image for every Grillo process. Build it from the repository's root:
#   docker build -f workers/Dockerfile -t grillo-tasks:0.2.0 .

FROM python:3.14-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.1
ENV UV_PROJECT_ENVIRONMENT=/opt/grillo \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1 \
    UV_PYTHON_DOWNLOADS=never \
    HF_HOME=/opt/models
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY README.md beat_schedule.py ./
COPY sql sql
COPY grillo_tasks grillo_tasks
# Workers read only the files that are built from the embedding model, so its 470 MB download is dropped.
RUN uv sync --locked --no-dev --no-editable \
    && /opt/grillo/bin/python -P -c "from grillo_tasks.delivery.gates import meaning; meaning.load()" \
    && rm -r /opt/models/hub/models--*/blobs /opt/models/hub/models--*/snapshots \
    && chmod -R a+rX /opt/grillo /opt/models

FROM python:3.14-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin grillo
COPY --from=build /opt /opt
COPY --chmod=755 grillo_tasks/embedded/flower_options.py /opt/flower_options.py
COPY --chmod=755 workers/alive /opt/grillo/bin/alive
ENV PATH=/opt/grillo/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HF_HOME=/opt/models \
    HF_HUB_OFFLINE=1 \
    CELERY_APP=grillo_tasks.app \
    GRILLO_WEB_HOST=0.0.0.0 \
    GRILLO_ALIVE_FILE=/tmp/alive
# A number, so that Kubernetes can verify runAsNonRoot. Only /tmp is written to.
USER 10001:10001
WORKDIR /opt
EXPOSE 8420 5555
CMD ["celery", "--quiet", "worker", "--without-mingle", "--without-gossip"]
