import json
import subprocess
import sys

from tests.standin.server import PEM

TOKEN = "ghs_4242_" + "a1" * 30 + "." + "b-" * 30
SCRIPT = """
import logging, sys, structlog
from bot import logs
logs.configure("info", ["hunter2"])
structlog.get_logger("bot.test").info("ours", detail=sys.argv[1], pull=7)
try:
    raise ValueError(sys.argv[1])
except ValueError:
    logging.getLogger("dbos").exception("theirs")
"""


def test_every_line_is_json_without_secrets():
    text = f"hunter2 {TOKEN} eyJhbGc.eyJpc3M.c2ln postgresql://me:s3cret@db/ci {PEM} the end"
    written = subprocess.run([sys.executable, "-c", SCRIPT, text], capture_output=True, text=True, check=True).stderr
    ours, theirs = map(json.loads, written.splitlines())
    blanked = "[redacted] [redacted] [redacted] postgresql://[redacted]@db/ci [redacted]\n the end"
    assert (ours["detail"], ours["pull"]) == (blanked, 7)
    assert theirs["exception"].endswith(blanked)
