"""A Mermaid chart of the jobs that decided how long the run took."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from bot.analysis.schedule import Schedule, Span
from bot.model.result import Result
from bot.render.text import diagram_label, paragraphs

MOST_IN_CHAIN, RUNNERS_UP = 12, 3
# Mermaid charts clock times, so the run is drawn as if it began at midnight.
MIDNIGHT = datetime(2000, 1, 1, tzinfo=UTC)


def timeline(result: Result) -> str:
    schedule = Schedule(result.run)
    if result.timing.wait is None or len(schedule.spans) < 2:
        return ""
    origin = min(span.created for span in schedule.spans)
    on_path = {segment.job.execution for segment in schedule.find_critical_path(origin) if segment.job}
    chain = [span for span in schedule.spans if span.job.execution in on_path][-MOST_IN_CHAIN:]
    runners_up = [span for span in reversed(schedule.spans) if span.job.execution not in on_path][:RUNNERS_UP]
    slower, wait = {job.execution for job in result.slow_jobs}, schedule.spans[-1].finished - origin

    def clock(moment: float) -> str:
        return f"{MIDNIGHT + timedelta(seconds=round(moment - origin)):%Y-%m-%d %H:%M:%S}"

    def tasks(span: Span) -> Iterator[str]:
        if span.started - span.created > wait / 50:
            yield f"queued :done, {clock(span.created)}, {clock(span.started)}"
        tags = "active, crit" if span.job.execution in slower else "active"
        # The leading sign keeps a job named `title` or `click` from being read as a keyword.
        yield f"› {diagram_label(span.job.name, 64)} :{tags}, {clock(span.started)}, {clock(span.finished)}"

    axis = "%-M:%S" if wait < 600 else "%-Mm" if wait < 3000 else "%-Hh%M" if wait < 86400 else "day %-d, %-Hh"
    lines = ["gantt", "dateFormat YYYY-MM-DD HH:mm:ss", f"axisFormat {axis}", "todayMarker off"]
    for title, group in (("Decisive", chain), ("Next to end", runners_up)):
        if group:
            lines += [f"section {title}", *(task for span in group for task in tasks(span))]
    return paragraphs(
        "```mermaid\n" + "\n".join(lines) + "\n```",
        "<sub>A red border marks a slower job. Which job waited for which is inferred from their times.</sub>",
    )
