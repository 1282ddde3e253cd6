"""Assesses symptoms against the stored runs around them."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.analysis.symptoms import NEARBY_RUNS, NEARBY_TIME, OUTAGE_TIME, assess, observe
from bot.model.run import Run
from bot.model.symptom import Assessment, StoredSymptom, Symptom
from bot.services.run_repository import Storage
from bot.store import pulls, runs, symptoms
from bot.store.database import Connection
from bot.store.schema import Scope


class Assessor:
    """It reads each run once, however many symptoms lie near it."""

    def __init__(self, storage: Storage, installation: int) -> None:
        self._storage, self._installation = storage, installation
        self._runs: dict[int, Run] = {}

    async def assess(self, repository: int, run: Run, target: str, found: Sequence[Symptom]) -> list[Assessment]:
        if not found:
            return []
        scope = Scope(self._installation, repository)
        ids = await self._storage.read(runs.ids_around, scope, run, target, NEARBY_RUNS, NEARBY_TIME)
        nearby, [own] = await self._load(scope, ids), await self._load(scope, [run.id]) or [run]
        sightings = [await self._find_sightings(scope, symptom) for symptom in found]
        return await asyncio.to_thread(
            lambda: [assess(symptom, own, nearby, seen) for symptom, seen in zip(found, sightings, strict=True)]
        )

    async def reassess(self, stored: StoredSymptom) -> StoredSymptom:
        scope = Scope(self._installation, stored.repository)
        pull = await self._storage.read(pulls.get, scope, stored.pull)
        found = await self._load(scope, [stored.run])
        if not (found and pull and pull.target):
            return stored
        [now] = await self.assess(stored.repository, found[0], pull.target, [stored.symptom])
        return replace(stored, elsewhere=now.elsewhere, excused=now.excused, cleared=now.cleared or stored.cleared)

    async def _find_sightings(self, scope: Scope, symptom: Symptom) -> list[StoredSymptom]:
        if not symptom.is_external:
            return []
        found = await self._storage.read(symptoms.in_other_repositories, scope, symptom, OUTAGE_TIME)
        return [one for one in found if set(symptom.faults) <= set(one.symptom.faults)]

    async def _load(self, scope: Scope, ids: Sequence[int]) -> list[Run]:
        if unread := [id for id in ids if id not in self._runs]:
            self._runs |= await self._storage.read(_load_with_authors, scope, unread)
        return [self._runs[id] for id in ids if id in self._runs]


def _load_with_authors(connection: Connection, scope: Scope, ids: Iterable[int]) -> dict[int, Run]:
    """Whoever set a run off may only have updated somebody else's branch."""
    found = runs.load(connection, scope, ids)
    authors = pulls.authors_of(connection, scope, {run.branch for run in found.values()})
    return {id: replace(run, author=authors.get((run.fork, run.branch), run.author)) for id, run in found.items()}


def may_change(stored: StoredSymptom, run: Run) -> bool:
    """Whether this run could alter the symptom's assessment: only then are the runs around it read."""
    if stored.run == run.id:  # others may have been stored while it was being judged
        return True
    return any(
        not stored.elsewhere if one.shows else stored.elsewhere and (not stored.cleared or one.at < stored.cleared)
        for one in observe(stored.symptom, run)
    )
