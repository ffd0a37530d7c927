# From the root of the checkout:
#
#     docker build -f deploy/Dockerfile -t patsift-cpu:local .
#     docker build -f deploy/Dockerfile -t patsift-cuda:local --build-arg DEVICE=cuda .

ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG DEVICE=cpu
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/patsift/env
RUN pip install --no-cache-dir "uv>=0.9" && python -m venv --without-pip "$VIRTUAL_ENV"
WORKDIR /source
# The libraries come first, so that a change to patsift's code does not download them again.
# PyPI's torch brings its own CUDA libraries, and the host's driver is all that it needs besides.
COPY pyproject.toml ./
RUN case "$DEVICE" in \
      cpu) uv pip install --torch-backend cpu -r pyproject.toml ;; \
      cuda) uv pip install -r pyproject.toml ;; \
      *) echo "DEVICE must be cpu or cuda" >&2; exit 1 ;; \
    esac
COPY . ./
RUN uv pip install --no-deps . \
    && PATSIFT_MODELS_DIR=/opt/patsift/models "$VIRTUAL_ENV/bin/patsift" models fetch \
    && chmod -R a+rX /opt/patsift

FROM ${BASE}
# tini reaps what a killed worker leaves behind, and passes SIGTERM to the supervisor alone.
RUN apt-get update \
    && apt-get install -y --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/patsift patsift
COPY --from=build /opt/patsift /opt/patsift
# USER and XDG_CACHE_HOME let it run under any uid and on a read-only root.
ENV PATH=/opt/patsift/env/bin:$PATH \
    PATSIFT_HOME=/var/lib/patsift \
    PATSIFT_MODELS_DIR=/opt/patsift/models \
    PATSIFT_METRICS_HOST=0.0.0.0 \
    HF_HUB_OFFLINE=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    USER=patsift \
    XDG_CACHE_HOME=/tmp/cache
USER 10001:10001
WORKDIR /tmp
EXPOSE 8750 9464
ENTRYPOINT ["tini", "--", "patsift"]
CMD ["--help"]
