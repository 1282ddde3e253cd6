"""2,000 deliveries, duplicated and shuffled, with API errors and kills, against the same world on a calm day."""

import random
import sys
import threading
from collections import Counter

from benchmarks.rig import servers, show
from benchmarks.storm_world import build_world
from tests.harness import Bot, sql, wait_for, written
from tests.standin.server import Delivery, GitHub
from tests.standin.world import BOT_LOGIN, Pull

DELIVERIES, KILLS, ERROR_RATE, BATCH = 2000, 10, 0.05, 10


def take_markers(pulls: list[Pull]) -> Counter:
    """Every comment of the bot, which is then removed."""
    markers = Counter((pull.id, *sorted(one.marker.items())) for pull in pulls for one in written(pull))
    for pull in pulls:
        pull.comments[:] = [comment for comment in pull.comments if comment.author != BOT_LOGIN]
    return markers


def send_in_storm(github: GitHub, bots: list[Bot], events: list[Delivery]) -> int:
    """Returns how many webhooks the kills cut off. Those are left for the bot itself to recover."""
    dice = random.Random(2)
    deliveries = [*events, *dice.choices(events, k=DELIVERIES - len(events))]
    dice.shuffle(deliveries)
    github.error_rate, cut_off = ERROR_RATE, 0
    for start in range(0, DELIVERIES, BATCH):
        victim = dice.choice(bots) if (start + BATCH) % (DELIVERIES // KILLS) == 0 else None
        if victim:
            (kill := threading.Timer(dice.uniform(0, 0.1), victim.kill)).start()
        sent = github.send(*deliveries[start : start + BATCH], urls=[bot.hook for bot in bots])
        cut_off += sum(not delivery.accepted for delivery in sent)
        if victim:
            kill.join()
            victim.start()
    wait_for(lambda: count_rows(bots[0], "deliveries") == len(events), "redeliveries", 900)
    bots[0].settle(900)
    github.error_rate = 0
    return cut_off


def count_rows(bot: Bot, table: str) -> int:
    return sql(bot.database, f"select count(*) from {table}")[0][0]


def stored_facts(bot: Bot) -> set[tuple]:
    """Each run with its latest attempt, and each merge."""
    queries = ("select 'run', id, attempt from runs", "select 'merge', repository, pull from merges")
    return {tuple(row) for query in queries for row in sql(bot.database, query)}


def expected_facts(pulls: list[Pull]) -> set[tuple]:
    runs = {("run", run.id, len(run.attempts)) for repo in {pull.repo for pull in pulls} for run in repo.runs}
    return runs | {("merge", pull.repo.id, pull.number) for pull in pulls if pull.merged}


def storm(github: GitHub) -> bool:
    pulls, events = build_world(github)
    with servers(github) as [bot]:
        for start in range(0, len(events), 200):
            bot.send(*events[start : start + 200])
            bot.settle(600)
    calm, met = take_markers(pulls), True
    for backend, count, where in (("sqlite", 1, "one SQLite process"), ("postgresql", 2, "two PostgreSQL replicas")):
        github.deliveries.clear()
        with servers(github, backend, count) as bots:
            cut_off = send_in_storm(github, bots, events)
            lost = len(expected_facts(pulls) - stored_facts(bots[0])) + int(bots[0].metric("tasks_given_up"))
        stormy = take_markers(pulls)
        threads = Counter((key[0], dict(key[1:]).get("reply_to")) for key in stormy.elements())
        doubled, differences = threads.total() - len(threads), calm.keys() ^ stormy.keys()
        for marker in sorted(differences, key=str):
            print("only when calm:" if marker in calm else "only in the storm:", marker, file=sys.stderr)
        different = len({(key[0], dict(key[1:]).get("reply_to")) for key in differences})
        result = (
            f"{lost} lost, {doubled} doubled, {different} of {calm.total()} comments different; "
            f"{cut_off} webhooks were cut off"
        )
        met &= show(f"The storm on {where}", result, not (lost or doubled or different), "0, 0 and 0")
    return met
