"""Whether a commit's runs, of whatever workflow, uploaded the artifacts that the settings require."""

from bot.analysis.artifacts import find_unmet_requirements, listing_may_lag
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.artifacts import ArtifactState
from bot.model.run import Run
from bot.services.comparisons import load_pull_runs, load_runs_per_commit
from bot.services.refs import fetch_head_runs
from bot.services.run_repository import RunRepository


async def check_required_artifacts(
    run_repository: RunRepository, pull: Pull, config: Config
) -> tuple[list[ArtifactState], list[Run]]:
    """The unmet patterns, and the runs whose artifacts are worth listing again. Ignored workflows count too."""

    async def load_head_runs() -> list[Run]:
        own = [run for run in await load_pull_runs(run_repository, pull) if run.sha == pull.sha]
        return [pushes[-1] for pushes in await load_runs_per_commit(run_repository, own, pull.sha)]

    patterns = config.artifacts.required
    if not (patterns and (runs := await load_head_runs()) and find_unmet_requirements(patterns, runs)):
        return [], []
    # Only GitHub knows of the workflows that have not finished.
    running = any(not one.completed for one in await fetch_head_runs(run_repository, pull, target=None))
    runs = await load_head_runs()
    unmet = find_unmet_requirements(patterns, runs, running=running)
    return unmet, [run for run in runs if unmet and listing_may_lag(run)]
