"""Decides what each channel is told. An event only says to look again: the keys in the outbox prevent repeats."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import structlog

from bot.alerts import delivery, messages, store
from bot.alerts.delivery import Deliver, find_channel
from bot.alerts.messages import Alert, Week
from bot.analysis.incidents import group_incidents
from bot.broken import store as breakages
from bot.config.model import AlertKind
from bot.model.period import Period
from bot.model.usage import Selection
from bot.queue.task import Task
from bot.services.shifts import RUNS_TO_RULE_OUT_COMMON_CAUSE, was_accepted
from bot.settings import Settings
from bot.store import repositories, shifts, symptoms, totals
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.tasks.context import Services, TaskContext
from bot.tasks.feature import Feature
from bot.tasks.revise import SymptomsShared
from bot.tasks.shifts import BranchChanged

# What is older is no news, as when history is fetched or alerts are switched on.
MAX_AGE, MAX_INCIDENT_AGE = timedelta(days=7), timedelta(days=1)
LOOKED_BACK_DAYS = 60  # a quiet branch can take weeks to prove a slowdown
DIGEST_DELAY = timedelta(hours=8)  # from the start of Monday in UTC

Told = Mapping[str, datetime]
Keyed = tuple[str, Alert]

feature = Feature(delivery.feature)
log = structlog.get_logger(__name__)


class RaiseAlerts(Task):
    """Put into the outbox whatever a repository's channel has not been told."""

    kind = "raise-alerts"
    digest: bool = False

    @property
    def lane(self) -> str:
        return self.kind  # just one, since repositories share incidents and digests

    @property
    def merge_key(self) -> str:
        return str(self.digest)


@feature.listens(BranchChanged, SymptomsShared)
def look_again(connection: Connection, context: TaskContext, _event: object) -> None:
    if repositories.get(connection, context.scope).config.alerts.channel:
        context.enqueue(connection, context.task(RaiseAlerts))


@feature.every(600)
async def queue_digests(services: Services) -> None:
    """One for each channel, however many repositories it serves."""

    def list_due(connection: Connection) -> list[RaiseAlerts]:
        due, week = [], _last_week()
        for name in services.settings.channels:
            subscribers = _list_subscribers(connection, services.settings, name, "digest")
            active = store.sum_runner_seconds(connection, [one.scope for one in subscribers], week)
            for id, one in {
                one.scope.installation: one for one in subscribers if one.scope.repository in active
            }.items():
                if _digest_key(week) not in store.list_told(connection, id, name):
                    due.append(RaiseAlerts(installation=id, repository=one.scope.repository, digest=True))
        return due

    if services.settings.channels and (due := await services.database.read(list_due)):
        await services.database.write(services.engine.add, [task.stored() for task in due])
        services.engine.wake()


@feature.handles(RaiseAlerts)
async def raise_alerts(context: TaskContext, task: RaiseAlerts) -> None:
    wanted, settings = (await context.read_config()).alerts, context.services.settings
    repository = await context.read(repositories.get, context.scope)
    if not (name := wanted.channel):
        return
    if not find_channel(settings, name, repository):
        log.warning("alerts are not sent: the server has no such channel for this account", channel=name)
        return

    def list_news(connection: Connection) -> Iterator[Keyed]:
        def subscribers(kind: AlertKind) -> list[StoredRepository]:
            return _list_subscribers(connection, settings, name, kind, task.installation)

        told = store.list_told(connection, task.installation, name)
        if "broken" in wanted.about:
            yield from _list_breakages(connection, repository, told)
        if "slower" in wanted.about:
            yield from _list_slowdowns(connection, repository, told)
        if "incident" in wanted.about:
            yield from _list_incidents(connection, subscribers("incident"), told)
        if task.digest:
            yield from _list_digest(connection, subscribers("digest"), told, settings.public_url or "")

    def queue(connection: Connection, news: Mapping[str, Alert]) -> None:
        for key, alert in news.items():
            store.add(connection, context.scope, name, key, alert)
        context.enqueue(connection, context.task(Deliver, channel=name))

    if news := await context.read(lambda connection: dict(list_news(connection))):
        await context.write(queue, news)


def _list_subscribers(
    connection: Connection, settings: Settings, name: str, kind: AlertKind, installation: int | None = None
) -> list[StoredRepository]:
    found = store.list_subscribers(connection, name, installation)
    return [one for one in found if kind in one.config.alerts.about and find_channel(settings, name, one)]


