# Any base with Python 3.15 or later and its venv module. With a glibc before 2.39, orjson needs Rust too.
ARG BASE=python:3.15-slim-trixie

FROM ${BASE} AS build
# PyTorch's CPU wheels. Set it to nothing for the default build, which has CUDA and is gigabytes larger.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/loadloom/bin:$PATH
WORKDIR /source
COPY requirements.lock .
# hadolint ignore=DL3013,SC2086
RUN python3 -m venv /opt/loadloom \
    && pip install --no-cache-dir --constraint requirements.lock --no-deps ${TORCH_INDEX:+--index-url=$TORCH_INDEX} torch
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock .

FROM ${BASE}
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --create-home loadloom && install -d -o loadloom -g loadloom -m 700 /data /data/kernels /store
COPY --from=build /opt/loadloom /opt/loadloom
ENV PATH=/opt/loadloom/bin:$PATH LOADLOOM_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["loadloom"]
CMD ["serve", "--host", "0.0.0.0"]
