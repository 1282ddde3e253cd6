"""A Mermaid chart of the jobs that decided how long the run took."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.model.result import Result
from bot.model.run import Job
from bot.render.text import diagram_label, paragraphs

MOST_IN_CHAIN, RUNNERS_UP = 12, 3
# GitHub creates a job within moments of the end of the last one that it needs.
EARLIEST_HANDOVER, LATEST_HANDOVER = -2, 60
# Mermaid charts clock times, so the run is drawn as if it began at midnight.
MIDNIGHT = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class _Bar:
    """In seconds since the first job was created."""

    job: Job
    created: float
    started: float
    finished: float


def timeline(result: Result) -> str:
    bars = _bars(result.run.jobs)
    if result.timing.wait is None or len(bars) < 2:
        return ""
    chain = _chain(bars)
    runners_up = [bar for bar in reversed(bars) if bar not in chain][:RUNNERS_UP]
    slower = {job.execution for job in result.slow_jobs}
    wait = bars[-1].finished
    axis = "%-M:%S" if wait < 600 else "%-Mm" if wait < 3000 else "%-Hh%M" if wait < 86400 else "day %-d, %-Hh"
    lines = ["gantt", "dateFormat YYYY-MM-DD HH:mm:ss", f"axisFormat {axis}", "todayMarker off"]
    for title, group in (("Decisive", chain), ("Next to end", runners_up)):
        if group:
            lines += [
                f"section {title}",
                *(task for bar in group for task in _tasks(bar, bar.job.execution in slower, wait)),
            ]
    return paragraphs(
        "```mermaid\n" + "\n".join(lines) + "\n```",
        "<sub>A red border marks a slower job. Which job waited for which is inferred from their times.</sub>",
    )


def _bars(jobs: Sequence[Job]) -> list[_Bar]:
    """In the order in which they finished."""
    starts = [(job, job.started.timestamp()) for job in jobs if job.started and job.conclusion != "skipped"]
    origin = min((start - job.queued for job, start in starts), default=0)
    bars = (_Bar(job, at - origin - job.queued, at - origin, at - origin + job.seconds) for job, at in starts)
    return sorted(bars, key=lambda bar: (bar.finished, bar.job.name))


def _chain(bars: Sequence[_Bar]) -> list[_Bar]:
    """The last job to finish, preceded by the one whose end released it, and so on."""
    ends = [bar.finished for bar in bars]
    index, chain = len(bars) - 1, [bars[-1]]
    while len(chain) < MOST_IN_CHAIN:
        index = bisect_right(ends, chain[-1].created - EARLIEST_HANDOVER, hi=index) - 1
        if index < 0 or chain[-1].created - ends[index] > LATEST_HANDOVER:
            break
        chain.append(bars[index])
    return chain[::-1]


def _tasks(bar: _Bar, slower: bool, wait: float) -> Iterator[str]:
    if bar.started - bar.created > wait / 50:
        yield f"queued :done, {_clock(bar.created)}, {_clock(bar.started)}"
    # The leading sign keeps a job named `title` or `click` from being read as a keyword.
    label = f"› {diagram_label(bar.job.name, 64)}"
    yield f"{label} :{'active, crit' if slower else 'active'}, {_clock(bar.started)}, {_clock(bar.finished)}"


def _clock(seconds: float) -> str:
    return f"{MIDNIGHT + timedelta(seconds=round(seconds)):%Y-%m-%d %H:%M:%S}"
