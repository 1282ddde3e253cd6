"""A throwaway PostgreSQL server on loopback, where its programs are installed."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextlib.contextmanager
def server():
    """Yields its URL, which names no database. POSTGRES_URL names a server to use instead."""
    if (given := os.environ.get("POSTGRES_URL")) or not programs():
        yield given
        return
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(prefix="ci-compare-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c max_connections=400"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", options)
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def administer(url, statement):
    with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
        connection.execute(statement)


@contextlib.contextmanager
def database(url):
    name = f"test_{uuid.uuid4().hex}"
    administer(url, f"create database {name}")
    try:
        yield f"{url}/{name}"
    finally:
        administer(url, f"drop database {name} with (force)")
