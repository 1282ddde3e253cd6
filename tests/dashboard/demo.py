"""`make dashboard`: the real server with sign-in, filled through webhooks from the stand-in, until interrupted."""

import contextlib
import signal
import sys
import tempfile
from pathlib import Path

from tests.dashboard.made_up import DAYS, make_up_webhooks
from tests.dashboard.visitor import enable_sign_in
from tests.harness import Bot
from tests.standin.server import GitHub

BATCH = 50
INTRODUCTION = f"""\
Everything in it is made up: {DAYS // 7} weeks of runs in five repositories. Its links to GitHub lead nowhere.
The stand-in asks who you want to be. `maintainer` sees all, `contributor` not the private repository,
and `outsider` is no member. Ctrl-C stops the server and deletes its data.
"""


def fill(bot):
    webhooks = make_up_webhooks(bot.github)
    print(f"Sending it {len(webhooks)} webhooks, which takes about a minute…", flush=True)
    for start in range(0, len(webhooks), BATCH):
        assert all(delivery.accepted for delivery in bot.send(*webhooks[start : start + BATCH]))
    bot.settle(900)


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting ci-compare on SQLite, against a stand-in for GitHub on this machine…", flush=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(GitHub()) as github:
        bot = enable_sign_in(Bot(github, Path(folder), f"sqlite:///{folder}/dashboard.db"))
        try:
            fill(bot.start())
            print(f"\n{INTRODUCTION}\n{bot.url}/", flush=True)
            bot.process.wait()
            sys.exit(f"The server stopped:\n{bot.log.read_text()[-2000:]}")
        except KeyboardInterrupt:
            pass
        finally:
            bot.kill()


if __name__ == "__main__":
    main()
