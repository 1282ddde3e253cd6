FROM python:3.11-slim AS build
WORKDIR /src
RUN python -m venv /opt/ci-compare
COPY requirements.txt ./
RUN /opt/ci-compare/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY pyproject.toml README.md app.yaml ./
COPY bot bot
RUN /opt/ci-compare/bin/pip install --no-cache-dir --no-deps . \
    && /opt/ci-compare/bin/pip check \
    && /opt/ci-compare/bin/pip uninstall --yes pip

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data ci-compare \
    && install --directory --owner ci-compare --group ci-compare --mode 700 /data
COPY --from=build /opt/ci-compare /opt/ci-compare
ENV PATH=/opt/ci-compare/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    CI_COMPARE_HOST=0.0.0.0 \
    CI_COMPARE_PORT=8080

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# The default database is a SQLite file in the working directory.
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=30s --timeout=5s CMD no_proxy='*' python -c \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:$CI_COMPARE_PORT/healthz')"
ENTRYPOINT ["ci-compare"]
CMD ["serve"]
