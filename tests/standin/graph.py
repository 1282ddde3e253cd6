"""GraphQL, validated against GitHub's published schema: check suites, check runs and annotations."""

from __future__ import annotations

import functools
import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphql import DocumentNode, GraphQLError, GraphQLInt, GraphQLSchema, build_schema, execute_sync, parse, validate

from .payloads import Json, Payloads
from .world import Job, Repo, Run

# GitHub returns 64-bit ids in Int fields, which graphql-core would refuse.
GraphQLInt.serialize = GraphQLInt.coerce_output_value = int


@functools.cache
def schema() -> GraphQLSchema:
    text = gzip.decompress((Path(__file__).parent / "schema.graphql.gz").read_bytes()).decode()
    return build_schema(text, assume_valid=True, no_location=True)


@functools.cache
def validated(query: str) -> DocumentNode:
    document = parse(query)
    assert not validate(schema(), document)
    return document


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
    return dict(databaseId=job.id, annotations=connection(lambda: [annotation(a) for a in json.annotations(run, job)]))


def check_suite(json: Payloads, run: Run) -> Json:
    def check_runs(filterBy: Json | None = None) -> list[Json]:
        jobs = run.all_jobs if (filterBy or {}).get("checkType") == "ALL" else run.attempts[-1].jobs
        return [check_run(json, run, job) for job in jobs]

    return dict(__typename="CheckSuite", checkRuns=connection(check_runs))


def execute(json: Payloads, repos: list[Repo], request: Json) -> Json:
    def node(_info: Any, id: str) -> Json:
        for repo in repos:
            for run in repo.find_runs(int(id.removeprefix("CS_") or 0), "suite_id"):
                return check_suite(json, run)
        raise GraphQLError(f"Could not resolve to a node with the global id of '{id}'")

    root = dict(nodes=lambda info, ids: [node(info, id) for id in ids])
    result = execute_sync(schema(), validated(request["query"]), root, variable_values=request["variables"])
    return dict(result.formatted)
