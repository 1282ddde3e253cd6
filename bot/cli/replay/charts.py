"""Durations over time, as SVG. Names stand in the page's captions, so nothing untrusted passes through matplotlib."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bot.render.figures import duration

BRANCH, PULL, FLAGGED, RANGE, INK = "#0969da", "#8c959f", "#cf222e", "#d3e8fb", "#57606a"
HEIGHT = 2.3  # inches
TICK_SECONDS = (1, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 18_000, 36_000, 72_000, 180_000, 360_000)
MOST_TICKS = 5
# For ticks that are years, months, days, hours, minutes or seconds apart.
DATES = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M"]
DATES_AT_ZERO = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]

Period = tuple[datetime, datetime]


@dataclass(frozen=True, slots=True, kw_only=True)
class Point:
    time: datetime
    seconds: float
    usual_range: tuple[float, float] | None
    slower_from: float | None = None
    pull: int | None
    flagged: bool
    url: str


def chart(points: Sequence[Point], period: Period, *, width: float) -> str:
    points = sorted(points, key=lambda point: point.time)
    with rc_context({"svg.fonttype": "none", "font.size": 9, "xtick.color": INK, "ytick.color": INK}):
        figure = Figure(figsize=(width, HEIGHT), layout="constrained")
        axes = figure.subplots()
        _draw_time(axes, *period)
        _draw_usual(axes, points)
        _draw_runs(axes, points)
        _draw_scale(axes)
        drawing = io.StringIO()
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = drawing.getvalue()
    return svg[svg.index("<svg") :]


def _day(time: datetime) -> float:
    return time.timestamp() / dates.SEC_PER_DAY


def _draw_usual(axes: Axes, points: Sequence[Point]) -> None:
    """Each run's range lasts until the next run's, and the last one to the edge."""

    def steps(known: Sequence[Point]) -> list[float]:
        return [*(_day(point.time) for point in known), axes.get_xlim()[1]]

    if ranges := [point.usual_range for point in points if point.usual_range]:
        lows, highs = zip(*ranges, ranges[-1], strict=True)
        days = steps([point for point in points if point.usual_range])
        axes.fill_between(days, lows, highs, step="post", color=RANGE, lw=0)
    if bars := [point.slower_from for point in points if point.slower_from]:
        days = steps([point for point in points if point.slower_from])
        axes.step(days, [*bars, bars[-1]], where="post", color=FLAGGED, lw=0.8, ls="--")


def _draw_runs(axes: Axes, points: Sequence[Point]) -> None:
    calm = [point for point in points if not point.flagged]
    days, colours = [_day(point.time) for point in calm], [PULL if point.pull else BRANCH for point in calm]
    axes.scatter(days, [point.seconds for point in calm], s=12, c=colours, lw=0, zorder=3)
    for point in (point for point in points if point.flagged):
        url = point.url if point.url.startswith(("https://", "http://")) else None
        place = (_day(point.time), point.seconds)
        axes.plot(*place, marker="D", ms=5, color=FLAGGED, zorder=4, url=url)
        axes.annotate(
            f"#{point.pull}", place, (0, 5), textcoords="offset points", ha="center", color=FLAGGED, size=8, url=url
        )


def _draw_time(axes: Axes, first: datetime, last: datetime) -> None:
    margin = max(0.03 * (_day(last) - _day(first)), 1 / 24)
    axes.set_xlim(_day(first) - margin, _day(last) + margin)
    ticks = dates.AutoDateLocator(UTC, minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    labels = dates.ConciseDateFormatter(ticks, UTC, DATES, zero_formats=DATES_AT_ZERO, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(labels)


def _draw_scale(axes: Axes) -> None:
    axes.margins(y=0.18)
    low, high = axes.get_ylim()
    axes.set_ylim(bottom=max(low, 0))
    step = next((step for step in TICK_SECONDS if (high - low) / step <= MOST_TICKS), (high - low) / MOST_TICKS)
    axes.yaxis.set_major_locator(ticker.MultipleLocator(step))
    axes.yaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(axis="y", color=PULL, alpha=0.25, lw=0.6)
