"""`ci-compare why`: whose each failure of a pull request is, and what to do about it."""

import asyncio
import json
import re
from dataclasses import replace
from typing import Literal

from bot.analysis.overview import has_failed
from bot.cli import address, screen
from bot.cli.address import Address
from bot.cli.checkout import Checkout, read_checkout
from bot.cli.compare import get_pull
from bot.cli.connection import Connection, connect
from bot.cli.formats import describe_failure
from bot.cli.output import write
from bot.failure import Failure
from bot.github import pulls
from bot.github.pulls import Pull
from bot.model.finding import AnyFinding
from bot.model.result import Overview
from bot.render.failures import advise_on_failures, count_failures, describe_evidence
from bot.render.findings import show_kinds
from bot.render.notes import notes
from bot.render.text import code, link, paragraphs, short_sha
from bot.services.on_demand import compare_on_demand

Verdict = Literal["passed", "not-yours", "yours", "unfinished"]

EXIT_STATUSES: dict[Verdict, int] = {"passed": 0, "not-yours": 0, "yours": 1, "unfinished": 3}
HEADLINES: dict[Verdict, str] = {
    "passed": "No job failed",
    "not-yours": "No failure is yours",
    "yours": "There is something to fix",
    "unfinished": "CI has no full result yet",
}


def run_why(target: str, format: str) -> int:
    """The exit status."""
    pull, overview, checkout = asyncio.run(_fetch(target))
    verdict, url = _judge(overview), f"{overview.repository_url}/pull/{pull.number}"
    failures = sorted(
        (finding for finding in overview.findings if finding.kind == "failure"),
        key=lambda finding: (finding.owner != "author", -finding.size),
    )
    if format == "json":
        facts = dict(pull=pull.number, url=url, head=pull.sha, verdict=verdict, running=list(overview.caveats.running))
        facts["checked_out"] = checkout.commit if checkout else None
        write(json.dumps(facts | dict(failures=[_describe(one, overview) for one in failures]), indent=2))
    else:
        is_elsewhere = checkout and checkout.commit not in ("", pull.sha)
        screen.show(
            paragraphs(
                f"### {HEADLINES[verdict]}" + (f": {count_failures(failures)}" if failures else ""),
                f"{link(f'#{pull.number}', url)} {code(pull.title)} at {short_sha(pull.sha)}"
                + (", which is not the commit that you have checked out" if is_elsewhere else ""),
                *(show_kinds([finding], overview, 1, advise=True) for finding in failures),
                notes(overview),
            )
        )
    return EXIT_STATUSES[verdict]


def _judge(overview: Overview) -> Verdict:
    """A run that failed with no failed job, as from a broken workflow file, has no excuse."""
    failed = [result for result in overview.on_head if has_failed(result) or result.run.conclusion == "startup_failure"]
    is_unexplained = any(not (result.failures or result.ignored_failures) for result in failed)
    if is_unexplained or any(finding.kind == "failure" for finding in overview.open_findings):
        return "yours"
    if overview.caveats.running or not overview.judged or len(overview.judged) < len(overview.on_head):
        return "unfinished"
    return "not-yours" if failed else "passed"


def _describe(finding: AnyFinding, overview: Overview) -> dict[str, object]:
    assert finding.run
    return describe_failure(finding.evidence) | dict(
        workflow=finding.run.workflow,
        reason=screen.to_text(describe_evidence(finding.evidence, finding.source)),
        next=screen.to_text(advise_on_failures([finding], overview)),
    )


async def _fetch(target: str) -> tuple[Pull, Overview, Checkout | None]:
    checkout = None if target else read_checkout()
    found = checkout.repository if checkout else _parse(target)
    async with connect(found) as github:
        if checkout and found.pull is None:
            pull = await _find_pull(github, checkout)
        else:
            pull = await get_pull(github, found.pull or 0)
        overview = await compare_on_demand(github.run_repository, pull, "", github.config)
    return pull, replace(overview, command_hints=False), checkout


def _parse(target: str) -> Address:
    if number := re.fullmatch(r"#?([0-9]{1,9})", target):
        return replace(read_checkout().repository, pull=int(number[1]))
    if (found := address.parse(target)) and found.pull is not None:
        return found
    raise Failure(f"{address.quoted(target)} is not a pull request's number or URL, or OWNER/REPO#123")


async def _find_pull(github: Connection, checkout: Checkout) -> Pull:
    """A branch may track the one that it started from, so another name counts only at the same commit."""
    if not checkout.branches:
        raise Failure("no branch is checked out; give a pull request's number")
    own = checkout.branches[0]
    for branch in checkout.branches:
        for pull in await pulls.list_by_label(github.run_repository.repo, f"{checkout.owner}:{branch}"):
            if branch == own or pull.sha == checkout.commit:
                return pull
    raise Failure(
        f"{github.repository.full_name} has no open pull request from {address.quoted(f'{checkout.owner}:{own}')}; "
        "give its number or URL"
    )
