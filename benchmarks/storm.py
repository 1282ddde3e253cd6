"""2,000 deliveries, duplicated and shuffled, with API errors and kills, against the same world on a calm day."""

import random
import threading
from collections import Counter

from benchmarks.rig import broken, servers, show
from tests.builders import github_history, github_jobs
from tests.harness import Bot, sql, wait_for, written
from tests.standin.server import Delivery, GitHub
from tests.standin.world import BOT_LOGIN, Pull

DELIVERIES, KILLS, ERROR_RATE, BATCH = 2000, 10, 0.05, 20
WORKFLOWS = ("Linux", "Windows")


def build(github: GitHub) -> tuple[list[Pull], list[Delivery]]:
    dice, pulls, events = random.Random(1), [], []
    for number in range(20):
        repo = github.install(f"org{number}").repo()
        events += [
            github.finished(run) for name in WORKFLOWS for run in github_history(repo, github_jobs(), 12, workflow=name)
        ]
        for _ in range(10):
            pulls.append(pull := repo.pull(fork=dice.random() < 0.5))
            for age in (3.1, 3):
                pull.push()
                events.append(github.pull_changed(pull, "synchronize"))
                for name in WORKFLOWS:
                    ran = dice.choice([github_jobs(), github_jobs(), github_jobs(build=2.5), broken(github_jobs())])
                    events.append(github.finished(pull.run(ran, workflow=name, hours_ago=age)))
            if dice.random() < 0.2:
                events.append(github.commented(pull.comment("maintainer", "/ci-compare main")))
    return pulls, events


def take_markers(pulls: list[Pull]) -> Counter:
    """Every comment of the bot, which is then removed."""
    markers = Counter((pull.id, *sorted(one.marker.items())) for pull in pulls for one in written(pull))
    for pull in pulls:
        pull.comments[:] = [comment for comment in pull.comments if comment.author != BOT_LOGIN]
    return markers


def weather(github: GitHub, bots: list[Bot], events: list[Delivery]) -> int:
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
    stored = "select count(*) from deliveries"
    wait_for(lambda: sql(bots[0].database, stored) == [(len(events),)], "redeliveries", 900)
    bots[0].settle(1800)
    github.error_rate = 0
    return cut_off


def storm(github: GitHub) -> bool:
    pulls, events = build(github)
    with servers(github) as [bot]:
        for start in range(0, len(events), 100):
            bot.send(*events[start : start + 100])
            bot.settle(600)
    calm, met = take_markers(pulls), True
    runs = sum(event.event == "workflow_run" for event in events)
    for backend, count in (("sqlite", 1), ("postgresql", 2)):
        github.deliveries.clear()
        with servers(github, backend, count) as bots:
            cut_off = weather(github, bots, events)
            lost_runs = runs - sql(bots[0].database, "select count(*) from runs")[0][0]
            given_up = int(bots[0].metric("tasks_given_up"))
        stormy = take_markers(pulls)
        threads = Counter((key[0], dict(key[1:]).get("reply_to")) for key in stormy.elements())
        doubled, differing = threads.total() - len(threads), len(calm.keys() ^ stormy.keys())
        result = (
            f"{lost_runs + given_up} lost, {doubled} doubled, {differing} of {calm.total()} markers differ; "
            f"{cut_off} webhooks were cut off"
        )
        met &= show(f"Storm on {count} × {backend}", result, not (lost_runs or given_up or doubled or differing))
    return met
