"""Wires the server together, and owns its start-up and shutdown."""

import asyncio
import contextlib
import gc
import signal
import sys
from collections.abc import AsyncIterator, Coroutine

import structlog
from aiohttp import web
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from bot import mcp_server
from bot.advice import api as advice_api
from bot.advice import pages as advice_pages
from bot.alerts import tasks as alerts
from bot.broken import api as broken_api
from bot.broken import pages as broken_pages
from bot.broken import tasks as broken
from bot.commands import command
from bot.failure import Failure
from bot.github.app import App
from bot.github.client import new_session
from bot.log_profiles import shifts as log_profiles
from bot.queue.dispatcher import Dispatcher
from bot.queue.engine import Engine
from bot.queue.intake import Intake
from bot.queue.watchdog import HEARTBEAT_SECONDS, Watchdog
from bot.reviewers import REVIEWERS
from bot.services.settings_files import SettingsFiles
from bot.settings import Settings
from bot.status import tasks as status
from bot.store.database import Database, DatabaseError
from bot.store.migrations import migrate
from bot.tasks import backfill, collect, installation, publish, redelivery, refresh, revise, shifts, upkeep
from bot.tasks.context import Services
from bot.tasks.feature import Feature
from bot.tasks.worker import Worker, run_every
from bot.test_reports import api as tests_api
from bot.test_reports import pages as tests_pages
from bot.test_reports import tasks as test_reports
from bot.web import WebFeatures, application
from bot.web.auth import sessions

FEATURES = Feature(
    # The core, from a webhook to the comment
    collect.feature,
    backfill.feature,
    refresh.feature,
    publish.feature,
    revise.feature,
    shifts.feature,
    installation.feature,
    redelivery.feature,
    upkeep.feature,
    # The optional features, each a folder
    sessions.feature,
    command.feature,
    test_reports.feature,
    log_profiles.feature,
    status.feature,
    broken.feature,
    alerts.feature,
)
WEB = WebFeatures(
    endpoints=[*advice_api.ENDPOINTS, *tests_api.ENDPOINTS, *broken_api.ENDPOINTS],
    pages=[*advice_pages.PAGES, *tests_pages.PAGES, *broken_pages.PAGES],
    protocols=[mcp_server.setup],
)

WEBHOOK_DRAIN_SECONDS, TASK_DRAIN_SECONDS = 5, 10
# A thread gives up Python's lock at every statement and socket call. Beside a comparison it would then wait the
# default 5 ms to get it back, hundreds of times for one comment.
THREAD_SWITCH_SECONDS = 0.0003

log = structlog.get_logger(__name__)


async def serve(settings: Settings) -> None:
    """Until SIGTERM or SIGINT. Parts stop in the reverse of the order in which they started."""
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    threadpool_limits(1)  # our matrices are small, and NumPy's threads would only spin beside the server's own
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with contextlib.AsyncExitStack() as parts:
        database = parts.enter_context(contextlib.closing(Database(settings.database_url)))
        parts.enter_context(database.serving())
        await database.write(migrate)

        session = await parts.enter_async_context(new_session())
        engine = Engine(database)
        app = App(session, settings.github_api_url, settings.app_id, settings.pem)
        services = Services(database, engine, app, SettingsFiles(), settings, FEATURES, REVIEWERS)
        dispatcher = Dispatcher(database, engine)
        intake, watchdog = Intake(database, dispatcher), Watchdog(database, engine)

        await watchdog.heartbeat()
        parts.push_async_callback(_leave, watchdog)
        await parts.enter_async_context(_running(run_every(HEARTBEAT_SECONDS, watchdog.heartbeat)))
        await engine.launch(Worker(services).try_task)
        parts.push_async_callback(engine.stop, TASK_DRAIN_SECONDS)
        await parts.enter_async_context(_running(run_every(0, dispatcher.dispatch_when_wanted)))
        await parts.enter_async_context(_running(intake.run(), run_every(HEARTBEAT_SECONDS, watchdog.recover_work)))
        routes = application(settings, database, session, intake, watchdog, FEATURES, WEB)
        await parts.enter_async_context(_listening(routes, settings))
        periodic = [run_every(seconds, job, services) for seconds, job in FEATURES.periodic_jobs]
        await parts.enter_async_context(_running(run_every(60, engine.prune), *periodic))

        gc.freeze()  # or loading a history would have the collector walk every library's objects too
        gc.set_threshold(50_000)  # and walk that history again and again while it is being built
        log.info("serving", host=settings.host, port=settings.port, replica=engine.replica)
        await stop.wait()
        log.info("stopping")


async def _leave(watchdog: Watchdog) -> None:
    with contextlib.suppress(DatabaseError):  # then the others wait for our silence instead
        await watchdog.leave()


@contextlib.asynccontextmanager
async def _running(*loops: Coroutine[None, None, None]) -> AsyncIterator[None]:
    running = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        for task in running:
            task.cancel()
        await asyncio.wait(running)


@contextlib.asynccontextmanager
async def _listening(routes: web.Application, settings: Settings) -> AsyncIterator[None]:
    runner = web.AppRunner(routes, access_log=None, shutdown_timeout=WEBHOOK_DRAIN_SECONDS, auto_decompress=False)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port, backlog=1024).start()
        except OSError as error:
            place = f"{settings.host}:{settings.port}"
            raise Failure(f"cannot listen on {place} (CI_COMPARE_HOST, CI_COMPARE_PORT): {error.strerror}") from None
        yield
    finally:
        await runner.cleanup()
