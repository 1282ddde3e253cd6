"""Jobs and shifts in a few plain words, for the dashboard and for `backtest`. The words hold untrusted names."""

from collections import Counter
from collections.abc import Sequence

from bot.analysis.matrix import cells
from bot.model.shift import Shift
from bot.render.text import join_with_and


def name_jobs(jobs: Sequence[str]) -> str:
    """Such as "build", or "20 jobs of test (postgres)": a matrix with the values that the jobs share."""
    places = cells(jobs)
    names = []
    for family, count in Counter(places[job].family for job in jobs).most_common():
        members = [job for job in jobs if places[job].family == family]
        shared = [value for value in places[members[0]].values if all(value in places[name].values for name in members)]
        matrix = f"{family} ({', '.join(shared)})" if shared else family
        names.append(members[0] if count == 1 else f"{count} jobs of {matrix}")
    return join_with_and(names, str, 2)


def name_shifted_steps(shift: Shift) -> str:
    steps = Counter(job.step for job in shift.jobs if job.step)
    return join_with_and([step for step, _ in steps.most_common()], str, 2)


def link_commits(commits: Sequence[str], repository_url: str) -> tuple[str, str]:
    """A label and an address for the commits in which a shift began, which are oldest first."""
    if not commits:
        return "", ""
    if len(commits) == 1:
        return commits[0][:7], f"{repository_url}/commit/{commits[0]}"
    return f"{commits[0][:7]} +{len(commits) - 1}", f"{repository_url}/compare/{commits[0]}~1...{commits[-1]}"
