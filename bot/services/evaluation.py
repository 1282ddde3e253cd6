"""Evaluates a pull request. The result is a function of stored runs, settings and the clock; publishing it is apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bot.analysis.artifacts import listing_may_lag
from bot.analysis.baseline import History, Pool
from bot.analysis.commit_runs import is_only_a_gate
from bot.analysis.verdicts import summarise_report
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.evaluation import Evaluation, Silence
from bot.model.report import Report
from bot.model.run import Run, RunSummary
from bot.render.after_merge import count_slower_jobs
from bot.render.verdict import marker_of, reports_on_head, summarise_findings
from bot.render.view import Section, View
from bot.services import shared_branches
from bot.services.baselines import pools_needing_backfill, runs_wanted
from bot.services.comparisons import RunUnderReview, compare_with_history, load_pull_runs, select_runs_to_review
from bot.services.refs import fetch_head_runs
from bot.services.run_repository import RunRepository
from bot.services.shifts import announced_shifts, inherited_shifts
from bot.store import backfills, pull_branches, pulls, repositories, runs
from bot.store.database import Connection
from bot.store.pull_branches import PullBranches
from bot.store.pulls import PullState
from bot.store.schema import Scope


@dataclass(frozen=True)
class PoolRequest:
    """A pool of which more runs are wanted, to compare `run` with."""

    pool: Pool
    run: RunSummary
    count: int


@dataclass
class PullResult:
    view: View
    all_ignored: bool = False  # workflows ran on the head, and the settings leave out every one
    runs_used: set[int] = field(default_factory=set)
    # What would make the result better:
    awaited: list[PoolRequest] = field(default_factory=list)  # a workflow has no section until these are fetched
    extensible: list[PoolRequest] = field(default_factory=list)  # fetched only as far as a first report waits for
    lagging_listings: list[Run] = field(default_factory=list)  # an artifact is absent, but may yet be listed


def save_pull(connection: Connection, scope: Scope, pull: Pull) -> PullState:
    repository, source = pull.repository, vars(pull.source)
    repositories.save(
        connection,
        scope,
        full_name=repository.full_name,
        url=repository.html_url,
        default_branch=repository.default_branch,
    )
    branches = PullBranches(pull=pull.number, head=pull.sha, target=pull.target, is_open=pull.state == "open", **source)
    pull_branches.save(connection, scope, branches)
    is_shared = bool(shared_branches.other_targets(connection, scope, pull))
    target = None if is_shared else pull.target
    own = runs.of_pull(connection, scope, pull.source.fork, pull.source.branch, sha=pull.sha, opened=pull.created_at)
    if pull.state == "open":  # afterwards the branch's name may be another pull request's
        runs.set_target_branch(connection, scope, [run.id for run in own if run.target != target], target)
    return pulls.save(connection, scope, pull.number, repository_name=repository.full_name, **source)


async def evaluate_pull(run_repository: RunRepository, pull: Pull, config: Config) -> PullResult:
    storage, scope = run_repository.storage, run_repository.scope
    other_targets = await storage.read(shared_branches.other_targets, scope, pull)
    own, reviews, running = await _select_runs(run_repository, pull, config, pulls_on_branch=1 + len(other_targets))

    result = PullResult(View(head=pull.sha, sections=()))
    sections, awaiting, inherited = [], [], []
    for review in reviews:
        run = review.run
        history, awaited, extensible = await storage.read(_find_history, run_repository, review, pull, config)
        if awaited:
            result.awaited.append(awaited)
            awaiting.append(run.workflow)
            continue
        is_theirs = shared_branches.is_for_another_target
        if await storage.read(is_theirs, scope, run, own, pull.target, other_targets, config):
            continue
        section = await compare_with_history(run_repository, review, history, config)
        if listing_may_lag(run) and (without_missing := _without_missing_artifacts(section)):
            result.lagging_listings.append(run)
            section = without_missing
        sections.append(section)
        if run.sha == pull.sha and pull.state == "open":
            inherited += await storage.read(inherited_shifts, scope, run, history.source.name)
        result.extensible += extensible
        used = (*history.baseline, *history.others, *history.stacked_on, *review.earlier, run)
        result.runs_used.update(past.id for past in used)

    on_head = [run for run in own if run.sha == pull.sha]
    result.runs_used.update(run.id for run in on_head)
    result.all_ignored = bool(on_head) and not any(review.run.sha == pull.sha for review in reviews)
    result.view = View(
        head=pull.sha,
        sections=sections,
        repository_url=pull.repository.html_url,
        awaiting_baseline=awaiting,
        running=running,
        prices=config.prices,
        inherited_shifts=inherited,
        after_merge=await storage.read(announced_shifts, scope, pull.number)
        if pull.merge and config.after_merge
        else (),
    )
    return result


async def _select_runs(
    run_repository: RunRepository, pull: Pull, config: Config, *, pulls_on_branch: int
) -> tuple[list[RunSummary], list[RunUnderReview], list[str]]:
    """The pull request's runs, those of them to judge, and the workflows for which it is too early."""
    own = await load_pull_runs(run_repository, pull)
    reviews = await select_runs_to_review(run_repository, pull, own, config, pulls_on_branch=pulls_on_branch)
    # A run that has finished may be another pull request's, or only a gate beside the run that does the work.
    doubtful = {
        review.run.workflow_id
        for review in reviews
        if review.run.sha == pull.sha
        and (pulls_on_branch > 1 or any(is_only_a_gate(review.run, earlier) for earlier in review.earlier))
    }
    if not doubtful:
        return own, reviews, []
    listed = await fetch_head_runs(run_repository, pull, target=pull.target if pulls_on_branch == 1 else None)
    without_result = [
        one for one in listed if one.run.workflow_id in doubtful and not (one.completed and one.run.has_result)
    ]
    running = {one.run.workflow_id: one.run.workflow for one in without_result if not one.completed}
    unsettled = {one.run.workflow_id for one in without_result} if pulls_on_branch == 1 else running.keys()
    own = [
        run
        for run in await load_pull_runs(run_repository, pull)
        if not (run.sha == pull.sha and run.workflow_id in unsettled and run.has_result)
    ]
    reviews = await select_runs_to_review(run_repository, pull, own, config, pulls_on_branch=pulls_on_branch)
    return own, reviews, sorted(running.values())


