"""GraphQL, validated against GitHub's published schema: check suites, check runs and annotations."""

from __future__ import annotations

import functools
import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphql import GraphQLError, GraphQLInt, GraphQLSchema, build_schema, graphql_sync

from .payloads import Json, Payloads, stamp
from .world import Installation, Job, Repo, Run, now

# GitHub returns 64-bit ids in Int fields, which graphql-core would refuse.
GraphQLInt.serialize = GraphQLInt.coerce_output_value = int


@functools.cache
def schema() -> GraphQLSchema:
    text = gzip.decompress((Path(__file__).parent / "schema.graphql.gz").read_bytes()).decode()
    return build_schema(text, assume_valid=True, no_location=True)


def connection(select: Callable[..., list[Json]]) -> Callable[..., Json]:
    def resolve(_info: Any, first: int | None = None, after: str | None = None, **filters: Any) -> Json:
        if first is None or not 1 <= first <= 100:
            raise GraphQLError("A connection needs `first` between 1 and 100.")
        items, start = select(**filters), int(after or 0)
        nodes = items[start : start + first]
        end = start + len(nodes)
        page = dict(hasNextPage=end < len(items), hasPreviousPage=start > 0, startCursor=str(start), endCursor=str(end))
        edges = [dict(node=node, cursor=str(n)) for n, node in enumerate(nodes, start + 1)]
        return dict(nodes=nodes, edges=edges, totalCount=len(items), pageInfo=page)

    return resolve


def camel(rest: Json) -> Json:
    times = dict(startedAt=rest["started_at"], completedAt=rest["completed_at"])
    return times | dict(name=rest["name"], status=rest["status"].upper(), conclusion=rest["conclusion"].upper())


def annotation(rest: Json) -> Json:
    position = dict(line=rest["start_line"], column=None)
    return dict(
        annotationLevel=rest["annotation_level"].upper(),
        message=rest["message"],
        path=rest["path"],
        title=rest["title"],
        rawDetails=None,
        blobUrl=rest["blob_href"],
        location=dict(start=position, end=position),
    )


def check_run(json: Payloads, run: Run, job: Job) -> Json:
    rest = json.job(run, job)
    return camel(rest) | dict(
        __typename="CheckRun",
        id=rest["node_id"],
        databaseId=job.id,
        **dict.fromkeys(["url", "permalink", "detailsUrl"], rest["html_url"]),
        annotations=connection(lambda: [annotation(a) for a in json.annotations(run, job)]),
        steps=connection(lambda: [camel(step) | dict(number=step["number"]) for step in rest["steps"]]),
        checkSuite=lambda _: check_suite(json, run),
    )


def check_suite(json: Payloads, run: Run) -> Json:
    def check_runs(filterBy: Json | None = None) -> list[Json]:
        wanted = filterBy or {}
        jobs = run.all_jobs if wanted.get("checkType") == "ALL" else run.attempts[-1].jobs
        nodes = [check_run(json, run, job) for job in jobs]
        return [node for node in nodes if node["conclusion"] in wanted.get("conclusions", [node["conclusion"]])]

    return dict(
        __typename="CheckSuite",
        id=f"CS_{run.suite_id}",
        databaseId=run.suite_id,
        status="COMPLETED",
        conclusion=run.attempts[-1].conclusion.upper(),
        createdAt=stamp(run.created),
        checkRuns=connection(check_runs),
        workflowRun=lambda _: workflow_run(json, run),
    )


def workflow_run(json: Payloads, run: Run) -> Json:
    return dict(
        __typename="WorkflowRun",
        id=f"WFR_{run.id}",
        databaseId=run.id,
        runNumber=run.number,
        event=run.event,
        runAttempt=len(run.attempts),
        createdAt=stamp(run.created),
        checkSuite=lambda _: check_suite(json, run),
    )


def execute(json: Payloads, installation: Installation, request: Json) -> Json:
    def node(_info: Any, id: str) -> Json:
        for run in (run for repo in installation.repos for run in repo.runs):
            if id == f"CS_{run.suite_id}":
                return check_suite(json, run)
            if id == f"WFR_{run.id}":
                return workflow_run(json, run)
            if id.startswith("CR_") and (job := next((j for j in run.all_jobs if id == f"CR_{j.id}"), None)):
                return check_run(json, run, job)
        raise GraphQLError(f"Could not resolve to a node with the global id of '{id}'")

    def commit(repo: Repo, sha: str | None) -> Json:
        suites = connection(lambda **_: [check_suite(json, run) for run in repo.runs if run.sha == sha])
        return dict(__typename="Commit", oid=sha, checkSuites=suites)

    def repository(_info: Any, owner: str, name: str, **_: Any) -> Json | None:
        repo = next((r for r in installation.repos if r.full_name == f"{owner}/{name}"), None)
        return repo and dict(
            databaseId=repo.id, object=lambda _, oid=None, expression=None: commit(repo, oid or expression)
        )

    root = dict(
        node=node,
        nodes=lambda info, ids: [node(info, id) for id in ids],
        repository=repository,
        rateLimit=dict(cost=1, limit=5000, remaining=4999, used=1, nodeCount=1, resetAt=stamp(now())),
    )
    result = graphql_sync(
        schema(),
        request["query"],
        root,
        variable_values=request.get("variables"),
        operation_name=request.get("operationName"),
    )
    return dict(result.formatted)
