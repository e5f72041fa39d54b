# One image for every worker, the server and the edge, on amd64 and arm64.
# Laya's model is fetched into /var/cache/remand on first use. By default the image holds none of
# Rockchip's software, whose licence is not ours to pass on.

FROM python:3.11-slim AS build
# faust-streaming has no wheel for arm64.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
ARG EXTRAS=server,postgres,monitor,otlp,graph,registry,msk
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY schemas schemas
COPY rules rules
COPY streams streams
COPY workers workers
COPY edge edge
COPY remand remand
RUN python -m venv /opt/remand && /opt/remand/bin/pip install --no-cache-dir ".[${EXTRAS}]"
COPY deploy/bundle_parser_models.py /
RUN /opt/remand/bin/python /bundle_parser_models.py

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /tmp remand \
    && install -d -o remand -g remand /var/cache/remand /var/lib/remand
COPY --from=build /opt/remand /opt/remand
ENV PATH=/opt/remand/bin:$PATH \
    REMAND_CACHE_DIR=/var/cache/remand \
    HF_HOME=/var/cache/remand/huggingface \
    XDG_DATA_HOME=/var/lib
USER 10001:10001
ENTRYPOINT ["remand"]
CMD ["--help"]
