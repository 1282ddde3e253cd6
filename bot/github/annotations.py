"""A run's annotations, by check run: one GraphQL request for 100 jobs, or else one REST request for each."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from functools import cache

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from bot.analysis.failures.annotations import prepare_annotation
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Postponed, RateLimited, Refused, Unavailable
from bot.github.runs import RunHeader
from bot.model.run import Annotation

MAX_ANNOTATIONS = 20_000
MAX_CHARACTERS = 4_000_000
MAX_CHECK_RUNS = 10_000
SUITES_PER_QUERY = 8

ByCheckRun = dict[int, list[Annotation]]

QUERY = """
query($suites: [ID!]!, $after: String) {
  nodes(ids: $suites) {
    ... on CheckSuite {
      checkRuns(first: 100, after: $after, filterBy: {checkType: ALL}) {
        pageInfo { hasNextPage endCursor }
        nodes {
          databaseId
          annotations(first: 100) { nodes { annotationLevel title message path location { start { line } } } }
        }
      }
    }
  }
}
"""


class ListedAnnotation(BaseModel):
    """In the spelling of either API."""

    level: str | None = Field(None, validation_alias=AliasChoices("annotation_level", "annotationLevel"))
    line: int | None = Field(None, validation_alias=AliasChoices("start_line", AliasPath("location", "start", "line")))
    title: str | None = None
    message: str | None = None
    path: str | None = None

    def annotation(self) -> Annotation:
        path = self.path if self.path != ".github" else None  # there, the line is one of the log
        return Annotation(
            level=(self.level or "notice").lower(),
            message=self.message or "",
            title=self.title or "",
            path=path or None,
            line=self.line if path else None,
        )


class _CheckRunNode(BaseModel):
    id: int = Field(validation_alias="databaseId")
    annotations: list[ListedAnnotation] = Field([], validation_alias=AliasPath("annotations", "nodes"))


class _SuitePage(BaseModel):
    check_runs: list[_CheckRunNode] = Field(validation_alias=AliasPath("checkRuns", "nodes"))
    more: bool = Field(validation_alias=AliasPath("checkRuns", "pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath("checkRuns", "pageInfo", "endCursor"))

    def annotations(self) -> ByCheckRun:
        return {node.id: [listed.annotation() for listed in node.annotations] for node in self.check_runs}


class _SuitePages(BaseModel):
    nodes: list[_SuitePage] = Field(min_length=1)


class _CheckRun(BaseModel):
    id: int
    annotations: int = Field(validation_alias=AliasPath("output", "annotations_count"))


class FirstPages:
    """For fetching many runs in order: one request brings the first page of annotations for the next few."""

    def __init__(self, summaries: Sequence[RunHeader]) -> None:
        self._unasked = [summary.suite_node_id for summary in summaries if summary.suite_node_id]
        self._pages: dict[str, _SuitePage] = {}
        self._asking = asyncio.Lock()

    async def take(self, repo: RepositoryClient, suite: str) -> _SuitePage | None:
        async with self._asking:
            if suite in self._unasked[:-1]:
                rest = self._unasked[self._unasked.index(suite) :]
                suites, self._unasked = rest[:SUITES_PER_QUERY], rest[SUITES_PER_QUERY:]
                try:
                    reply = await repo.client.graphql(_SuitePages, QUERY, suites=suites)
                    self._pages.update(zip(suites, reply.nodes, strict=False))
                except (Unavailable, Refused):  # too much for one query, or a run was deleted: each asks for itself
                    self._unasked = []
        return self._pages.pop(suite, None)


async def list_annotations(
    repo: RepositoryClient, summary: RunHeader, first_pages: FirstPages | None = None
) -> ByCheckRun | None:
    """Of all attempts, ready to be stored. None if they may not be read."""
    found = await _fetch_annotations(repo, summary, first_pages)
    return await asyncio.to_thread(_prepare_annotations, found) if found and any(found.values()) else found


def _prepare_annotations(found: ByCheckRun) -> ByCheckRun:
    prepare = cache(prepare_annotation)  # a matrix says the same thing in every job
    return {check_run: list(map(prepare, annotations)) for check_run, annotations in found.items()}


async def _fetch_annotations(
    repo: RepositoryClient, summary: RunHeader, first_pages: FirstPages | None
) -> ByCheckRun | None:
    if summary.suite_node_id:
        try:
            page = await first_pages.take(repo, summary.suite_node_id) if first_pages else None
            return await list_by_graphql(repo, summary.suite_node_id, page)
        except RateLimited as limit:
            if limit.secondary:  # GraphQL has an hourly allowance of its own, but shares the other limits
                raise
        except (Unavailable, Refused, Postponed):
            pass
    if summary.suite_id:
        with contextlib.suppress(Refused):
            return await list_by_rest(repo, summary.suite_id)
    return None


async def list_by_graphql(repo: RepositoryClient, suite: str, first: _SuitePage | None = None) -> ByCheckRun | None:
    async def page_after(cursor: str | None) -> _SuitePage:
        return (await repo.client.graphql(_SuitePages, QUERY, suites=[suite], after=cursor)).nodes[0]

    page = first or await page_after(None)
    found = page.annotations()
    while page.more:
        if len(found) >= MAX_CHECK_RUNS:
            return None
        page = await page_after(page.cursor)
        found |= page.annotations()
    return found


async def list_by_rest(repo: RepositoryClient, suite: int) -> ByCheckRun:
    async def read(check_run: int) -> list[Annotation]:
        path = repo.path + "/check-runs/{id}/annotations?per_page=100"
        return [listed.annotation() for listed in await repo.client.get(list[ListedAnnotation], path, id=check_run)]

    path = repo.path + "/check-suites/{suite}/check-runs?filter=all&per_page=100"
    annotated = [
        run.id async for run in repo.client.each(_CheckRun, path, "check_runs", suite=suite) if run.annotations
    ]
    return dict(zip(annotated, await gather_or_cancel(*map(read, annotated)), strict=True))


def within_limits(annotations: Mapping[int, Sequence[Annotation]]) -> tuple[ByCheckRun, bool]:
    """As many as a run may keep, and whether errors were left out. Errors go first, and jobs take turns."""
    ranked = sorted(
        (annotation.level != "failure", turn, check_run)
        for check_run, listed in annotations.items()
        for turn, annotation in enumerate(listed)
    )
    kept: ByCheckRun = {check_run: [] for check_run in annotations}
    characters = 0
    for count, (harmless, turn, check_run) in enumerate(ranked):
        annotation = annotations[check_run][turn]
        characters += len(annotation.message)
        if count >= MAX_ANNOTATIONS or characters > MAX_CHARACTERS:
            return kept, not harmless
        kept[check_run].append(annotation)
    return kept, False
