"""Downloads a run's test reports and stores them, and loads them again."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import IO
from weakref import WeakValueDictionary

import structlog

from bot.analysis.failures.redaction import MASK
from bot.config import Config
from bot.github.artifacts import TooLarge, download_artifact, list_uploads
from bot.github.client import gather_or_cancel
from bot.github.errors import NotFound, Refused, Unavailable
from bot.model.options import matches_any
from bot.model.run import Artifact, Run, RunSummary
from bot.model.tests import Unread, UnreadReason
from bot.services.run_repository import RunRepository, Storage
from bot.store.schema import Scope
from bot.test_reports import store
from bot.test_reports.archive import read_artifact
from bot.test_reports.encoding import NameList
from bot.test_reports.failures import symptom_of
from bot.test_reports.origins import attempt_of, find_origin
from bot.test_reports.report import FAILED, FLAKY, PASSED, Report, RunReports

MAX_ARTIFACTS = 300  # of a run. A matrix has at most 256 jobs
MAX_ARTIFACT_BYTES, MAX_RUN_BYTES = 100 * 2**20, 2**30
PARALLEL_DOWNLOADS = 3
RUN_SECONDS = 120  # for all its downloads, so that a storage that hangs cannot hold up the comment for long

# Reading a report holds all its names in memory, so an installation reads one at a time.
_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

log = structlog.get_logger(__name__)


def report_artifacts(artifacts: Sequence[Artifact], config: Config) -> list[Artifact]:
    """An artifact that an earlier release stored has no id to download it by."""
    patterns = [pattern.lower() for pattern in config.test_reports]
    return [artifact for artifact in artifacts if artifact.id and matches_any(artifact.name.lower(), patterns)]


class ReportLoader:
    """Loads stored reports. It keeps the lists of names, which they share."""

    def __init__(self, storage: Storage, scope: Scope) -> None:
        self._storage, self._scope = storage, scope
        self._lists: dict[tuple[int, int], NameList] = {}

    async def names(self, workflow: int, generation: int, *, afresh: bool = False) -> NameList:
        if afresh or (workflow, generation) not in self._lists:
            parts = await self._storage.read(store.load_name_parts, self._scope, workflow, generation)
            self._lists[workflow, generation] = await asyncio.to_thread(NameList, generation, parts)
        return self._lists[workflow, generation]

    async def load(self, run: RunSummary, keep: store.Keep | None = None) -> RunReports:
        stored = await self._storage.read(store.of_run, self._scope, run.id)

        async def decode(*, afresh: bool) -> list[Report]:
            keys = {(one.workflow_id, one.generation) for one in stored}
            lists = {key: await self.names(*key, afresh=afresh) for key in keys}
            return await asyncio.to_thread(
                list, (one.decode(lists[one.workflow_id, one.generation], keep) for one in stored)
            )

        try:
            return RunReports(run, await decode(afresh=False))
        except IndexError:  # a list has grown since it was read
            return RunReports(run, await decode(afresh=True))


async def collect_reports(run_repository: RunRepository, run: Run, config: Config) -> None:
    """Store those that are not stored yet. Only rate limits are raised."""
    wanted = report_artifacts(run.artifacts, config)
    done = await run_repository.storage.read(store.read_artifacts, run_repository.scope, [run.id]) if wanted else set()
    if all(artifact.id in done for artifact in wanted[:MAX_ARTIFACTS]):
        return
    if run.attempt > 1:  # a run holds only the latest upload of each name, but an earlier one shows what was flaky
        wanted += [
            one for one in await _list_all(run_repository, run, config) if one.id not in {it.id for it in wanted}
        ]
    collection = _Collection(run_repository, run)
    for surplus in wanted[MAX_ARTIFACTS : MAX_ARTIFACTS + 1]:
        await collection.save(surplus, Report.empty(Unread("too-many")))
    missing = [(attempt_of(one, run), one) for one in wanted[:MAX_ARTIFACTS] if one.id not in done]
    for attempt, together in groupby(sorted(missing, key=lambda pair: pair[0]), key=lambda pair: pair[0]):
        await collection.read_attempt(attempt, [artifact for _, artifact in together])


async def _list_all(run_repository: RunRepository, run: Run, config: Config) -> list[Artifact]:
    try:
        uploads = await list_uploads(run_repository.repo, run.id, datetime.now(UTC))
    except (Refused, Unavailable):
        return []
    return [one for one in report_artifacts(uploads, config) if one.created and one.created <= run.ended]


class _Collection:
    def __init__(self, run_repository: RunRepository, run: Run) -> None:
        self._repo, self._storage, self._scope = run_repository.repo, run_repository.storage, run_repository.scope
        self._run, self._room = run, MAX_RUN_BYTES
        self._names: NameList | None = None
        self._failed_before: Sequence[Report] = ()
        self._slots = asyncio.Semaphore(PARALLEL_DOWNLOADS)
        self._turn = _turns.setdefault(self._scope.installation, asyncio.Lock())
        self._deadline = asyncio.get_running_loop().time() + RUN_SECONDS

    async def read_attempt(self, attempt: int, artifacts: Sequence[Artifact]) -> None:
        if attempt > 1:
            stored = await ReportLoader(self._storage, self._scope).load(self._run)
            earlier = (report for report in stored.reports if report.origin.attempt < attempt)
            self._failed_before = [report.only(report.outcomes >= FLAKY) for report in earlier]
        await gather_or_cancel(*map(self._read, artifacts))

    async def _read(self, artifact: Artifact) -> None:
        async with self._slots:
            with tempfile.TemporaryFile() as content:
                problem = await self._download(artifact, content)
                async with self._turn:
                    if problem:
                        log.info("test report not read", artifact=artifact.id, reason=problem)
                        await self.save(artifact, Report.empty(Unread(problem)))
                    else:
                        await self.save(artifact, await asyncio.to_thread(read_artifact, content, artifact.name))

    async def _download(self, artifact: Artifact, content: IO[bytes]) -> UnreadReason | None:
        if artifact.deleted or (artifact.expires and artifact.expires <= datetime.now(UTC)):
            return "gone"
        if artifact.size > (most := min(self._room, MAX_ARTIFACT_BYTES)):
            return "too-large"
        try:
            async with asyncio.timeout_at(self._deadline):
                await download_artifact(self._repo, artifact.id, content, most)
        except TooLarge:
            return "too-large"
        except NotFound:
            return "gone"
        except (Refused, Unavailable, TimeoutError):
            return "unavailable"
        finally:
            self._room -= content.tell()
        return None

    async def save(self, artifact: Artifact, report: Report) -> None:
        def encode(names: NameList) -> store.NewRows:
            origin = find_origin(artifact, self._run, has_failures=bool((report.outcomes == FAILED).any()))
            placed = _with_cures(_checked_against_job(replace(report, origin=origin), self._run), self._failed_before)
            return store.encode(self._run, artifact.id, placed, names)

        while True:
            if self._names is None:
                generation = await self._storage.read(store.choose_generation, self._scope, self._run)
                self._names = await ReportLoader(self._storage, self._scope).names(self._run.workflow_id, generation)
            if await self._storage.write(store.save, self._scope, await asyncio.to_thread(encode, self._names)):
                return
            self._names = None


def _checked_against_job(report: Report, run: Run) -> Report:
    """What the report alone cannot tell, and the failure of its job can."""
    origin, outcomes, messages = report.origin, report.outcomes.copy(), report.messages
    failed = [job for job in (*run.superseded_jobs, *run.jobs) if job.failed and origin.job in ("", job.name)]
    failed = [job for job in failed if (job.attempt or run.attempt) == origin.attempt]
    if failed and not (outcomes == FAILED).any():  # then they were two tests of one name, and no retry
        outcomes[[report.positions[name] for name in report.repeated]] = FAILED
    # GitHub masks secrets in logs, but not in artifacts.
    if any(MASK in line for job in failed if job.cause for line in (*job.cause.lines, *job.cause.faults.values())):
        messages = {name: f"{symptom_of(message)} {MASK}" for name, message in messages.items()}
    return replace(report, outcomes=outcomes, messages=messages)


def _with_cures(report: Report, earlier_attempts: Sequence[Report]) -> Report:
    """A test that passes now, and failed when the same job ran before on the same commit, is flaky."""
    outcomes, messages = report.outcomes.copy(), dict(report.messages)
    for before in earlier_attempts:
        if before.origin.place == report.origin.place:
            for name in before.names:
                if report.outcome_of(name) == PASSED:
                    outcomes[report.positions[name]], messages[name] = FLAKY, before.messages.get(name, "")
    return replace(report, outcomes=outcomes, messages=messages)
