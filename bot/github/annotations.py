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

ByCheckRun = dict[int, list[Annotation]]

QUERY = """
query($suite: ID!, $after: String) {
  node(id: $suite) {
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
    check_runs: list[_CheckRunNode] = Field(validation_alias=AliasPath("node", "checkRuns", "nodes"))
    more: bool = Field(validation_alias=AliasPath("node", "checkRuns", "pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath("node", "checkRuns", "pageInfo", "endCursor"))


class _CheckRun(BaseModel):
    id: int
    annotations: int = Field(validation_alias=AliasPath("output", "annotations_count"))


async def list_annotations(repo: RepositoryClient, summary: RunHeader) -> ByCheckRun | None:
    """Of all attempts, ready to be stored. None if they may not be read."""
    found = await _fetch_annotations(repo, summary)
    return await asyncio.to_thread(_prepare_annotations, found) if found and any(found.values()) else found


def _prepare_annotations(found: ByCheckRun) -> ByCheckRun:
    prepare = cache(prepare_annotation)  # a matrix says the same thing in every job
    return {check_run: list(map(prepare, annotations)) for check_run, annotations in found.items()}


async def _fetch_annotations(repo: RepositoryClient, summary: RunHeader) -> ByCheckRun | None:
    if summary.suite_node_id:
        try:
            return await list_by_graphql(repo, summary.suite_node_id)
        except RateLimited as limit:
            if limit.secondary:  # GraphQL has an hourly allowance of its own, but shares the other limits
                raise
        except (Unavailable, Refused, Postponed):
            pass
    if summary.suite_id:
        with contextlib.suppress(Refused):
            return await list_by_rest(repo, summary.suite_id)
    return None


async def list_by_graphql(repo: RepositoryClient, suite: str) -> ByCheckRun | None:
    found: ByCheckRun = {}
    cursor = None
    while len(found) < MAX_CHECK_RUNS:
        page = await repo.client.graphql(_SuitePage, QUERY, suite=suite, after=cursor)
        found |= {node.id: [listed.annotation() for listed in node.annotations] for node in page.check_runs}
        if not page.more:
            return found
        cursor = page.cursor
    return None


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