def _list_breakages(connection: Connection, repository: StoredRepository, told: Told) -> Iterator[Keyed]:
    since = datetime.now(UTC) - MAX_AGE
    for _, found in reversed(breakages.lasting_into(connection, [repository.scope], since)):
        broken, mended = f"broken {found.id}", f"mended {found.id}"
        if not found.recovered and broken not in told and found.confirmed >= since:
            yield broken, messages.describe_breakage(repository, found)
        elif found.recovered and broken in told and mended not in told:
            yield mended, messages.describe_mending(repository, found, found.recovered)


def _list_slowdowns(connection: Connection, repository: StoredRepository, told: Told) -> Iterator[Keyed]:
    """Each waits until it is clear whether other repositories share it. What they share is told once a day."""
    now, scope = datetime.now(UTC), repository.scope
    for found in reversed(
        shifts.in_period(connection, scope, Period.last_days(LOOKED_BACK_DAYS, now), kind="slowdown")
    ):
        own = f"slower {found.id}"
        key = f"widespread {found.began:%F}" if found.blame == "widespread" else own
        is_proven = found.announced or found.runs_after >= RUNS_TO_RULE_OUT_COMMON_CAUSE
        # Fetched history is confirmed by its newest run, however long ago the shift began.
        is_news = now - found.began <= MAX_AGE or (found.announced and now - found.confirmed <= MAX_AGE)
        if not (is_proven and is_news) or found.recovered or found.is_fading or own in told or key in told:
            continue
        if not (found.suspect and was_accepted(connection, scope, found, found.suspect)):
            yield key, messages.describe_slowdown(repository, found)


def _list_incidents(connection: Connection, subscribers: Sequence[StoredRepository], told: Told) -> Iterator[Keyed]:
    """Only the channel's own repositories are named."""
    now, by_id = datetime.now(UTC), {one.scope.repository: one for one in subscribers}
    alike = defaultdict(list)
    for one in symptoms.shared(connection, [one.scope for one in subscribers], now - MAX_AGE):
        alike[one.symptom.key].append(one)
    for symptom, sightings in alike.items():
        incident, subject = group_incidents(sightings)[0], f"incident {symptom} "
        # Its id changes if an earlier sighting turns up, so any alert since it began was about this one.
        is_told = any(key.startswith(subject) and at >= incident.began for key, at in told.items())
        is_recent = any(now - one.symptom.seen <= MAX_INCIDENT_AGE for one in sightings)
        if incident.pulls > 1 and is_recent and not (is_told or incident.ended):
            names = {id: one.full_name for id, one in by_id.items()}
            yield (
                subject + incident.id,
                messages.describe_incident(incident, names, by_id[incident.repositories[0]].url),
            )


def _list_digest(
    connection: Connection, subscribers: Sequence[StoredRepository], told: Told, dashboard_url: str
) -> Iterator[Keyed]:
    period, scopes = _last_week(), [one.scope for one in subscribers]
    if _digest_key(period) in told or not (seconds := store.sum_runner_seconds(connection, scopes, period)):
        return
    slowdowns = [
        (scope.repository, found)
        for scope in scopes
        for found in shifts.in_period(connection, scope, period, kind="slowdown")
        if not found.recovered
    ]
    # The first digest may be of a week that the bot saw only a part of.
    before = store.sum_runner_seconds(connection, scopes, period.previous)
    week = Week(
        period=period,
        seconds=seconds,
        seconds_before=sum(before.values()) if _digest_key(period.previous.previous) in told else 0,
        breakages=[
            (id, one) for id, one in breakages.lasting_into(connection, scopes, period.start) if one.began < period.end
        ],
        slowdowns=sorted(slowdowns, key=lambda pair: -pair[1].weekly_seconds),
        flakes=totals.list_flakes(connection, scopes, Selection(period)),
    )
    names = {one.scope.repository: one.full_name for one in subscribers}
    yield _digest_key(period), messages.describe_week(week, names, dashboard_url)


def _last_week() -> Period:
    today = (datetime.now(UTC) - DIGEST_DELAY).date()
    sunday = today - timedelta(days=today.isoweekday())
    return Period(sunday - timedelta(days=6), sunday)


def _digest_key(week: Period) -> str:
    return f"digest {week.first_day}"