def _find_history(
    connection: Connection, run_repository: RunRepository, review: RunUnderReview, pull: Pull, config: Config
) -> tuple[History, PoolRequest | None, list[PoolRequest]]:
    """The stored history, the pool to fetch before it is used, and the pools to fetch more of afterwards."""
    run, scope = review.run, run_repository.scope
    # Read first: a backfill that ends while the history is being read must not pass for one that it includes.
    fetched = backfills.backfilled_pools(connection, scope, run)
    history = run_repository.history(connection, run, review.target, pull.repository.default_branch, config)
    if not (run.sha == pull.sha and run.has_result and pull.state == "open"):
        return history, None, []
    summary = run.summary()
    for pool, count in pools_needing_backfill(history, run, config).items():
        if pool not in fetched:
            return history, PoolRequest(pool, summary, count), []
    extended, wanted = backfills.extended_since(connection, scope, run.workflow_id), runs_wanted(history, run)
    full = [pool for pool, found in history.consulted.items() if len(found) >= min(wanted[pool], config.baseline.runs)]
    return history, None, [PoolRequest(pool, summary, config.baseline.runs) for pool in full if pool not in extended]


def _without_missing_artifacts(section: Section) -> Section | None:
    """None if no artifact is missing."""
    present = [state for state in section.report.artifacts if state.problem != "missing"]
    if len(present) == len(section.report.artifacts):
        return None
    return replace(section, report=replace(section.report, artifacts=present))


def silenced_by(pull: Pull, state: PullState, config: Config) -> Silence | None:
    """What people have asked for that keeps the bot from writing, whatever it finds."""
    if state.muted:
        return "muted"
    if config.comment == "never":
        return "never"
    return "draft" if pull.draft and not config.drafts else None


def deserves_comment(pull: Pull, view: View, config: Config) -> bool:
    def deserves(report: Report) -> bool:
        has_failures = config.comment == "failures" and bool(report.failures)
        return report.has_findings or has_failures or config.comment == "always"

    if pull.state != "open":
        return any(not shift.recovered for shift in view.after_merge)
    return any(map(deserves, reports_on_head(view)))


def nothing_to_say(pull: Pull, result: PullResult) -> Silence:
    """Why a result that does not deserve a comment does not."""
    if pull.state != "open":
        return "closed"
    match marker_of(result.view).state:
        case "pending":
            return "ignored" if result.all_ignored else "pending"
        case "no-baseline":
            return "no-baseline"
    return "clear"


def to_evaluation(view: View, pull: PullState, silent_because: Silence | None) -> Evaluation:
    on_head: Sequence[Section] = [section for section in view.sections if section.report.run.sha == view.head]
    with_findings = [report for report in reports_on_head(view) if report.has_findings]
    return Evaluation(
        pull=pull.number,
        head=view.head,
        evaluated=datetime.now(UTC),
        state=marker_of(view).state,
        silent_because=silent_because,
        summary="its merge slowed the base branch"
        if count_slower_jobs(view.after_merge)
        else summarise_findings(with_findings),
        muted=pull.muted,
        workflows=[summarise_report(section.report, section.source) for section in on_head],
    )
